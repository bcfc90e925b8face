//! Plans are quiet, until somebody changes something of ours by hand.

use serde_json::{Value, json};

use crate::support::{Cloud, Rig, each, example, tags, text};

const BALANCER_TAG: &str = "kubernetes.io/role/internal-elb";
const WORKER_POLICY: &str = "arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy";
const THEIR_POLICY: &str = "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess";
const THEIR_RANGE: &str = "192.0.2.0/24";

#[test]
fn a_colleague_with_only_the_file_finds_nothing_to_do_and_writes_nothing() {
    let rig = Rig::private();
    rig.write(&example("quickstart"));
    rig.assert_no_write(|| {
        rig.run("plan --detailed-exitcode").exits(2).says("0.0.0.0/0 via network.internetGateway")
    });
    rig.run("apply --yes").succeeds();

    for colleague in [rig.elsewhere(), rig.with_credentials_of("admin")] {
        colleague.write(&example("quickstart"));
        rig.assert_no_write(|| {
            colleague.run("plan --detailed-exitcode").succeeds().says("No changes");
            colleague.run("apply").succeeds().says("No changes");
        });
    }
}

#[test]
fn what_we_put_there_is_repaired_and_what_others_added_is_kept() {
    let rig = Rig::shared();
    let cloud = &rig.cloud;
    rig.write(&example("quickstart"));
    rig.converge("");
    let subnets = cloud.marked("Subnets", "quickstart");
    let subnet = &subnets.iter().find(|subnet| tags(subnet).contains_key(BALANCER_TAG)).unwrap()["SubnetId"];
    let nat = &cloud.marked("NatGateways", "quickstart")[0]["NatGatewayId"];
    let tables = cloud.marked("RouteTables", "quickstart");
    let table = &tables.iter().find(|table| !routes_through(table, nat).is_empty()).unwrap()["RouteTableId"];
    let role = node_role(cloud);

    cloud.call(
        "ec2",
        "create_tags",
        json!({"Resources": [subnet], "Tags": [{"Key": "theirs", "Value": "yes"}]}),
    );
    cloud.call(
        "ec2",
        "create_route",
        json!({"RouteTableId": table, "DestinationCidrBlock": THEIR_RANGE, "NatGatewayId": nat}),
    );
    cloud.call("iam", "attach_role_policy", json!({"RoleName": role, "PolicyArn": THEIR_POLICY}));
    rig.run("plan --detailed-exitcode").succeeds().says("theirs").says(THEIR_RANGE).says(THEIR_POLICY);

    cloud.call(
        "ec2",
        "create_tags",
        json!({"Resources": [subnet], "Tags": [{"Key": BALANCER_TAG, "Value": "0"}]}),
    );
    cloud.call("ec2", "delete_route", json!({"RouteTableId": table, "DestinationCidrBlock": "0.0.0.0/0"}));
    cloud.call("iam", "detach_role_policy", json!({"RoleName": role, "PolicyArn": WORKER_POLICY}));
    let plan = rig.run("plan --detailed-exitcode").exits(2).says("Plan: 3 to change.");
    plan.says(&format!("tags[{BALANCER_TAG}]: 0 → 1")).says("0.0.0.0/0").says(WORKER_POLICY);
    rig.converge("");

    let subnet = tags(&cloud.call("ec2", "describe_subnets", json!({"SubnetIds": [subnet]}))["Subnets"][0]);
    assert_eq!([&subnet[BALANCER_TAG], &subnet["theirs"]], ["1", "yes"]);
    let table =
        &cloud.call("ec2", "describe_route_tables", json!({"RouteTableIds": [table]}))["RouteTables"][0];
    assert_eq!(routes_through(table, nat), ["0.0.0.0/0", THEIR_RANGE]);
    let policies = cloud.call("iam", "list_attached_role_policies", json!({"RoleName": role})).to_string();
    assert!(policies.contains(WORKER_POLICY) && policies.contains(THEIR_POLICY), "{policies}");
}

fn routes_through(table: &Value, nat: &Value) -> Vec<String> {
    let routes = each(&table["Routes"]).filter(|route| route["NatGatewayId"] == *nat);
    let mut ranges: Vec<_> = routes.map(|route| text(&route["DestinationCidrBlock"])).collect();
    ranges.sort();
    ranges
}

fn node_role(cloud: &Cloud) -> String {
    text(&cloud.node_group("quickstart", "general")["nodeRole"]).rsplit('/').next().unwrap().to_owned()
}
