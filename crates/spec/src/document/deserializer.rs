//! A serde `Deserializer` over the tree, which can resume after an error.

use std::fmt::Display;

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeSeed, Expected, IntoDeserializer, Unexpected, Visitor};

use super::scalar::{self, Scalar, Typed};
use super::suggest::simplified;
use super::text;
use super::tree::{Map, Node, Value};

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Failure {
    pub cause: Cause,
    /// The position in each map or list on the way to the value, from the root.
    pub trail: Vec<usize>,
    pub on_key: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error("unknown key")]
    UnknownKey(&'static [&'static str]),
    #[error("missing key `{0}`")]
    MissingKey(&'static str),
    #[error("unknown value")]
    UnknownVariant(&'static [&'static str]),
    #[error("expected {0}")]
    Expected(String),
    #[error("`{0}` is not known when the file is read")]
    LateReference(String),
    #[error("{0}")]
    Custom(String),
    #[error("this value has an error of its own")]
    Broken,
}

impl From<Cause> for Failure {
    fn from(cause: Cause) -> Failure {
        Failure { cause, trail: Vec::new(), on_key: false }
    }
}

impl Failure {
    fn within(mut self, position: usize) -> Failure {
        self.trail.insert(0, position);
        self
    }
}

impl de::Error for Failure {
    fn custom<T: Display>(message: T) -> Failure {
        Cause::Custom(message.to_string()).into()
    }

    fn invalid_type(_: Unexpected, expected: &dyn Expected) -> Failure {
        Cause::Expected(expected.to_string()).into()
    }

    fn invalid_value(found: Unexpected, expected: &dyn Expected) -> Failure {
        Failure::invalid_type(found, expected)
    }

    fn unknown_variant(_: &str, variants: &'static [&'static str]) -> Failure {
        Cause::UnknownVariant(variants).into()
    }

    fn unknown_field(_: &str, fields: &'static [&'static str]) -> Failure {
        Cause::UnknownKey(fields).into()
    }

    fn missing_field(field: &'static str) -> Failure {
        Cause::MissingKey(field).into()
    }
}

#[derive(Clone, Copy)]
pub struct Deserializer<'a> {
    pub node: &'a Node,
    /// The trail of the last failure, from this node on. Everything up to it is passed over.
    pub resume: &'a [usize],
}

impl<'a> Deserializer<'a> {
    fn expected(self, what: impl Into<String>) -> Failure {
        if matches!(self.node.value, Value::Broken(_)) { Cause::Broken } else { Cause::Expected(what.into()) }
            .into()
    }

    fn text(self, what: &str) -> Result<String, Failure> {
        let scalar = self.node.scalar().ok_or_else(|| self.expected(what))?;
        scalar.revealed().map_err(|name| Cause::LateReference(name.to_owned()).into())
    }

    fn parsed<T>(self, what: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<T, Failure> {
        parse(&self.text(what)?).ok_or_else(|| self.expected(what))
    }

    fn integer<T: TryFrom<i128> + Display>(self, min: T, max: T) -> Result<T, Failure> {
        let value = self.parsed("a whole number", scalar::integer)?;
        T::try_from(value).map_err(|_| self.expected(format!("a whole number from {min} to {max}")))
    }

    fn cursor<C>(self, children: C) -> Cursor<'a, C> {
        let (position, resume) = match self.resume {
            [] => (0, self.resume),
            [failed] => (failed + 1, &[][..]),
            [inside, rest @ ..] => (*inside, rest),
        };
        Cursor { children, position, resume }
    }
}

macro_rules! integers {
    ($($method:ident $visit:ident $type:ty,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
            visitor.$visit(self.integer(<$type>::MIN, <$type>::MAX)?)
        }
    )*};
}

