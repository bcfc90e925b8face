"""Everything but EKS."""

import json

from conformance.rig import (
    REGION,
    ROLES,
    Json,
    Platform,
    client,
    ec2,
    iam,
    policy,
    refused,
    sandbox,
    scaling,
    until,
)


def image_for(version: str) -> str:
    name = f"/aws/service/eks/optimized-ami/{version}/amazon-linux-2023/x86_64/standard/recommended/image_id"
    return str(client("ssm").get_parameter(Name=name)["Parameter"]["Value"])


def nat_state(platform: Platform) -> str:
    return str(ec2.describe_nat_gateways(NatGatewayIds=[platform.ids["nat"]])["NatGateways"][0]["State"])


def build_network(platform: Platform) -> None:
    ids = platform.ids
    tags = [{"ResourceType": "vpc", "Tags": [{"Key": "Name", "Value": platform.name}]}]
    vpc = ids["vpc"] = ec2.create_vpc(CidrBlock="10.0.0.0/16", TagSpecifications=tags)["Vpc"]["VpcId"]
    found = ec2.describe_vpcs(Filters=[{"Name": "tag:Name", "Values": [platform.name]}])["Vpcs"]
    assert [item["VpcId"] for item in found] == [vpc]
    with refused("InvalidParameterCombination"):
        ec2.modify_vpc_attribute(
            VpcId=vpc, EnableDnsSupport={"Value": True}, EnableDnsHostnames={"Value": True}
        )
    ec2.modify_vpc_attribute(VpcId=vpc, EnableDnsHostnames={"Value": True})

    def subnet(block: int, zone: str) -> str:
        made = ec2.create_subnet(VpcId=vpc, CidrBlock=f"10.0.{block}.0/24", AvailabilityZone=REGION + zone)
        return str(made["Subnet"]["SubnetId"])

    def route(name: str, subnets: list[str], **target: str) -> None:
        table = ids[name] = ec2.create_route_table(VpcId=vpc)["RouteTable"]["RouteTableId"]
        ec2.create_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", **target)
        for member in subnets:
            ec2.associate_route_table(RouteTableId=table, SubnetId=member)

    ids["public"], ids["isolated"] = subnet(0, "a"), subnet(1, "c")
    platform.private_subnets = [subnet(2, "a"), subnet(3, "b")]
    with refused("InvalidSubnet.Conflict"):
        subnet(0, "b")
    ids["gateway"] = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    ec2.attach_internet_gateway(InternetGatewayId=ids["gateway"], VpcId=vpc)
    route("public routes", [ids["public"]], GatewayId=ids["gateway"])
    ids["address"] = ec2.allocate_address()["AllocationId"]
    nat = ec2.create_nat_gateway(SubnetId=ids["public"], AllocationId=ids["address"])["NatGateway"]
    ids["nat"] = nat["NatGatewayId"]
    assert nat["State"] == "pending"
    until(lambda: nat_state(platform) == "available")
    route("private routes", platform.private_subnets, NatGatewayId=ids["nat"])
    with refused("RouteAlreadyExists"):
        ec2.create_route(
            RouteTableId=ids["private routes"], DestinationCidrBlock="0.0.0.0/0", GatewayId=ids["gateway"]
        )


def identities_and_keys(platform: Platform) -> None:
    platform.add_role("cluster", "eks", "AmazonEKSClusterPolicy")
    for purpose in ("nodes", "own-nodes"):
        policies = ("AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy", "AmazonEC2ContainerRegistryPullOnly")
        platform.add_role(purpose, "ec2", *policies)
    with refused("EntityAlreadyExists"):
        platform.add_role("CLUSTER", "eks")
    with refused("DeleteConflict"):
        iam.delete_role(RoleName=f"{platform.name}-cluster")
    stranger = policy({"Principal": {"AWS": f"{ROLES}/nobody"}, "Action": "sts:AssumeRole"})
    with refused("MalformedPolicyDocument", "Invalid principal in policy"):
        iam.create_role(RoleName=platform.name, AssumeRolePolicyDocument=stranger)
    assert len(iam.list_policies(Scope="AWS", MaxItems=101)["Policies"]) == 101
    kms, logs = client("kms"), client("logs")
    with refused("MalformedPolicyDocumentException"):
        kms.create_key(
            Policy=policy({"Principal": {"AWS": f"{ROLES}/admin"}, "Action": "kms:*", "Resource": "*"})
        )
    platform.ids["key"] = kms.create_key()["KeyMetadata"]["Arn"]
    with refused("AccessDeniedException"):
        logs.create_log_group(logGroupName=platform.name, kmsKeyId=platform.ids["key"])
    with refused("ValidationException"):
        client("ssm").put_parameter(Name=f"/{platform.name}", Type="String", Value="x" * 4097)


def idempotency_and_paging(platform: Platform) -> None:
    request = {"VpcId": platform.ids["vpc"], "ClientToken": platform.name}
    first, second = (ec2.create_route_table(**request)["RouteTable"]["RouteTableId"] for _ in range(2))
    assert first == second
    ec2.delete_route_table(RouteTableId=first)
    whole = ec2.describe_subnets()["Subnets"]
    sandbox("inject short-pages")
    pages = [page["Subnets"] for page in ec2.get_paginator("describe_subnets").paginate()]
    assert pages[0] == [] and [item for page in pages for item in page] == whole
    sandbox("inject lag --for 1h")
    hidden = ec2.allocate_address()["AllocationId"]
    with refused("InvalidAllocationID.NotFound"):
        ec2.release_address(AllocationId=hidden)
    felt = {json.loads(line)["fault"] for line in sandbox("calls").splitlines()}
    assert {"short-pages", "propagation-delay"} <= felt
    sandbox("inject low-quotas")
    spare = []
    with refused("AddressLimitExceeded"):
        for _ in range(5):
            spare.append(ec2.allocate_address()["AllocationId"])
    sandbox("inject clear")
    for address in (hidden, *spare):
        ec2.release_address(AllocationId=address)
    assert json.loads(sandbox("calls").splitlines()[-1])["operation"] == "ReleaseAddress"


