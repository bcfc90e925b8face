"""Enforces the constraints in AWS's API models, which moto mostly ignores."""

import re
from collections.abc import Iterator
from typing import Any

from account.core.calls import Call
from account.core.errors import AwsError

ERROR_CODES = {
    "autoscaling": "ValidationError",
    "cloudwatch": "InvalidParameterValue",
    "ec2": "InvalidParameterValue",
    "eks": "InvalidParameterException",
    "elb": "ValidationError",
    "elbv2": "ValidationError",
    "iam": "ValidationError",
    "logs": "InvalidParameterException",
    "sts": "ValidationError",
}


def check(call: Call, shape: Any) -> None:
    problems = list(violations(call.service, call.params, shape, "")) if shape else []
    if not problems:
        return
    code = ERROR_CODES.get(call.service, "ValidationException")
    if call.service == "ec2" and problems[0].endswith("null"):
        code = "MissingParameter"
    count = f"{len(problems)} validation error{'s' * (len(problems) > 1)}"
    raise AwsError(code, f"{count} detected: {'; '.join(problems)}")


def violations(service: str, value: Any, shape: Any, path: str) -> Iterator[str]:
    for rule in broken_rules(service, value, shape):
        yield violation(path, rule)
    if shape.type_name == "structure" and not shape.is_document_type:
        for name, member in shape.members.items():
            inner = f"{path}.{name}".lstrip(".")
            if name in value:
                yield from violations(service, value[name], member, inner)
            elif name in shape.required_members:
                yield violation(inner, "not be null")
    elif shape.type_name == "list":
        for position, item in enumerate(value, 1):
            yield from violations(service, item, shape.member, f"{path}.{position}")
    elif shape.type_name == "map":
        for key, item in value.items():
            yield from violations(service, key, shape.key, path)
            yield from violations(service, item, shape.value, f"{path}.{key}")


def violation(path: str, rule: str) -> str:
    return f"Value at '{path}' failed to satisfy constraint: Member must {rule}"


def broken_rules(service: str, value: Any, shape: Any) -> Iterator[str]:
    limits = shape.metadata
    if isinstance(value, int | float | str | list | dict):
        measure, size = ("value", value) if isinstance(value, int | float) else ("length", len(value))
        if size < limits.get("min", size):
            yield f"have {measure} greater than or equal to {limits['min']}"
        if size > limits.get("max", size):
            yield f"have {measure} less than or equal to {limits['max']}"
    if not isinstance(value, str):
        return
    # EC2's enumerations trail the service: instance types, for one.
    if service != "ec2" and value not in limits.get("enum", [value]):
        yield f"satisfy enum value set: [{', '.join(limits['enum'])}]"
    if "pattern" in limits and not matches(service, limits["pattern"], value):
        yield f"satisfy regular expression pattern: {limits['pattern']}"


def matches(service: str, pattern: str, value: str) -> bool:
    """Checks tags' character sets, and the patterns of the services known to enforce theirs whole."""
    if r"\p{L}" not in pattern and service not in ("eks", "events", "iam", "logs", "sts"):
        return True
    translated = re.sub(r"\\p\{[LMN]\}", r"\\w", pattern).replace(r"\p{Z}", " ")
    try:
        return re.fullmatch(translated, value) is not None
    except re.error:
        return True
