//! The order that no reference implies.

use eksact_aws::compute::ScalingGroup;
use eksact_aws::eks::{Addon, Cluster, FargateProfile, NodeGroup};
use eksact_engine::Address;

use crate::Builder;

/// Resources, by the part that they play for others.
#[derive(Default)]
pub struct Parts {
    /// Routes, endpoints and firewall rules.
    pub paths: Vec<Address>,
    /// The add-ons without which a node is never Ready.
    pub node_agents: Vec<Address>,
    pub compute: Vec<Address>,
    pub has_private_compute: bool,
    /// The part of `compute` that takes Linux pods.
    pub linux_compute: Vec<Address>,
    /// Whether some node that takes ordinary Linux pods will be up.
    pub has_room_for_pods: bool,
    /// What does not work until its pods run.
    pub workloads: Vec<Address>,
    pub irsa_roles: Vec<Address>,
    /// What lets the caller use the Kubernetes API.
    pub access: Vec<Address>,
    /// Entries whose principal has been deleted.
    pub dead_entries: Vec<Address>,
    /// Entries that lose rights which this run may still need.
    pub revocations: Vec<Address>,
    /// What is written through the Kubernetes API.
    pub objects: Vec<Address>,
}

pub fn add(b: &mut Builder) {
    let (graph, parts, timeouts) = (&mut b.graph, &b.parts, &b.file.timeouts);
    for compute in &parts.compute {
        graph.after(compute, parts.paths.iter().chain(&parts.node_agents));
    }
    for workload in &parts.workloads {
        graph.after(workload, parts.linux_compute.iter().chain(&parts.node_agents).chain(&parts.paths));
    }
    for object in &parts.objects {
        graph.after(object, &parts.access);
    }
    for entry in &parts.revocations {
        graph.after(entry, parts.access.iter().chain(&parts.objects));
    }
    if let Some(timeout) = timeouts.cluster {
        graph.set_timeout::<Cluster>(timeout.duration());
    }
    if let Some(timeout) = timeouts.node_groups {
        graph.set_timeout::<NodeGroup>(timeout.duration());
        graph.set_timeout::<ScalingGroup>(timeout.duration());
        graph.set_timeout::<FargateProfile>(timeout.duration());
    }
    if let Some(timeout) = timeouts.addons {
        graph.set_timeout::<Addon>(timeout.duration());
    }
}
