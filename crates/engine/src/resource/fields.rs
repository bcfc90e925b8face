//! A resource's fields, each with what a change to it means.

use std::collections::BTreeMap;

use super::{Outputs, Text, ToValue, Value};

/// The table that a kind supplies to the differ.
#[derive(Clone, Debug, Default)]
pub struct Fields(Vec<Field>);

#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub name: &'static str,
    pub value: Value,
    pub policy: Policy,
    /// The cloud does not report this field, so the engine keeps it in a tag.
    pub stamped: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Policy {
    Update,
    Shared,
    Compared,
    AtLeast,
    Replace,
    Refuse(&'static str),
    Initial,
    Input,
}

impl Fields {
    pub fn new() -> Self {
        Self::default()
    }

    /// Changed in place. A map is compared entry by entry.
    #[must_use]
    pub fn update(self, name: &'static str, value: impl ToValue) -> Self {
        self.with(name, value.to_value(), Policy::Update)
    }

    /// A map or set that others add to. Only the entries that we put there are ever removed.
    #[must_use]
    pub fn shared(self, name: &'static str, value: impl ToValue) -> Self {
        let member = |item| if let Value::Text(key) = item { Some((key, Value::Bool(true))) } else { None };
        let value = match value.to_value() {
            Value::Set(items) => Value::Map(items.into_iter().filter_map(member).collect()),
            map => map,
        };
        self.with(name, value, Policy::Shared)
    }

    /// A tree that [`Kind::compare`](super::Kind::compare) takes apart, and that is changed in place.
    /// If any of it is or was secret, no live value of it is shown.
    #[must_use]
    pub fn compared(self, name: &'static str, value: impl ToValue) -> Self {
        self.with(name, value.to_value(), Policy::Compared)
    }

    /// A dotted number that is raised in place; a higher live one is left alone.
    #[must_use]
    pub fn at_least(self, name: &'static str, value: impl ToValue) -> Self {
        self.with(name, value.to_value(), Policy::AtLeast)
    }

    /// Changed only by replacing the resource.
    #[must_use]
    pub fn replace(self, name: &'static str, value: impl ToValue) -> Self {
        self.with(name, value.to_value(), Policy::Replace)
    }

    /// Never changed. `why` says so to the user.
    #[must_use]
    pub fn refuse(self, name: &'static str, value: impl ToValue, why: &'static str) -> Self {
        self.with(name, value.to_value(), Policy::Refuse(why))
    }

    /// Sent at creation, and somebody else's business afterwards.
    #[must_use]
    pub fn initial(self, name: &'static str, value: impl ToValue) -> Self {
        self.with(name, value.to_value(), Policy::Initial)
    }

    /// Needed to make a call, but neither shown nor compared.
    #[must_use]
    pub fn input(self, name: &'static str, value: impl ToValue) -> Self {
        self.with(name, value.to_value(), Policy::Input)
    }

    /// Keeps the last field in a tag, written once a change to it has taken effect.
    /// The kind reads it back with [`marks::stamp`](super::marks::stamp).
    #[must_use]
    pub fn stamped(mut self) -> Self {
        if let Some(field) = self.0.last_mut() {
            field.stamped = true;
        }
        self
    }

    fn with(mut self, name: &'static str, value: Value, policy: Policy) -> Self {
        self.0.push(Field { name, value, policy, stamped: false });
        self
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Field> {
        self.0.iter()
    }

    pub(crate) fn value(&self, name: &str) -> Option<&Value> {
        self.iter().find(|field| field.name == name).map(|field| &field.value)
    }

    /// Stops comparing the fields for which `is_kept` holds.
    pub(crate) fn release(&mut self, is_kept: impl Fn(&str) -> bool) {
        for field in self.0.iter_mut().filter(|field| field.policy != Policy::Input && is_kept(field.name)) {
            (field.policy, field.stamped) = (Policy::Initial, false);
        }
    }

    /// The entries of a shared field.
    pub(crate) fn shared_mut(&mut self, name: &str) -> Option<&mut BTreeMap<Text, Value>> {
        let field = self.0.iter_mut().find(|field| field.name == name && field.policy == Policy::Shared)?;
        if let Value::Map(entries) = &mut field.value { Some(entries) } else { None }
    }

    pub(crate) fn texts(&self) -> impl Iterator<Item = &Text> {
        self.iter().flat_map(|field| field.value.texts())
    }

    pub(crate) fn resolve(&self, outputs: &Outputs) -> Self {
        self.map_texts(&|text| text.resolve(outputs))
    }

    pub(crate) fn map_texts(&self, change: &impl Fn(&Text) -> Text) -> Self {
        Self(self.iter().map(|field| Field { value: field.value.map_texts(change), ..*field }).collect())
    }
}
