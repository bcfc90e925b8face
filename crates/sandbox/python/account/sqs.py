"""Queues, whose names stay taken for a minute after they are deleted."""

from account.core.calls import Call, handles
from account.core.errors import AwsError
from account.core.world import Json, by_region, world

NAME_HELD_SECONDS = 60

_held_until = by_region(float)


@handles("sqs", "CreateQueue")
def create(call: Call) -> Json:
    if _held_until[call.region].get(call.params["QueueName"], 0) > world.now:
        message = "You must wait 60 seconds after deleting a queue before you can reuse its name."
        raise AwsError("AWS.SimpleQueueService.QueueDeletedRecently", message, shape="QueueDeletedRecently")
    return call.forward()


@handles("sqs", "DeleteQueue")
def delete(call: Call) -> Json:
    result = call.forward()
    name = call.params["QueueUrl"].rpartition("/")[2]
    _held_until[call.region][name] = world.now + NAME_HELD_SECONDS * world.time_scale
    return result


@handles("sqs", "ReceiveMessage")
def receive(call: Call) -> Json:
    """Never waits: a long poll would stop the whole account."""
    return call.forward({**call.params, "WaitTimeSeconds": 0})
