"""OpenID Connect providers."""

from account.core import lag
from account.core.calls import Call, handles
from account.core.errors import AwsError
from account.core.world import Json
from account.iam.policies import iam_backend

# What IAM fills in when a provider is made without a thumbprint.
THUMBPRINT = "9e99a48a9960b14926bb7f3b02e22da2b0ab7280"


def missing(arn: str) -> AwsError:
    return AwsError("NoSuchEntity", f"OpenIDConnect Provider not found for arn {arn}", 404)


def existing(call: Call) -> str:
    arn: str = call.params["OpenIDConnectProviderArn"]
    if arn not in iam_backend().open_id_providers:
        raise missing(arn)
    return arn


@handles("iam", "CreateOpenIDConnectProvider")
def create(call: Call) -> Json:
    result = call.forward(
        {**call.params, "ThumbprintList": call.params.get("ThumbprintList") or [THUMBPRINT]}
    )
    lag.hide(call, result["OpenIDConnectProviderArn"], missing(result["OpenIDConnectProviderArn"]))
    return result


@handles("iam", "DeleteOpenIDConnectProvider")
def delete(call: Call) -> Json:
    existing(call)
    return call.forward()


@handles("iam", "AddClientIDToOpenIDConnectProvider", "RemoveClientIDFromOpenIDConnectProvider")
def edit_clients(call: Call) -> Json:
    provider, client = iam_backend().open_id_providers[existing(call)], call.params["ClientID"]
    others = [other for other in provider.client_id_list if other != client]
    provider.client_id_list = [*others, client] if call.operation.startswith("Add") else others
    return {}
