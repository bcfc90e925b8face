//! What is written through the Kubernetes API.

mod config_maps;
mod manifests;
mod namespaces;
pub mod order;
pub mod rbac;

use std::collections::{BTreeMap, BTreeSet};

use eksact_engine::{Address, Inventory, Kind, Text, ToValue, Value};
use eksact_kubernetes::{AccountAccess, Namespace, Object, ObjectName, ObjectType, StorageClass};
use eksact_spec::PlatformFile;
use eksact_spec::document::KeyPath;
use eksact_spec::platform::Addon;
use eksact_spec::values::{LabelKey, LabelValue};
use serde_json::Value as Json;

use crate::builder::Tags;
use crate::{Builder, addons, cluster};

/// A manifest, or a map within one.
pub type Tree = BTreeMap<Text, Value>;

pub fn uses_cluster_api(file: &PlatformFile, inventory: &Inventory) -> bool {
    let counts = [
        file.namespaces.len(),
        file.rbac.len(),
        file.config_maps.len(),
        file.manifests.len(),
        file.charts.len(),
        accounts(file).len(),
        storage_classes(file).len(),
    ];
    counts.iter().any(|count| *count > 0)
        || file.identities.values().any(|it| it.create_service_account != Some(false))
        || file.termination_handler.is_some()
        || file.autoscaler.as_ref().is_some_and(|it| it.installs())
        || inventory.ours::<Object>().next().is_some()
        || inventory.ours::<eksact_kubernetes::helm::Release>().next().is_some()
        || inventory.ours::<Namespace>().next().is_some()
        || inventory.ours::<StorageClass>().next().is_some()
        || inventory.ours::<AccountAccess>().next().is_some()
}

fn accounts(file: &PlatformFile) -> BTreeSet<String> {
    file.access.iter().filter_map(|access| access.whole_account.as_ref()).map(ToString::to_string).collect()
}

/// Each one's address, name and provisioner. The first is the default.
fn storage_classes(file: &PlatformFile) -> Vec<(Address, &'static str, &'static str)> {
    let driver = addons::listed(file, Addon::EBS_DRIVER).filter(|addon| addon.storage_class != Some(false));
    let auto = file.auto_mode.as_ref().filter(|auto| auto.storage_class != Some(false));
    let driver =
        driver.map(|_| (addons::address(Addon::EBS_DRIVER).join("storageClass"), "gp3", "ebs.csi.aws.com"));
    driver
        .into_iter()
        .chain(auto.map(|_| ("autoMode.storageClass".into(), "auto-gp3", "ebs.csi.eks.amazonaws.com")))
        .collect()
}

pub fn add(b: &mut Builder) {
    let accounts = accounts(b.file);
    if !accounts.is_empty() {
        add_typed(b, "access.wholeAccount".into(), AccountAccess { accounts }, Tags::new());
    }
    for (index, (address, name, provisioner)) in storage_classes(b.file).into_iter().enumerate() {
        let parameters = [("type", "gp3"), ("encrypted", "true")]
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .into();
        let default =
            (index == 0).then(|| ("storageclass.kubernetes.io/is-default-class".to_owned(), "true".into()));
        add_typed(
            b,
            address,
            StorageClass { name: name.into(), provisioner: provisioner.into(), parameters },
            Tags::from_iter(default),
        );
    }
    namespaces::add(b);
    rbac::add(b);
    config_maps::add(b);
    manifests::add(b);
}

/// The map that this JSON is.
pub fn tree(json: Json) -> Tree {
    if let Value::Map(map) = json.to_value() { map } else { Tree::new() }
}

pub fn labels(labels: &BTreeMap<LabelKey, LabelValue>) -> BTreeMap<&str, &str> {
    labels.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect()
}

pub fn name_of(manifest: &Tree, kind: &str, namespace: Option<&str>, name: &str) -> ObjectName {
    let api_version = manifest.get(&"apiVersion".into()).and_then(Value::reveal).unwrap_or_default();
    ObjectName {
        of: ObjectType::new(api_version, kind),
        namespace: namespace.map(str::to_owned),
        name: name.into(),
    }
}

/// `at` is the place in the file that asks for it.
pub fn add_object(b: &mut Builder, at: &KeyPath, address: &Address, name: ObjectName, manifest: Tree) {
    add_built(b, at, address, Object::new(name, &Value::Map(manifest)));
}

fn add_built(b: &mut Builder, at: &KeyPath, address: &Address, object: Object) {
    let (name, account) = (object.object_name().clone(), object.service_account().map(str::to_owned));
    let is_namespace = name.of.built_in() == Some("Namespace");
    let twin = b.parts.named_objects.get(&name).map(|(address, _)| address);
    if let Some(twin) = twin.or(b.parts.namespaces.get(&name.name).filter(|_| is_namespace)) {
        let block = Vec::from_iter(twin.as_str().split('.').take(2)).join(".");
        return b.fail(at, format!("{name} is in `{block}` already"));
    }
    b.graph.add(address.clone(), object, Tags::new());
    place(b, address, name.namespace.as_deref());
    if name.of.runs_pods() {
        runs_pods(b, address);
        b.parts.identity_users.extend(name.namespace.clone().map(|home| (address.clone(), home, account)));
    }
    b.parts.namespaces.extend(is_namespace.then(|| (name.name.clone(), address.clone())));
    b.parts.named_objects.insert(name, (address.clone(), at.clone()));
}

fn add_typed<K: Kind>(b: &mut Builder, address: Address, object: K, annotations: Tags) {
    b.graph.add(address.clone(), object, annotations);
    place(b, &address, None);
}

/// Orders a resource after the cluster, the caller's access to it, and its namespace if the file makes that.
pub fn place(b: &mut Builder, address: &Address, namespace: Option<&str>) {
    b.graph.after(address, &b.file.owns_cluster().then(cluster::address));
    b.parts.objects.push(address.clone());
    b.parts.residents.extend(namespace.map(|namespace| (address.clone(), namespace.to_owned())));
}

/// Orders a resource after the nodes, and does not wait for its pods if none is up.
pub fn runs_pods(b: &mut Builder, address: &Address) {
    if !b.parts.has_room_for_pods {
        b.graph.defer_health(address);
    }
    b.parts.workloads.push(address.clone());
}

/// Orders a resource after every identity of a namespace, since its pods may use any.
pub fn after_identities(b: &mut Builder, address: &Address, namespace: &str) {
    b.parts.identity_users.push((address.clone(), namespace.into(), None));
}
