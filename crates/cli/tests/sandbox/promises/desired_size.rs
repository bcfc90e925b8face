use serde_json::{Value, json};

use super::{at, is_success};
use crate::support::{Rig, eventually};

const FILE: &str = r#"
name: sizes
region: us-west-2
kubernetesVersion: "1.36"
nodeGroups:
  scaled: {size: {min: 1, max: 10}}
  plain: {managed: false, size: {min: 1, max: 10}}
  fixed: {size: 2, labels: {pool: fixed}}
"#;

fn group(rig: &Rig, address: &str) -> Value {
    at(rig, "AutoScalingGroups", "sizes", &format!("nodeGroups.{address}"))
}

fn size(rig: &Rig, address: &str) -> Value {
    let group = group(rig, address);
    json!([group["MinSize"], group["MaxSize"], group["DesiredCapacity"]])
}

#[test]
fn the_scaler_owns_the_desired_size_and_moved_bounds_clamp_it() {
    let rig = Rig::private();
    rig.write(FILE);
    rig.converge("");
    for address in ["scaled.scalingGroup", "plain"] {
        let name = group(&rig, address)["AutoScalingGroupName"].take();
        rig.cloud.call(
            "autoscaling",
            "set_desired_capacity",
            json!({"AutoScalingGroupName": name, "DesiredCapacity": 7}),
        );
    }
    eventually("the scaler's nodes join", || rig.ready_nodes().len() == 16);
    rig.assert_no_write(|| rig.converge(""));

    rig.write_over(FILE, "nodeGroups: {scaled: {size: {min: 8}}, plain: {size: {max: 5}}}");
    let calls = rig.calls_during(|| rig.converge(""));
    let resizes = Vec::from_iter(calls.iter().filter(|call| is_success(call, "UpdateNodegroupConfig")));
    let sent = Vec::from_iter(resizes.iter().map(|call| &call["parameters"]["scalingConfig"]));
    assert_eq!(sent, [&json!({"minSize": 8, "maxSize": 10, "desiredSize": 8})]);
    assert_eq!(
        [size(&rig, "scaled.scalingGroup"), size(&rig, "plain")],
        [json!([8, 10, 8]), json!([1, 5, 5])]
    );

    // A successor starts at the size of the group that it replaces.
    rig.write_over(FILE, "nodeGroups: {fixed: {size: 4}, scaled: {instanceTypes: [m5.large]}}");
    rig.converge("");
    let is_fixed = |node: &&Value| node["metadata"]["labels"]["pool"] == "fixed";
    eventually("the fixed group has four nodes", || rig.ready_nodes().iter().filter(is_fixed).count() == 4);
    assert_eq!(rig.cloud.node_group("sizes", "scaled")["instanceTypes"], json!(["m5.large"]));
    assert_eq!(size(&rig, "scaled.scalingGroup"), json!([1, 10, 8]));
}

#[test]
fn a_group_that_its_schedule_has_emptied_is_no_drift_and_wakes_to_a_working_size() {
    let rig = Rig::private();
    // Wherever the clock stands, the next hour starts the night and the one after ends it.
    let now: jiff::Timestamp = rig.control("clock").stdout.trim().parse().unwrap();
    let local = now.to_zoned(jiff::tz::TimeZone::fixed(jiff::tz::offset(9)));
    let (night, morning) = ((local.hour() + 2) % 24, (local.hour() + 5) % 24);
    let sleep =
        format!("sleep: {{from: '0 {night} * * *', until: '0 {morning} * * *', timeZone: Asia/Tokyo}}");
    let file = |max: u8, more: &str| {
        format!(
            "defaults: {{nodeGroups: {{{sleep}}}}}\nnodeGroups: {{fixed: null, scaled: {{size: {{min: 0, max: {max}, initial: 2}}}}, plain: {{size: {{min: 0, max: {max}}}}}}}\n{more}"
        )
    };
    let both = || [size(&rig, "scaled.scalingGroup"), size(&rig, "plain")];
    rig.write_over(FILE, &file(4, ""));
    rig.converge("");

    rig.control("clock --advance 2h");
    eventually("both groups sleep", || both() == [json!([0, 0, 0]), json!([0, 0, 0])]);
    rig.assert_no_write(|| rig.converge(""));
    rig.write_over(FILE, &file(6, "addons: {coredns: {configuration: {replicaCount: 3}}}"));
    rig.converge("").says("no node is up");
    assert_eq!(both(), [json!([0, 0, 0]), json!([0, 0, 0])]);

    rig.control("clock --advance 3h");
    eventually("both groups wake", || both() == [json!([0, 6, 2]), json!([0, 6, 1])]);
    eventually("their nodes join", || rig.ready_nodes().len() == 3);
    rig.assert_quiet();
}
