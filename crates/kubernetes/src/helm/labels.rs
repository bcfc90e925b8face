//! Spells marks as the labels of a release, the one thing of ours that helm writes in its first call
//! and carries through upgrades and rollbacks. Part of the stored format.
//!
//! A label holds 63 characters of few sorts. So `/` becomes `_`, any other byte that cannot stand
//! becomes `Z` and two hex digits, and a long value goes on under `KEY.2`, `KEY.3` and so on.

use eksact_engine::{Tags, marks};

const ESCAPE: u8 = b'Z';
/// Leaves room for a last character that must be escaped.
const FULL: usize = 57;
/// What helm takes as the order to remove a label.
pub(super) const REMOVE: &str = "null";

pub(super) fn from_marks(tags: &Tags) -> Tags {
    let labels = tags.iter().flat_map(|(key, value)| keys(key).zip(pieces(value)));
    labels.collect()
}

pub(super) fn to_marks(labels: &Tags) -> Tags {
    let firsts = labels.keys().filter(|key| key.starts_with(marks::PREFIX) && !key.contains('.'));
    let whole = |key: &String| {
        let spelled: String = keys(key).map_while(|key| labels.get(&key).map(String::as_str)).collect();
        let escaped = spelled.replace('_', "/").replace(char::from(ESCAPE), "%");
        percent_encoding::percent_decode_str(&escaped).decode_utf8_lossy().into_owned()
    };
    firsts.map(|key| (key.clone(), whole(key))).collect()
}

/// The labels of ours in `old` that `new` does without.
pub(super) fn stale<'a>(old: &'a Tags, new: &Tags) -> Vec<&'a String> {
    old.keys().filter(|key| key.starts_with(marks::PREFIX) && !new.contains_key(*key)).collect()
}

fn keys(key: &str) -> impl Iterator<Item = String> {
    std::iter::once(key.to_owned()).chain((2_usize..).map(move |number| format!("{key}.{number}")))
}

fn pieces(value: &str) -> Vec<String> {
    let (mut pieces, mut piece, mut bytes) = (Vec::new(), String::new(), value.bytes().peekable());
    while let Some(byte) = bytes.next() {
        let is_last = bytes.peek().is_none() || piece.len() >= FULL;
        let is_inside = !piece.is_empty() && !is_last;
        let would_remove = is_last && format!("{piece}{}", char::from(byte)) == REMOVE;
        match byte {
            b'/' if is_inside => piece.push('_'),
            b'-' | b'.' if is_inside => piece.push(byte.into()),
            _ if byte.is_ascii_alphanumeric() && byte != ESCAPE && !would_remove => piece.push(byte.into()),
            _ => piece.push_str(&format!("{}{byte:02X}", char::from(ESCAPE))),
        }
        if is_last && bytes.peek().is_some() {
            pieces.push(std::mem::take(&mut piece));
        }
    }
    pieces.push(piece);
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_labels_keep_their_spelling() {
        let tags = Tags::from([(marks::PLATFORM.into(), "us-west-2/my_Zoo-".into())]);
        assert_eq!(from_marks(&tags)[marks::PLATFORM], "us-west-2_myZ5FZ5AooZ2D");
    }

    #[test]
    fn any_mark_makes_valid_labels_and_comes_back() {
        let long = ["/", "a", "é", "a-", "ab:"].map(|unit| unit.repeat(130));
        for value in ["", "null", "-", "a,b=c", "100%25"].into_iter().chain(long.iter().map(String::as_str)) {
            let tags = Tags::from([("eksact/stamp-chart".into(), value.into())]);
            let labels = from_marks(&tags);
            for label in labels.values() {
                assert!(label.len() <= 63 && label != REMOVE, "{label}");
                assert!(label.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)), "{label}");
                assert_eq!(label.trim_matches(['-', '_', '.']), label);
            }
            assert_eq!(to_marks(&labels), tags);
        }
    }
}
