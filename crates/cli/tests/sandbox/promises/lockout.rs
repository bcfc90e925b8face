use serde_json::json;

use crate::support::{Rig, each, example, text};

#[test]
fn locking_out_the_caller_or_the_last_administrator_needs_its_own_consent() {
    let rig = Rig::private();
    let base = format!("{}access: [{{role: admin, grants: [cluster-admin]}}]\n", example("quickstart"));
    rig.write(&base);
    rig.converge("");
    let entries = || {
        let listed = rig.cloud.call("eks", "list_access_entries", json!({"clusterName": "quickstart"}));
        Vec::from_iter(
            each(&listed["accessEntries"]).map(|arn| text(arn).rsplit('/').next().unwrap().to_owned()),
        )
    };
    let made_by_eks =
        Vec::from_iter(entries().into_iter().filter(|name| !["admin", "sandbox"].contains(&name.as_str())));
    assert!(made_by_eks.iter().any(|name| name.contains("-nodes-")), "{made_by_eks:?}");

    let without_creator = "cluster: {creatorAdmin: false}";
    rig.write_over(&base, without_creator);
    rig.assert_no_write(|| {
        rig.run("apply --yes --allow delete").fails().says("your own access").says("--allow")
    });
    // Somebody else may take the creator's access, since an administrator is left.
    let admin = rig.with_credentials_of("admin");
    admin.write_over(&base, without_creator);
    admin.converge("--allow delete");
    rig.kubectl("get nodes").fails();

    rig.write_over(&base, &format!("{without_creator}\naccess: [{{role: admin, grants: [view]}}]"));
    rig.assert_no_write(|| rig.run("apply --yes --allow delete").fails().says("no administrator"));
    admin.kubectl("auth can-i delete nodes").succeeds();
    rig.write_over(&base, &format!("{without_creator}\naccess: []"));
    rig.converge("--allow access-loss");
    assert_eq!(entries(), made_by_eks);
    admin.kubectl("get nodes").fails();
}
