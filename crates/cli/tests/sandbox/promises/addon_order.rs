use serde_json::{Value, json};

use super::is_success;
use crate::support::{Rig, example};

#[test]
fn the_cni_is_configured_before_the_first_node_and_dns_waits_for_nodes() {
    let rig = Rig::private();
    let addons = "addons: {vpc-cni: {configuration: {env: {ENABLE_PREFIX_DELEGATION: 'true'}}}}";
    let status = |name| {
        rig.cloud.call("eks", "describe_addon", json!({"clusterName": "quickstart", "addonName": name}))["addon"]["status"].take()
    };
    rig.write_over(
        &example("quickstart"),
        &format!("{addons}\nnodeGroups: {{plain: {{managed: false, size: 1}}}}"),
    );
    let calls = rig.calls_during(|| rig.converge(""));
    let first = |is_it: &dyn Fn(&Value) -> bool| calls.iter().position(is_it).unwrap();
    let addon = |name: &str| {
        first(&|call| is_success(call, "CreateAddon") && call["parameters"]["addonName"] == name)
    };
    let groups = ["CreateNodegroup", "CreateAutoScalingGroup"]
        .map(|operation| first(&|call| is_success(call, operation)));
    assert_eq!(
        calls[addon("vpc-cni")]["parameters"]["configurationValues"],
        r#"{"env":{"ENABLE_PREFIX_DELEGATION":"true"}}"#
    );
    assert!(groups.iter().all(|group| addon("vpc-cni") < *group && *group < addon("coredns")), "{groups:?}");
    assert_eq!(status("coredns"), "ACTIVE");
    rig.destroy("quickstart");

    rig.write_over(&example("quickstart"), "nodeGroups: null");
    rig.converge("").says("no node is up to run its pods");
    assert_eq!(status("vpc-cni"), "ACTIVE");
    assert_ne!(status("coredns"), "ACTIVE");
}
