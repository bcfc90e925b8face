"""A group's tags, and the filters over them."""

from account.autoscaling.model import Group, groups, invalid, named
from account.core.calls import Call, handles
from account.core.errors import AwsError
from account.core.world import Json

TAG_FILTERS = {
    "auto-scaling-group": "ResourceId",
    "key": "Key",
    "propagate-at-launch": "PropagateAtLaunch",
    "value": "Value",
}


def with_tags(call: Call, group: Group, added: list[Json]) -> dict[str, Json]:
    tags = dict(group.tags)
    for tag in added:
        if call.caller and tag["Key"].startswith("aws:"):
            raise invalid("The prefix aws: is reserved for use by AWS.")
        if call.operation == "CreateOrUpdateTags" and "PropagateAtLaunch" not in tag:
            raise invalid("Incomplete tags information: the PropagateAtLaunch flag is required.")
        owner = {"ResourceId": group.name, "ResourceType": "auto-scaling-group"}
        tags[tag["Key"]] = {"Value": "", "PropagateAtLaunch": True, **tag, **owner}
    if len(tags) > 50:
        raise AwsError("LimitExceeded", "An Auto Scaling group cannot have more than 50 tags.")
    return tags


def owner_of(call: Call, tag: Json) -> Group:
    if tag.get("ResourceType") != "auto-scaling-group" or "ResourceId" not in tag:
        raise invalid(
            "Incomplete tags information: ResourceId and ResourceType auto-scaling-group are required."
        )
    return named(call, tag["ResourceId"])


@handles("autoscaling", "CreateOrUpdateTags")
def create_or_update(call: Call) -> Json:
    for tag in call.params["Tags"]:
        group = owner_of(call, tag)
        group.tags = with_tags(call, group, [tag])
    return {}


@handles("autoscaling", "DeleteTags")
def delete(call: Call) -> Json:
    for tag in call.params["Tags"]:
        owner_of(call, tag).tags.pop(tag["Key"], None)
    return {}


@handles("autoscaling", "DescribeTags")
def describe(call: Call) -> Json:
    tags = [tag for group in groups[call.region].values() for tag in group.tags.values()]
    for condition in call.params.get("Filters", []):
        if condition.get("Name") not in TAG_FILTERS:
            raise invalid(f"Filter type {condition.get('Name')} is not correct.")
        field, wanted = TAG_FILTERS[condition["Name"]], condition.get("Values", [])
        tags = [
            tag
            for tag in tags
            if (str(tag[field]).lower() if isinstance(tag[field], bool) else tag[field]) in wanted
        ]
    return {"Tags": tags}


def selects(call: Call, group: Group) -> bool:
    """Whether a group passes the filters of DescribeAutoScalingGroups."""
    values = {key: tag["Value"] for key, tag in group.tags.items()}
    for condition in call.params.get("Filters", []):
        name = condition.get("Name", "")
        if name.startswith("tag:"):
            present = {value for key, value in values.items() if key == name.removeprefix("tag:")}
        elif name in ("tag-key", "tag-value"):
            present = set(values if name == "tag-key" else values.values())
        else:
            raise invalid(
                f"Filter type {name} is not correct. Allowed Filter types are: tag-key, tag-value, tag:<key>"
            )
        if not present & set(condition.get("Values", [])):
            return False
    return True
