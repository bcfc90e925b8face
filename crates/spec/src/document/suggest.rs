//! Spelling suggestions.

/// The candidate that `word` is most likely a misspelling of, if any is near enough.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST: usize = 100;
    let word = Some(word).filter(|word| word.len() <= LONGEST).map(simplified)?;
    let allowed = (word.len() / 3).clamp(1, 3);
    let near =
        candidates.into_iter().filter(|candidate| candidate.len() <= LONGEST).filter_map(|candidate| {
            let other = simplified(candidate);
            let distance = strsim::osa_distance(&word, &other);
            // `size` for `sizeGiB`, or `minSize` for `min`.
            let (shorter, longer) = if word.len() < other.len() { (&word, &other) } else { (&other, &word) };
            let is_prefix = shorter.len() >= 3 && longer.starts_with(shorter.as_str()) && distance <= 4;
            (is_prefix || (distance <= allowed && distance < longer.len())).then_some((distance, candidate))
        });
    near.min_by_key(|(distance, _)| *distance).map(|(_, candidate)| candidate)
}

/// Without case or punctuation, so that `ON_DEMAND` and `on-demand` are the same.
pub(super) fn simplified(word: &str) -> String {
    word.chars().filter(|c| !matches!(c, '-' | '_')).flat_map(char::to_lowercase).collect()
}

/// Help for a word that is none of the choices.
pub(super) fn one_of(word: &str, choices: &[&str]) -> String {
    const SHOWN: usize = 40;
    if let Some(meant) = closest(word.trim_matches('`'), choices.iter().copied()) {
        return format!("did you mean `{meant}`?");
    }
    let shown: Vec<_> = choices.iter().take(SHOWN).map(|choice| super::tree::quoted(choice)).collect();
    format!("the choices are {}{}", shown.join(", "), if choices.len() > SHOWN { " and more" } else { "" })
}
