//! Creates and operates an Amazon EKS platform from one YAML file.
fn main() {}
