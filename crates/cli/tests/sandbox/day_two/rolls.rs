use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Watch, deploy, has_condition, kill_after, name, nodes_of};
use crate::support::{Rig, each, eventually, tags};

const FILE: &str = r#"
name: rolls
region: us-west-2
kubernetesVersion: "1.36"
defaults:
  nodeGroups: {size: 3}
nodeGroups:
  managed: {labels: {pool: managed}}
  plain: {managed: false, labels: {pool: plain}}
"#;
const POOLS: [&str; 2] = ["managed", "plain"];

#[test]
fn a_roll_that_is_killed_half_way_resumes_and_never_breaks_a_budget() {
    let rig = Rig::private();
    rig.write(FILE);
    rig.converge("");
    eventually("every node joins", || rig.ready_nodes().len() == 6);
    POOLS.iter().for_each(|pool| deploy(&rig, pool, 3, 1));
    let old = BTreeSet::from_iter(rig.ready_nodes().iter().map(name));
    let [nodes, pods, deployments] =
        ["nodes", "pods", "deployments"].map(|resource| Watch::start(&rig, resource));

    rig.control("publish");
    rig.write_over(FILE, "defaults: {nodeGroups: {instanceTypes: [m5.large]}}");
    let plan = rig.run("plan --refresh-versions").succeeds().never_says("will be blocked");
    plan.says("3 nodes will be drained and replaced").says("3 nodes will be drained and terminated");
    kill_after(&rig, "TerminateInstanceInAutoScalingGroup --skip 1", "apply --yes --refresh-versions");
    rig.run("plan --detailed-exitcode").exits(2).says("1 node will be drained and replaced");
    rig.converge("");

    eventually("no old node remains", || {
        POOLS.iter().flat_map(|pool| nodes_of(&rig, pool)).all(|it| !old.contains(&name(&it)))
    });
    let (nodes, pods, deployments) = (nodes.finish(), pods.finish(), deployments.finish());
    for pool in POOLS {
        let (mut ready, mut cordoned) = (BTreeSet::new(), BTreeSet::new());
        for node in nodes.iter().filter(|node| node["metadata"]["labels"]["pool"] == pool) {
            ready.extend((has_condition(node, "Ready") && !old.contains(&name(node))).then(|| name(node)));
            cordoned.extend((node["spec"]["unschedulable"] == true).then(|| name(node)));
            assert!(
                cordoned.len() <= ready.len(),
                "{cordoned:?} were cordoned when only {ready:?} were Ready"
            );
        }
        assert_eq!((cordoned.len(), cordoned.is_subset(&old)), (3, true), "{cordoned:?}");
        for node in nodes_of(&rig, pool) {
            assert_eq!(node["metadata"]["labels"]["node.kubernetes.io/instance-type"], "m5.large");
            assert!(!node["metadata"]["annotations"].to_string().contains("scale-down-disabled"), "{node}");
        }
    }
    let ended = Vec::from_iter(pods.iter().filter(|pod| pod["metadata"]["deletionTimestamp"].is_string()));
    let was_evicted =
        |pod: &&Value| each(&pod["status"]["conditions"]).any(|it| it["reason"] == "EvictionByEvictionAPI");
    let evicted = BTreeSet::from_iter(pods.iter().filter(was_evicted).map(name));
    assert!(evicted.len() >= 6 && ended.iter().all(|pod| evicted.contains(&name(pod))), "{evicted:?}");
    assert_eq!(
        deployments.iter().map(|it| it["status"]["readyReplicas"].as_u64().unwrap_or_default()).min(),
        Some(2)
    );

    for group in rig.cloud.marked("AutoScalingGroups", "rolls") {
        assert_eq!(json!([group["MinSize"], group["MaxSize"], group["DesiredCapacity"]]), json!([3, 3, 3]));
        assert!(!tags(&group).contains_key("eksact/roll"), "{group}");
    }
}

#[test]
fn a_surge_sets_the_batch_and_a_scalers_nodes_and_tag_edits_are_left_alone() {
    let rig = Rig::private();
    let file = |more: &str| {
        format!("nodeGroups: {{managed: null, plain: {{size: {{min: 1, max: 6, initial: 4}}, {more}}}}}")
    };
    let group = || rig.cloud.marked("AutoScalingGroups", "rolls").pop().unwrap();
    let instances = || {
        BTreeSet::from_iter(
            each(&group()["Instances"])
                .filter(|it| it["LifecycleState"] == "InService")
                .map(|it| it["InstanceId"].to_string()),
        )
    };
    rig.write_over(FILE, &file(""));
    rig.converge("");
    let first = instances();
    rig.write_over(FILE, &file("tags: {team: a}, instanceTypes: [m6i.large, m5.large]"));
    rig.converge("");
    assert_eq!(instances(), first);

    rig.write_over(FILE, &file("maxPods: 50, surge: 3"));
    let calls = rig.calls_during(|| {
        rig.control("inject hold TerminateInstanceInAutoScalingGroup --skip 3");
        let apply = rig.start("apply --yes");
        rig.control("held --wait 4m");
        let scale_up = json!({"AutoScalingGroupName": group()["AutoScalingGroupName"], "DesiredCapacity": 6});
        rig.cloud.call("autoscaling", "set_desired_capacity", scale_up);
        rig.control("inject clear");
        apply.finish().succeeds();
    });
    let raised = calls.iter().filter(|call| call["operation"] == "UpdateAutoScalingGroup");
    let raised = Vec::from_iter(
        raised
            .filter_map(|call| call["parameters"].get("DesiredCapacity"))
            .map(|it| it.to_string().replace('"', "")),
    );
    assert_eq!(raised, ["7", "5"]);
    assert_eq!(json!([group()["MaxSize"], group()["DesiredCapacity"]]), json!([6, 5]));
    assert!(instances().is_disjoint(&first));
    rig.assert_quiet();
}
