//! Keeps a cluster's Node objects in step with the nodes that it should have.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::kubernetes::{Client, KubeError, Object};

const NODES: &str = "/api/v1/nodes";

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Taint {
    pub key: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub value: String,
    pub effect: String,
}

impl Taint {
    pub fn no_schedule(key: &str, value: &str) -> Self {
        Self { key: key.to_owned(), value: value.to_owned(), effect: "NoSchedule".to_owned() }
    }

    pub fn collides_with(&self, other: &Self) -> bool {
        self.key == other.key && self.effect == other.effect
    }
}

#[derive(Clone, PartialEq)]
pub struct Node {
    pub name: String,
    pub kubernetes: String,
    pub provider_id: String,
    pub labels: BTreeMap<String, String>,
    pub taints: Vec<Taint>,
    pub cpus: u32,
    pub memory_mib: u64,
    pub max_pods: u64,
    pub ready: bool,
}

impl Node {
    /// A roomy Linux node, for compute that AWS sizes itself.
    pub fn new(name: &str, kubernetes: &str, region: &str, zone: &str) -> Self {
        let labels = [
            ("kubernetes.io/hostname", name),
            ("kubernetes.io/os", "linux"),
            ("kubernetes.io/arch", "amd64"),
            ("topology.kubernetes.io/region", region),
            ("topology.kubernetes.io/zone", zone),
        ];
        Self {
            name: name.to_owned(),
            kubernetes: kubernetes.to_owned(),
            provider_id: format!("aws:///{zone}/{name}"),
            labels: labels.map(|(key, value)| (key.to_owned(), value.to_owned())).into(),
            taints: Vec::new(),
            cpus: 16,
            memory_mib: 65536,
            max_pods: 110,
            ready: true,
        }
    }

    pub fn label(&mut self, key: &str, value: &str) {
        self.labels.insert(key.to_owned(), value.to_owned());
    }

    /// There are no addresses, so that the API server has no kubelet to dial.
    fn status(&self) -> Value {
        let now = Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        let (status, reason) =
            if self.ready { ("True", "KubeletReady") } else { ("False", "KubeletNotReady") };
        let resources = json!({
            "cpu": self.cpus.to_string(),
            "memory": format!("{}Mi", self.memory_mib),
            "ephemeral-storage": "20Gi",
            "pods": self.max_pods.to_string(),
        });
        json!({
            "capacity": resources,
            "allocatable": resources,
            "conditions": [{
                "type": "Ready",
                "status": status,
                "reason": reason,
                "lastHeartbeatTime": now,
                "lastTransitionTime": now,
            }],
            "nodeInfo": {
                "kubeletVersion": format!("v{}.0-eks-sandbox", self.kubernetes),
                "operatingSystem": self.labels.get("kubernetes.io/os"),
                "architecture": self.labels.get("kubernetes.io/arch"),
            },
        })
    }
}

/// Remembers what it last wrote, so that labels and taints that others add or remove are left alone.
#[derive(Default)]
pub struct Registry(BTreeMap<String, Node>);

impl Registry {
    pub fn get(&self, name: &str) -> Option<&Node> {
        self.0.get(name)
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.0.values()
    }

    /// One node's trouble does not hold up the others. The last error is returned.
    pub async fn sync(&mut self, client: &Client, wanted: Vec<Node>) -> Result<(), KubeError> {
        // By provider id, since a new instance can have an old one's address, and so its name.
        let gone = self.nodes().filter(|old| wanted.iter().all(|node| node.provider_id != old.provider_id));
        for name in gone.map(|node| node.name.clone()).collect::<Vec<_>>() {
            client.delete(&format!("{NODES}/{name}")).await?;
            self.0.remove(&name);
        }
        let mut outcome = Ok(());
        for node in wanted {
            let written = match self.0.get(&node.name) {
                Some(old) if *old == node => continue,
                // As with a real kubelet, a Node that somebody deleted stays deleted.
                Some(old) => {
                    update(client, old, &node).await.or_else(|e| if e.is(404) { Ok(()) } else { Err(e) })
                }
                None => register(client, &node).await,
            };
            match written {
                Ok(()) => drop(self.0.insert(node.name.clone(), node)),
                Err(error) => outcome = Err(error),
            }
        }
        outcome
    }
}

async fn register(client: &Client, node: &Node) -> Result<(), KubeError> {
    let object = json!({
        "metadata": {"name": node.name, "labels": node.labels},
        "spec": {"providerID": node.provider_id, "taints": node.taints},
        "status": node.status(),
    });
    client.create(NODES, &object).await.map(drop)
}

async fn update(client: &Client, old: &Node, new: &Node) -> Result<(), KubeError> {
    let path = format!("{NODES}/{}", new.name);
    if old.labels != new.labels || old.taints != new.taints {
        let live = client.get(&path).await?;
        let keys = old.labels.keys().chain(new.labels.keys());
        let labels: Map<_, _> = keys.map(|key| (key.clone(), json!(new.labels.get(key)))).collect();
        let is_foreign = |live: &&Value| {
            let mut ours = old.taints.iter().chain(&new.taints);
            !ours.any(|taint| live["key"] == taint.key && live["effect"] == taint.effect)
        };
        let foreign = live.items("/spec/taints").iter().filter(is_foreign).cloned();
        let taints: Vec<_> = foreign.chain(new.taints.iter().map(|taint| json!(taint))).collect();
        let metadata = json!({"labels": labels, "resourceVersion": live["metadata"]["resourceVersion"]});
        client.merge(&path, &json!({"metadata": metadata, "spec": {"taints": taints}})).await?;
    }
    if old.ready != new.ready || old.kubernetes != new.kubernetes {
        client.merge(&format!("{path}/status"), &json!({"status": new.status()})).await?;
    }
    Ok(())
}
