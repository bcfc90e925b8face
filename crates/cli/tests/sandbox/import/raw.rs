//! Clusters that are made by bare calls, as another tool would.

use serde_json::{Value, json};

use crate::support::{Rig, each, eventually, text};

pub const NODE_POLICIES: [&str; 3] =
    ["AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy", "AmazonEC2ContainerRegistryReadOnly"];

pub fn role_arn(name: &str) -> String {
    format!("arn:aws:iam::123456789012:role/{name}")
}

pub fn role(rig: &Rig, name: &str, service: &str, policies: &[&str]) -> String {
    let trust = json!({"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": format!("{service}.amazonaws.com")}});
    let trust = json!({"Version": "2012-10-17", "Statement": [trust]}).to_string();
    rig.cloud.call("iam", "create_role", json!({"RoleName": name, "AssumeRolePolicyDocument": trust}));
    for policy in policies {
        rig.cloud.call(
            "iam",
            "attach_role_policy",
            json!({"RoleName": name, "PolicyArn": format!("arn:aws:iam::aws:policy/{policy}")}),
        );
    }
    role_arn(name)
}

/// A node role, in a profile of the same name.
pub fn profile(rig: &Rig, name: &str) {
    role(rig, name, "ec2", &NODE_POLICIES);
    rig.cloud.call("iam", "create_instance_profile", json!({"InstanceProfileName": name}));
    rig.cloud.call(
        "iam",
        "add_role_to_instance_profile",
        json!({"InstanceProfileName": name, "RoleName": name}),
    );
}

/// The private ones of the VPC that the account starts with.
pub fn shared_subnets(rig: &Rig) -> Vec<String> {
    let found = rig.cloud.call(
        "ec2",
        "describe_subnets",
        json!({"Filters": [{"Name": "tag:tier", "Values": ["private"]}]}),
    );
    each(&found["Subnets"]).map(|it| text(&it["SubnetId"])).collect()
}

/// As DescribeCluster gives it once it is active. Its role is `NAME-cluster`.
pub fn cluster(rig: &Rig, name: &str, version: &str, mode: &str, vpc: Value) -> Value {
    let role = role(rig, &format!("{name}-cluster"), "eks", &["AmazonEKSClusterPolicy"]);
    let access = json!({"authenticationMode": mode});
    let request = json!({"name": name, "version": version, "roleArn": role, "resourcesVpcConfig": vpc, "accessConfig": access});
    rig.cloud.call("eks", "create_cluster", request);
    eventually("the cluster is active", || describe(rig, name)["status"] == "ACTIVE");
    // This is enough for `kubeconfig`.
    rig.write(&format!("name: {name}-tools\nregion: us-west-2\ncluster: {{existing: {name}}}"));
    describe(rig, name)
}

pub fn describe(rig: &Rig, name: &str) -> Value {
    rig.cloud.call("eks", "describe_cluster", json!({"name": name}))["cluster"].take()
}

/// A managed group of one node, with no launch template, on the role `CLUSTER-nodes`.
pub fn ask_for_node_group(rig: &Rig, cluster: &str, name: &str) {
    rig.cloud.call(
        "eks",
        "create_nodegroup",
        json!({
            "clusterName": cluster,
            "nodegroupName": name,
            "nodeRole": role_arn(&format!("{cluster}-nodes")),
            "subnets": shared_subnets(rig),
            "scalingConfig": {"minSize": 1, "maxSize": 3, "desiredSize": 1},
            "labels": {"pool": "web"},
        }),
    );
}

pub fn node_group(rig: &Rig, cluster: &str, name: &str) {
    ask_for_node_group(rig, cluster, name);
    let which = json!({"clusterName": cluster, "nodegroupName": name});
    eventually("the group is active", || {
        rig.cloud.call("eks", "describe_nodegroup", which.clone())["nodegroup"]["status"] == "ACTIVE"
    });
}

/// `rows` are the name of a role, a username and groups.
pub fn write_aws_auth(rig: &Rig, rows: &[(&str, &str, &[&str])]) {
    let rows = rows.iter().map(
        |(role, username, groups)| json!({"rolearn": role_arn(role), "username": username, "groups": groups}),
    );
    let (metadata, data) = (
        json!({"name": "aws-auth", "namespace": "kube-system"}),
        json!({"mapRoles": Value::from_iter(rows).to_string()}),
    );
    rig.write_file(
        "aws-auth.json",
        &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}).to_string(),
    );
    rig.kubectl("apply --filename aws-auth.json").succeeds();
}

pub fn node_row(role: &str) -> (&str, &str, &[&str]) {
    (role, "system:node:{{EC2PrivateDNSName}}", &["system:bootstrappers", "system:nodes"])
}

/// EKS's image for this version and family.
pub fn image(rig: &Rig, version: &str, family: &str) -> Value {
    let name = format!("/aws/service/eks/optimized-ami/{version}/{family}/recommended/image_id");
    rig.cloud.call("ssm", "get_parameter", json!({"Name": name}))["Parameter"]["Value"].take()
}
