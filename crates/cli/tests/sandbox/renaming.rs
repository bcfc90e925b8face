//! `renamedFrom` moves marks and replaces nothing.

use std::collections::BTreeSet;

use rustix::process::Signal;
use serde_json::json;

use crate::support::{APP_CHART, Rig, each, tags, text};

/// What `a_renamed_key_keeps_its_resources_through_a_kill_and_with_or_without_the_line` sets and removes.
pub const KEYS: [&str; 7] = [
    "securityGroups.*.renamedFrom",
    "nodeGroups.*.renamedFrom",
    "fargateProfiles.*.renamedFrom",
    "identities.*.renamedFrom",
    "configMaps.*.renamedFrom",
    "manifests.*.renamedFrom",
    "charts.*.renamedFrom",
];

/// `KEY` starts each key, and `FROM(x)` is where the line goes.
const PLATFORM: &str = "
name: shop
region: us-west-2
kubernetesVersion: '1.36'
network: {zones: 2}
securityGroups:
  KEY-web: {FROM(web) ingress: [{ports: [443], cidrs: [10.0.0.0/8]}]}
  db: {ingress: [{ports: [5432], securityGroups: [KEY-web]}]}
nodeGroups:
  KEY-managed: {FROM(managed) size: {min: 1, max: 1}, securityGroups: [KEY-web], iamPolicies: [ReadOnlyAccess]}
  KEY-own: {FROM(own) managed: false, size: {min: 1, max: 2}, scaleOnCpu: {atLeast: LOAD, atMost: 5}, iamPolicies: [ReadOnlyAccess]}
fargateProfiles:
  KEY-jobs: {FROM(jobs) selectors: [{namespace: jobs}]}
identities:
  KEY-app: {FROM(app) namespace: default, serviceAccount: reader, iamPolicies: [ReadOnlyAccess]}
configMaps:
  KEY-role: {FROM(role) name: role, data: {arn: '${{ identities.KEY-app.roleArn }}'}}
manifests:
  KEY-extra: {FROM(extra) objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}]}
charts:
  KEY-app: {FROM(app) name: app, path: CHART}
";

fn declare(rig: &Rig, key: &str, from: Option<&str>, load: u32) {
    let mut parts = PLATFORM.split("FROM(");
    let mut yaml = parts.next().unwrap().to_owned();
    for (entry, rest) in parts.map(|part| part.split_once(')').unwrap()) {
        yaml += &(from.map(|from| format!("renamedFrom: {from}-{entry},")).unwrap_or_default() + rest);
    }
    rig.write(&yaml.replace("KEY", key).replace("LOAD", &load.to_string()).replace("CHART", APP_CHART));
}

/// What would differ had anything been replaced or rolled.
fn identities(rig: &Rig) -> BTreeSet<String> {
    let objects = rig
        .kubectl("get nodes,configmaps,serviceaccounts,secrets,deployments --output json")
        .succeeds()
        .json();
    let mut all = BTreeSet::from_iter(each(&objects["items"]).map(|it| text(&it["metadata"]["uid"])));
    for (service, operation, list, id) in [
        ("ec2", "describe_security_group_rules", "SecurityGroupRules", "SecurityGroupRuleId"),
        ("ec2", "describe_launch_templates", "LaunchTemplates", "LaunchTemplateId"),
        ("autoscaling", "describe_auto_scaling_groups", "AutoScalingGroups", "AutoScalingGroupARN"),
        ("cloudwatch", "describe_alarms", "MetricAlarms", "AlarmArn"),
        ("iam", "list_roles", "Roles", "RoleId"),
    ] {
        all.extend(each(&rig.cloud.call(service, operation, json!({}))[list]).map(|it| text(&it[id])));
    }
    all
}

#[test]
fn a_renamed_key_keeps_its_resources_through_a_kill_and_with_or_without_the_line() {
    let rig = Rig::private();
    let empty = rig.cloud.snapshot();
    declare(&rig, "old", None, 80);
    rig.converge("");
    crate::support::eventually("both nodes are Ready", || rig.ready_nodes().len() == 2);
    let before = identities(&rig);

    declare(&rig, "new", Some("old"), 80);
    let steps = rig.planned_steps();
    assert!(steps.iter().all(|step| step["action"] == "update" && step["class"] == "update"), "{steps:#?}");
    rig.control("inject hold TagRole --after");
    let killed = rig.start("apply --yes");
    rig.control("held --wait 5m");
    killed.signal(Signal::KILL);
    killed.finish();
    rig.control("inject clear");
    rig.converge("");
    assert_eq!(rig.cloud.node_group("shop", "new-managed")["nodegroupName"], "old-managed");
    let rules = rig.cloud.call("ec2", "describe_security_group_rules", json!({}));
    let marks = BTreeSet::from_iter(
        each(&rules["SecurityGroupRules"]).filter_map(|it| tags(it).remove("eksact/address")),
    );
    assert_eq!(
        Vec::from_iter(marks),
        ["securityGroups.db.ingress.tcp:5432@new-web", "securityGroups.new-web.ingress.tcp:443@10.0.0.0/8"]
    );

    declare(&rig, "new", None, 80);
    rig.assert_quiet();
    declare(&rig, "last", Some("new"), 70);
    rig.converge("");
    declare(&rig, "last", None, 70);
    rig.cloud.call("ssm", "delete_parameters", json!({"Names": rig.cloud.parameters("shop")}));
    rig.assert_quiet();
    assert_eq!(identities(&rig), before);
    let alarms = rig.cloud.call("cloudwatch", "describe_alarms", json!({}));
    assert!(each(&alarms["MetricAlarms"]).any(|alarm| alarm["Threshold"] == 70.0), "{alarms}");

    rig.destroy("shop");
    rig.cloud.assert_matches(&empty);
}
