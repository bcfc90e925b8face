//! One writer at a time, however the last one ended.

use rustix::process::Signal;

use crate::support::{Rig, Running, example};

/// An apply that holds the lock, and is stuck in its call to CreateVpc.
fn stuck_apply(rig: &Rig) -> Running {
    rig.write(&example("quickstart"));
    rig.control("inject hold CreateVpc");
    let apply = rig.start("apply --yes");
    rig.control("held --wait 5m");
    apply
}

fn is_locked(rig: &Rig) -> bool {
    rig.cloud.parameters("quickstart").iter().any(|name| name.contains("/lock/"))
}

#[test]
fn a_second_writer_is_told_who_holds_the_lock_and_unlock_stops_the_first() {
    let rig = Rig::private();
    let first = stuck_apply(&rig);
    let holder = format!("(process {})", first.id());
    for command in ["apply --yes", "destroy --confirm quickstart"] {
        rig.run(command)
            .fails()
            .says("locked by `eksact apply`")
            .says("assumed-role/sandbox")
            .says(&holder)
            .says("eksact unlock");
    }
    rig.run("plan").succeeds().says(&holder);

    rig.run("unlock").succeeds().says("Removed the lock").says(&holder);
    assert!(!is_locked(&rig));
    rig.run("unlock").succeeds().says("not locked");

    // It must not be able to finish before it next looks at its lease.
    rig.control("up --time-scale 100");
    rig.control("inject clear");
    first.finish().fails().says("lost the platform's lock");
}

#[test]
fn ctrl_c_starts_no_new_step_and_frees_the_lock() {
    let rig = Rig::private();
    let before = rig.cloud.snapshot();
    let mut apply = stuck_apply(&rig);
    assert!(is_locked(&rig));
    apply.signal(Signal::INT);
    apply.await_output("Stopping");
    rig.control("inject clear");
    apply.finish().exits(130).says("not started").says("Run the same command again");

    assert!(!is_locked(&rig));
    let count = |what| rig.cloud.marked(what, "quickstart").len();
    assert_eq!((count("Vpcs"), count("Subnets")), (1, 0));
    rig.destroy("quickstart");
    rig.cloud.assert_matches(&before);
}
