"""Load balancers, whose interfaces pin subnets and security groups until a while after they are deleted."""

from contextlib import suppress

from account.core import moto_bridge
from account.core.calls import Call, answers, handles
from account.core.errors import AwsError
from account.core.world import Json, by_region, tag_list, tag_map, world
from account.ec2.inventory import GROUP, SUBNET, where
from account.ec2.networks import hold_interface

LINGER_SECONDS = 60
# What stands for a balancer's public address, from a range kept for documentation.
PUBLIC_ADDRESS = "198.51.100.1"

# By a Classic balancer's name, or another's ARN.
_interfaces = by_region(list[str])


def attach(call: Call, key: str, name: str, subnet_ids: list[str], group_ids: list[str]) -> None:
    held: Json = {"Groups": []} if not group_ids else {}
    if call.params.get("Scheme") != "internal":
        held["Association"] = {"PublicIp": PUBLIC_ADDRESS}
    for subnet_id in subnet_ids:
        request = {"SubnetId": subnet_id, "Groups": group_ids, "Description": f"ELB {name}"}
        interface_id = call.ask("ec2", "CreateNetworkInterface", **request)["NetworkInterface"][
            "NetworkInterfaceId"
        ]
        hold_interface(interface_id, RequesterId="amazon-elb", **held)
        _interfaces[call.region].setdefault(key, []).append(interface_id)


def detach(call: Call, key: str) -> None:
    interface_ids = _interfaces[call.region].pop(key, [])

    def release() -> None:
        for interface_id in interface_ids:
            call.ask("ec2", "DeleteNetworkInterface", NetworkInterfaceId=interface_id)

    world.after(LINGER_SECONDS, release)


@handles("elb", "CreateLoadBalancer")
def create_classic(call: Call) -> Json:
    params, name = dict(call.params), call.params["LoadBalancerName"]
    if params.get("Subnets") and not params.get("SecurityGroups"):
        vpc_ids = [it["VpcId"] for it in where(call, SUBNET, SubnetId=params["Subnets"][0])]
        groups = [it for vpc_id in vpc_ids for it in where(call, GROUP, VpcId=vpc_id, GroupName="default")]
        params["SecurityGroups"] = [it["GroupId"] for it in groups]
    result = call.forward(params)
    # Given zones in place of subnets, moto makes a security group, as AWS does in a default VPC.
    moto_bridge.forget_listings(call.region, "CreateSecurityGroup")
    made = call.moto("DescribeLoadBalancers", LoadBalancerNames=[name])["LoadBalancerDescriptions"][0]
    attach(call, name, name, made["Subnets"], made["SecurityGroups"])
    return result


@handles("elb", "DeleteLoadBalancer")
def delete_classic(call: Call) -> Json:
    detach(call, call.params["LoadBalancerName"])
    return call.forward()


@handles("elbv2", "CreateLoadBalancer")
def create(call: Call) -> Json:
    result = call.forward()
    made = result["LoadBalancers"][0]
    arn, subnet_ids = made["LoadBalancerArn"], [zone["SubnetId"] for zone in made["AvailabilityZones"]]
    attach(call, arn, arn.partition("/")[2], subnet_ids, call.params.get("SecurityGroups", []))
    return result


@handles("elbv2", "DeleteLoadBalancer")
def delete(call: Call) -> Json:
    arn = call.params["LoadBalancerArn"]
    if arn in _interfaces[call.region]:
        attributes = tag_map(call.moto("DescribeLoadBalancerAttributes", LoadBalancerArn=arn)["Attributes"])
        if attributes.get("deletion_protection.enabled") == "true":
            message = f"Load balancer '{arn}' cannot be deleted because deletion protection is enabled"
            raise AwsError("OperationNotPermitted", message)
    detach(call, arn)
    return call.forward()


def service_group(call: Call) -> str | None:
    found = where(call, GROUP, VpcId=call.params["VpcId"], GroupName=f"k8s-elb-{call.params['Name']}")
    return next((group["GroupId"] for group in found), None)


def rule_on_nodes(call: Call, operation: str, group_id: str) -> None:
    permission = {"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": group_id}]}
    # It may be there, or gone, already.
    with suppress(AwsError):
        call.ask("ec2", operation, GroupId=call.params["NodeGroupId"], IpPermissions=[permission])


def service_subnets(call: Call) -> list[str]:
    """One in each zone, of those tagged for the purpose or else of the cluster's."""
    role = f"kubernetes.io/role/{'internal-elb' if call.params['Internal'] else 'elb'}"
    subnets = where(call, SUBNET, VpcId=call.params["VpcId"])
    tagged = [subnet for subnet in subnets if role in tag_map(subnet["Tags"])]
    chosen = tagged or [subnet for subnet in subnets if subnet["SubnetId"] in call.params["ClusterSubnets"]]
    return list({subnet["AvailabilityZone"]: subnet["SubnetId"] for subnet in chosen}.values())


@answers("EnsureServiceBalancer")
def ensure_for_service(call: Call) -> str:
    """Returns the balancer's host name."""
    params, name = call.params, call.params["Name"]
    owner = {f"kubernetes.io/cluster/{params['Cluster']}": "owned"}
    group_id = (
        service_group(call)
        or call.ask(
            "ec2",
            "CreateSecurityGroup",
            VpcId=params["VpcId"],
            GroupName=f"k8s-elb-{name}",
            Description=f"Security group for Kubernetes ELB {name} ({params['Service']})",
            TagSpecifications=[{"ResourceType": "security-group", "Tags": tag_list(owner)}],
        )["GroupId"]
    )
    rule_on_nodes(call, "AuthorizeSecurityGroupIngress", group_id)
    if name not in _interfaces[call.region]:
        call.ask(
            "elb",
            "CreateLoadBalancer",
            LoadBalancerName=name,
            Scheme="internal" if params["Internal"] else "internet-facing",
            Subnets=service_subnets(call),
            SecurityGroups=[group_id],
            Listeners=[
                {
                    "Protocol": "TCP",
                    "LoadBalancerPort": port["port"],
                    "InstancePort": port.get("nodePort", port["port"]),
                }
                for port in params["Ports"]
            ],
            Tags=tag_list({**owner, "kubernetes.io/service-name": params["Service"]}),
        )
    described = call.ask("elb", "DescribeLoadBalancers", LoadBalancerNames=[name])
    return str(described["LoadBalancerDescriptions"][0]["DNSName"])


@answers("RemoveServiceBalancer")
def remove_for_service(call: Call) -> bool:
    """Returns whether all is gone. The security group has to wait for the interfaces."""
    if call.params["Name"] in _interfaces[call.region]:
        call.ask("elb", "DeleteLoadBalancer", LoadBalancerName=call.params["Name"])
    if group_id := service_group(call):
        rule_on_nodes(call, "RevokeSecurityGroupIngress", group_id)
        with suppress(AwsError):
            call.ask("ec2", "DeleteSecurityGroup", GroupId=group_id)
    return service_group(call) is None