def scaling_group(name: str) -> Json | None:
    return next(
        iter(scaling.describe_auto_scaling_groups(AutoScalingGroupNames=[name])["AutoScalingGroups"]), None
    )


def start_group(platform: Platform, data: Json) -> None:
    name = platform.name
    ec2.create_launch_template(
        LaunchTemplateName=name, LaunchTemplateData={"InstanceType": "t3.large", **data}
    )
    sizes = {"MinSize": 1, "MaxSize": 3, "VPCZoneIdentifier": ",".join(platform.private_subnets)}
    scaling.create_auto_scaling_group(
        AutoScalingGroupName=name, LaunchTemplate={"LaunchTemplateName": name}, **sizes
    )


def remove_group(platform: Platform) -> None:
    scaling.delete_auto_scaling_group(AutoScalingGroupName=platform.name, ForceDelete=True)
    until(lambda: not scaling_group(platform.name))
    ec2.delete_launch_template(LaunchTemplateName=platform.name)


def scaling_groups(platform: Platform) -> None:
    group = {"AutoScalingGroupName": platform.name}
    with refused("ValidationError", "Invalid IAM Instance Profile"):
        start_group(platform, {"ImageId": image_for("1.35"), "IamInstanceProfile": {"Name": "nothing"}})
    ec2.delete_launch_template(LaunchTemplateName=platform.name)
    start_group(platform, {"ImageId": image_for("1.35")})
    with refused("ResourceInUse"):
        scaling.delete_auto_scaling_group(**group)
    with refused("ValidationError", "recurrence"):
        scaling.put_scheduled_update_group_action(
            **group, ScheduledActionName="a", Recurrence="0 0 * * ? *", MinSize=0
        )
    scaling.put_scheduled_update_group_action(
        **group, ScheduledActionName="a", Recurrence="0 * * * *", MinSize=2
    )
    sandbox("clock --advance 1h")
    assert len((scaling_group(platform.name) or {})["Instances"]) == 2
    remove_group(platform)


def monitoring_and_events(platform: Platform) -> None:
    name, watch, events, sqs = platform.name, client("cloudwatch"), client("events"), client("sqs")
    metric = {
        "Namespace": "AWS/EC2",
        "MetricName": "CPUUtilization",
        "Statistic": "Average",
        "Threshold": 80.0,
    }
    alarm = {
        "AlarmName": name,
        "EvaluationPeriods": 2,
        "ComparisonOperator": "GreaterThanThreshold",
        **metric,
    }
    with refused("ValidationError"):
        watch.put_metric_alarm(**alarm, Period=45)
    watch.put_metric_alarm(**alarm, Period=60, Tags=[{"Key": "a", "Value": "b"}])
    arn = watch.describe_alarms(AlarmNames=[name])["MetricAlarms"][0]["AlarmArn"]
    assert watch.list_tags_for_resource(ResourceARN=arn)["Tags"] == [{"Key": "a", "Value": "b"}]
    watch.delete_alarms(AlarmNames=[name])
    url = sqs.create_queue(QueueName=name)["QueueUrl"]
    queue = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"]["QueueArn"]
    events.put_rule(Name=name, EventPattern=json.dumps({"source": ["aws.ec2"]}))
    events.put_targets(Rule=name, Targets=[{"Id": "queue", "Arn": queue}])
    with refused("ValidationException"):
        events.delete_rule(Name=name)
    events.remove_targets(Rule=name, Ids=["queue"])
    events.delete_rule(Name=name)
    sqs.delete_queue(QueueUrl=url)
    with refused("AWS.SimpleQueueService.NonExistentQueue"):
        sqs.get_queue_url(QueueName=name)


def teardown(platform: Platform) -> None:
    ids = platform.ids
    attachment = {"InternetGatewayId": ids["gateway"], "VpcId": ids["vpc"]}
    with refused("DependencyViolation"):
        ec2.delete_subnet(SubnetId=ids["public"])
    with refused("DependencyViolation"):
        ec2.detach_internet_gateway(**attachment)
    with refused("DependencyViolation"):
        ec2.delete_route_table(RouteTableId=ids["public routes"])
    with refused("InvalidIPAddress.InUse"):
        ec2.release_address(AllocationId=ids["address"])
    ec2.delete_nat_gateway(NatGatewayId=ids["nat"])
    until(lambda: nat_state(platform) == "deleted")
    ec2.release_address(AllocationId=ids["address"])
    ec2.detach_internet_gateway(**attachment)
    ec2.delete_internet_gateway(InternetGatewayId=ids["gateway"])
    with refused("DependencyViolation"):
        ec2.delete_vpc(VpcId=ids["vpc"])
    for subnet in (ids["public"], ids["isolated"], *platform.private_subnets):
        ec2.delete_subnet(SubnetId=subnet)
    for table in ("public routes", "private routes"):
        ec2.delete_route_table(RouteTableId=ids[table])
    ec2.delete_vpc(VpcId=ids["vpc"])
    for name in (f"{platform.name}-{purpose}" for purpose in platform.roles):
        for attached in iam.list_attached_role_policies(RoleName=name)["AttachedPolicies"]:
            iam.detach_role_policy(RoleName=name, PolicyArn=attached["PolicyArn"])
        iam.delete_role(RoleName=name)
    client("kms").schedule_key_deletion(KeyId=ids["key"], PendingWindowInDays=7)
