"""IPv6 ranges of subnets, and egress-only gateways."""

from ipaddress import IPv6Network

from account.core.calls import Call, handles
from account.core.errors import AwsError
from account.core.world import Json, new_id
from account.ec2.inventory import EGRESS_GATEWAY, SUBNET, VPC, find, overlays, where
from account.ec2.networks import gateway_of

RANGES = "Ipv6CidrBlockAssociationSet"


def ranges_of(item: Json) -> list[IPv6Network]:
    return [IPv6Network(association["Ipv6CidrBlock"]) for association in item.get(RANGES, [])]


@handles("ec2", "AssociateSubnetCidrBlock")
def associate(call: Call) -> Json:
    subnet, block = find(call, SUBNET, call.params["SubnetId"]), call.params["Ipv6CidrBlock"]
    try:
        wanted = IPv6Network(block)
    except ValueError as error:
        raise AwsError("InvalidParameterValue", f"{block} is not a valid IPv6 CIDR block.") from error
    if not any(wanted.subnet_of(whole) for whole in ranges_of(find(call, VPC, subnet["VpcId"]))):
        raise AwsError("InvalidSubnet.Range", f"The IPv6 CIDR '{block}' is invalid.")
    taken = [used for other in where(call, SUBNET, VpcId=subnet["VpcId"]) for used in ranges_of(other)]
    if ranges_of(subnet) or any(wanted.overlaps(used) for used in taken):
        raise AwsError("InvalidSubnet.Conflict", f"The IPv6 CIDR '{block}' conflicts with another subnet")
    association = {
        "AssociationId": new_id("subnet-cidr-assoc"),
        "Ipv6CidrBlock": block,
        "Ipv6CidrBlockState": {"State": "associated"},
    }
    overlays.setdefault(subnet["SubnetId"], {})[RANGES] = [association]
    return {"SubnetId": subnet["SubnetId"], "Ipv6CidrBlockAssociation": association}


@handles("ec2", "CreateEgressOnlyInternetGateway")
def create_gateway(call: Call) -> Json:
    if gateway_of(call, call.params["VpcId"], EGRESS_GATEWAY):
        raise AwsError("ResourceLimitExceeded", "A VPC can have one egress-only internet gateway.")
    return call.forward()
