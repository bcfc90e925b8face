"""Eventual consistency: while `inject lag` is on, what a client has just made cannot be seen."""

from collections.abc import Iterator
from typing import Any

from account.core.calls import READS, Call, Handler
from account.core.errors import AwsError
from account.core.world import Json, world

# Members whose strings are data, and not references to resources.
NOT_REFERENCES = ("Filters", "TagSpecifications", "Tags", "LaunchTemplateData", "Description")

# Service, then id or name: when it will appear, and the error until then.
_hidden: dict[tuple[str, str], tuple[float, AwsError]] = {}


def hide(call: Call, name: str, error: AwsError) -> None:
    if call.caller and world.lag:
        _hidden[call.service, name] = world.now + world.lag, error


def is_hidden(service: str, name: str, fault: str = "propagation-delay") -> bool:
    hidden = world.lag > 0 and (service, name) in _hidden and _hidden[service, name][0] > world.now
    if hidden:
        world.felt = fault
    return hidden


def references(value: Any, member: str = "") -> Iterator[tuple[str, str]]:
    """Every string in a request that may name a resource, with the name of its member."""
    if isinstance(value, str):
        yield member, value
    elif isinstance(value, list):
        for item in value:
            yield from references(item, member)
    elif isinstance(value, dict):
        for name, item in value.items():
            if name not in NOT_REFERENCES:
                yield from references(item, name)


def identity(member: str, value: str) -> str:
    """Names are unique within a kind only, so they carry their member. Ids and ARNs stand alone."""
    return f"{member}={value}" if member.endswith("Name") else value


def lagging(call: Call, handler: Handler) -> Json:
    for member, value in references(call.params):
        member = member.removesuffix("s")
        name = identity(member, value)
        # A second create of the same name collides, even though the first cannot be read yet.
        creates_it = call.operation == f"Create{member.removesuffix('Name')}"
        if not creates_it and is_hidden(call.service, name):
            raise _hidden[call.service, name][1]
    result = handler(call)
    if not (world.lag and call.operation.startswith(READS)):
        return result
    return {
        key: [item for item in value if is_visible(call.service, item)] if isinstance(value, list) else value
        for key, value in result.items()
    }


def is_visible(service: str, item: Any) -> bool:
    fields = item.items() if isinstance(item, dict) else ()
    return not any(
        isinstance(value, str) and is_hidden(service, identity(key, value), "lagging-list")
        for key, value in fields
    )
