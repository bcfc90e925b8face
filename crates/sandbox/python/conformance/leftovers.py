"""What controllers make, and how it stands in the way of a teardown."""

from conformance import account
from conformance.rig import Json, Platform, client, ec2, refused, until


def tagged(resource_type: str, key: str, value: str) -> list[Json]:
    return [{"ResourceType": resource_type, "Tags": [{"Key": key, "Value": value}]}]


def service_balancer(platform: Platform) -> None:
    elb = client("elb")
    platform.kubectl("create service loadbalancer web --tcp=80")
    until(lambda: "elb.amazonaws.com" in platform.kubectl("get service web"))
    [balancer] = elb.describe_load_balancers()["LoadBalancerDescriptions"]
    tags = elb.describe_tags(LoadBalancerNames=[balancer["LoadBalancerName"]])["TagDescriptions"][0]["Tags"]
    assert {"Key": f"kubernetes.io/cluster/{platform.name}", "Value": "owned"} in tags
    with refused("DependencyViolation"):
        ec2.delete_security_group(GroupId=balancer["SecurityGroups"][0])
    platform.kubectl("delete service web")
    assert not elb.describe_load_balancers()["LoadBalancerDescriptions"]
    assert not ec2.describe_security_groups(Filters=[{"Name": "group-name", "Values": ["k8s-elb-*"]}])[
        "SecurityGroups"
    ]


def application_balancer(platform: Platform) -> None:
    elb, subnet = client("elbv2"), platform.ids["isolated"]
    made = elb.create_load_balancer(Name=platform.name, Subnets=[subnet, platform.ids["public"]])
    balancer = {"LoadBalancerArn": made["LoadBalancers"][0]["LoadBalancerArn"]}
    made = elb.create_target_group(Name=platform.name, Protocol="HTTP", Port=80, VpcId=platform.ids["vpc"])
    targets = {"TargetGroupArn": made["TargetGroups"][0]["TargetGroupArn"]}
    elb.create_listener(**balancer, Protocol="HTTP", Port=80, DefaultActions=[{"Type": "forward", **targets}])
    with refused("ResourceInUse"):
        elb.delete_target_group(**targets)
    with refused("DependencyViolation"):
        ec2.delete_subnet(SubnetId=subnet)
    elb.delete_load_balancer(**balancer)
    elb.delete_target_group(**targets)
    until(
        lambda: (
            not ec2.describe_network_interfaces(Filters=[{"Name": "subnet-id", "Values": [subnet]}])[
                "NetworkInterfaces"
            ]
        )
    )


def interfaces_volumes_and_instances(platform: Platform) -> None:
    name, subnet = platform.name, platform.ids["isolated"]
    keys = client("kms").list_keys()["Keys"]
    ec2.create_network_interface(
        SubnetId=subnet, TagSpecifications=tagged("network-interface", "left-by", name)
    )
    ec2.create_volume(
        AvailabilityZone="us-west-2a",
        Size=1,
        Encrypted=True,
        TagSpecifications=tagged("volume", "left-by", name),
    )
    ec2.run_instances(
        ImageId=account.image_for("1.35"),
        InstanceType="m5.large",
        SubnetId=subnet,
        MinCount=1,
        MaxCount=1,
        BlockDeviceMappings=[{"DeviceName": "/dev/xvda", "Ebs": {"Encrypted": True}}],
        TagSpecifications=tagged("instance", "left-by", name),
    )
    assert client("kms").list_keys()["Keys"] == keys
    ours, free = {"Name": "tag:left-by", "Values": [name]}, {"Name": "status", "Values": ["available"]}
    [interface] = ec2.describe_network_interfaces(Filters=[ours, free])["NetworkInterfaces"]
    [volume] = ec2.describe_volumes(Filters=[ours, free])["Volumes"]
    [reservation] = ec2.describe_instances(Filters=[ours])["Reservations"]
    ec2.terminate_instances(InstanceIds=[reservation["Instances"][0]["InstanceId"]])
    with refused("DependencyViolation"):
        ec2.delete_subnet(SubnetId=subnet)
    ec2.delete_network_interface(NetworkInterfaceId=interface["NetworkInterfaceId"])
    ec2.delete_volume(VolumeId=volume["VolumeId"])
