"""Regional quotas. The account's are raised, unless `inject low-quotas` gives it a new account's."""

import re

from account.core.calls import Call, handles
from account.core.errors import AwsError
from account.core.world import Json, world

VPCS = "L-F678F1CE"
ADDRESSES = "L-0263D0A3"
# By the letters that an instance type starts with: the on-demand quota and the spot one.
STANDARD_VCPUS = ("L-1216C47A", "L-34B43A08")
OTHER_VCPUS = {
    "dl": ("L-6E869C2A", "L-85EED4F7"),
    "f": ("L-74FC7D96", "L-88CF9481"),
    "g|vt": ("L-DB2E81BA", "L-3819A6DF"),
    "hpc": ("L-F7808C92", "L-F7808C92"),
    "inf": ("L-1945791B", "L-B5D1601B"),
    "p": ("L-417A185B", "L-7212CCBC"),
    "trn": ("L-2C3B7624", "L-6B0D517C"),
    "x": ("L-7295265B", "L-E3A00192"),
}
# By code: the service, what it counts, the error, a new account's quota, and the raised one.
QUOTAS = {
    VPCS: ("vpc", "VPCs", "VpcLimitExceeded", 5, 100),
    ADDRESSES: ("ec2", "addresses", "AddressLimitExceeded", 5, 100),
    **{
        code: ("ec2", "vCPUs", "VcpuLimitExceeded", 5 * (pair == STANDARD_VCPUS), 1920)
        for pair in (STANDARD_VCPUS, *OTHER_VCPUS.values())
        for code in pair
    },
}


def quota(code: str) -> int:
    *_, low, raised = QUOTAS[code]
    return low if world.low_quotas else raised


def vcpu_quota(instance_type: str, is_spot: bool) -> str:
    pairs = (pair for letters, pair in OTHER_VCPUS.items() if re.match(letters, instance_type))
    return next(pairs, STANDARD_VCPUS)[is_spot]


def require_room(code: str, used: int, added: int = 1) -> None:
    _, things, error, *_ = QUOTAS[code]
    if used + added > quota(code):
        if things == "vCPUs":
            message = (
                f"You have requested more vCPU capacity than your current vCPU limit of {quota(code)} allows."
            )
            raise AwsError(error, message)
        raise AwsError(error, f"The maximum number of {things} has been reached.")


@handles("service-quotas", "GetServiceQuota")
def get_quota(call: Call) -> Json:
    service, code = call.params["ServiceCode"], call.params["QuotaCode"]
    if QUOTAS.get(code, ("",))[0] != service:
        raise AwsError("NoSuchResourceException", f"The sandbox has no quota {code} of {service}.")
    return {"Quota": {"ServiceCode": service, "QuotaCode": code, "Value": float(quota(code))}}


@handles("ec2", "DescribeAccountAttributes")
def describe_attributes(call: Call) -> Json:
    result = call.forward()
    for attribute in result["AccountAttributes"]:
        if attribute["AttributeName"].endswith("max-elastic-ips"):
            attribute["AttributeValues"] = [{"AttributeValue": str(quota(ADDRESSES))}]
    wanted = call.params.get("AttributeNames")
    return {
        "AccountAttributes": [
            it for it in result["AccountAttributes"] if not wanted or it["AttributeName"] in wanted
        ]
    }
