//! Strings that may hold secrets, or outputs of resources that do not exist yet.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use crate::Address;

/// The outputs known so far, by resource and name.
pub(crate) type Outputs = BTreeMap<Address, BTreeMap<&'static str, String>>;

/// A template over other resources' outputs. `Display` and `Debug` never show a secret one.
#[derive(Clone, Default)]
pub struct Text {
    /// Literals are never empty or adjacent, so equal texts have equal parts.
    parts: Vec<Part>,
    secret: bool,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Literal(String),
    Output(Address, &'static str),
}

impl Text {
    pub(crate) fn output(address: Address, name: &'static str) -> Self {
        Self { parts: vec![Part::Output(address, name)], secret: false }
    }

    #[must_use]
    pub fn concealed(mut self) -> Self {
        self.secret = true;
        self
    }

    /// Appends `other`. Secrecy spreads to the whole.
    #[must_use]
    pub fn then(mut self, other: impl Into<Self>) -> Self {
        let other = other.into();
        self.secret |= other.secret;
        for part in other.parts {
            match (self.parts.last_mut(), part) {
                (Some(Part::Literal(last)), Part::Literal(next)) => last.push_str(&next),
                (_, part) => self.parts.push(part),
            }
        }
        self
    }

    pub fn is_secret(&self) -> bool {
        self.secret
    }

    /// The string itself, secret or not, if no part is still to come.
    pub fn reveal(&self) -> Option<&str> {
        match self.parts.as_slice() {
            [] => Some(""),
            [Part::Literal(text)] => Some(text),
            _ => None,
        }
    }

    /// The outputs that are still to come.
    pub(crate) fn outputs(&self) -> impl Iterator<Item = (&Address, &'static str)> {
        self.parts.iter().filter_map(|part| match part {
            Part::Output(address, name) => Some((address, *name)),
            Part::Literal(_) => None,
        })
    }

    pub(crate) fn sources(&self) -> impl Iterator<Item = &Address> {
        self.outputs().map(|(address, _)| address)
    }

    /// The resource that a part is still to come from.
    pub fn source(&self) -> Option<&Address> {
        self.sources().next()
    }

    pub(crate) fn resolve(&self, outputs: &Outputs) -> Self {
        let start = Self { parts: Vec::new(), secret: self.secret };
        self.parts.iter().fold(start, |text, part| match part {
            Part::Literal(literal) => text.then(literal),
            Part::Output(address, name) => match outputs.get(address).and_then(|known| known.get(name)) {
                Some(value) => text.then(value),
                None => text.then(Self::output(address.clone(), name)),
            },
        })
    }

    /// The string with a description standing in for each part that is still to come.
    pub(crate) fn with_placeholders(&self) -> String {
        let spell = |part: &Part| match part {
            Part::Literal(text) => text.clone(),
            Part::Output(address, name) => format!("({name} of {address})"),
        };
        self.parts.iter().map(spell).collect()
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self { parts: if text.is_empty() { Vec::new() } else { vec![Part::Literal(text)] }, secret: false }
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&String> for Text {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.secret { f.write_str("(secret)") } else { f.write_str(&self.with_placeholders()) }
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.to_string())
    }
}

// A live value is never marked secret, yet must equal the secret that it came from.
impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.parts == other.parts
    }
}

impl Eq for Text {}

impl PartialOrd for Text {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Text {
    fn cmp(&self, other: &Self) -> Ordering {
        self.parts.cmp(&other.parts)
    }
}

/// A [`Text`] that will be a `T`, so that a subnet id cannot reach a VPC field.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Late<T>(Text, PhantomData<fn() -> T>);

impl<T> Late<T> {
    pub fn new(text: impl Into<Text>) -> Self {
        Self(text.into(), PhantomData)
    }

    pub fn text(&self) -> &Text {
        &self.0
    }
}

impl<T: From<String>> Late<T> {
    /// The value, if it is known already, as every value of a live resource is.
    pub fn known(&self) -> Option<T> {
        self.0.reveal().map(|text| text.to_owned().into())
    }
}

impl<T> From<Late<T>> for Text {
    fn from(late: Late<T>) -> Self {
        late.0
    }
}

impl<T> Default for Late<T> {
    fn default() -> Self {
        Self::new(Text::default())
    }
}
