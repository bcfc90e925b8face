//! The `aws-auth` ConfigMap.

use anyhow::Context;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{PrincipalArn, node_identity};
use crate::kubernetes::{Client, Object};

const CONFIG_MAPS: &str = "/api/v1/namespaces/kube-system/configmaps";

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Row {
    #[serde(alias = "userarn", alias = "roleARN", alias = "userARN")]
    rolearn: String,
    pub username: String,
    pub groups: Vec<String>,
}

#[derive(Default)]
pub struct AwsAuth {
    rows: Vec<Row>,
    accounts: Vec<Value>,
}

/// A list that cannot be read grants nothing.
fn list<T: DeserializeOwned>(config_map: &Value, key: &str) -> Vec<T> {
    serde_saphyr::from_str(config_map["data"][key].as_str().unwrap_or_default()).unwrap_or_default()
}

impl AwsAuth {
    pub fn read(config_map: &Value) -> Self {
        let rows = ["mapRoles", "mapUsers"].into_iter().flat_map(|key| list(config_map, key));
        Self { rows: rows.collect(), accounts: list(config_map, "mapAccounts") }
    }

    /// A role's row must name it without its path.
    pub fn identity(&self, arn: &str) -> Option<Row> {
        let principal = PrincipalArn::parse(arn)?;
        let known_as = if principal.kind == "role" { principal.without_path() } else { arn.to_owned() };
        let row = self.rows.iter().find(|row| row.rolearn.eq_ignore_ascii_case(&known_as)).cloned();
        let is_mapped =
            self.accounts.iter().any(|account| account.to_string().trim_matches('"') == principal.account);
        row.or_else(|| is_mapped.then(|| Row { username: known_as, ..Row::default() }))
    }

    /// Adds the row for a type of node, or with None removes the role's row.
    pub async fn set_node_row(client: &Client, role_arn: &str, kind: Option<&str>) -> anyhow::Result<()> {
        let rolearn = PrincipalArn::parse(role_arn).context("not a role")?.without_path();
        let path = format!("{CONFIG_MAPS}/aws-auth");
        loop {
            let live = match client.get(&path).await {
                Err(error) if error.is(404) => Value::Null,
                other => other?,
            };
            let mut rows: Vec<Value> = list(&live, "mapRoles");
            if rows.iter().any(|row| row["rolearn"] == rolearn) == kind.is_some() {
                return Ok(());
            }
            rows.retain(|row| row["rolearn"] != rolearn);
            rows.extend(kind.and_then(node_identity).map(|(username, groups)| {
                let groups = [&["system:bootstrappers"], groups].concat();
                json!({"rolearn": rolearn, "username": username, "groups": groups})
            }));
            let metadata =
                json!({"name": "aws-auth", "resourceVersion": live.text("/metadata/resourceVersion")});
            let object = json!({"metadata": metadata, "data": {"mapRoles": serde_saphyr::to_string(&rows)?}});
            let written = if live.is_null() {
                client.create(CONFIG_MAPS, &object).await
            } else {
                client.merge(&path, &object).await
            };
            match written {
                // Somebody else wrote first.
                Err(error) if error.is(409) => {}
                other => return Ok(other.map(drop)?),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_role_matches_only_a_row_without_its_path() {
        let role = "arn:aws:iam::123456789012:role/team/dev";
        let with_row = |arn: &str| {
            AwsAuth::read(&json!({"data": {"mapRoles": format!("- {{rolearn: '{arn}', username: u}}")}}))
        };
        assert!(with_row(role).identity(role).is_none());
        assert_eq!(with_row("arn:aws:iam::123456789012:role/dev").identity(role).unwrap().username, "u");
        let by_account = AwsAuth::read(&json!({"data": {"mapAccounts": "- 123456789012", "mapRoles": "{"}}));
        assert!(by_account.identity(role).unwrap().groups.is_empty());
    }
}
