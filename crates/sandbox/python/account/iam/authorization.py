"""Weighs a caller's identity policies and boundary, for the simulator and for `inject enforce-policies`."""

import re
from collections.abc import Iterator
from typing import Any

from account.core.calls import Call, handles
from account.core.errors import AwsError, refuse_unknown
from account.core.world import ACCOUNT, Json, as_list, world
from account.iam import demands, policies

Context = dict[str, str]

DENIALS = {"ec2": "UnauthorizedOperation", "autoscaling": "AccessDenied", "iam": "AccessDenied"}


def prefix(service: str) -> str:
    """The service as IAM's actions spell it."""
    return "elasticloadbalancing" if service.startswith("elb") else service.replace("-", "")


def is_like(text: str, pattern: str) -> bool:
    return re.fullmatch(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), text) is not None


def reaches(statement: Json, resource: str) -> bool:
    def named(key: str) -> bool:
        return any(is_like(resource, pattern) for pattern in as_list(statement[key]))

    return named("Resource") if "Resource" in statement else not named("NotResource")


def tests(statement: Json) -> Iterator[tuple[str, str, list[str]]]:
    for operator, keys in statement.get("Condition", {}).items():
        for key, values in keys.items():
            yield operator, key.lower(), [str(value) for value in as_list(values)]


def holds(statement: Json, context: Context) -> bool:
    """Knows the operators on strings and ARNs. Any other counts as one that does not hold."""

    def passes(operator: str, key: str, values: list[str]) -> bool:
        if key not in context:
            return "Not" in operator or operator.endswith("IfExists")
        is_pattern = "Like" in operator or operator.startswith("Arn")
        found = any(is_like(context[key], value) if is_pattern else context[key] == value for value in values)
        return operator.startswith(("String", "Arn")) and found != ("Not" in operator)

    return all(passes(*test) for test in tests(statement))


def evaluate(principal: Any, action: str, resource: str, context: Context) -> Json:
    context = {key.lower(): value for key, value in context.items()}
    layers = [policies.granted(principal)]
    if boundary := getattr(principal, "permissions_boundary_arn", None):
        policy = policies.iam_backend().get_policy(boundary)
        layers.append(policies.statements(policies.default_document(policy)))
    layers = [
        [it for it in layer if policies.covers(it, action) and reaches(it, resource)] for layer in layers
    ]
    effects = [{it["Effect"] for it in layer if holds(it, context)} for layer in layers]
    decision = "allowed" if all("Allow" in found for found in effects) else "implicitDeny"
    asked = {key for layer in layers for statement in layer for _, key, _ in tests(statement)}
    return {
        "EvalActionName": action,
        "EvalResourceName": resource,
        "EvalDecision": "explicitDeny" if any("Deny" in found for found in effects) else decision,
        "MissingContextValues": sorted(asked - context.keys()),
    }


@handles("iam", "SimulatePrincipalPolicy")
def simulate(call: Call) -> Json:
    refuse_unknown(call.params, {"ActionNames", "ContextEntries", "PolicySourceArn", "ResourceArns"})
    principal = policies.principal_by_arn(call.params["PolicySourceArn"])
    if not principal:
        raise AwsError("NoSuchEntity", f"{call.params['PolicySourceArn']} cannot be found.", 404)
    entries = call.params.get("ContextEntries", [])
    context = {entry["ContextKeyName"]: entry["ContextKeyValues"][0] for entry in entries}
    results = [
        evaluate(principal, action, resource, context)
        for action in call.params["ActionNames"]
        for resource in call.params.get("ResourceArns", ["*"])
    ]
    return {"EvaluationResults": results}


def require(call: Call) -> None:
    """STS decides by trust policies alone."""
    if not world.enforces_policies or not call.caller or call.service == "sts":
        return
    principal = policies.principal_by_arn(call.caller["principalArn"])
    for action, resource, tags in demands.of(call, f"{prefix(call.service)}:{call.operation}"):
        context = {f"aws:ResourceTag/{key}": value for key, value in tags.items()}
        context |= {"aws:RequestedRegion": call.region, "aws:PrincipalAccount": ACCOUNT}
        if evaluate(principal, action, resource, context)["EvalDecision"] != "allowed":
            message = (
                f"User: {call.caller['arn']} is not authorized to perform: {action} on resource: {resource}"
            )
            raise AwsError(DENIALS.get(call.service, "AccessDeniedException"), message, 403)
