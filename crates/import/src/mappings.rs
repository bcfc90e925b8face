//! Rows of aws-auth, as items of `access`.

use serde_json::{Value as Json, json};

use crate::spelling::{list, with};

const MASTERS: &str = "system:masters";

/// `principal` is the item's key that names it. Fails where an entry could not give the same rights.
pub fn item(principal: Json, username: Option<&str>, groups: &[String]) -> Result<Json, String> {
    let is_in = |group: &str| groups.iter().any(|it| it == group);
    if is_in("system:nodes") {
        return Ok(with(
            principal,
            json!({"node": if is_in("eks:kube-proxy-windows") { "windows" } else { "linux" }}),
        ));
    }
    let is_reserved =
        |name: &str| ["system:", "eks:", "aws:", "amazon:", "iam:"].iter().any(|it| name.starts_with(it));
    let is_refused = |name: &&str| {
        let lacks_colon = name.split_once("{{SessionName").is_some_and(|(before, _)| !before.contains(':'));
        is_reserved(name) || lacks_colon || name.replace("{{SessionName", "").contains("{{")
    };
    // An administrator loses nothing with a name or a group.
    if !is_in(MASTERS) {
        if let Some(group) = groups.iter().find(|it| is_reserved(it)) {
            return Err(format!("an access entry cannot have the group {group}"));
        } else if let Some(name) = username.filter(is_refused) {
            return Err(format!("an access entry cannot have the username {name}"));
        }
    }
    let rights = json!({
        "grants": is_in(MASTERS).then_some(["cluster-admin"]),
        "groups": list(groups.iter().map(String::as_str).filter(|it| !is_reserved(it))),
        "username": username.filter(|it| !it.is_empty() && !is_refused(it)),
    });
    Ok(with(principal, rights))
}

/// The key and value that name the role or user `arn`.
pub fn principal(arn: &str, name: &str) -> Json {
    json!({if arn.contains(":user/") { "user" } else { "role" }: name})
}
