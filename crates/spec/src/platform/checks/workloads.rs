use super::Place;
use crate::document::Text;
use crate::platform::{Addon, PlatformFile};

pub fn check(file: &PlatformFile, root: &mut Place) {
    for (name, addon) in file.addons.iter().filter(|(_, addon)| addon.enabled != Some(false)) {
        let mut addons = root.key("addons");
        let mut place = addons.key(name);
        given_role(&addon.role, addon.iam_policies.is_some(), &mut place);
        let is_misplaced = addon.storage_class.is_some() && name.as_str() != Addon::EBS_DRIVER;
        place.refuse_all(&[("storageClass", is_misplaced)], "it is for aws-ebs-csi-driver");
    }
    for (key, profile) in &file.fargate_profiles {
        let mut profiles = root.key("fargateProfiles");
        let mut place = profiles.key(key);
        given_role(&profile.role, !profile.iam_policies.is_empty(), &mut place);
        place.count("selectors", Some(&profile.selectors), 1..=5);
        for (index, selector) in profile.selectors.iter().enumerate() {
            place.key("selectors").index(index).fail_if(
                selector.labels.len() > 5,
                "labels",
                "a selector takes at most 5 labels",
            );
        }
    }
    if let Some(auto) = &file.auto_mode {
        let mut place = root.key("autoMode");
        given_role(&auto.role, !auto.iam_policies.is_empty(), &mut place);
        if auto.node_pools.as_ref().is_some_and(Vec::is_empty) {
            let keys = [("role", auto.role.is_some()), ("iamPolicies", !auto.iam_policies.is_empty())];
            place.refuse_all(&keys, "the role is for the built-in node pools, and there are none");
        }
    }
    for (name, namespace) in &file.namespaces {
        let mut namespaces = root.key("namespaces");
        if name.as_str() == "default" || name.as_str().starts_with("kube-") {
            namespaces.refuse(name.as_str(), "this namespace is Kubernetes' own");
        }
        for key in namespace.annotations.keys().filter(|key| key.as_str().starts_with("eksact/")) {
            namespaces
                .key(name)
                .key("annotations")
                .refuse(key.as_str(), "annotations that start with `eksact/` are reserved");
        }
    }
}

fn given_role(role: &Option<Text>, has_policies: bool, place: &mut Place) {
    place.refuse_all(
        &[("iamPolicies", role.is_some() && has_policies)],
        "the role is yours, and eksact does not change it",
    );
}
