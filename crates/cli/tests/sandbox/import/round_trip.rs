//! What eksact made and disowned, it describes again so that only the marks are missing.

use super::{adopt, import};
use crate::support::{Rig, example, examples, progress};

fn there_and_back(file: &str) {
    let rig = Rig::private();
    let name = rig.write_example(file);
    rig.converge("");
    rig.run(&format!("disown --confirm {name}")).succeeds();
    let imported = import(&rig, &format!("cluster {name} --region us-west-2")).never_says("Frozen");
    assert_eq!(
        imported.stdout.contains("existing:"),
        example(file.trim_end_matches("-prod")).contains("existing:"),
        "{imported}"
    );
    adopt(&rig);
    rig.destroy(&name);
    progress(&format!("{file}: imported in {} lines", imported.stdout.lines().count()));
}

#[test]
fn with_schedules_and_workloads() {
    there_and_back("office-hours");
}

#[test]
fn with_alarms() {
    there_and_back("cpu-scaled");
}

#[test]
#[ignore = "a full sweep"]
fn every_example_comes_back() {
    let failed =
        examples().into_iter().filter(|file| std::panic::catch_unwind(|| there_and_back(file)).is_err());
    assert_eq!(Vec::from_iter(failed), [""; 0]);
}
