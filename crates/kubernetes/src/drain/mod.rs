//! The steps of emptying a node. Each is one request, and can be repeated.

mod budgets;
mod nodes;
mod pods;

pub use budgets::Blocker;
pub use nodes::Node;
pub use pods::Pod;
