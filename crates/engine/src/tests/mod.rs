//! The engine as its callers see it, against a cloud in memory.

mod adoption;
mod any_graph;
mod cloud;
mod consent;
mod crashes;
mod faults;
mod fields;
mod kinds;
mod ordering;
mod ownership;
mod replacement;
mod rig;
mod stages;
