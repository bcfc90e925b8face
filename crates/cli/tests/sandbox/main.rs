//! Runs the built binary against the sandbox, and checks the result with other people's clients.
//!
//! This is one binary so that the SDK is linked once. `support` is the harness.

// clippy.toml lifts these only inside `#[test]` functions, and the harness fails by panicking too.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod connecting;
mod consent;
mod drift;
mod edits;
mod examples;
mod failures;
mod keys;
mod lifecycle;
mod lock;
mod offline;
mod promises;
mod recovery;
mod secrets;
mod sleep_by_hand;
mod support;
