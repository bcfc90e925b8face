"""A usual platform and one of ten times its size, in an account that is full of other people's things."""

import json

from bench import tools
from bench.measure import COST_TITLES, cells, header, median, row
from bench.sandbox import EKSACT, ROOT, Sandbox, started

RUNS = 3
CHART = ROOT / "crates/cli/tests/sandbox/charts/fixtures/app"
READS = (
    "validate",
    "render",
    "graph",
    "policy",
    "kubeconfig --out config",
    "output",
    "status",
    "plan --destroy",
)


def platform(times: int) -> dict[str, object]:
    def config_map(index: int) -> object:
        metadata = {"name": f"settings-{index}"}
        return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"index": str(index)}}

    identity = {"namespace": "apps", "statements": [{"actions": ["s3:GetObject"], "resources": ["*"]}]}
    return {
        **tools.groups(3 * times),
        "namespaces": {"apps": {}},
        "access": [{"role": f"person-{index}", "grants": ["view"]} for index in range(50 * times)],
        "identities": {f"app-{index}": identity for index in range(20 * times)},
        "manifests": {"all": {"namespace": "apps", "objects": [config_map(it) for it in range(200 * times)]}},
        "charts": {f"app-{index}": {"namespace": "apps", "path": str(CHART)} for index in range(2 * times)},
    }


def add_roles(sandbox: Sandbox, prefix: str, count: int) -> None:
    iam = sandbox.client("iam")
    trust = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}}
    document = json.dumps({"Version": "2012-10-17", "Statement": [trust]})
    for index in range(count):
        iam.create_role(RoleName=f"{prefix}-{index}", AssumeRolePolicyDocument=document)


def add_strangers(sandbox: Sandbox) -> None:
    add_roles(sandbox, "unrelated", 5000)
    ec2, scaling = sandbox.client("ec2"), sandbox.client("autoscaling")
    parameter = "/aws/service/eks/optimized-ami/1.36/amazon-linux-2023/x86_64/standard/recommended/image_id"
    image = sandbox.client("ssm").get_parameter(Name=parameter)["Parameter"]["Value"]
    ec2.create_launch_template(
        LaunchTemplateName="unrelated", LaunchTemplateData={"ImageId": image, "InstanceType": "m5.large"}
    )
    subnet = ec2.describe_subnets(Filters=[{"Name": "tag:tier", "Values": ["private"]}])["Subnets"][0][
        "SubnetId"
    ]
    settings = {"LaunchTemplate": {"LaunchTemplateName": "unrelated"}, "VPCZoneIdentifier": subnet}
    for index in range(500):
        scaling.create_auto_scaling_group(
            AutoScalingGroupName=f"unrelated-{index}", MinSize=0, MaxSize=0, **settings
        )


def run() -> None:
    header("Size", "Account", "Command", *COST_TITLES)
    with started() as sandbox:
        add_roles(sandbox, "person", 500)
        for times, is_crowded in ((1, False), (1, True), (10, True)):
            sandbox.control("up", "--latency", "0ms")
            if times == 1 and is_crowded:
                add_strangers(sandbox)
            tool, case = tools.eksact(sandbox, platform(times)), (times, "crowded" if is_crowded else "empty")
            applied = tool.run("apply")
            if times > 1 or not is_crowded:
                row(*case, "apply", *cells(applied))
            sandbox.control("up", "--latency", "50ms")
            row(*case, "plan", *cells(median(tool.run("plan") for _ in range(RUNS))))
            for command in READS if is_crowded else ():
                row(*case, command, *cells(sandbox.measure([EKSACT, *command.split()], tool.folder)))
        sandbox.control("up", "--latency", "0ms")
        row(*case, "destroy", *cells(tool.run("destroy")))
