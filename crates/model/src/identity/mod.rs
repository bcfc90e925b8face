//! Who may do what: roles that we make, roles for pods, and access to the cluster.

pub mod access;
pub mod creator;
mod lockout;
pub mod pods;
pub mod roles;
pub mod workloads;
