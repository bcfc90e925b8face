//! Kubernetes resource kinds and the cluster client.

mod client;
mod kinds;
pub mod kubeconfig;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use client::{Cluster, ClusterSource, Endpoint};
use eksact_engine::Registry;
pub use kinds::{AccountAccess, Namespace, StorageClass};

/// Adds every Kubernetes kind. They depend on AWS's kinds, so register those first.
pub fn register(registry: Registry, cluster: &Arc<Cluster>) -> Registry {
    registry.with::<AccountAccess>(cluster).with::<StorageClass>(cluster).with::<Namespace>(cluster)
}
