//! Namespaces, objects and releases that were there first.

use std::path::Path;

use serde_json::json;

use super::{import, raw};
use crate::support::{APP_CHART, Rig, Running};

#[test]
fn those_that_the_file_names_are_adopted_and_a_running_autoscaler_is_not_doubled() {
    let rig = Rig::private();
    raw::cluster(&rig, "old", "1.36", "API", json!({"subnetIds": raw::shared_subnets(&rig)}));
    raw::role(&rig, "old-nodes", "ec2", &raw::NODE_POLICIES);
    raw::node_group(&rig, "old", "web");
    rig.kubectl("create namespace apps").succeeds();
    rig.kubectl("create configmap settings --namespace apps --from-literal a=b --from-literal theirs=stays")
        .succeeds();
    rig.kubectl("create deployment scaler --namespace apps --image example.invalid/cluster-autoscaler:v1")
        .succeeds();
    let mut helm = rig.command(Path::new(&rig.env["EKSACT_TOOLS"]).join("helm"));
    Running::start(helm.args(["install", "app", APP_CHART, "--namespace", "apps"])).finish().succeeds();
    let objects = "namespace/apps configmap/settings deployment/app --namespace apps";
    let identities = || {
        rig.kubectl(&format!("get {objects} --output jsonpath={{.items[*].metadata.uid}}")).succeeds().stdout
    };
    let before = identities();

    let imported =
        import(&rig, "cluster old --region us-west-2").says("Cluster Autoscaler, which runs as apps/scaler");
    rig.converge("--adopt");
    let contents = format!(
        "namespaces: {{apps: {{}}}}\nconfigMaps: {{settings: {{namespace: apps, data: {{a: c}}}}}}\ncharts: {{app: {{namespace: apps, path: {APP_CHART}}}}}"
    );
    rig.write_over(&imported.stdout, &contents);
    rig.assert_no_write(|| rig.run("apply --yes").fails().says("--adopt"));
    rig.converge("--adopt");
    assert_eq!(identities(), before);
    let settings = rig.kubectl("get configmap settings --namespace apps --output json").succeeds().json();
    assert_eq!(settings["data"], json!({"a": "c", "theirs": "stays"}));

    rig.write_over(&imported.stdout, &format!("{contents}\nautoscaler: {{}}"));
    rig.run("plan").fails().says("runs already, as apps/scaler").says("--skip-check second-autoscaler");
    rig.kubectl("scale deployment scaler --namespace apps --replicas 0").succeeds();
    rig.run("plan").succeeds();

    // They are the platform's now, so they go when they leave the file.
    rig.write_over(&imported.stdout, "namespaces: {apps: {}}");
    rig.converge("--allow delete");
    ["configmap/settings", "deployment/app"]
        .iter()
        .for_each(|it| drop(rig.kubectl(&format!("get {it} --namespace apps")).fails()));
}
