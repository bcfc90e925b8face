use serde_json::{Value, json};

use super::template_data;
use crate::support::{Rig, each, eventually, text};

const FILE: &str = r#"
name: settings
region: us-west-2
kubernetesVersion: "1.36"
defaults:
  nodeGroups: {size: 1, disk: {sizeGiB: 100}, maxPods: 110, taints: ["team=a:PreferNoSchedule"]}
nodeGroups:
  al: {}
  al-plain: {managed: false}
  rocket: {os: bottlerocket}
  rocket-plain: {os: bottlerocket, managed: false}
  custom: {image: {name: hardened-*, owner: self}}
"#;

/// The NodeConfig among the parts of a MIME document.
fn node_config(user_data: &str) -> Value {
    let (_, part) = user_data.split_once("Content-Type: application/node.eks.aws\n\n").unwrap();
    serde_json::from_str(part.split("\n--").next().unwrap()).unwrap()
}

#[test]
fn each_setting_reaches_each_os_in_its_own_format() {
    let rig = Rig::shared();
    let parameter = json!({"Name": "/aws/service/eks/optimized-ami/1.36/amazon-linux-2023/x86_64/standard/recommended/image_id"});
    let source = rig.cloud.call("ssm", "get_parameter", parameter)["Parameter"]["Value"].take();
    let image = rig.cloud.call(
        "ec2",
        "copy_image",
        json!({"Name": "hardened-1", "SourceImageId": source, "SourceRegion": rig.region}),
    );
    rig.write(FILE);
    rig.converge("");

    for (group, device) in [
        ("al", "xvda"),
        ("al-plain", "xvda"),
        ("custom", "xvda"),
        ("rocket", "xvdb"),
        ("rocket-plain", "xvdb"),
    ] {
        let data = template_data(&rig, "settings", group);
        let sized = each(&data["BlockDeviceMappings"]).filter(|disk| disk["Ebs"]["VolumeSize"].is_number());
        let sized = Vec::from_iter(
            sized.map(|disk| format!("{} {}", text(&disk["DeviceName"]), disk["Ebs"]["VolumeSize"])),
        );
        assert_eq!(sized, [format!("/dev/{device} 100")], "{group}");
        assert!(each(&data["BlockDeviceMappings"]).all(|disk| disk["Ebs"]["Encrypted"] == true), "{group}");

        // EKS merges the cluster's details and the taints into its own image's user data alone.
        let joins_itself = !["al", "rocket"].contains(&group);
        let user_data = text(&data["UserData"]);
        if group.starts_with("rocket") {
            let settings = &toml::from_str::<Value>(&user_data).unwrap()["settings"]["kubernetes"];
            assert_eq!(settings["max-pods"], 110, "{group}");
            assert_eq!(
                settings["node-taints"],
                if joins_itself { json!({"team": ["a:PreferNoSchedule"]}) } else { Value::Null }
            );
            assert_eq!(settings["cluster-dns-ip"] == "172.20.0.10", joins_itself, "{group}");
        } else {
            let spec = &node_config(&user_data)["spec"];
            assert_eq!(spec["kubelet"]["config"]["maxPods"], 110, "{group}");
            assert_eq!(
                spec["kubelet"]["flags"] == json!(["--register-with-taints=team=a:PreferNoSchedule"]),
                joins_itself,
                "{group}"
            );
            assert_eq!(spec["cluster"]["cidr"] == "172.20.0.0/16", joins_itself, "{group}");
        }
    }
    assert_eq!(template_data(&rig, "settings", "custom")["ImageId"], image["ImageId"]);
    eventually("every node joins", || rig.ready_nodes().len() == 5);
    for node in rig.ready_nodes() {
        assert!(
            each(&node["spec"]["taints"])
                .any(|it| *it == json!({"key": "team", "value": "a", "effect": "PreferNoSchedule"})),
            "{node}"
        );
    }

    rig.write(&FILE.replace("al: {}", "al: {maxPod: 110}"));
    rig.run("plan").fails().says("eksact.yaml:8").says("did you mean `maxPods`");
    rig.write(
        &FILE.replace("rocket: {os: bottlerocket", "rocket: {os: bottlerocket, kubelet: {flags: [--v=2]}"),
    );
    rig.run("plan").fails().says("eksact.yaml:10").says("Bottlerocket takes no flags");
}