macro_rules! same_as {
    ($($method:ident($($unused:ty),*) => $other:ident,)*) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $unused,)* visitor: V) -> Result<V::Value, Failure> {
            self.$other(visitor)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Deserializer<'_> {
    type Error = Failure;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        match &self.node.value {
            Value::Scalar(Scalar { plain, .. }) => {
                let text = self.text("text")?;
                match scalar::typed(&text).filter(|_| *plain) {
                    Some(Typed::Bool(value)) => visitor.visit_bool(value),
                    Some(Typed::Number(number)) => match (number.as_u64(), number.as_i64()) {
                        (Some(value), _) => visitor.visit_u64(value),
                        (_, Some(value)) => visitor.visit_i64(value),
                        _ => self.deserialize_f64(visitor),
                    },
                    None => visitor.visit_string(text),
                }
            }
            Value::List(_) => self.deserialize_seq(visitor),
            Value::Map(_) => self.deserialize_map(visitor),
            Value::Empty | Value::Null | Value::Removed => visitor.visit_unit(),
            Value::Broken(_) => Err(Cause::Broken.into()),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        visitor.visit_bool(self.parsed("true or false", scalar::boolean)?)
    }

    integers! {
        deserialize_u8 visit_u8 u8, deserialize_u16 visit_u16 u16,
        deserialize_u32 visit_u32 u32, deserialize_u64 visit_u64 u64,
        deserialize_i8 visit_i8 i8, deserialize_i16 visit_i16 i16,
        deserialize_i32 visit_i32 i32, deserialize_i64 visit_i64 i64,
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        visitor.visit_f64(self.parsed("a number", |text| text.parse().ok().filter(|n: &f64| n.is_finite()))?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        visitor.visit_string(self.text("text")?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        if matches!(self.node.value, Value::Null) { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &str,
        visitor: V,
    ) -> Result<V::Value, Failure> {
        match self.node.scalar() {
            Some(scalar) if name == text::ACCEPTS_PARTS && scalar.literal().is_none() => {
                visitor.visit_bytes(&text::pack(&scalar.pieces))
            }
            _ => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        let Value::List(items) = &self.node.value else { return Err(self.expected("a list")) };
        let mut cursor = self.cursor(items.as_slice());
        let value = visitor.visit_seq(&mut cursor)?;
        if cursor.position < items.len() {
            return Err(de::Error::custom(format!("this list takes only {} items", cursor.position)));
        }
        Ok(value)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        visitor.visit_map(self.cursor(self.node.map().ok_or_else(|| self.expected("a map"))?))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Failure> {
        if let Some(map) = self.node.map().filter(|map| map.len() == 1) {
            return visitor.visit_enum(MapAccessDeserializer::new(self.cursor(map)));
        }
        let text = self.text(&format!("one of {}", variants.join(", ")))?;
        let exact = variants.iter().find(|variant| **variant == text);
        let found =
            exact.or_else(|| variants.iter().find(|variant| simplified(variant) == simplified(&text)));
        visitor.visit_enum(found.map_or(text.as_str(), |variant| variant).into_deserializer())
    }

    /// Nothing is accepted and ignored, even by a struct that would allow it.
    fn deserialize_ignored_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Failure> {
        Err(Failure { on_key: true, ..Cause::UnknownKey(&[]).into() })
    }

    same_as! {
        deserialize_f32() => deserialize_f64,
        deserialize_char() => deserialize_string,
        deserialize_str() => deserialize_string,
        deserialize_bytes() => deserialize_string,
        deserialize_byte_buf() => deserialize_string,
        deserialize_identifier() => deserialize_string,
        deserialize_unit() => deserialize_any,
        deserialize_unit_struct(&str) => deserialize_any,
        deserialize_tuple(usize) => deserialize_seq,
        deserialize_tuple_struct(&str, usize) => deserialize_seq,
        deserialize_struct(&str, &[&str]) => deserialize_map,
    }
}

struct Cursor<'a, C> {
    children: C,
    position: usize,
    /// Applies to the first child only.
    resume: &'a [usize],
}

impl<C> Cursor<'_, C> {
    fn advance<'de, S: DeserializeSeed<'de>>(&mut self, seed: S, node: &Node) -> Result<S::Value, Failure> {
        let position = self.position;
        self.position += 1;
        let resume = std::mem::take(&mut self.resume);
        seed.deserialize(Deserializer { node, resume }).map_err(|failure| failure.within(position))
    }
}

impl<'de> de::SeqAccess<'de> for Cursor<'_, &[Node]> {
    type Error = Failure;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Failure> {
        self.children.get(self.position).map(|item| self.advance(seed, item)).transpose()
    }
}

impl<'de> de::MapAccess<'de> for Cursor<'_, &Map> {
    type Error = Failure;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Failure> {
        let Some((_, entry)) = self.children.get_index(self.position) else { return Ok(None) };
        let key = seed.deserialize(Deserializer { node: &entry.key, resume: &[] });
        key.map(Some).map_err(|failure| Failure { on_key: true, ..failure }.within(self.position))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Failure> {
        let (_, entry) = self.children.get_index(self.position).ok_or(Cause::Expected("a value".into()))?;
        self.advance(seed, &entry.value)
    }
}
