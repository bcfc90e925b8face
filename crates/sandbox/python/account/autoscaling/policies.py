"""Scaling policies. No metrics flow, so only ExecutePolicy and SetAlarmState run them."""

import math
import uuid

from account.autoscaling import capacity
from account.autoscaling.model import Group, invalid, named, named_or_all
from account.core.calls import Call, handles
from account.core.errors import unsupported
from account.core.world import ACCOUNT, Json, pick

REQUIRED = {
    "SimpleScaling": ("AdjustmentType", "ScalingAdjustment"),
    "StepScaling": ("AdjustmentType", "StepAdjustments"),
    "TargetTrackingScaling": ("TargetTrackingConfiguration",),
}
ADJUSTMENTS = ("ChangeInCapacity", "ExactCapacity", "PercentChangeInCapacity")


@handles("autoscaling", "PutScalingPolicy")
def put(call: Call) -> Json:
    group, name = named(call), call.params["PolicyName"]
    policy = {"PolicyType": "SimpleScaling", "Enabled": True, **call.params}
    kind = policy["PolicyType"]
    if kind not in REQUIRED:
        raise unsupported(f"scaling policies of type {kind}")
    for member in REQUIRED[kind]:
        if member not in policy:
            raise invalid(f"{member} must be specified for a {kind} policy")
    if kind != "SimpleScaling" and "Cooldown" in policy:
        raise invalid(f"Cooldown is not supported for a {kind} policy")
    if policy.get("AdjustmentType", ADJUSTMENTS[0]) not in ADJUSTMENTS:
        raise invalid(f"AdjustmentType must be one of: {', '.join(ADJUSTMENTS)}")
    resource = f"{uuid.uuid4()}:autoScalingGroupName/{group.name}:policyName/{name}"
    policy["PolicyARN"] = f"arn:aws:autoscaling:{call.region}:{ACCOUNT}:scalingPolicy:{resource}"
    group.policies[name] = policy | pick(group.policies.get(name, {}), "PolicyARN")
    return {"PolicyARN": group.policies[name]["PolicyARN"], "Alarms": []}


@handles("autoscaling", "DescribePolicies")
def describe(call: Call) -> Json:
    names, kinds = set(call.params.get("PolicyNames", [])), call.params.get("PolicyTypes") or REQUIRED
    policies = [
        policy
        for group in named_or_all(call)
        for policy in group.policies.values()
        if policy["PolicyType"] in kinds
        and (not names or names & {policy["PolicyName"], policy["PolicyARN"]})
    ]
    return {"ScalingPolicies": [{**policy, "Alarms": alarms_of(call, policy)} for policy in policies]}


def alarms_of(call: Call, policy: Json) -> list[Json]:
    alarms = call.ask("cloudwatch", "DescribeAlarms")["MetricAlarms"]
    return [
        {"AlarmName": alarm["AlarmName"], "AlarmARN": alarm["AlarmArn"]}
        for alarm in alarms
        if policy["PolicyARN"] in alarm.get("AlarmActions", [])
    ]


def requested(call: Call) -> tuple[Group, Json]:
    name = call.params["PolicyName"]
    for group in named_or_all(call):
        for policy in group.policies.values():
            if name == policy["PolicyARN"] or (
                name == policy["PolicyName"] and "AutoScalingGroupName" in call.params
            ):
                return group, policy
    raise invalid(f"Policy {name} not found")


@handles("autoscaling", "DeletePolicy")
def delete(call: Call) -> Json:
    group, policy = requested(call)
    del group.policies[policy["PolicyName"]]
    return {}


@handles("autoscaling", "ExecutePolicy")
def execute(call: Call) -> Json:
    group, policy = requested(call)
    if policy["PolicyType"] != "SimpleScaling":
        raise unsupported(f"executing a {policy['PolicyType']} policy")
    if not policy["Enabled"] or (not call.caller and "AlarmNotification" in group.suspended):
        return {}
    settings, amount = group.settings, policy["ScalingAdjustment"]
    if policy["AdjustmentType"] == "PercentChangeInCapacity":
        amount = int(math.copysign(max(1, abs(settings["DesiredCapacity"] * amount) // 100), amount))
    desired = amount if policy["AdjustmentType"] == "ExactCapacity" else settings["DesiredCapacity"] + amount
    capacity.resize(
        call, group, {"DesiredCapacity": min(max(desired, settings["MinSize"]), settings["MaxSize"])}
    )
    return {}
