//! What is written through the Kubernetes API.

use std::collections::{BTreeMap, BTreeSet};

use eksact_engine::{Address, Inventory, Kind, Text};
use eksact_kubernetes::{AccountAccess, Namespace, StorageClass};
use eksact_spec::PlatformFile;
use eksact_spec::document::KeyPath;
use eksact_spec::platform::{Addon, PodSecurity};

use crate::builder::Tags;
use crate::cluster;
use crate::{Builder, addons};

pub fn uses_cluster_api(file: &PlatformFile, inventory: &Inventory) -> bool {
    !(file.namespaces.is_empty() && accounts(file).is_empty() && storage_classes(file).is_empty())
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
        add_object(b, "access.wholeAccount".into(), AccountAccess { accounts }, Tags::new());
    }
    for (index, (address, name, provisioner)) in storage_classes(b.file).into_iter().enumerate() {
        let parameters = [("type", "gp3"), ("encrypted", "true")]
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .into();
        let default =
            (index == 0).then(|| ("storageclass.kubernetes.io/is-default-class".to_owned(), "true".into()));
        add_object(
            b,
            address,
            StorageClass { name: name.into(), provisioner: provisioner.into(), parameters },
            Tags::from_iter(default),
        );
    }
    for (name, spec) in &b.file.namespaces {
        let at = KeyPath::from("namespaces").key(name);
        let mut labels = BTreeMap::from_iter(
            spec.labels.iter().map(|(key, value)| (key.to_string(), Text::from(value.as_str()))),
        );
        let level = spec.pod_security.map(|level| match level {
            PodSecurity::Privileged => "privileged",
            PodSecurity::Baseline => "baseline",
            PodSecurity::Restricted => "restricted",
        });
        if level.is_some_and(|level| {
            labels.insert("pod-security.kubernetes.io/enforce".into(), level.into()).is_some()
        }) {
            b.fail(at.key("podSecurity"), "`labels` sets this too");
        }
        let annotations = spec
            .annotations
            .iter()
            .map(|(key, value)| (key.to_string(), b.text(&at.key("annotations").key(key), value)));
        let annotations = annotations.collect();
        add_object(
            b,
            Address::from("namespaces").join(name),
            Namespace { name: name.to_string(), labels },
            annotations,
        );
    }
}

fn add_object<K: Kind>(b: &mut Builder, address: Address, object: K, annotations: Tags) {
    b.graph.add(address.clone(), object, annotations);
    b.graph.after(&address, &b.file.owns_cluster().then(cluster::address));
    b.parts.objects.push(address);
}
