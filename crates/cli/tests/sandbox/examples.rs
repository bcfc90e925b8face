//! Every file in `examples/` goes from nothing to ready in one apply, plans empty and leaves nothing.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Rig, each, example, tags, text};

/// `check` reads the platform back while it stands.
pub fn live_and_go(file: &str, name: &str, nodes: usize, check: impl FnOnce(&Rig)) {
    let rig = Rig::private();
    let before = rig.cloud.snapshot();
    rig.write(&example(file));
    for base in example(file).lines().filter_map(|line| line.strip_prefix("extends: ")) {
        rig.write_file(base, &example(base.trim_end_matches(".yaml")));
    }
    rig.converge("");
    crate::support::eventually("every node is Ready", || rig.ready_nodes().len() >= nodes);
    for addon in each(&rig.cloud.call("eks", "list_addons", json!({"clusterName": name}))["addons"]) {
        assert_eq!(describe_addon(&rig, name, &text(addon))["status"], "ACTIVE", "{addon}");
    }
    check(&rig);
    rig.destroy(name);
    rig.cloud.assert_matches(&before);
}

fn describe_addon(rig: &Rig, cluster: &str, addon: &str) -> Value {
    rig.cloud.call("eks", "describe_addon", json!({"clusterName": cluster, "addonName": addon}))["addon"]
        .take()
}

fn describe_cluster(rig: &Rig, name: &str) -> Value {
    rig.cloud.call("eks", "describe_cluster", json!({"name": name}))["cluster"].take()
}

#[test]
fn cpu_scaled() {
    live_and_go("cpu-scaled", "cpu-scaled", 1, |rig| {
        let [group] = &rig.cloud.marked("AutoScalingGroups", "cpu-scaled")[..] else {
            panic!("expected one group")
        };
        assert!(!tags(group).keys().any(|key| key.contains("cluster-autoscaler")), "{group}");
        let policies = rig.cloud.call("autoscaling", "describe_policies", json!({}));
        let step = |arn: &Value| {
            each(&policies["ScalingPolicies"]).find(|it| it["PolicyARN"] == *arn).unwrap()["ScalingAdjustment"].clone()
        };
        let alarms = rig.cloud.call("cloudwatch", "describe_alarms", json!({}));
        let mut seen = Vec::new();
        for alarm in each(&alarms["MetricAlarms"]) {
            assert_eq!(
                alarm["Dimensions"],
                json!([{"Name": "AutoScalingGroupName", "Value": group["AutoScalingGroupName"]}])
            );
            seen.push(format!(
                "{} {} {}",
                text(&alarm["ComparisonOperator"]),
                alarm["Threshold"],
                step(&alarm["AlarmActions"][0])
            ));
        }
        seen.sort();
        assert_eq!(seen, ["GreaterThanOrEqualToThreshold 80.0 1", "LessThanOrEqualToThreshold 5.0 -1"]);
    });
}

#[test]
fn shared_vpc() {
    live_and_go("shared-vpc", "blue", 2, |rig| {
        let subnets = rig.cloud.call("ec2", "describe_subnets", json!({}));
        let is_touched = |subnet| {
            tags(subnet).keys().any(|key| key.starts_with("eksact/") || key.starts_with("karpenter"))
        };
        assert!(!each(&subnets["Subnets"]).any(is_touched), "{subnets}");
        let cluster = describe_cluster(rig, "blue");
        let used = each(&subnets["Subnets"])
            .filter(|it| each(&cluster["resourcesVpcConfig"]["subnetIds"]).any(|id| *id == it["SubnetId"]));
        let used = BTreeSet::from_iter(
            used.map(|it| format!("{} {}", tags(it)["tier"], text(&it["AvailabilityZoneId"]))),
        );
        assert_eq!(Vec::from_iter(used), ["private usw2-az1", "private usw2-az2"]);
        assert_eq!(rig.cloud.node_group("blue", "system")["amiType"], "BOTTLEROCKET_ARM_64");
        assert_eq!(each(&rig.cloud.call("events", "list_rules", json!({}))["Rules"]).count(), 5);

        let class = rig.kubectl("get storageclass gp3 --output json").succeeds().json();
        assert_eq!(class["parameters"], json!({"type": "gp3", "encrypted": "true"}));
        assert_eq!(class["metadata"]["annotations"]["storageclass.kubernetes.io/is-default-class"], "true");
        let sso = rig.with_credentials_of("AWSReservedSSO_PlatformAdmin_0123456789abcdef");
        sso.write(&example("shared-vpc"));
        sso.kubectl("auth can-i delete nodes").succeeds();
        let developer = rig.with_credentials_of("developers");
        developer.write(&example("shared-vpc"));
        developer.kubectl("auth can-i create deployments --namespace team-a").succeeds();
        developer.kubectl("auth can-i create deployments --namespace default").fails();
    });
}

#[test]
fn fargate() {
    live_and_go("fargate", "serverless", 0, |rig| {
        let profiles = rig.cloud.call("eks", "list_fargate_profiles", json!({"clusterName": "serverless"}));
        assert_eq!(profiles["fargateProfileNames"], json!(["apps", "system"]));
        assert_eq!(
            describe_addon(rig, "serverless", "coredns")["configurationValues"],
            r#"{"computeType":"Fargate"}"#
        );
    });
}

#[test]
fn auto_mode() {
    live_and_go("auto-mode", "automatic", 0, |rig| {
        let cluster = describe_cluster(rig, "automatic");
        assert_eq!(cluster["computeConfig"]["nodePools"], json!(["general-purpose", "system"]));
        assert_eq!(cluster["storageConfig"]["blockStorage"]["enabled"], true);
        assert_eq!(
            rig.cloud.call("eks", "list_addons", json!({"clusterName": "automatic"}))["addons"],
            json!([])
        );
        rig.kubectl("get storageclass auto-gp3").succeeds().says("ebs.csi.eks.amazonaws.com");
    });
}

#[test]
fn windows() {
    live_and_go("windows", "mixed-os", 4, |rig| {
        let nodes = rig.ready_nodes();
        let windows = Vec::from_iter(
            nodes.iter().filter(|node| node["metadata"]["labels"]["kubernetes.io/os"] == "windows"),
        );
        assert_eq!(windows.len(), 2);
        assert!(windows.iter().all(|node| each(&node["spec"]["taints"]).any(|taint| taint["key"] == "os")));
        assert_eq!(
            describe_addon(rig, "mixed-os", "vpc-cni")["configurationValues"],
            r#"{"enableWindowsIpam":"true"}"#
        );
    });
}

#[test]
fn no_nat() {
    live_and_go("no-nat", "isolated", 2, |rig| {
        assert!(
            ["NatGateways", "InternetGateways"]
                .iter()
                .all(|what| rig.cloud.marked(what, "isolated").is_empty())
        );
        let endpoints = rig.cloud.marked("VpcEndpoints", "isolated");
        let services = BTreeSet::from_iter(
            endpoints.iter().map(|it| text(&it["ServiceName"]).replace("com.amazonaws.us-west-2.", "")),
        );
        assert_eq!(Vec::from_iter(services), ["ec2", "ecr.api", "ecr.dkr", "s3", "sts"]);
    });
}
