"""Clients, and the few helpers that the checks share."""

import base64
import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import boto3
from botocore.auth import SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials
from botocore.exceptions import ClientError

Json = dict[str, Any]

ENDPOINT = os.environ.get("AWS_ENDPOINT_URL", "")
REGION = "us-west-2"
ROLES = "arn:aws:iam::123456789012:role"
POLICIES = "arn:aws:iam::aws:policy"
INVALID = "InvalidParameterException"
IN_USE = "ResourceInUseException"
PATIENCE = 120

if not ENDPOINT.startswith("http://127.0.0.1:"):
    sys.exit('This runs against a sandbox only. First: eval "$(eksact sandbox env)"')


@cache
def client(service: str) -> Any:
    config = Config(retries={"total_max_attempts": 1}, parameter_validation=False)
    return boto3.client(service, endpoint_url=ENDPOINT, region_name=REGION, config=config)


ec2, eks, iam, scaling = map(client, ("ec2", "eks", "iam", "autoscaling"))


@dataclass
class Platform:
    """What earlier checks have made, for later ones to use."""

    name: str = field(default_factory=lambda: f"conformance-{secrets.token_hex(3)}")
    ids: dict[str, str] = field(default_factory=dict)
    private_subnets: list[str] = field(default_factory=list)
    roles: dict[str, str] = field(default_factory=dict)

    def cluster(self) -> Json:
        return dict(eks.describe_cluster(name=self.name)["cluster"])

    def add_role(self, purpose: str, service: str, *policies: str, tags_sessions: bool = True) -> str:
        actions = ["sts:AssumeRole", "sts:TagSession"][: 1 + tags_sessions]
        trust = policy({"Principal": {"Service": f"{service}.amazonaws.com"}, "Action": actions})
        name = f"{self.name}-{purpose}"
        self.roles[purpose] = iam.create_role(RoleName=name, AssumeRolePolicyDocument=trust)["Role"]["Arn"]
        for attached in policies:
            iam.attach_role_policy(RoleName=name, PolicyArn=f"{POLICIES}/{attached}")
        return self.roles[purpose]

    def finish(self, reply: Json, **owner: str) -> Json:
        """Follows an update to its end."""

        def update() -> Json:
            return dict(
                eks.describe_update(name=self.name, updateId=reply["update"]["id"], **owner)["update"]
            )

        until(lambda: update()["status"] != "InProgress")
        return update()

    def kubectl(self, command: str, token: str | None = None) -> str:
        """Its output, or its complaint."""
        cluster = self.cluster()
        with tempfile.TemporaryDirectory() as home, open(f"{home}/ca.crt", "wb", buffering=0) as authority:
            authority.write(base64.b64decode(cluster["certificateAuthority"]["data"]))
            server = [f"--server={cluster['endpoint']}", f"--certificate-authority={authority.name}"]
            arguments = [
                f"{os.environ['EKSACT_TOOLS']}/kubectl",
                *server,
                f"--token={token or token_for(self.name)}",
            ]
            done = subprocess.run(
                [*arguments, *command.split()], env={"HOME": home}, capture_output=True, text=True
            )
        return done.stderr if done.returncode else done.stdout

    def ready_nodes(self, selector: str = "kubernetes.io/os") -> list[Json]:
        nodes = json.loads(self.kubectl(f"get nodes --selector={selector} --output=json"))["items"]
        return [node for node in nodes if node["status"]["conditions"][0]["status"] == "True"]


def policy(statement: Json) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **statement}]})


def token_for(cluster: str, role: str | None = None) -> str:
    keys = boto3.Session().get_credentials()
    if role:
        session = client("sts").assume_role(RoleArn=f"{ROLES}/{role}", RoleSessionName="check")["Credentials"]
        keys = Credentials(session["AccessKeyId"], session["SecretAccessKey"], session["SessionToken"])
    # The URL is signed and never requested.
    url = f"https://sts.{REGION}.amazonaws.com/?Action=GetCallerIdentity&Version=2011-06-15"
    request = AWSRequest("GET", url, headers={"x-k8s-aws-id": cluster})
    SigV4QueryAuth(keys, "sts", REGION, expires=60).add_auth(request)
    return "k8s-aws-v1." + base64.urlsafe_b64encode(request.url.encode()).decode().rstrip("=")


@contextmanager
def refused(code: str, text: str = "") -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        assert error.response["Error"]["Code"] == code and text in str(error), f"want {code} {text}: {error}"
    else:
        raise AssertionError(f"accepted, but AWS answers {code} {text}")


def until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)


def sandbox(command: str) -> str:
    """Runs `eksact sandbox COMMAND`. The binary is this script's argument."""
    return subprocess.run(
        [sys.argv[1], "sandbox", *command.split()], check=True, capture_output=True, text=True
    ).stdout


@contextmanager
def slowly() -> Iterator[None]:
    """What starts in here takes as long as on AWS, and is skipped to its end afterwards."""
    sandbox("up --time-scale 1")
    yield
    sandbox("up --time-scale 0.002")
    sandbox("clock --advance 11m")


def listing() -> set[str]:
    """What the account holds, of the kinds that EKS makes behind its callers' backs."""
    return {
        *(item["GroupId"] for item in ec2.describe_security_groups()["SecurityGroups"]),
        *(item["NetworkInterfaceId"] for item in ec2.describe_network_interfaces()["NetworkInterfaces"]),
        *(item["LaunchTemplateId"] for item in ec2.describe_launch_templates()["LaunchTemplates"]),
        *(item["VolumeId"] for item in ec2.describe_volumes()["Volumes"]),
        *(item["RouteTableId"] for item in ec2.describe_route_tables()["RouteTables"]),
        *(item["Arn"] for item in iam.list_instance_profiles()["InstanceProfiles"]),
        *(item["Arn"] for item in iam.list_roles()["Roles"]),
        *(
            item["AutoScalingGroupName"]
            for item in scaling.describe_auto_scaling_groups()["AutoScalingGroups"]
        ),
    }
