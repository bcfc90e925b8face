"""Alarms: tags that are set only at creation, and actions that run scaling policies."""

from contextlib import suppress

from account.core import moto_bridge
from account.core.calls import Call, handles
from account.core.errors import AwsError
from account.core.world import Json


def alarms_named(call: Call, names: list[str]) -> list[Json]:
    return list(call.moto("DescribeAlarms", AlarmNames=names)["MetricAlarms"])


@handles("cloudwatch", "PutMetricAlarm")
def put_alarm(call: Call) -> Json:
    params = dict(call.params)
    period = params.get("Period", 60)
    if period not in (10, 20, 30) and period % 60:
        raise AwsError("ValidationError", "Period must be 10, 20, 30 or a multiple of 60")
    if alarms_named(call, [params["AlarmName"]]):
        params.pop("Tags", None)
    return call.forward({"ActionsEnabled": True, **params})


@handles("cloudwatch", "DeleteAlarms")
def delete_alarms(call: Call) -> Json:
    for alarm in alarms_named(call, call.params["AlarmNames"]):
        moto_bridge.backend("cloudwatch", call.region).tagger.delete_all_tags_for_resource(alarm["AlarmArn"])
    return call.forward()


@handles("cloudwatch", "ListTagsForResource", "TagResource", "UntagResource")
def tags(call: Call) -> Json:
    arn = call.params["ResourceARN"]
    if not alarms_named(call, [arn.partition(":alarm:")[2] or arn]):
        raise AwsError("ResourceNotFoundException", f"{arn} does not exist", 404)
    return call.forward()


@handles("cloudwatch", "SetAlarmState")
def set_state(call: Call) -> Json:
    call.forward()
    for alarm in alarms_named(call, [call.params["AlarmName"]]):
        fires = alarm["ActionsEnabled"] and alarm["StateValue"] == "ALARM"
        for action in alarm.get("AlarmActions", []) if fires else []:
            # An action that fails is the alarm's history, and not the caller's error.
            with suppress(AwsError):
                call.ask("autoscaling", "ExecutePolicy", PolicyName=action)
    return {}
