//! Every mistake that shows once the file is modelled, without asking AWS, is reported where it stands.

// clippy.toml lifts this only inside `#[test]` functions.
#![allow(clippy::unwrap_used)]

#[path = "../../spec/tests/support/mod.rs"]
mod support;

#[test]
fn mistakes_are_reported_and_near_misses_accepted() {
    support::check(|path| {
        let loaded = eksact_spec::load(path, &Default::default()).unwrap();
        let problems = eksact_model::check(&loaded.file);
        (!problems.is_empty()).then(|| loaded.document.report(problems).to_string())
    });
}
