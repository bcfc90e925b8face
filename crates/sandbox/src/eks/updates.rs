//! Tracked updates, of which a resource runs one at a time.

use serde::Serialize;
use serde_json::{Value, json};

use super::Cloud;
use super::record::Issue;
use crate::random_uuid;

/// What DescribeUpdate shows.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Update {
    pub id: String,
    #[serde(rename = "type")]
    pub kind: &'static str,
    status: &'static str,
    params: Vec<Value>,
    created_at: f64,
    errors: Vec<Value>,
}

/// `Work` is what the running update has yet to do.
pub struct Updates<Work> {
    pub history: Vec<Update>,
    pub running: Option<Work>,
}

impl<Work> Default for Updates<Work> {
    fn default() -> Self {
        Self { history: Vec::new(), running: None }
    }
}

/// An update's parameters, by type. Those that are null are left out.
pub type Parameters = Vec<(&'static str, Value)>;

impl<Work> Updates<Work> {
    /// Returns the reply to the request that asked for it.
    pub fn start(&mut self, cloud: &Cloud, kind: &'static str, parameters: Parameters, work: Work) -> Value {
        let given = parameters.into_iter().filter(|(_, value)| !value.is_null());
        let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let update = Update {
            id: random_uuid(),
            kind,
            status: "InProgress",
            params: given.map(|(kind, value)| json!({"type": kind, "value": text(value)})).collect(),
            created_at: cloud.clock().now(),
            errors: Vec::new(),
        };
        let reply = json!({"update": update});
        self.history.push(update);
        self.running = Some(work);
        reply
    }

    pub fn current(&self) -> Option<&Update> {
        self.history.last().filter(|_| self.running.is_some())
    }

    pub fn finish(&mut self, failure: Option<Issue>) -> Option<Work> {
        let work = self.running.take()?;
        let update = self.history.last_mut()?;
        update.status = if failure.is_some() { "Failed" } else { "Successful" };
        update.errors.extend(failure.map(|Issue { code, message, resource_ids }| {
            json!({"errorCode": code, "errorMessage": message, "resourceIds": resource_ids})
        }));
        Some(work)
    }
}
