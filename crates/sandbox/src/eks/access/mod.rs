//! Who may use a cluster: access entries, access policies, `aws-auth`, and the webhooks that apply them.

mod aws_auth;
mod entries;
mod own_entries;
mod policies;
mod token;
mod webhooks;

use std::collections::BTreeMap;

use serde_json::{Value, json};

pub use entries::perform;
use policies::Grant;
pub use policies::list as list_policies;
pub use webhooks::webhooks;

use super::errors::not_found;
use super::record::{Child, Record};
use crate::error::AwsError;

pub const STANDARD: &str = "STANDARD";
pub const LINUX_NODES: &str = "EC2_LINUX";
pub const WINDOWS_NODES: &str = "EC2_WINDOWS";
pub const FARGATE_NODES: &str = "FARGATE_LINUX";
const AUTO_MODE_NODES: &str = "EC2";

pub struct Entry {
    pub record: Record,
    principal_arn: String,
    /// The entry holds for the principal that had the ARN when it was made, and for no later one.
    principal_id: String,
    kind: String,
    username: String,
    groups: Vec<String>,
    /// By policy ARN.
    grants: BTreeMap<String, Grant>,
}

impl Child for Entry {
    fn record(&self) -> &Record {
        &self.record
    }

    fn missing(_: &str) -> AwsError {
        not_found("The specified access entry resource can't be found on this cluster.")
    }
}

impl Entry {
    fn describe(&self, cluster: &str) -> Value {
        let fields = json!({
            "clusterName": cluster,
            "principalArn": self.principal_arn,
            "type": self.kind,
            "username": self.username,
            "kubernetesGroups": self.groups,
        });
        json!({"accessEntry": self.record.describe("accessEntryArn", fields)})
    }
}

/// The ARN of a role or a user.
struct PrincipalArn<'a> {
    account: &'a str,
    /// `role` or `user`.
    kind: &'a str,
    name: &'a str,
}

impl<'a> PrincipalArn<'a> {
    fn parse(arn: &'a str) -> Option<Self> {
        let (account, resource) = arn.strip_prefix("arn:aws:iam::")?.split_once(':')?;
        let (kind, name) = (resource.split_once('/')?.0, resource.rsplit_once('/')?.1);
        (account.len() == 12 && ["role", "user"].contains(&kind) && !name.is_empty()).then_some(Self {
            account,
            kind,
            name,
        })
    }

    /// As `aws-auth` needs a role's ARN.
    fn without_path(&self) -> String {
        format!("arn:aws:iam::{}:{}/{}", self.account, self.kind, self.name)
    }
}

/// The username and groups that EKS gives each type of node.
fn node_identity(kind: &str) -> Option<(&'static str, &'static [&'static str])> {
    const BY_DNS_NAME: &str = "system:node:{{EC2PrivateDNSName}}";
    const BY_SESSION: &str = "system:node:{{SessionName}}";
    match kind {
        LINUX_NODES => Some((BY_DNS_NAME, &["system:nodes"])),
        WINDOWS_NODES => Some((BY_DNS_NAME, &["eks:kube-proxy-windows", "system:nodes"])),
        FARGATE_NODES => Some((BY_SESSION, &["system:node-proxier", "system:nodes"])),
        AUTO_MODE_NODES | "HYBRID_LINUX" | "HYPERPOD_LINUX" => Some((BY_SESSION, &["system:nodes"])),
        _ => None,
    }
}
