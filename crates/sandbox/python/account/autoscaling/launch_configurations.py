"""Launch configurations, which old accounts still have in place of templates."""

from account.autoscaling.model import groups, invalid
from account.core.calls import Call, handles
from account.core.errors import AwsError, refuse_unknown
from account.core.world import ACCOUNT, Json, by_region, pick, world

AS_IN_EC2 = ("BlockDeviceMappings", "EbsOptimized", "ImageId", "InstanceType", "KeyName", "UserData")
OTHERS = ("AssociatePublicIpAddress", "IamInstanceProfile", "InstanceMonitoring", "SecurityGroups")

_configurations = by_region(dict[str, object])


def launch_request(region: str, name: str, subnet_id: str) -> Json:
    """The RunInstances request that a configuration stands for."""
    if name not in _configurations[region]:
        raise invalid(f"Launch configuration name not found - Launch configuration {name} not found")
    configuration: Json = _configurations[region][name]
    interface = {"Groups": configuration["SecurityGroups"], **pick(configuration, "AssociatePublicIpAddress")}
    request = {**pick(configuration, *AS_IN_EC2), "SubnetId": subnet_id, "NetworkInterfaces": [interface]}
    if profile := configuration.get("IamInstanceProfile"):
        request["IamInstanceProfile"] = {"Arn" if profile.startswith("arn:") else "Name": profile}
    return request


@handles("autoscaling", "CreateLaunchConfiguration")
def create(call: Call) -> Json:
    refuse_unknown(call.params, {"LaunchConfigurationName", *AS_IN_EC2, *OTHERS})
    name = call.params["LaunchConfigurationName"]
    if name in _configurations[call.region]:
        raise AwsError("AlreadyExists", f"Launch Configuration by this name already exists: {name}")
    arn = f"arn:aws:autoscaling:{call.region}:{ACCOUNT}:launchConfiguration:0:launchConfigurationName/{name}"
    own = {"LaunchConfigurationARN": arn, "CreatedTime": world.timestamp()}
    _configurations[call.region][name] = {"SecurityGroups": [], **call.params, **own}
    return {}


@handles("autoscaling", "DescribeLaunchConfigurations")
def describe(call: Call) -> Json:
    names = call.params.get("LaunchConfigurationNames")
    found = _configurations[call.region].items()
    return {"LaunchConfigurations": [item for name, item in found if not names or name in names]}


@handles("autoscaling", "DeleteLaunchConfiguration")
def delete(call: Call) -> Json:
    name = call.params["LaunchConfigurationName"]
    if any(group.settings.get("LaunchConfigurationName") == name for group in groups[call.region].values()):
        raise AwsError("ResourceInUse", f"Cannot delete launch configuration {name} because it is attached.")
    if not _configurations[call.region].pop(name, None):
        raise invalid(f"Launch configuration name not found - Launch configuration {name} not found")
    return {}
