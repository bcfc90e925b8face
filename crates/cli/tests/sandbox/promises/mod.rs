//! Failures that users of other EKS tools report, each shown not to happen here.

mod addon_order;
mod desired_size;
mod lockout;
mod node_settings;
mod one_update_at_a_time;
mod quiet_plans;
mod security_groups;
mod stored_format;

use base64::Engine;
use serde_json::{Value, json};

use crate::support::{Rig, tags, text};

fn is_success(call: &Value, operation: &str) -> bool {
    call["operation"] == operation && call["status"] == 200
}

/// The platform's EC2 or Auto Scaling resource with this address. `what` is as for `Cloud::marked`.
#[track_caller]
fn at(rig: &Rig, what: &str, platform: &str, address: &str) -> Value {
    let found = rig.cloud.marked(what, platform).into_iter().find(|it| tags(it)["eksact/address"] == address);
    found.unwrap_or_else(|| panic!("no {what} at {address}"))
}

/// The newest version of a group's launch template, with its user data decoded.
fn template_data(rig: &Rig, platform: &str, group: &str) -> Value {
    let template = at(rig, "LaunchTemplates", platform, &format!("nodeGroups.{group}.launchTemplate"));
    let newest = json!({"LaunchTemplateId": template["LaunchTemplateId"], "Versions": ["$Latest"]});
    let mut data = rig.cloud.call("ec2", "describe_launch_template_versions", newest)["LaunchTemplateVersions"][0]["LaunchTemplateData"].take();
    if data["UserData"].is_string() {
        let bytes = base64::engine::general_purpose::STANDARD.decode(text(&data["UserData"])).unwrap();
        data["UserData"] = String::from_utf8(bytes).unwrap().into();
    }
    data
}
