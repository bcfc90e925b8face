"""Route tables. A route outlives its target, as a blackhole."""

from account.core.calls import Call, handles
from account.core.errors import AwsError
from account.core.world import Json
from account.ec2.endpoints import prefix_list_id
from account.ec2.inventory import (
    ENDPOINT,
    GATEWAY,
    NAT,
    ROUTE_TABLE,
    SUBNET,
    everything,
    find,
    from_moto,
    lists,
    still_needed,
    where,
)
from account.ec2.networks import gateway_of

DESTINATIONS = ("DestinationCidrBlock", "DestinationIpv6CidrBlock", "DestinationPrefixListId")


@lists(ROUTE_TABLE)
def route_tables(call: Call) -> list[Json]:
    live = {
        gateway["InternetGatewayId"] for gateway in everything(call, GATEWAY) if gateway.get("Attachments")
    }
    live |= {
        nat["NatGatewayId"] for nat in everything(call, NAT) if nat["State"] not in ("deleted", "failed")
    }
    endpoints = everything(call, ENDPOINT)
    tables = from_moto(call, ROUTE_TABLE)
    for table in tables:
        for route in table["Routes"]:
            target = route.get("NatGatewayId") or route.get("GatewayId", "")
            route["State"] = (
                "blackhole" if target.startswith(("nat-", "igw-")) and target not in live else "active"
            )
            route["Origin"] = "CreateRouteTable" if target == "local" else "CreateRoute"
        table["Routes"] += [
            {
                "DestinationPrefixListId": prefix_list_id(endpoint["ServiceName"]),
                "GatewayId": endpoint["VpcEndpointId"],
                "Origin": "CreateRoute",
                "State": "active",
            }
            for endpoint in endpoints
            if table["RouteTableId"] in endpoint["RouteTableIds"]
        ]
    return tables


@handles("ec2", "CreateRoute", "ReplaceRoute")
def put_route(call: Call) -> Json:
    params = call.params
    table = find(call, ROUTE_TABLE, params["RouteTableId"])
    destination = {key: params[key] for key in DESTINATIONS if key in params}
    targets = [params[key] for key in params.keys() - {"RouteTableId", *DESTINATIONS}]
    if len(destination) != 1 or len(targets) != 1:
        message = "The request must contain exactly one destination and exactly one target."
        raise AwsError("InvalidParameterCombination", message)
    check_target(call, table, str(targets[0]))
    name = next(iter(destination.values()))
    present = [route for route in table["Routes"] if destination.items() <= route.items()]
    if call.operation == "ReplaceRoute":
        if not present:
            message = f"There is no route defined for '{name}' in the route table. Use CreateRoute instead."
            raise AwsError("InvalidParameterValue", message)
        call.moto("DeleteRoute", RouteTableId=table["RouteTableId"], **destination)
    elif present:
        raise AwsError("RouteAlreadyExists", f"The route identified by {name} already exists.")
    return call.moto("CreateRoute", **params)


def check_target(call: Call, table: Json, target: str) -> None:
    if target.startswith("nat-"):
        nat = find(call, NAT, target)
        if nat["State"] not in ("pending", "available"):
            raise AwsError("InvalidNatGatewayID.NotFound", f"The nat gateway ID '{target}' does not exist")
        same_network = nat["VpcId"] == table["VpcId"]
    else:
        same_network = not target.startswith("igw-") or gateway_of(call, table["VpcId"]) == target
    if not same_network:
        raise different_networks(table, f"network gateway {target}")


def different_networks(table: Json, other: str) -> AwsError:
    message = f"route table {table['RouteTableId']} and {other} belong to different networks"
    return AwsError("InvalidParameterValue", message)


@handles("ec2", "AssociateRouteTable")
def associate(call: Call) -> Json:
    if subnet_id := call.params.get("SubnetId"):
        table = find(call, ROUTE_TABLE, call.params["RouteTableId"])
        if find(call, SUBNET, subnet_id)["VpcId"] != table["VpcId"]:
            raise different_networks(table, f"subnet {subnet_id}")
        current = explicit_table(everything(call, ROUTE_TABLE), subnet_id)
        if current and current["RouteTableId"] != table["RouteTableId"]:
            message = f"the specified association for {subnet_id} conflicts with an existing association"
            raise AwsError("Resource.AlreadyAssociated", message)
    return {**call.forward(), "AssociationState": {"State": "associated"}}


@handles("ec2", "DeleteRouteTable")
def delete(call: Call) -> Json:
    table = find(call, ROUTE_TABLE, call.params["RouteTableId"])
    if table["Associations"]:
        raise still_needed(ROUTE_TABLE, table["RouteTableId"])
    for endpoint in where(call, ENDPOINT, VpcId=table["VpcId"]):
        if table["RouteTableId"] in endpoint["RouteTableIds"]:
            endpoint["RouteTableIds"].remove(table["RouteTableId"])
    return call.forward()


def explicit_table(tables: list[Json], subnet_id: str) -> Json | None:
    for table in tables:
        if any(association.get("SubnetId") == subnet_id for association in table["Associations"]):
            return table
    return None


def routes_of(tables: list[Json], subnet_id: str) -> list[Json]:
    """The working routes of a subnet, given its VPC's tables."""
    main = (
        table for table in tables if any(association.get("Main") for association in table["Associations"])
    )
    table: Json = explicit_table(tables, subnet_id) or next(main, {"Routes": []})
    return [route for route in table["Routes"] if route["State"] == "active"]
