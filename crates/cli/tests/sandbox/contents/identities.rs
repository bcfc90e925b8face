//! Roles for pods, and the tags that the autoscaler's role and its scaling from zero rest on.

use serde_json::{Value, json};

use super::{SMALL, annotated_role, get, role};
use crate::support::{Rig, each, tags, text};

#[test]
fn a_lost_account_a_wrong_annotation_and_a_widened_trust_are_all_repaired() {
    let rig = Rig::shared();
    let identities =
        "defaults: {identities: {namespace: apps, via: irsa}}\nidentities: {lost: {}, wrong: {}, wide: {}}";
    rig.write_over(SMALL, &format!("namespaces: {{apps: {{}}}}\n{identities}"));
    rig.converge("");
    let account = |name| get(&rig, &format!("serviceaccount {name} --namespace apps"));
    let roles = || ["lost", "wrong", "wide"].map(|name| role(&rig, annotated_role(&account(name))).0);
    let before = roles();

    rig.kubectl("delete serviceaccount lost --namespace apps").succeeds();
    rig.kubectl("annotate --overwrite serviceaccount wrong -n apps eks.amazonaws.com/role-arn=x team=a")
        .succeeds();
    let mut trust = before[2]["AssumeRolePolicyDocument"].clone();
    trust["Statement"][0].as_object_mut().unwrap().remove("Condition");
    let widened = json!({"RoleName": before[2]["RoleName"], "PolicyDocument": trust.to_string()});
    rig.cloud.call("iam", "update_assume_role_policy", widened);

    let mut planned = Vec::from_iter(rig.planned_steps().iter().map(|step| text(&step["address"])));
    planned.sort();
    assert_eq!(
        planned,
        ["identities.lost.serviceAccount", "identities.wide.role", "identities.wrong.serviceAccount"]
    );
    rig.converge("");
    assert_eq!(roles(), before);
    assert_eq!(account("wrong")["metadata"]["annotations"]["team"], "a");

    let cluster = rig.cloud.call("eks", "describe_cluster", json!({"name": "small"}));
    let issuer = text(&cluster["cluster"]["identity"]["oidc"]["issuer"]).replace("https://", "");
    let exact = json!({
        format!("{issuer}:sub"): "system:serviceaccount:apps:wide",
        format!("{issuer}:aud"): "sts.amazonaws.com",
    });
    assert_eq!(
        before[2]["AssumeRolePolicyDocument"]["Statement"][0]["Condition"],
        json!({"StringEquals": exact})
    );
}

#[test]
fn an_empty_group_describes_its_nodes_and_only_scaled_groups_meet_the_roles_conditions() {
    let rig = Rig::shared();
    let write = |labels: &str| {
        let batch = format!(
            "size: {{min: 0, max: 3}}, labels: {{{labels}}}, taints: ['gpu=yes:NoSchedule'], tags: {{cost: ml}}"
        );
        let cpu = "managed: false, size: {min: 1, max: 2}, scaleOnCpu: {atLeast: 80, atMost: 5}";
        let groups = format!("batch: {{{batch}}}, plain: {{managed: false, {batch}}}, cpu: {{{cpu}}}");
        rig.write_over(SMALL, &format!("autoscaler: {{}}\nnodeGroups: {{{groups}}}"));
        rig.converge("");
    };
    let group = |key: &str| {
        let address = format!("nodeGroups.{key}");
        let all = rig.cloud.marked("AutoScalingGroups", "small");
        all.into_iter().find(|it| tags(it)["eksact/address"].starts_with(&address)).unwrap()
    };
    let template =
        |key, tag| tags(&group(key)).remove(&format!("k8s.io/cluster-autoscaler/node-template/{tag}"));
    write("work: batch");

    let cluster = json!({"clusterName": "small"});
    let id =
        rig.cloud.call("eks", "list_pod_identity_associations", cluster)["associations"][0]["associationId"]
            .take();
    let found = rig.cloud.call(
        "eks",
        "describe_pod_identity_association",
        json!({"clusterName": "small", "associationId": id}),
    );
    let (_, statements) = role(&rig, &found["association"]["roleArn"]);
    let writes = |it: &&Value| each(&it["Action"]).any(|action| action == "autoscaling:SetDesiredCapacity");
    let conditions =
        each(&statements).find(writes).unwrap()["Condition"]["StringEquals"].as_object().unwrap();
    assert!(conditions.contains_key("aws:ResourceTag/k8s.io/cluster-autoscaler/small"), "{statements}");
    let may_resize = |key| {
        let tags = tags(&group(key));
        conditions
            .iter()
            .all(|(tag, values)| json!([tags.get(&tag.replace("aws:ResourceTag/", ""))]) == *values)
    };
    assert_eq!(["batch", "plain", "cpu"].map(may_resize), [true, true, false]);

    for key in ["batch", "plain"] {
        let described =
            ["label/work", "taint/gpu", "resources/ephemeral-storage"].map(|tag| template(key, tag).unwrap());
        assert_eq!(described, ["batch", "yes:NoSchedule", "20Gi"]);
        let resize =
            json!({"AutoScalingGroupName": group(key)["AutoScalingGroupName"], "DesiredCapacity": 1});
        rig.cloud.call("autoscaling", "set_desired_capacity", resize);
    }
    let costed = json!({"Filters": [{"Name": "tag:cost", "Values": ["ml"]}]});
    crate::support::eventually("both new instances and their volumes have the cost tag", || {
        let reservations = rig.cloud.call("ec2", "describe_instances", costed.clone());
        each(&reservations["Reservations"]).flat_map(|it| each(&it["Instances"])).count() == 2
            && each(&rig.cloud.call("ec2", "describe_volumes", costed.clone())["Volumes"]).count() == 2
    });

    write("");
    assert_eq!(["batch", "plain"].map(|key| template(key, "label/work")), [None, None]);
}
