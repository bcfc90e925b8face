"""Parameter Store: size limits, the sandbox's clock, and AWS's public image parameters."""

from account.core import moto_bridge
from account.core.calls import Call, handles
from account.core.errors import AwsError
from account.core.world import Json, world
from account.ec2.images import public_parameters

PUBLIC = "/aws/service/"
VALUE_BYTES = {"Standard": 4096, "Advanced": 8192, "Intelligent-Tiering": 8192}


@handles("ssm", "PutParameter")
def put_parameter(call: Call) -> Json:
    params = call.params
    tier = params.get("Tier", "Standard")
    if not params["Value"]:
        raise AwsError(
            "ValidationException", "A parameter's value must have length greater than or equal to 1"
        )
    if len(params["Value"].encode()) > VALUE_BYTES[tier]:
        message = (
            f"{tier} tier parameters support a maximum parameter value of {VALUE_BYTES[tier]} characters."
        )
        raise AwsError("ValidationException", message)
    if "{{" in params["Value"] and "}}" in params["Value"].partition("{{")[2]:
        raise AwsError(
            "ValidationException", 'Parameter value can\'t nest another parameter. Do not use "{{}}".'
        )
    if params.get("Overwrite") and params.get("Tags"):
        raise AwsError("ValidationException", "Invalid request: tags and overwrite can't be used together.")
    result = call.forward()
    moto_bridge.backend("ssm", call.region).get_parameter(params["Name"]).last_modified_date = world.now
    return {"Tier": "Standard" if tier == "Standard" else "Advanced", **result}


def public(call: Call, names: list[str]) -> list[Json]:
    values = public_parameters(call.region)
    return [
        {
            "Name": name,
            "Value": values[name],
            "Type": "String",
            "Version": 1,
            "DataType": "text",
            "ARN": f"arn:aws:ssm:{call.region}::parameter{name}",
        }
        for name in names
        if name in values
    ]


@handles("ssm", "GetParameter")
def get_parameter(call: Call) -> Json:
    name = call.params["Name"]
    if not name.startswith(PUBLIC):
        return call.forward()
    for parameter in public(call, [name]):
        return {"Parameter": parameter}
    raise AwsError("ParameterNotFound", f"Parameter {name} not found.")


@handles("ssm", "GetParameters")
def get_parameters(call: Call) -> Json:
    names = call.params["Names"]
    own = [name for name in names if not name.startswith(PUBLIC)]
    result = call.forward({**call.params, "Names": own}) if own else {}
    found = public(call, names)
    missing = set(names) - set(own) - {parameter["Name"] for parameter in found}
    return {
        "Parameters": result.get("Parameters", []) + found,
        "InvalidParameters": result.get("InvalidParameters", []) + sorted(missing),
    }


@handles("ssm", "GetParametersByPath")
def get_parameters_by_path(call: Call) -> Json:
    folder = call.params["Path"].rstrip("/") + "/"
    if not folder.startswith("/"):
        raise AwsError("ValidationException", "The path must begin with a forward slash (/).")
    if not folder.startswith(PUBLIC):
        return call.forward()
    below = [name for name in public_parameters(call.region) if name.startswith(folder)]
    names = [name for name in below if call.params.get("Recursive") or "/" not in name.removeprefix(folder)]
    return {"Parameters": public(call, names)}
