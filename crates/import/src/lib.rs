//! Writes a platform file from what somebody has already. Nothing here does I/O.
//!
//! `live` describes a running cluster, and `terraform` narrows that to what a state holds. `eksctl` converts
//! a ClusterConfig. Each gives a [`Draft`]: the file, and a remark on all that the file does not carry over.

mod draft;
pub mod eksctl;
pub mod live;
mod mappings;
mod spelling;
pub mod terraform;

pub use draft::{Draft, Topic};
