//! Cordons nodes and evicts their pods.

use serde_json::{Value, json};

use crate::kubernetes::{ControlPlane, Object};
use crate::nodes::Machine;

/// How often a pod that a budget protects is asked again.
pub const EVICTION_INTERVAL: f64 = 0.3;

pub async fn set_cordons(plane: &ControlPlane, machines: &[&Machine], cordoned: bool) {
    for machine in machines {
        let path = format!("/api/v1/nodes/{}", machine.private_dns_name);
        // An instance that never joined has no node.
        let _ = plane.client.merge(&path, &json!({"spec": {"unschedulable": cordoned}})).await;
    }
}

/// Asks each pod to leave. Returns whether none is left.
pub async fn evict_from(plane: &ControlPlane, machine: &Machine) -> bool {
    let must_leave =
        |pod: &Value| pod.text("/spec/nodeName") == machine.private_dns_name && !pod.is_daemon_pod();
    let pods: Vec<_> = plane.mirrors.pods.all().into_iter().filter(|pod| must_leave(pod)).collect();
    for pod in &pods {
        let eviction =
            json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.name()}});
        // A budget may refuse. The pod is then asked again, until the deadline.
        let _ = plane.client.create(&format!("{}/eviction", pod.pod_path()), &eviction).await;
    }
    pods.is_empty()
}
