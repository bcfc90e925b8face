//! Keeps secret values out of messages that other code wrote.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::problem::Step;
use super::scalar::Piece;
use super::tree::{Node, Value};

const MASK: &str = "***";
/// A shorter secret is masked only as a whole word: with `2` secret, `ec***` would give it away.
const SHORT: usize = 4;

/// The secret values in a tree, longest first.
pub fn within(node: &Node) -> Vec<String> {
    let (mut found, mut pending) = (Vec::new(), vec![node]);
    while let Some(node) = pending.pop() {
        found.extend(own(node));
        pending.extend(node.children());
    }
    found.sort_by_key(|secret| (Reverse(secret.len()), *secret));
    found.dedup();
    found.into_iter().map(str::to_owned).collect()
}

/// Breaks each value beneath `path` that may spell a secret out, so that it is neither shown nor loaded.
pub fn withhold(node: &mut Node, path: &[Step]) {
    match (&mut node.value, path) {
        (Value::Map(map), [Step::Key(key), rest @ ..]) => {
            map.get_mut(&**key).into_iter().for_each(|entry| withhold(&mut entry.value, rest));
        }
        (Value::List(items), [Step::Index(index), rest @ ..]) => {
            items.get_mut(*index).into_iter().for_each(|item| withhold(item, rest));
        }
        (Value::Map(map), []) => map.values_mut().for_each(|entry| withhold(&mut entry.value, path)),
        (Value::Scalar(scalar), []) if may_spell_secret(&scalar.pieces) => {
            node.value = Value::Broken(Vec::new())
        }
        _ => {}
    }
}

/// Text around an `env` reference is taken for its frame.
fn may_spell_secret(pieces: &[Piece]) -> bool {
    pieces.iter().any(|piece| matches!(piece, Piece::Literal(_)))
        && !pieces.iter().any(|piece| matches!(piece, Piece::Secret { .. }))
}

fn own(node: &Node) -> impl Iterator<Item = &str> {
    node.scalar().into_iter().flat_map(|scalar| &scalar.pieces).filter_map(|piece| match piece {
        Piece::Secret { value, .. } if !value.is_empty() => Some(value.as_str()),
        _ => None,
    })
}

/// Masks `secrets` in a message about `subject`. A message may quote part of its subject, or
/// change the case, so every word of the subject's own secrets is masked too.
pub fn mask(message: &str, subject: &Node, secrets: &[String]) -> String {
    let is_short = |secret: &&String| secret.len() < SHORT && secret.chars().all(char::is_alphanumeric);
    let mut message = message.to_owned();
    for secret in secrets.iter().filter(|secret| !is_short(secret)) {
        message = message.replace(secret, MASK).replace(&secret.escape_debug().to_string(), MASK);
    }
    let is_break = |c: char| !c.is_alphanumeric();
    let short = secrets.iter().filter(is_short).map(String::as_str);
    let words = own(subject).flat_map(|secret| secret.split(is_break)).chain(short);
    let words: HashSet<_> = words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect();
    let chunks = message.split_inclusive(is_break).map(|chunk| {
        let word = chunk.trim_end_matches(is_break);
        if words.contains(&word.to_lowercase()) { chunk.replacen(word, MASK, 1) } else { chunk.to_owned() }
    });
    chunks.collect()
}
