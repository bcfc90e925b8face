//! Whether the user has agreed to a plan.

use std::collections::BTreeSet;

use eksact_engine::{Address, Class, Consent, Failure, Plan};

use crate::error::{Error, Result};
use crate::output::{Line, prompt, style};

/// Beyond this many, the suggested `--allow` names classes and not addresses.
const MOST_ADDRESSES: usize = 6;

type Missing<'a> = BTreeSet<(&'a Address, Class)>;

/// Succeeds if `--yes` and `--allow` cover the plan, or the person at the terminal agrees.
pub fn to_apply(plan: &Plan, yes: bool, allow: &[String]) -> Result<()> {
    let consent = parse(allow);
    let mut missing = lockouts(plan, &consent);
    let can_ask = prompt::can_ask();
    if yes || !can_ask {
        missing.extend(consent.missing(plan));
    }
    if !yes && !can_ask {
        let flags =
            if missing.is_empty() { String::new() } else { format!(" --allow {}", narrowest(&missing)) };
        let hint = format!("Nothing was changed. To apply this plan unasked, add `--yes{flags}`.");
        return Err(Error::new("there is no terminal at which to ask whether to apply", hint));
    }
    if !missing.is_empty() {
        return Err(refusal(&missing));
    }
    if yes {
        return Ok(());
    }
    let answer = prompt::ask(&Line::styled(style::STRONG, "Apply this plan?").then(" [y/N]"))?;
    if ["y", "yes"].contains(&answer.to_lowercase().as_str()) {
        Ok(())
    } else {
        Err(Failure::new("the plan was not approved, and nothing was changed").into())
    }
}

/// Somebody has read a saved plan, so it stands for an answer at the prompt.
pub fn to_apply_saved(plan: &Plan, allow: &[String]) -> Result<()> {
    let missing = lockouts(plan, &parse(allow));
    if missing.is_empty() { Ok(()) } else { Err(refusal(&missing)) }
}

/// Nobody can undo a lockout from inside, so neither an answer nor an address is enough.
fn lockouts<'a>(plan: &'a Plan, consent: &Consent) -> Missing<'a> {
    let by_class = Consent { classes: consent.classes.clone(), addresses: Vec::new() };
    by_class.missing(plan).into_iter().filter(|(_, class)| *class == Class::AccessLoss).collect()
}

/// Asks for the platform's name, before a `command` that cannot be undone.
pub fn by_name(name: &str, command: &str) -> Result<()> {
    if !prompt::can_ask() {
        let hint = format!("Nothing was changed. To {command} unasked, add `--confirm {name}`.");
        return Err(Error::new(format!("there is no terminal at which to ask whether to {command}"), hint));
    }
    let question =
        Line::styled(style::DANGER.bold(), "This cannot be undone.").then(" Type the platform's name:");
    check_name(&prompt::ask(&question)?, name)
}

pub fn check_name(given: &str, name: &str) -> Result<()> {
    if given == name {
        return Ok(());
    }
    Err(Error::new(
        format!("the platform's name is {name}, not \"{given}\""),
        "Nothing was changed. Is this the right file?",
    ))
}

fn parse(allow: &[String]) -> Consent {
    let mut consent = Consent::default();
    for word in allow {
        match Class::GUARDED.into_iter().find(|class| class.to_string() == *word) {
            Some(class) => _ = consent.classes.insert(class),
            None => consent.addresses.push(word.into()),
        }
    }
    consent
}

fn refusal(missing: &Missing) -> Error {
    let list: String = missing.iter().map(|(address, class)| format!("\n{class}: {address}")).collect();
    let (narrow, wide) = (narrowest(missing), classes(missing));
    let other =
        if narrow == wide { String::new() } else { format!(", or `--allow {wide}` for any such change") };
    let hint = format!(
        "Nothing was changed. If the file is up to date and you mean this, add `--allow {narrow}`{other}."
    );
    Error::new(format!("these changes must be allowed explicitly:{list}"), hint)
}

/// The value of `--allow` that covers these changes and as little else as is practical.
fn narrowest(missing: &Missing) -> String {
    let (lockouts, others): (Missing, Missing) =
        missing.iter().partition(|(_, class)| *class == Class::AccessLoss);
    let addresses: BTreeSet<_> = others.iter().map(|(address, _)| *address).collect();
    let is_outermost =
        |address: &Address| !addresses.iter().any(|outer| *outer != address && address.is_within(outer));
    let mut words: Vec<_> =
        addresses.iter().filter(|address| is_outermost(address)).map(ToString::to_string).collect();
    if words.len() > MOST_ADDRESSES {
        return classes(missing);
    }
    words.extend((!lockouts.is_empty()).then(|| Class::AccessLoss.to_string()));
    words.join(",")
}

fn classes(missing: &Missing) -> String {
    let classes: BTreeSet<_> = missing.iter().map(|(_, class)| class.to_string()).collect();
    Vec::from_iter(classes).join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn suggestion(changes: &[(&str, Class)]) -> String {
        let owned: Vec<_> = changes.iter().map(|(address, class)| (Address::from(address), *class)).collect();
        narrowest(&owned.iter().map(|(address, class)| (address, *class)).collect())
    }

    #[test]
    fn suggests_the_outermost_addresses_and_the_class_of_a_lockout() {
        let changes = [
            ("nodeGroups.a", Class::Delete),
            ("nodeGroups.a.role", Class::Delete),
            ("nodeGroups.ab", Class::Delete),
            ("access.creator", Class::AccessLoss),
        ];
        assert_eq!(suggestion(&changes), "nodeGroups.a,nodeGroups.ab,access-loss");
    }

    #[test]
    fn suggests_classes_when_addresses_are_many() {
        let mut changes = ["a", "b", "c", "d", "e", "f"].map(|address| (address, Class::Delete)).to_vec();
        changes.push(("cluster", Class::Exposure));
        assert_eq!(suggestion(&changes), "delete,exposure");
    }
}
