"""Dispatch: an operation goes to its correction if it has one, and otherwise to moto."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from account.core import moto_bridge
from account.core.world import Json, world

READS = ("Describe", "Get", "List", "Simulate")


@dataclass(frozen=True)
class Call:
    """A request whose parameters have the shapes that boto3 uses."""

    service: str
    region: str
    operation: str
    params: Json
    # None when the sandbox itself calls, as AWS's services call one another.
    caller: Json | None = None

    def forward(self, params: Json | None = None) -> Json:
        """moto's answer to this call, or to the same operation with other parameters."""
        return self.moto(self.operation, **(self.params if params is None else params))

    def moto(self, operation: str, /, **params: Any) -> Json:
        return moto_bridge.call(self.service, self.region, operation, params)

    def ask(self, service: str, operation: str, /, **params: Any) -> Json:
        """The corrected answer to another call in the same region."""
        return dispatch(Call(service, self.region, operation, params))

    def to(self, service: str) -> "Call":
        """A context for another service's helpers."""
        return Call(service, self.region, self.operation, {}, self.caller)


Handler = Callable[[Call], Json]
Layer = Callable[[Call, Handler], Json]

_handlers: dict[tuple[str, str], Handler] = {}
_layers: dict[str, Layer] = {}


def handles(service: str, *operations: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        _handlers.update({(service, operation): handler for operation in operations})
        return handler

    return register


def answers(operation: str) -> Callable[[Callable[[Call], Any]], Handler]:
    """Registers an operation that only the daemon can call. Its result may be any JSON value."""
    return handles("sandbox", operation)


def surrounds(service: str) -> Callable[[Layer], Layer]:
    """Registers what applies to all of a service's operations."""

    def register(layer: Layer) -> Layer:
        _layers[service] = layer
        return layer

    return register


def dispatch(call: Call) -> Json:
    if call.service in ("autoscaling", "ec2", "iam") and not call.operation.startswith(READS):
        world.revision += 1
    handler = _handlers.get((call.service, call.operation), Call.forward)
    layer = _layers.get(call.service)
    return layer(call, handler) if layer else handler(call)
