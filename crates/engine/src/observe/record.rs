//! Hints on where a platform's resources are. Marks are the truth; this only saves searching.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{Address, Discovery, Inventory, KindInfo};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record(pub BTreeSet<RecordEntry>);

/// A kind that is in use, or one resource of it. Part of the stored format.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RecordEntry {
    pub kind: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<Address>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

impl Record {
    /// What must be remembered of the resources that exist. What could not be read stays as it was.
    pub fn of(inventory: &Inventory, previous: Option<&Self>) -> Self {
        let unread = inventory.unread();
        let kept = previous.iter().flat_map(|record| &record.0);
        let mut record = Self(kept.filter(|entry| unread.iter().any(|it| it.kind == entry.kind)).cloned().collect());
        for ((_, address), all) in &inventory.marked {
            for live in all {
                record.add(live.kind, address, Some(live.id.clone()));
            }
        }
        record
    }

    pub(crate) fn add(&mut self, kind: &KindInfo, address: &Address, id: Option<String>) {
        let id = id.filter(|_| kind.discovery != Discovery::Parent);
        let address = id.as_ref().map(|_| address.clone());
        self.0.insert(RecordEntry { kind: kind.name.to_owned(), address, id });
    }

    pub(crate) fn remove(&mut self, kind: &KindInfo, id: &str) {
        self.0.retain(|entry| entry.kind != kind.name || entry.id.as_deref() != Some(id));
    }

    pub(crate) fn of_kind(&self, kind: &'static KindInfo) -> impl Iterator<Item = &RecordEntry> {
        self.0.iter().filter(|entry| entry.kind == kind.name)
    }
}
