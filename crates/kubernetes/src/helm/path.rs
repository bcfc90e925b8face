//! A place in an object or in a release's values.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

/// The fields that tell one item of a list from the others.
pub(super) type ItemKey = Map<String, Json>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Path(Vec<Step>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Step {
    Key(String),
    Item(ItemKey),
}

impl Path {
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn key(&self, key: &str) -> Self {
        self.then(Step::Key(key.to_owned()))
    }

    pub fn item(&self, key: ItemKey) -> Self {
        self.then(Step::Item(key))
    }

    fn then(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    pub fn find<'a>(&self, root: &'a mut Json) -> Option<&'a mut Json> {
        self.0.iter().try_fold(root, |value, step| match step {
            Step::Key(key) => value.get_mut(key),
            Step::Item(key) => value.as_array_mut()?.iter_mut().find(|item| has_key(item, key)),
        })
    }
}

pub(super) fn has_key(item: &Json, key: &ItemKey) -> bool {
    key.iter().all(|(field, value)| item.get(field) == Some(value))
}

/// A scalar without quotes, anything else as JSON.
pub(super) fn plain(value: &Json) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, step) in self.0.iter().enumerate() {
            let dot = if index == 0 { "" } else { "." };
            match step {
                Step::Key(key) if key.is_empty() || key.contains(['.', '"']) => {
                    write!(f, "{dot}{}", Json::from(key.as_str()))?;
                }
                Step::Key(key) => write!(f, "{dot}{key}")?,
                Step::Item(key) => write!(f, "[{}]", Vec::from_iter(key.values().map(plain)).join(","))?,
            }
        }
        Ok(())
    }
}
