//! Finds a release's secret values in what a chart made of them, and in what helm says.

use std::cmp::Reverse;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use eksact_engine::{Text, Value};
use serde_json::Value as Json;

use super::path::plain;
use super::values;

const MASK: &str = "***";
/// Anything shorter turns up by chance, so it counts only where it is a whole value.
const SHORT: usize = 4;

/// Every spelling of every secret, longest first.
#[derive(Clone, Default)]
pub(super) struct Secrets(Vec<String>);

impl Secrets {
    pub fn within<'a>(trees: impl IntoIterator<Item = &'a Value>) -> Self {
        let texts = trees.into_iter().flat_map(values::texts).filter(|text| text.is_secret());
        Self::spelled(texts.filter_map(Text::reveal).flat_map(spellings).collect())
    }

    pub fn and(&self, other: &Self) -> Self {
        Self::spelled([self.0.as_slice(), &other.0].concat())
    }

    fn spelled(mut all: Vec<String>) -> Self {
        all.retain(|spelling| !spelling.trim().is_empty());
        all.sort_by_key(|spelling| Reverse(spelling.len()));
        Self(all)
    }

    pub fn are_in(&self, value: &Json) -> bool {
        let text = plain(value);
        self.0.iter().any(|secret| *secret == text || (secret.len() >= SHORT && text.contains(secret)))
    }

    pub fn mask(&self, text: &str) -> String {
        let long = self.0.iter().filter(|secret| secret.len() >= SHORT);
        long.fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
    }
}

fn spellings(secret: &str) -> Vec<String> {
    let quoted = Json::from(secret).to_string();
    let mut all = vec![secret.to_owned(), quoted.trim_matches('"').to_owned()];
    all.extend(secret.lines().map(|line| line.trim().to_owned()).filter(|line| line.len() >= SHORT));
    all.push(BASE64_STANDARD_NO_PAD.encode(secret));
    // Inside a longer text, as in `user:password`, it is encoded in one of three ways.
    for skipped in 0..3 {
        let groups = secret.as_bytes().get(skipped..).unwrap_or_default().as_chunks::<3>().0;
        all.push(BASE64_STANDARD_NO_PAD.encode(groups.as_flattened()));
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_found_wherever_it_stands_in_an_encoded_text() {
        let secrets = Secrets::within([&Value::Text(Text::from("correct-horse").concealed())]);
        for user in ["", "a:", "ab:", "abc:"] {
            let encoded =
                |password| Json::from(BASE64_STANDARD_NO_PAD.encode(format!("{user}{password}@db")));
            assert!(secrets.are_in(&encoded("correct-horse")), "{user}");
            assert!(!secrets.are_in(&encoded("battery-staple")), "{user}");
        }
    }
}
