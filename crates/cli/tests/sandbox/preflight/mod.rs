//! What a plan foresees, so that nothing is written for a platform that cannot work.

mod checks;
mod scenarios;

use serde_json::{Value, json};

use crate::support::{Rig, Workspace, each, examples, text};

const START: &str = "name: ahead\nregion: us-west-2\nkubernetesVersion: '1.36'\n";
const SHARED: &str = "{vpc: {tags: {Name: shared}}, privateSubnets: {tags: {tier: private}}}";

/// Each finding as its check and its key. Requires that every check could run.
#[track_caller]
fn findings(workspace: &Workspace) -> Vec<String> {
    let planned = workspace.run("plan --format json");
    let plan = planned.json();
    assert_eq!(plan["unchecked"], json!([]));
    let found = Vec::from_iter(
        each(&plan["findings"]).map(|it| format!("{} {}", text(&it["check"]), text(&it["key"]))),
    );
    planned.exits((!found.is_empty()).into());
    found
}

/// Everything, but for these.
fn all_but(actions: &[&str]) -> Value {
    let statements = json!([
        {"Effect": "Allow", "Action": "*", "Resource": "*"},
        {"Effect": "Deny", "Action": actions, "Resource": "*"},
    ]);
    json!({"Version": "2012-10-17", "Statement": statements})
}

fn shared_vpc(rig: &Rig) -> String {
    let found = rig.cloud.call(
        "ec2",
        "describe_vpcs",
        json!({"Filters": [{"Name": "tag:Name", "Values": ["shared"]}]}),
    );
    text(&found["Vpcs"][0]["VpcId"])
}

/// Two subnets of the shared VPC, tagged `tier=TIER`. They have its main route table, which leads nowhere.
fn add_subnets(rig: &Rig, tier: &str, ranges: [&str; 2]) -> Vec<String> {
    let tags = json!([{"ResourceType": "subnet", "Tags": [{"Key": "tier", "Value": tier}]}]);
    let add = |(range, zone)| {
        let subnet = json!({"VpcId": shared_vpc(rig), "CidrBlock": range, "AvailabilityZone": zone, "TagSpecifications": tags});
        text(&rig.cloud.call("ec2", "create_subnet", subnet)["Subnet"]["SubnetId"])
    };
    ranges.into_iter().zip(["us-west-2a", "us-west-2b"]).map(add).collect()
}

#[test]
fn a_count_of_zones_passes_over_local_zones_and_those_that_eks_refuses() {
    let rig = Rig::private();
    let all = rig.cloud.in_region("us-east-1").call("ec2", "describe_availability_zones", json!({}));
    let is_fit = |zone: &&Value| zone["ZoneType"] != "local-zone" && zone["ZoneId"] != "use1-az3";
    let fit =
        Vec::from_iter(each(&all["AvailabilityZones"]).filter(is_fit).map(|zone| text(&zone["ZoneName"])));
    assert_eq!(fit.len() + 2, each(&all["AvailabilityZones"]).count());
    rig.write_over(START, &format!("region: us-east-1\nnetwork: {{zones: {}}}", fit.len()));
    let addresses = rig.planned_steps().into_iter().map(|step| text(&step["address"]));
    assert_eq!(
        Vec::from_iter(
            addresses.filter_map(|it| Some(it.strip_prefix("network.privateSubnets.")?.to_owned()))
        ),
        fit
    );
}

#[test]
fn no_example_raises_a_finding() {
    let rig = Rig::private();
    for file in examples() {
        rig.write_example(&file);
        assert_eq!(findings(&rig), [""; 0], "{file}");
    }
}
