"""Managed and self-managed nodes."""

import base64
import json

from conformance import account
from conformance.rig import IN_USE, INVALID, Json, Platform, ec2, eks, iam, refused, sandbox, scaling, until


def group(platform: Platform, name: str = "main") -> Json:
    return dict(eks.describe_nodegroup(clusterName=platform.name, nodegroupName=name)["nodegroup"])


def create(platform: Platform, name: str, **settings: object) -> None:
    defaults = {"nodeRole": platform.roles["nodes"], "subnets": platform.private_subnets}
    eks.create_nodegroup(clusterName=platform.name, nodegroupName=name, **defaults | settings)


def encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def node_names(platform: Platform) -> set[str]:
    return {node["metadata"]["name"] for node in platform.ready_nodes("eks.amazonaws.com/nodegroup=main")}


def creation(platform: Platform) -> None:
    name = f"{platform.name}-managed"
    ec2.create_launch_template(LaunchTemplateName=name, LaunchTemplateData={"Monitoring": {"Enabled": True}})

    def template(**data: object) -> Json:
        made = ec2.create_launch_template_version(LaunchTemplateName=name, LaunchTemplateData=data)
        return {
            "launchTemplate": {"name": name, "version": str(made["LaunchTemplateVersion"]["VersionNumber"])}
        }

    mistakes: list[tuple[Json, str, str]] = [
        (template(IamInstanceProfile={"Name": "a"}), INVALID, "IamInstanceProfile"),
        (template(ImageId=account.image_for("1.35")) | {"version": "1.35"}, INVALID, "custom AMIs"),
        (template(UserData=encoded("#!/bin/sh")), "InvalidRequestException", "MIME multipart"),
        (
            template(InstanceType="t3.large") | {"instanceTypes": ["m5.large"]},
            "InvalidRequestException",
            "not in both",
        ),
        ({"launchTemplate": {"name": name}, "diskSize": 50}, INVALID, "Disk size"),
        ({"instanceTypes": ["m6g.large"]}, INVALID, "not a valid instance type"),
        ({"version": "1.34"}, INVALID, "equal to Cluster"),
        ({"amiType": "AL2_x86_64"}, INVALID, "not supported"),
        ({"labels": {"kubernetes.io/role": "a"}}, INVALID, "reserved"),
        ({"nodeRole": platform.roles["cluster"]}, INVALID, "trust relationships"),
    ]
    for mistake, code, text in mistakes:
        with refused(code, text):
            create(platform, "main", **mistake)
    create(platform, "main", launchTemplate={"name": name}, scalingConfig={"maxSize": 4}, labels={"a": "1"})
    until(lambda: "NotReady" in platform.kubectl("get nodes"))
    eks.create_addon(clusterName=platform.name, addonName="vpc-cni")
    until(lambda: group(platform)["status"] != "CREATING")
    assert group(platform)["status"] == "ACTIVE" and len(platform.ready_nodes("a=1")) == 2
    with refused(IN_USE):
        eks.create_access_entry(
            clusterName=platform.name, principalArn=platform.roles["nodes"], type="EC2_LINUX"
        )


def configuration(platform: Platform) -> None:
    main = {"clusterName": platform.name, "nodegroupName": "main"}
    with refused(INVALID, "can't be greater than desired size"):
        eks.update_nodegroup_config(**main, scalingConfig={"minSize": 3})
    scaling_group = group(platform)["resources"]["autoScalingGroups"][0]["name"]
    scaling.set_desired_capacity(AutoScalingGroupName=scaling_group, DesiredCapacity=3)
    assert group(platform)["scalingConfig"]["desiredSize"] == 3
    labels = {"addOrUpdateLabels": {"b": "2"}, "removeLabels": ["a"]}
    reply = eks.update_nodegroup_config(**main, labels=labels, scalingConfig={"desiredSize": 2})
    assert platform.finish(reply, nodegroupName="main")["status"] == "Successful"
    until(lambda: len(platform.ready_nodes("b=2,!a")) == 2)


