//! The guarantees of docs/guarantees.md. Each has a seeded sample that always runs, and most have
//! an exhaustive form that is ignored unless asked for.

mod any_file;
mod census;
mod contention;
mod crashes;
mod faults;
mod killer;
mod litter;
mod tripwire;
mod wire;

use std::io::Write;

/// The charts that platforms here install.
const CHARTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sandbox/charts/fixtures");

/// `EKSACT_SEED`, or 1. A failing test's output shows it.
fn seed() -> u64 {
    let seed = std::env::var("EKSACT_SEED").map_or(1, |text| text.parse().unwrap());
    println!("EKSACT_SEED={seed}");
    seed
}

/// The test runner holds back `eprintln!` until a test has failed, and a full sweep takes minutes.
fn progress(line: &str) {
    writeln!(std::io::stderr(), "{line}").unwrap();
}
