use serde_json::json;

use super::PLATFORM;
use super::planted::Site;
use crate::support::Rig;

#[test]
fn what_blocks_a_destroy_is_named_and_left_alone() {
    let rig = Rig::private();
    let before = rig.cloud.snapshot();
    rig.write_over(PLATFORM, "securityGroups: {web: {}}");
    rig.converge("");
    let site = Site::own(&rig.cloud);
    let interface = site.interface("payroll database", &[], &[("team", "payroll")]);
    let group = site.group("payroll", &[("team", "payroll")]);
    site.admit(&group, rig.cloud.marked("SecurityGroups", "shop")[0]["GroupId"].as_str().unwrap());

    let mut destroy = rig.start("destroy --confirm shop");
    destroy.await_output(&format!(
        "the network interface {interface} (\"payroll database\", owner 123456789012"
    ));
    destroy.await_output(&format!("a rule of the security group {group} (\"payroll\")"));
    let rules = rig.cloud.call("ec2", "describe_security_groups", json!({"GroupIds": [group]}));
    let rules = json!({"GroupId": group, "IpPermissions": rules["SecurityGroups"][0]["IpPermissions"]});
    rig.cloud.call("ec2", "revoke_security_group_ingress", rules);
    rig.cloud.call("ec2", "delete_network_interface", json!({"NetworkInterfaceId": interface}));

    destroy.await_output(&format!(
        "DeleteVpc failed: DependencyViolation: it is in use by the security group {group}"
    ));
    rig.cloud.call("ec2", "delete_security_group", json!({"GroupId": group}));
    destroy.finish().succeeds();
    rig.cloud.assert_matches(&before);
}
