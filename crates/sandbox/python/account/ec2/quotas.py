"""Regional quotas. The account's are raised, unless `inject low-quotas` gives it a new account's."""

from account.core.calls import Call, handles
from account.core.errors import AwsError
from account.core.world import Json, world

# By what they count: the error, a new account's quota, and the raised one.
QUOTAS = {
    "addresses": ("AddressLimitExceeded", 5, 100),
    "instances": ("InstanceLimitExceeded", 5, 200),
    "VPCs": ("VpcLimitExceeded", 5, 100),
}


def quota(things: str) -> int:
    _, low, raised = QUOTAS[things]
    return low if world.low_quotas else raised


def require_room(things: str, used: int) -> None:
    if used >= quota(things):
        raise AwsError(QUOTAS[things][0], f"The maximum number of {things} has been reached.")


@handles("ec2", "DescribeAccountAttributes")
def describe_attributes(call: Call) -> Json:
    result = call.forward()
    for attribute in result["AccountAttributes"]:
        name = attribute["AttributeName"]
        if name.endswith(("max-elastic-ips", "max-instances")):
            limit = quota("addresses" if name.endswith("ips") else "instances")
            attribute["AttributeValues"] = [{"AttributeValue": str(limit)}]
    wanted = call.params.get("AttributeNames")
    return {
        "AccountAttributes": [
            it for it in result["AccountAttributes"] if not wanted or it["AttributeName"] in wanted
        ]
    }
