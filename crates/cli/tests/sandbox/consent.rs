//! Nothing happens that the user has not agreed to.

use serde_json::json;

use crate::support::{Finished, Rig, example};

const QUESTION: &str = "Apply this plan?";
const SPARE_GROUP: &str = "securityGroups: {spare: {}}";

fn answer(rig: &Rig, arguments: &str, question: &str, answer: &str) -> Finished {
    let mut running = rig.start_on_terminal(arguments);
    running.await_output(question);
    running.type_line(answer);
    running.finish()
}

fn has_spare_group(rig: &Rig) -> bool {
    rig.cloud
        .marked("SecurityGroups", "quickstart")
        .iter()
        .any(|group| group["GroupName"].to_string().contains("spare"))
}

#[test]
fn yes_covers_no_guarded_change_and_the_refusal_says_what_does() {
    let (rig, quickstart) = (Rig::private(), example("quickstart"));
    rig.write_over(&quickstart, &format!("{SPARE_GROUP}\ncluster: {{deletionProtection: true}}"));
    rig.assert_no_write(|| rig.run("apply").fails().says("no terminal").says("add `--yes`"));
    rig.run("apply --auto-approve").succeeds();

    rig.write(&quickstart);
    rig.assert_no_write(|| {
        rig.run("destroy --confirm quickstart")
            .fails()
            .says("has deletion protection")
            .says("--allow exposure");
        rig.run("apply --yes").fails().says("[exposure]").says("add `--allow cluster,securityGroups.spare`");
        rig.run("apply --yes --allow delete").fails().says("add `--allow cluster`, or `--allow exposure`");
        rig.run("apply --yes --allow exposure,securityGroups.spar")
            .fails()
            .says("delete: securityGroups.spare");
    });
    assert!(has_spare_group(&rig));
    rig.converge("--allow cluster,securityGroups.spare");
    assert!(!has_spare_group(&rig));

    rig.write_over(&quickstart, "cluster: {creatorAdmin: false}");
    rig.assert_no_write(|| {
        rig.run("apply --yes --allow delete,access,cluster").fails().says("add `--allow access-loss`");
        rig.start_on_terminal("apply")
            .finish()
            .fails()
            .says("add `--allow access-loss`")
            .never_says(QUESTION);
        rig.run("destroy").fails().says("no terminal").says("--confirm quickstart");
        rig.run("destroy --confirm quickstart-2").fails().says("the platform's name is quickstart");
    });
    rig.kubectl("get nodes").succeeds();
    rig.run("apply --yes --allow access-loss").succeeds();
    rig.kubectl("get nodes").fails();
}

#[test]
fn an_answer_at_the_terminal_covers_what_was_shown_and_no_more() {
    let (rig, quickstart) = (Rig::shared(), example("quickstart"));
    let vpcs = || rig.cloud.marked("Vpcs", "quickstart");
    rig.write_over(&quickstart, SPARE_GROUP);
    answer(&rig, "apply", QUESTION, "").fails().says("not approved");
    assert_eq!((vpcs().len(), rig.cloud.parameters("quickstart").len()), (0, 0));
    answer(&rig, "apply", QUESTION, "y").succeeds().says("Applied in");

    // While the question is open, a colleague adds a group that this file would delete.
    rig.write(&quickstart);
    let mut waiting = rig.start_on_terminal("apply");
    waiting.await_output(QUESTION);
    let colleague = rig.elsewhere();
    colleague.write_over(&quickstart, "securityGroups: {spare: {}, theirs: {}}");
    colleague.converge("");
    waiting.type_line("yes");
    waiting
        .finish()
        .fails()
        .says("has changed since the plan was made")
        .says("delete: securityGroups.theirs");
    colleague.assert_quiet();

    answer(&rig, "apply", QUESTION, "yes").succeeds();
    assert!(!has_spare_group(&rig));
    answer(&rig, "destroy", "Type the platform's name", "yes").fails();
    rig.cloud.call("eks", "describe_cluster", json!({"name": "quickstart"}));
    answer(&rig, "destroy", "Type the platform's name", "quickstart").succeeds();
    assert_eq!((vpcs().len(), rig.cloud.parameters("quickstart").len()), (0, 0));
}
