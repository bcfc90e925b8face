//! The two forms in which Terraform and OpenTofu give out a state. No message quotes a value from it.

use std::collections::BTreeSet;

use eksact_engine::{Failure, Result};
use serde_json::Value as Json;

pub const MOST_BYTES: usize = 256 << 20;
const HOW_TO_GET: &str =
    "Give a state file, or what `terraform show -json` or `terraform state pull` prints.";

/// One instance of a managed resource.
pub struct Instance {
    /// With the keys of the instance and of its modules.
    pub address: String,
    pub sort: String,
    attributes: Json,
}

impl Instance {
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes[name].as_str()
    }
}

/// The instances, and every text that is marked as sensitive.
pub fn read(text: &str) -> Result<(Vec<Instance>, BTreeSet<String>)> {
    let root: Json = serde_json::from_str(text).map_err(|error| {
        Failure::new(format!("this is not JSON, at line {}, column {}", error.line(), error.column()))
            .hint(HOW_TO_GET)
    })?;
    let mut found = Reading::default();
    let shown = [&root["values"], &root["prior_state"]["values"]].into_iter().find(|it| it.is_object());
    if let Some(values) = shown {
        found.module(&values["root_module"]);
    } else if root["version"] == 4 && root["resources"].is_array() {
        items(&root["resources"]).for_each(|resource| found.resource(resource));
    } else if !root["encrypted_data"].is_null() {
        return Err(Failure::new("this state is encrypted").hint("Give what `tofu show -json` prints."));
    } else if root["version"].as_u64().is_some_and(|version| version < 4) && root["modules"].is_array() {
        return Err(Failure::new("this state is from before Terraform 0.12")
            .hint("Use `eksact import cluster`, which needs no state."));
    } else {
        return Err(Failure::new("this holds no resources of Terraform's").hint(HOW_TO_GET));
    }
    Ok((found.instances, found.secrets))
}

#[derive(Default)]
struct Reading {
    instances: Vec<Instance>,
    secrets: BTreeSet<String>,
}

impl Reading {
    /// Of `terraform show -json`.
    fn module(&mut self, module: &Json) {
        for resource in items(&module["resources"]) {
            self.masked(&resource["sensitive_values"], &resource["values"]);
            self.add(resource, word(&resource["address"]).to_owned(), &resource["values"]);
        }
        items(&module["child_modules"]).for_each(|child| self.module(child));
    }

    /// Of a state file.
    fn resource(&mut self, resource: &Json) {
        let module = resource["module"].as_str().map(|it| format!("{it}.")).unwrap_or_default();
        for instance in items(&resource["instances"]).filter(|it| it["deposed"].is_null()) {
            for path in items(&instance["sensitive_attributes"]) {
                self.conceal(items(path).fold(&instance["attributes"], |value, step| {
                    let key = step["value"].get("value").unwrap_or(&step["value"]);
                    key.as_u64()
                        .and_then(|index| value.get(usize::try_from(index).ok()?))
                        .unwrap_or(&value[word(key)])
                }));
            }
            let key = instance.get("index_key").map(|key| format!("[{key}]")).unwrap_or_default();
            let address = format!("{module}{}.{}{key}", word(&resource["type"]), word(&resource["name"]));
            self.add(resource, address, &instance["attributes"]);
        }
    }

    fn add(&mut self, resource: &Json, address: String, attributes: &Json) {
        if resource["mode"] == "managed" && resource["deposed_key"].is_null() {
            self.instances.push(Instance {
                address,
                sort: word(&resource["type"]).to_owned(),
                attributes: attributes.clone(),
            });
        }
    }

    /// `mask` has the shape of `value`, and `true` where that is sensitive.
    fn masked(&mut self, mask: &Json, value: &Json) {
        match mask {
            Json::Bool(true) => self.conceal(value),
            Json::Array(masks) => {
                masks.iter().zip(items(value)).for_each(|(mask, value)| self.masked(mask, value))
            }
            Json::Object(masks) => masks.iter().for_each(|(key, mask)| self.masked(mask, &value[key])),
            _ => {}
        }
    }

    fn conceal(&mut self, value: &Json) {
        match value {
            Json::String(text) => {
                // An add-on's configuration is a document within a string.
                serde_json::from_str::<Json>(text)
                    .iter()
                    .filter(|it| it.is_object())
                    .for_each(|inner| self.conceal(inner));
                self.secrets.insert(text.clone());
            }
            Json::Array(values) => values.iter().for_each(|it| self.conceal(it)),
            Json::Object(values) => values.values().for_each(|it| self.conceal(it)),
            _ => {}
        }
    }
}

fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}

fn word(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}
