//! A cluster whose API the runner cannot reach, except through a proxy.

use serde_json::{Value, json};

use super::{SMALL, get};
use crate::support::{Detour, Rig, each};

#[test]
fn an_api_out_of_reach_is_unknown_lets_aws_work_go_ahead_and_converges_through_a_proxy() {
    let rig = Rig::shared();
    let file =
        |more: &str| format!("cluster: {{endpoint: {{public: false}}}}\nnamespaces: {{apps: {{}}}}\n{more}");
    rig.write_over(SMALL, &file("configMaps: {old: {namespace: apps}}"));
    rig.converge("");

    let mut outside = Detour::around(&rig);
    outside.write_over(SMALL, &file("configMaps: {new: {namespace: apps}}\nsecurityGroups: {extra: {}}"));

    let plan = outside.run("plan --format json").says("cannot be reached").json();
    assert_eq!(plan["unknown"], json!(["namespaces.apps", "configMaps.new"]));
    let steps = each(&plan["stages"]).flat_map(|stage| each(&stage["steps"]));
    assert!(
        steps.map(|step| step["address"].as_str().unwrap()).all(|it| it.starts_with("securityGroups.")),
        "{plan}"
    );
    outside.run("plan --detailed-exitcode").fails();
    outside.run("apply --yes --allow delete").fails().says("could not be read");
    assert_eq!(rig.cloud.marked("SecurityGroups", "small").len(), 1);
    assert_ne!(get(&rig, "configmap old --namespace apps"), Value::Null);

    outside.open_proxy();
    outside.converge("--allow delete");
    assert_eq!(get(&rig, "configmap old --namespace apps"), Value::Null);
    assert_ne!(get(&rig, "configmap new --namespace apps"), Value::Null);
    let cluster = rig.cloud.call("eks", "describe_cluster", json!({"name": "small"}));
    assert_eq!(cluster["cluster"]["resourcesVpcConfig"]["endpointPublicAccess"], false);
}
