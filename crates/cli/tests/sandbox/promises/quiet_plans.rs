use serde_json::{Value, json};

use super::template_data;
use crate::support::{Rig, each, example, text};

/// The same policy, as another program might write it.
fn respelt(policy: &Value) -> Value {
    match policy {
        Value::Array(items) if items.len() == 1 => respelt(&items[0]),
        Value::Array(items) => items.iter().rev().map(respelt).collect(),
        Value::Object(map) => map.iter().map(|(key, value)| (key.clone(), respelt(value))).collect(),
        scalar => scalar.clone(),
    }
}

#[test]
fn another_role_plans_nothing_after_aws_has_moved_on_and_the_creator_is_gone() {
    let rig = Rig::private();
    let (creator, colleague) = (rig.with_credentials_of("admin-robot"), rig.with_credentials_of("admin"));
    let more = "cluster: {oidc: true, encryption: {}}\nkarpenter: {}
access: [{role: admin, grants: [cluster-admin]}]
nodeGroups: {plain: {managed: false, size: 1}}";
    [&creator, &colleague].iter().for_each(|user| user.write_over(&example("quickstart"), more));
    creator.converge("");

    let iam = |operation, parameters| rig.cloud.call("iam", operation, parameters);
    let mut rewritten = 0;
    for role in each(&iam("list_roles", json!({}))["Roles"])
        .filter(|role| text(&role["RoleName"]).starts_with("quickstart-"))
    {
        let (name, trust) = (&role["RoleName"], respelt(&role["AssumeRolePolicyDocument"]).to_string());
        iam("update_assume_role_policy", json!({"RoleName": name, "PolicyDocument": trust}));
        for policy in each(&iam("list_role_policies", json!({"RoleName": name}))["PolicyNames"]) {
            let document = respelt(
                &iam("get_role_policy", json!({"RoleName": name, "PolicyName": policy}))["PolicyDocument"],
            );
            iam(
                "put_role_policy",
                json!({"RoleName": name, "PolicyName": policy, "PolicyDocument": format!("{document:#}")}),
            );
            rewritten += 1;
        }
    }
    assert!(rewritten > 0);
    let provider =
        iam("list_open_id_connect_providers", json!({}))["OpenIDConnectProviderList"][0]["Arn"].take();
    iam(
        "update_open_id_connect_provider_thumbprint",
        json!({"OpenIDConnectProviderArn": provider, "ThumbprintList": ["a".repeat(40), "b".repeat(40)]}),
    );
    rig.control("publish");
    iam(
        "detach_role_policy",
        json!({"RoleName": "admin-robot", "PolicyArn": "arn:aws:iam::aws:policy/AdministratorAccess"}),
    );
    iam("delete_role", json!({"RoleName": "admin-robot"}));

    let versions = || {
        let dns = rig.cloud.call(
            "eks",
            "describe_addon",
            json!({"clusterName": "quickstart", "addonName": "coredns"}),
        );
        let release = rig.cloud.node_group("quickstart", "general")["releaseVersion"].take();
        [
            dns["addon"]["addonVersion"].clone(),
            release,
            template_data(&rig, "quickstart", "plain")["ImageId"].take(),
        ]
    };
    let old = versions();
    let mut plan = None;
    rig.assert_no_write(|| plan = Some(colleague.run("plan --detailed-exitcode").succeeds()));
    let key = rig.cloud.call("kms", "describe_key", json!({"KeyId": "alias/eksact/quickstart"}))["KeyMetadata"]["KeyId"].take();
    let policy = rig.cloud.call("kms", "get_key_policy", json!({"KeyId": key, "PolicyName": "default"}));
    let statement = respelt(&serde_json::from_str::<Value>(&text(&policy["Policy"])).unwrap()["Statement"]);
    assert_eq!((&statement["Effect"], &statement["Action"]), (&json!("Allow"), &json!("kms:*")));
    assert!(
        ["123456789012", "arn:aws:iam::123456789012:root"]
            .contains(&text(&statement["Principal"]["AWS"]).as_str())
    );

    colleague.converge("--refresh-versions");
    let plan = plan.unwrap();
    for (old, new) in old.iter().zip(versions()) {
        assert_ne!(*old, new);
        assert!(plan.stdout.contains(&format!("{} is available", text(&new))), "{new} in {plan}");
    }
}
