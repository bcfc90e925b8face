//! Local copies of a cluster's objects, kept by watches, so that an idle cluster costs nothing.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::Method;
use serde_json::Value;
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::{Client, Object};
use crate::lock;

/// By namespace and name.
type Objects = BTreeMap<(String, String), Arc<Value>>;

#[derive(Clone, Default)]
pub struct Mirror(Arc<Mutex<Objects>>);

#[derive(Clone, Default)]
pub struct Mirrors {
    pub nodes: Mirror,
    pub pods: Mirror,
    pub daemon_sets: Mirror,
    pub deployments: Mirror,
    pub services: Mirror,
    /// Those of kube-system.
    pub config_maps: Mirror,
    pub changed: watch::Sender<()>,
}

impl Mirrors {
    pub fn start(client: &Client, tasks: &mut JoinSet<()>) -> Self {
        let mirrors = Self::default();
        for (mirror, path) in [
            (&mirrors.nodes, "/api/v1/nodes"),
            (&mirrors.services, "/api/v1/services"),
            (&mirrors.pods, "/api/v1/pods"),
            (&mirrors.daemon_sets, "/apis/apps/v1/daemonsets"),
            (&mirrors.deployments, "/apis/apps/v1/deployments"),
            (&mirrors.config_maps, "/api/v1/namespaces/kube-system/configmaps"),
        ] {
            let (mirror, client, changed) = (mirror.clone(), client.clone(), mirrors.changed.clone());
            tasks.spawn(async move {
                loop {
                    if let Err(error) = mirror.follow(&client, path, &changed).await {
                        eprintln!("watching {path}: {error:#}");
                        tokio::time::sleep(Duration::from_secs(1)).await;
                    }
                }
            });
        }
        mirrors
    }
}

fn key(object: &Value) -> (String, String) {
    (object.namespace().to_owned(), object.name().to_owned())
}

impl Mirror {
    pub fn all(&self) -> Vec<Arc<Value>> {
        lock(&self.0).values().cloned().collect()
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<Arc<Value>> {
        lock(&self.0).get(&(namespace.to_owned(), name.to_owned())).cloned()
    }

    /// Lists, then watches until the server ends the watch.
    async fn follow(&self, client: &Client, path: &str, changed: &watch::Sender<()>) -> anyhow::Result<()> {
        let list = client.get(path).await?;
        *lock(&self.0) =
            list.items("/items").iter().map(|item| (key(item), Arc::new(item.clone()))).collect();
        changed.send_replace(());
        let from = format!("{path}?watch=true&resourceVersion={}", list.text("/metadata/resourceVersion"));
        let mut stream = client.request(Method::GET, &from).send().await?.error_for_status()?;
        let mut pending = Vec::new();
        while let Some(chunk) = stream.chunk().await? {
            pending.extend_from_slice(&chunk);
            while let Some(end) = pending.iter().position(|byte| *byte == b'\n') {
                let event: Value = serde_json::from_slice(pending.drain(..=end).as_slice())?;
                let object = &event["object"];
                match event.text("/type") {
                    "ADDED" | "MODIFIED" => lock(&self.0).insert(key(object), Arc::new(object.clone())),
                    "DELETED" => lock(&self.0).remove(&key(object)),
                    _ => anyhow::bail!("{}", object.text("/message")),
                };
            }
            changed.send_replace(());
        }
        Ok(())
    }
}