def rolls(platform: Platform) -> None:
    main = {"clusterName": platform.name, "nodegroupName": "main"}
    old, before = node_names(platform), group(platform)
    platform.kubectl("create deployment guarded --image=example.invalid/a")
    platform.kubectl("create pdb guarded --selector=app=guarded --min-available=1")
    until(lambda: "Running" in platform.kubectl("get pods --selector=app=guarded"))
    reply = eks.update_nodegroup_version(**main)
    with refused(IN_USE):
        eks.delete_nodegroup(**main)
    until(lambda: sandbox("clock --advance 8s") and group(platform)["status"] != "UPDATING")
    assert platform.finish(reply, nodegroupName="main")["errors"][0]["errorCode"] == "PodEvictionFailure"
    assert group(platform)["releaseVersion"] == before["releaseVersion"]
    platform.kubectl("delete pdb guarded")
    assert (
        platform.finish(eks.update_nodegroup_version(**main), nodegroupName="main")["status"] == "Successful"
    )
    assert len(node_names(platform)) == 2 and not node_names(platform) & old
    assert group(platform)["releaseVersion"] != before["releaseVersion"]
    assert group(platform)["scalingConfig"] == before["scalingConfig"]
    ec2.delete_launch_template(LaunchTemplateName=f"{platform.name}-managed")


def failures(platform: Platform) -> None:
    def fails(name: str, subnet: str, code: str) -> None:
        create(platform, name, subnets=[subnet])
        until(lambda: sandbox("clock --advance 20s") and group(platform, name)["status"] == "CREATE_FAILED")
        assert group(platform, name)["health"]["issues"][0]["code"] == code

    fails("public", platform.ids["public"], "Ec2SubnetInvalidConfiguration")
    fails("isolated", platform.ids["isolated"], "NodeCreationFailure")
    assert "no route to the internet" in sandbox("nodes")
    sandbox("inject no-capacity")
    fails("unlucky", platform.private_subnets[0], "AsgInstanceLaunchFailures")
    sandbox("inject clear")
    for name in ("public", "isolated", "unlucky"):
        eks.delete_nodegroup(clusterName=platform.name, nodegroupName=name)
    until(lambda: eks.list_nodegroups(clusterName=platform.name)["nodegroups"] == ["main"])
    assert len(node_names(platform)) == 2


def self_managed(platform: Platform) -> None:
    cluster, name = platform.cluster(), platform.name
    target = {
        "name": name,
        "apiServerEndpoint": cluster["endpoint"],
        "certificateAuthority": cluster["certificateAuthority"]["data"],
        "cidr": cluster["kubernetesNetworkConfig"]["serviceIpv4Cidr"],
    }
    spec = {"cluster": target, "kubelet": {"flags": ["--node-labels=own=yes"]}}
    membership = {"InstanceProfileName": name, "RoleName": f"{name}-own-nodes"}
    iam.create_instance_profile(InstanceProfileName=name)
    iam.add_role_to_instance_profile(**membership)
    assert iam.list_instance_profile_tags(InstanceProfileName=name)["Tags"] == []
    data = {
        "ImageId": account.image_for("1.35"),
        "IamInstanceProfile": {"Name": name},
        "SecurityGroupIds": [cluster["resourcesVpcConfig"]["clusterSecurityGroupId"]],
        "UserData": encoded(
            json.dumps({"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig", "spec": spec})
        ),
    }
    account.start_group(platform, data)
    until(lambda: "no access entry" in sandbox("nodes"))
    eks.create_access_entry(clusterName=name, principalArn=platform.roles["own-nodes"], type="EC2_LINUX")
    until(lambda: platform.ready_nodes("own=yes"))
    account.remove_group(platform)
    until(lambda: not platform.ready_nodes("own=yes"))
    iam.remove_role_from_instance_profile(**membership)
    iam.delete_instance_profile(InstanceProfileName=name)
