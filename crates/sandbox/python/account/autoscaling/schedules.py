"""Scheduled actions, which fire by the sandbox's clock."""

import uuid
from datetime import datetime, timezone
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from account.autoscaling import capacity, cron
from account.autoscaling.model import Group, invalid, named, named_or_all, resized
from account.core.calls import Call, handles
from account.core.errors import AwsError, refuse_unknown
from account.core.world import ACCOUNT, Json, pick, world

SIZES = ("MinSize", "MaxSize", "DesiredCapacity")
ACTIONS_PER_GROUP = 125


def epoch(moment: datetime) -> float:
    return moment.replace(tzinfo=timezone.utc).timestamp()


def next_run(action: Json) -> float:
    try:
        zone = ZoneInfo(action.get("TimeZone", "Etc/UTC"))
    except (ZoneInfoNotFoundError, OSError, ValueError) as error:
        raise invalid(f"The time zone {action.get('TimeZone')} is not valid.") from error
    try:
        return cron.next_run(action["Recurrence"], zone, world.now)
    except ValueError as error:
        raise invalid(f"Given recurrence string: {action['Recurrence']} is invalid") from error


def put(call: Call, group: Group, request: Json) -> None:
    name, sizes = request["ScheduledActionName"], pick(request, *SIZES)
    if not sizes:
        raise invalid("At least one of max size, min size, or desired capacity must be specified")
    resized({"MinSize": 0, "MaxSize": max(sizes.values())}, sizes)
    if "StartTime" not in request and "Recurrence" not in request:
        raise invalid("Scheduled start time must be specified for non-recurrent future scheduled actions")
    recurs_at = next_run(request) if "Recurrence" in request else 0.0
    start = epoch(request["StartTime"]) if "StartTime" in request else recurs_at
    if start <= world.now:
        raise invalid("Given start time is in the past")
    others = [action for other, action in group.schedules.items() if other != name]
    if any(epoch(action["StartTime"]) == start for action in others):
        raise AwsError("AlreadyExists", "Scheduled action with this scheduled start time already exists")
    if len(others) >= ACTIONS_PER_GROUP:
        raise AwsError("LimitExceeded", f"A group may have at most {ACTIONS_PER_GROUP} scheduled actions.")
    resource = f"{uuid.uuid4()}:autoScalingGroupName/{group.name}:scheduledActionName/{name}"
    arn = f"arn:aws:autoscaling:{call.region}:{ACCOUNT}:scheduledUpdateGroupAction:{resource}"
    action = group.schedules[name] = {
        **request,
        "AutoScalingGroupName": group.name,
        "ScheduledActionARN": arn,
    }
    arm(call, group, action, start)


def arm(call: Call, group: Group, action: Json, moment: float) -> None:
    name = action["ScheduledActionName"]
    # AWS reports the next run as the start.
    action["StartTime"] = action["Time"] = datetime.fromtimestamp(moment, timezone.utc)

    def fire() -> None:
        if group.schedules.get(name) is not action:
            return
        if "ScheduledActions" not in group.suspended:
            try:
                capacity.resize(call, group, pick(action, *SIZES))
            except AwsError as error:
                group.record(f"Executing scheduled action {name}", error.message)
        following = next_run(action) if "Recurrence" in action else None
        if following and ("EndTime" not in action or following <= epoch(action["EndTime"])):
            arm(call, group, action, following)
        else:
            del group.schedules[name]

    world.at(moment, fire)


def remove(call: Call, group: Group, request: Json) -> None:
    if not group.schedules.pop(request["ScheduledActionName"], None):
        raise invalid(f"Scheduled action {request['ScheduledActionName']} not found")


@handles("autoscaling", "PutScheduledUpdateGroupAction", "DeleteScheduledAction")
def change(call: Call) -> Json:
    (put if call.operation.startswith("Put") else remove)(call, named(call), call.params)
    return {}


@handles("autoscaling", "BatchPutScheduledUpdateGroupAction", "BatchDeleteScheduledAction")
def change_many(call: Call) -> Json:
    group, failed = named(call), []
    changes = [(put, request) for request in call.params.get("ScheduledUpdateGroupActions", [])]
    changes += [
        (remove, {"ScheduledActionName": name}) for name in call.params.get("ScheduledActionNames", [])
    ]
    for apply, request in changes:
        try:
            apply(call, group, request)
        except AwsError as error:
            failed.append(
                {
                    **pick(request, "ScheduledActionName"),
                    "ErrorCode": error.code,
                    "ErrorMessage": error.message,
                }
            )
    return {"FailedScheduledActions": failed, "FailedScheduledUpdateGroupActions": failed}


@handles("autoscaling", "DescribeScheduledActions")
def describe(call: Call) -> Json:
    refuse_unknown(call.params, {"AutoScalingGroupName", "ScheduledActionNames"})
    wanted = call.params.get("ScheduledActionNames")
    actions = [action for group in named_or_all(call) for action in group.schedules.values()]
    return {
        "ScheduledUpdateGroupActions": [
            item for item in actions if not wanted or item["ScheduledActionName"] in wanted
        ]
    }
