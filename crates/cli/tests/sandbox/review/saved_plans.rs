use serde_json::json;

use crate::support::{Rig, example, text};

#[test]
fn a_saved_plan_outlasts_tokens_and_credentials_and_holds_neither() {
    let rig = Rig::private();
    let mut runner = rig.with_credentials_of("sandbox");
    let keys = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
    let keys =
        keys.map(|name| (name.to_lowercase(), runner.env.remove(name).unwrap().into_string().unwrap()));
    let source = String::from_iter(keys.iter().map(|(name, value)| format!("{name} = {value}\n")));
    let role = "role_arn = arn:aws:iam::123456789012:role/admin\nsource_profile = source";
    runner.write_file("aws-config", &format!("[profile source]\n{source}[profile deploy]\n{role}\n"));
    runner.set("AWS_CONFIG_FILE", runner.folder.join("aws-config"));
    runner.set("AWS_PROFILE", "deploy");
    runner.set("PASSWORD", "hunter2-hunter2");
    let contents = "namespaces: {early: {}}
manifests:
  late:
    after: [addons.coredns]
    objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: late, namespace: early}, data: {a: '${{ env.PASSWORD }}'}}]";
    runner.write_over(&example("quickstart"), contents);

    let planned = runner.run("plan --out saved.json").succeeds().says("Next: eksact apply --plan saved.json");
    rig.control("clock --advance 1h");
    rig.control("inject hold CreateNodegroup --after");
    let mut applying = runner.start("apply --plan saved.json");
    rig.control("held --wait 2m");
    applying.await_output("created     namespaces.early");
    let later = rig.calls_during(|| {
        rig.control("clock --advance 2h");
        rig.control("inject clear");
        let applied = applying.finish().succeeds();
        let shown =
            [runner.read_file("saved.json"), planned.stdout, planned.stderr, applied.stdout, applied.stderr]
                .concat();
        let secrets = keys.iter().map(|(_, value)| value.as_str()).chain(["hunter2", "k8s-aws-v1", "ASIA"]);
        secrets.for_each(|secret| assert!(!shown.contains(secret), "{secret} is in {shown}"));
    });
    assert!(later.iter().any(|call| call["operation"] == "AssumeRole"), "the credentials were not renewed");
    runner.kubectl("get configmap late --namespace early").succeeds();
    runner.assert_quiet();
}

#[test]
fn a_saved_plan_is_consent_to_what_it_showed_and_to_nothing_else() {
    let rig = Rig::private();
    let with = |more: &str| rig.write_over(&example("quickstart"), more);
    let groups = || rig.cloud.marked("SecurityGroups", "quickstart").len();
    with("securityGroups: {a: {}, b: {}}");
    rig.run("apply --yes --only securityGroups,network.vpc").succeeds();

    with("securityGroups: {a: {}}\ntags: {team: blue}");
    let save = || rig.run("plan --only securityGroups,network.vpc --out saved.json").succeeds();
    save();
    let vpc = text(&rig.cloud.marked("Vpcs", "quickstart")[0]["VpcId"]);
    rig.cloud.call(
        "ec2",
        "create_tags",
        json!({"Resources": [vpc], "Tags": [{"Key": "team", "Value": "red"}]}),
    );
    rig.assert_no_write(|| {
        rig.run("apply --plan saved.json")
            .fails()
            .says("has changed since the plan was saved")
            .says("now: update network.vpc")
    });

    save();
    let saved_for = rig.read_file("eksact.yaml");
    with("tags: {team: blue}");
    rig.assert_no_write(|| rig.run("apply --plan saved.json").fails().says("now: delete securityGroups.a"));
    with("name: other\nsecurityGroups: {a: {}}");
    rig.assert_no_write(|| {
        rig.run("apply --plan saved.json")
            .fails()
            .says("the saved plan is for 123456789012/us-west-2/quickstart")
    });

    rig.write(&saved_for);
    rig.run("plan --out eksact.yaml").fails().says("is not a saved plan");
    rig.run("apply --plan eksact.yaml").fails().says("eksact.yaml is not a saved plan");
    assert_eq!((rig.read_file("eksact.yaml"), groups()), (saved_for, 2));
    rig.run("apply --plan saved.json").succeeds();
    assert_eq!(groups(), 1);
    assert_eq!(rig.cloud.call("eks", "list_clusters", json!({}))["clusters"], json!([]));
}
