//! Keeps secrets and control characters out of what is printed.

use std::cmp::Reverse;
use std::sync::OnceLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use eksact_engine::marks;
use serde_json::Value as Json;

const MASK: &str = "***";
/// A shorter secret is masked only as a whole word: with `2` secret, `ec***` would give it away.
const SHORT: usize = 4;

static SECRETS: OnceLock<Secrets> = OnceLock::new();

/// Hides these values from here on. A process loads one file, so it has one set of secrets.
pub fn conceal(secrets: &[String]) {
    SECRETS.get_or_init(|| Secrets::new(secrets));
}

/// Call this before cutting or reshaping a text, which would leave a secret unrecognisable.
pub fn mask(text: &str) -> String {
    SECRETS.get().map_or_else(|| text.to_owned(), |secrets| secrets.mask(text))
}

pub fn mask_json(value: Json) -> Json {
    match value {
        Json::String(text) => mask(&text).into(),
        Json::Array(items) => items.into_iter().map(mask_json).collect(),
        Json::Object(entries) => {
            entries.into_iter().map(|(key, value)| (mask(&key), mask_json(value))).collect()
        }
        other => other,
    }
}

/// Spells out the characters that a terminal would act on.
pub(super) fn disarm(text: &str) -> String {
    text.chars().map(|c| if is_hazardous(c) { c.escape_default().to_string() } else { c.into() }).collect()
}

/// JSON's own escaping lets DEL, the C1 controls and direction marks through.
pub(super) fn disarm_json(json: &str) -> String {
    let spell = |c| if c != '\n' && is_hazardous(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    json.chars().map(spell).collect()
}

fn is_hazardous(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Every spelling of every secret, longest first.
struct Secrets(Vec<String>);

impl Secrets {
    fn new(secrets: &[String]) -> Self {
        let mut spellings: Vec<_> = secrets.iter().flat_map(|secret| spellings(secret)).collect();
        spellings.retain(|spelling| !spelling.trim().is_empty());
        spellings.sort_by_key(|spelling| Reverse(spelling.len()));
        spellings.dedup();
        Self(spellings)
    }

    fn mask(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| {
            if secret.len() >= SHORT || !secret.chars().all(char::is_alphanumeric) {
                return text.replace(secret, MASK);
            }
            let is_break = |c: char| !c.is_alphanumeric();
            let hide = |word: &str| match word.trim_end_matches(is_break) == secret {
                true => word.replacen(secret, MASK, 1),
                false => word.to_owned(),
            };
            text.split_inclusive(is_break).map(hide).collect()
        })
    }
}

/// How a secret may come back: quoted in a message, in a tag or address, encoded, or line by line.
fn spellings(secret: &str) -> Vec<String> {
    let mut all = vec![secret.to_owned()];
    if secret.len() >= SHORT {
        let quoted = Json::from(secret).to_string();
        all.extend(quoted.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map(str::to_owned));
        all.extend([
            secret.escape_debug().to_string(),
            marks::escape(secret),
            STANDARD_NO_PAD.encode(secret),
        ]);
        all.extend(secret.lines().map(str::trim).filter(|line| line.len() >= SHORT).map(str::to_owned));
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_each_spelling_of_a_secret() {
        let secrets = Secrets::new(&["first \"line\"\nsecond line".into(), "hunter2!".into()]);
        for shown in
            [r#"first \"line\"\nsecond line"#, "second line", "hunter2!", "hunter2=21", "aHVudGVyMiE"]
        {
            assert_eq!(secrets.mask(&format!("<{shown}>")), "<***>");
        }
    }

    #[test]
    fn masks_a_short_secret_only_as_a_word() {
        assert_eq!(Secrets::new(&["2".into(), " ".into()]).mask("ec2 has 2, not 22"), "ec2 has ***, not 22");
    }

    #[test]
    fn no_control_character_survives() {
        let hostile = "a\u{1b}[2J\r\n\u{9b}\u{202e}é";
        assert_eq!(disarm(hostile), r"a\u{1b}[2J\r\n\u{9b}\u{202e}é");
        let json = disarm_json(&Json::from(hostile).to_string());
        assert!(!json.chars().any(is_hazardous));
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), hostile);
    }
}
