//! What all of EKS's resources share: an ARN, tags, times and health issues.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::Cloud;
use super::tags::{self, Tags};
use crate::error::AwsResult;
use crate::felt;

pub struct Record {
    pub arn: String,
    pub tags: Tags,
    pub created_at: f64,
    pub modified_at: f64,
}

impl Record {
    pub fn new(cloud: &Cloud, resource: &str, tags: Tags) -> AwsResult<Self> {
        tags::check(&tags)?;
        let now = cloud.clock().now();
        Ok(Self { arn: cloud.arn(resource), tags, created_at: now, modified_at: now })
    }

    /// False while `inject lag` hides the resource.
    pub fn is_visible(&self, cloud: &Cloud) -> bool {
        cloud.clock().now() >= self.created_at + cloud.account.conditions().lag_seconds
    }

    /// The same, for a call that is to be logged as having run into `fault` if it is hidden.
    pub fn shows(&self, cloud: &Cloud, fault: &str) -> bool {
        let is_visible = self.is_visible(cloud);
        if !is_visible {
            felt::note(fault);
        }
        is_visible
    }

    /// `fields`, with the ARN as `arn_member`, the tags and the times.
    pub fn describe(&self, arn_member: &str, mut fields: Value) -> Value {
        if let Some(fields) = fields.as_object_mut() {
            fields.insert(arn_member.to_owned(), json!(self.arn));
            fields.insert("tags".to_owned(), json!(self.tags));
            fields.insert("createdAt".to_owned(), json!(self.created_at));
            fields.insert("modifiedAt".to_owned(), json!(self.modified_at));
        }
        fields
    }
}

/// A kind of resource beneath a cluster.
pub trait Child {
    fn record(&self) -> &Record;
    fn missing(name: &str) -> crate::error::AwsError;
}

/// A cluster's resources of one kind, by name.
pub trait Children<C> {
    fn visible<'a>(&'a self, cloud: &Cloud) -> impl Iterator<Item = (&'a String, &'a C)>
    where
        C: 'a;

    fn find(&mut self, cloud: &Cloud, name: &str) -> AwsResult<&mut C>;
}

impl<C: Child> Children<C> for BTreeMap<String, C> {
    fn visible<'a>(&'a self, cloud: &Cloud) -> impl Iterator<Item = (&'a String, &'a C)>
    where
        C: 'a,
    {
        self.iter().filter(|(_, child)| child.record().shows(cloud, felt::LAGGING_LIST))
    }

    fn find(&mut self, cloud: &Cloud, name: &str) -> AwsResult<&mut C> {
        self.get_mut(name)
            .filter(|child| child.record().shows(cloud, felt::PROPAGATION_DELAY))
            .ok_or_else(|| C::missing(name))
    }
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Issue {
    pub code: &'static str,
    pub message: String,
    pub resource_ids: Vec<String>,
}

impl Issue {
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), resource_ids: Vec::new() }
    }

    pub fn about(self, ids: impl IntoIterator<Item: ToString>) -> Self {
        Self { resource_ids: ids.into_iter().map(|id| id.to_string()).collect(), ..self }
    }
}

/// The rule for the names of node groups and Fargate profiles.
pub fn is_name(name: &str, longest: usize) -> bool {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
    name.len() <= longest && name.starts_with(char::is_alphanumeric) && name.chars().all(is_allowed)
}

/// A Kubernetes namespace or, with dots, the name of most other objects.
pub fn is_dns_name(name: &str) -> bool {
    let is_allowed = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == '-';
    let is_label = |label: &str| {
        (1..=63).contains(&label.len()) && label.trim_matches('-') == label && label.chars().all(is_allowed)
    };
    name.split('.').all(is_label)
}

/// `*` stands for any text and `?` for one character.
pub fn matches_wildcard(pattern: &str, text: &str) -> bool {
    let (pattern, text) = (pattern.as_bytes(), text.as_bytes());
    let (mut at, mut read, mut retry) = (0, 0, None);
    while let Some(letter) = text.get(read) {
        (at, read, retry) = match (pattern.get(at), retry) {
            (Some(b'*'), _) => (at + 1, read, Some((at + 1, read + 1))),
            (Some(wanted), _) if wanted == letter || *wanted == b'?' => (at + 1, read + 1, retry),
            (_, Some((after_star, from))) => (after_star, from, Some((after_star, from + 1))),
            _ => return false,
        };
    }
    pattern.iter().skip(at).all(|wanted| *wanted == b'*')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_match_whole_texts() {
        for (pattern, text) in [("dev-*", "dev-a"), ("*", ""), ("a*b?", "abxbc"), ("a", "a")] {
            assert!(matches_wildcard(pattern, text), "{pattern} {text}");
        }
        for (pattern, text) in [("dev-*", "prod"), ("a", "ab"), ("a?", "a"), ("*b", "ba")] {
            assert!(!matches_wildcard(pattern, text), "{pattern} {text}");
        }
    }
}
