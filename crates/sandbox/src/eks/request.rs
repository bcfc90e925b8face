//! An authenticated request: its parameters, and the page of a list that it asks for.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::errors::invalid;
use super::routes::TOKEN;
use super::{Cloud, EksCall};
use crate::account::Caller;
use crate::error::{AwsError, AwsResult};
use crate::felt;

const PAGE_SIZE: u64 = 100;

pub struct Request<'a> {
    pub cloud: Cloud,
    pub call: &'a EksCall,
    pub caller: &'a Caller,
    pub addon_releases: u32,
}

fn unreadable(why: impl std::fmt::Display) -> AwsError {
    AwsError::new(400, "SerializationException", format!("The request cannot be read: {why}"))
}

impl Request<'_> {
    /// Enforces the required members, lengths, ranges and enumerations of AWS's API model.
    pub async fn check(&self) -> AwsResult<()> {
        self.call.body.as_ref().ok_or_else(|| unreadable("its body is not a JSON object"))?;
        let call = json!({"Operation": self.call.operation, "Parameters": self.call.parameters(), "Caller": self.caller});
        self.cloud.call("sandbox:CheckEksRequest", call).await.map(drop)
    }

    /// The body. Its types deny unknown fields, so that nothing is accepted and ignored.
    pub fn body<T: DeserializeOwned>(&self) -> AwsResult<T> {
        let mut body = self.call.body.clone().unwrap_or_default();
        body.remove(TOKEN);
        serde_json::from_value(body.into()).map_err(|error| {
            match error.to_string().strip_prefix("unknown field `").and_then(|rest| rest.split_once('`')) {
                Some((field, _)) => AwsError::unsupported(&format!("{field} in {}", self.call.operation)),
                None => unreadable(error),
            }
        })
    }

    pub fn get(&self, name: &str) -> &Value {
        let in_body = || self.call.body.as_ref()?.get(name);
        self.call.located.get(name).or_else(in_body).unwrap_or(&Value::Null)
    }

    /// Empty if it is absent.
    pub fn text(&self, name: &str) -> &str {
        self.get(name).as_str().unwrap_or_default()
    }

    /// Whether the filter of this name, a value or a list, is absent or names the value.
    pub fn selects(&self, filter: &str, value: &str) -> bool {
        match self.get(filter) {
            Value::Null => true,
            Value::Array(wanted) => wanted.iter().any(|wanted| wanted == value),
            wanted => wanted == value,
        }
    }

    /// Items come with keys, and a token is the last key shown, so that deletions make no page skip.
    pub fn page(&self, member: &str, items: impl IntoIterator<Item = (String, Value)>) -> AwsResult<Value> {
        let shown = hex::decode(self.text("nextToken")).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        let shown = shown.ok_or_else(|| invalid("The specified nextToken is not valid."))?;
        let mut rest: BTreeMap<_, _> = items.into_iter().filter(|(key, _)| *key > shown).collect();
        let asked = self.get("maxResults").as_u64().unwrap_or(PAGE_SIZE);
        let size = if self.cloud.account.conditions().short_pages { 1 } else { asked };
        let page: Vec<_> = (0..size).map_while(|_| rest.pop_first()).collect();
        let token = page.last().filter(|_| !rest.is_empty()).map(|(key, _)| hex::encode(key));
        if token.is_some() && size < asked {
            felt::note(felt::SHORT_PAGES);
        }
        Ok(json!({member: page.into_iter().map(|(_, item)| item).collect::<Value>(), "nextToken": token}))
    }

    pub fn page_of_names<'n>(
        &self,
        member: &str,
        names: impl IntoIterator<Item = &'n String>,
    ) -> AwsResult<Value> {
        self.page(member, names.into_iter().map(|name| (name.clone(), json!(name))))
    }
}
