//! Every mistake that the file alone shows is reported where it stands, and its near miss is accepted.

// clippy.toml lifts this only inside `#[test]` functions.
#![allow(clippy::unwrap_used)]

mod support;

#[test]
fn mistakes_are_reported_and_near_misses_accepted() {
    support::check(|path| {
        eksact_spec::load(path, &Default::default()).err().map(|report| report.to_string())
    });
}
