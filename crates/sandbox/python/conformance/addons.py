"""Add-ons, pod identities and Fargate."""

from conformance.rig import IN_USE, INVALID, Json, Platform, eks, iam, refused, sandbox, slowly, until


def addon(platform: Platform, name: str) -> Json:
    return dict(eks.describe_addon(clusterName=platform.name, addonName=name)["addon"])


def offered(name: str) -> list[str]:
    versions = eks.describe_addon_versions(addonName=name, kubernetesVersion="1.35")["addons"][0][
        "addonVersions"
    ]
    return [item["addonVersion"] for item in versions]


def before_compute(platform: Platform) -> None:
    cni = {"clusterName": platform.name, "addonName": "vpc-cni"}
    with refused(INVALID, "schema"):
        eks.create_addon(**cni, configurationValues='{"enableNetworkPolicy": true}')
    with refused(INVALID, "not supported"):
        eks.create_addon(**cni, addonVersion="v0.1.0-eksbuild.1")
    eks.create_addon(clusterName=platform.name, addonName="coredns")
    until(lambda: addon(platform, "coredns")["status"] == "DEGRADED")
    for offer in eks.describe_addon_versions()["addons"]:
        version = {"addonName": offer["addonName"], "addonVersion": offer["addonVersions"][0]["addonVersion"]}
        for needs in eks.describe_addon_configuration(**version)["podIdentityConfiguration"]:
            assert iam.get_policy(PolicyArn=needs["recommendedManagedPolicies"][0])


def updates_and_identities(platform: Platform) -> None:
    until(lambda: addon(platform, "coredns")["status"] == "ACTIVE")
    before = offered("coredns")
    sandbox("publish")
    assert set(offered("coredns")) > set(before)
    dns = {"clusterName": platform.name, "addonName": "coredns", "addonVersion": offered("coredns")[0]}
    platform.kubectl("scale deployment coredns --namespace=kube-system --replicas=1")
    failed = platform.finish(eks.update_addon(**dns), addonName="coredns")
    assert failed["errors"][0]["errorCode"] == "ConfigurationConflict"
    with slowly():
        reply = eks.update_addon(**dns, resolveConflicts="OVERWRITE")
        with refused(IN_USE, "cannot be updated as it is currently in"):
            eks.update_addon(**dns)
    assert platform.finish(reply, addonName="coredns")["status"] == "Successful"

    account = {"clusterName": platform.name, "namespace": "kube-system", "serviceAccount": "aws-node"}
    with refused(INVALID, "Trust policy"):
        eks.create_pod_identity_association(
            **account, roleArn=platform.add_role("a", "pods.eks", tags_sessions=False)
        )
    identity = {"serviceAccount": "aws-node", "roleArn": platform.add_role("cni", "pods.eks")}
    cni = {"clusterName": platform.name, "addonName": "vpc-cni"}
    platform.finish(eks.update_addon(**cni, podIdentityAssociations=[identity]), addonName="vpc-cni")
    with refused(IN_USE, "already exists"):
        eks.create_pod_identity_association(**account, roleArn=identity["roleArn"])
    [association] = eks.list_pod_identity_associations(**account)["associations"]
    assert association["ownerArn"] == addon(platform, "vpc-cni")["addonArn"]
    platform.finish(eks.update_addon(**cni, podIdentityAssociations=[]), addonName="vpc-cni")
    assert not eks.list_pod_identity_associations(**account)["associations"]


def fargate(platform: Platform) -> None:
    profile = {"clusterName": platform.name, "fargateProfileName": "one"}
    request = {**profile, "selectors": [{"namespace": "default", "labels": {"run": "small"}}]}
    with refused(INVALID, "Misconfigured PodExecutionRole Trust Policy"):
        eks.create_fargate_profile(**request, podExecutionRoleArn=platform.roles["nodes"])
    request["podExecutionRoleArn"] = platform.add_role("fargate", "eks-fargate-pods")
    with refused(INVALID, "not a private subnet"):
        eks.create_fargate_profile(**request, subnets=[platform.ids["public"]])
    with slowly():
        eks.create_fargate_profile(**request)
        with refused(IN_USE, "CREATING"):
            eks.create_fargate_profile(**request | {"fargateProfileName": "two"})
    selector = '{"spec":{"nodeSelector":{"eks.amazonaws.com/compute-type":"fargate"}}}'
    platform.kubectl(f"run small --image=example.invalid/a --overrides={selector}")
    until(lambda: "Running" in platform.kubectl("get pod small"))
    eks.delete_fargate_profile(**profile)
    until(lambda: "NotFound" in platform.kubectl("get pod small"))
