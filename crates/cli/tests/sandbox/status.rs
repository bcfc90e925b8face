//! `status` says how things are, and why nodes are missing, without a write.

use serde_json::{Value, json};

use crate::support::{APP_CHART, Detour, Rig, Workspace, each, eventually, text};

const PLATFORM: &str = "
name: shop
region: us-west-2
kubernetesVersion: '1.35'
network: {zones: 2}
namespaces: {apps: {}}
nodeGroups:
  managed: {size: {min: 1, max: 3}}
  own: {managed: false, size: {min: 1, max: 3}}
";

fn status(workspace: &Workspace) -> Value {
    workspace.run("status --format json").succeeds().json()
}

fn resize(rig: &Rig, group: &str, desired: u32) {
    rig.cloud.call(
        "autoscaling",
        "set_desired_capacity",
        json!({"AutoScalingGroupName": group, "DesiredCapacity": desired}),
    );
}

#[test]
fn status_agrees_with_the_cloud_and_works_without_the_api() {
    let rig = Rig::private();
    rig.write_over(PLATFORM, &format!("charts: {{app: {{namespace: apps, path: {APP_CHART}}}}}"));
    rig.run("status").fails().says("does not exist");
    rig.converge("");
    eventually("both nodes are Ready", || rig.ready_nodes().len() == 2);
    rig.assert_no_write(|| {
        rig.run("status").succeeds().says("Healthy. The platform matches the file.").says("1 of 1 Ready")
    });

    let report = status(&rig);
    let offered = rig.cloud.call("eks", "describe_cluster_versions", json!({}));
    let offered = Vec::from_iter(each(&offered["clusterVersions"]));
    let running = offered.iter().find(|it| it["clusterVersion"] == "1.35").unwrap();
    assert!(
        text(&running["endOfStandardSupportDate"])
            .starts_with(&text(&report["cluster"]["standardSupportEnds"]))
    );
    assert_eq!(
        Some(text(&report["cluster"]["upgrade"])),
        offered.iter().map(|it| text(&it["clusterVersion"])).max()
    );
    let nodes = Vec::from_iter(rig.ready_nodes().iter().map(|node| text(&node["metadata"]["name"])));
    assert_eq!(Vec::from_iter(each(&report["nodes"]).map(|node| text(&node["name"]))), nodes);
    assert!(each(&report["nodes"]).all(|node| node["group"].is_string() && node["version"].is_string()));
    assert_eq!([&report["releases"][0]["name"], &report["releases"][0]["state"]], ["apps/app", "deployed"]);

    rig.control("publish");
    let group = rig.cloud.node_group("shop", "managed");
    let wider = json!({"clusterName": "shop", "nodegroupName": group["nodegroupName"], "scalingConfig": {"maxSize": 9}});
    rig.cloud.call("eks", "update_nodegroup_config", wider);
    eventually("the group is wider", || {
        rig.cloud.node_group("shop", "managed")["scalingConfig"]["maxSize"] == 9
    });
    let afar = Detour::around(&rig);
    let report = status(&afar);
    // The detour gives the cluster another address, which a self-managed group has in its user data.
    let drift = each(&report["drift"]).filter(|it| !text(&it["address"]).starts_with("nodeGroups.own"));
    assert_eq!(
        Vec::from_iter(drift),
        [&json!({"address": "nodeGroups.managed", "action": "update", "fields": ["max"]})]
    );
    assert_eq!(
        [&report["nodes"], &report["groups"][0]["ready"], &report["healthy"]],
        [&Value::Null, &Value::Null, &json!(false)]
    );
    let coredns = each(&report["addons"]).find(|addon| addon["name"] == "coredns").unwrap();
    let versions = rig.cloud.call(
        "eks",
        "describe_addon_versions",
        json!({"addonName": "coredns", "kubernetesVersion": "1.35"}),
    );
    assert!(
        each(&versions["addons"][0]["addonVersions"]).any(|it| it["addonVersion"] == coredns["upgrade"]),
        "{coredns}"
    );
    assert_ne!(coredns["upgrade"], coredns["version"]);
    afar.run("status").succeeds().says("cannot be reached").says("1 of 1 launched").never_says("Healthy");
}

#[test]
fn status_says_why_nodes_do_not_join() {
    let rig = Rig::private();
    rig.write(PLATFORM);
    rig.converge("");
    let own = text(
        &rig.cloud
            .marked("AutoScalingGroups", "shop")
            .iter()
            .find(|it| !text(&it["AutoScalingGroupName"]).starts_with("eks-"))
            .unwrap()["AutoScalingGroupName"],
    );
    let managed = text(&rig.cloud.node_group("shop", "managed")["resources"]["autoScalingGroups"][0]["name"]);

    rig.control("inject no-capacity");
    resize(&rig, &managed, 2);
    let mut refusal = None;
    eventually("a launch fails", || {
        let all = rig.cloud.call(
            "autoscaling",
            "describe_scaling_activities",
            json!({"AutoScalingGroupName": managed}),
        );
        refusal = each(&all["Activities"])
            .find(|it| it["StatusCode"] == "Failed")
            .map(|it| text(&it["StatusMessage"]));
        refusal.is_some()
    });
    rig.run("status").succeeds().says(&refusal.unwrap()).says("1 of 2 Ready").says("Not healthy.");

    // Without NAT a new instance cannot pull its images.
    for gateway in rig.cloud.marked("NatGateways", "shop") {
        rig.cloud.call("ec2", "delete_nat_gateway", json!({"NatGatewayId": gateway["NatGatewayId"]}));
    }
    eventually("the NAT gateway is gone", || rig.cloud.marked("NatGateways", "shop").is_empty());
    rig.control("inject clear");
    let instances = || {
        let groups = rig.cloud.call(
            "autoscaling",
            "describe_auto_scaling_groups",
            json!({"AutoScalingGroupNames": [own]}),
        );
        Vec::from_iter(each(&groups["AutoScalingGroups"][0]["Instances"]).map(|it| text(&it["InstanceId"])))
    };
    let old = instances();
    resize(&rig, &own, 2);
    eventually("a second instance runs", || instances().len() == 2);
    let new = instances().into_iter().find(|id| !old.contains(id)).unwrap();
    let report = status(&rig);
    let issues = report["groups"][1]["issues"].to_string();
    assert!(issues.contains("not joined") && issues.contains(&new), "{issues}");
    assert!(each(&report["drift"]).any(|it| text(&it["address"]).starts_with("network.nat")), "{report}");

    rig.write_over(PLATFORM, "nodeGroups: {late: {size: {min: 1, max: 1}}}");
    let mut request = rig.cloud.node_group("shop", "managed");
    request["tags"]["eksact/address"] = json!("nodeGroups.late");
    let late = json!({
        "clusterName": "shop", "nodegroupName": "late", "subnets": request["subnets"], "nodeRole": request["nodeRole"],
        "tags": request["tags"], "scalingConfig": {"minSize": 1, "maxSize": 1, "desiredSize": 1},
    });
    rig.cloud.call("eks", "create_nodegroup", late);
    eventually("EKS gives up on the group", || {
        rig.control("clock --advance 20s");
        rig.cloud.node_group("shop", "late")["status"] == "CREATE_FAILED"
    });
    let issue = &rig.cloud.node_group("shop", "late")["health"]["issues"][0];
    rig.run("status").succeeds().says(&format!("{}: {}", text(&issue["code"]), text(&issue["message"])));
}
