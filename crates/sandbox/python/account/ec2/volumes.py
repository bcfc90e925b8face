"""The keys of encrypted volumes."""

from account.core.calls import Call, handles
from account.core.world import ACCOUNT, Json

# The key that moto lists behind alias/aws/ebs. Left to itself, it would make another for the first volume.
AWS_MANAGED_KEY = "7adeb491-68c9-4a5b-86ec-a86ce5364094"


def with_key(region: str, volume: Json) -> Json:
    default = {"KmsKeyId": f"arn:aws:kms:{region}:{ACCOUNT}:key/{AWS_MANAGED_KEY}"}
    return default | volume if volume.get("Encrypted") else volume


@handles("ec2", "CreateVolume")
def create(call: Call) -> Json:
    return call.forward(with_key(call.region, call.params))
