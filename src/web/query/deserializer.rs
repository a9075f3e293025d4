//! How serde reads a query: a repeated parameter is a list, and an error names its parameter.

use std::borrow::Cow;
use std::fmt::Display;
use std::str::FromStr;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeSeed, Deserializer, IntoDeserializer, SeqAccess, Visitor};
use serde::forward_to_deserialize_any;

use crate::error::{Error, quoted};

pub(super) struct QueryDeserializer {
    pub pairs: Vec<(String, String)>,
    /// The parameters that have been asked for. Any other is refused.
    pub known: Vec<&'static str>,
    /// Fields of a struct that only a body can give.
    pub body_only: &'static [&'static str],
}

impl QueryDeserializer {
    pub(super) fn values(&self, name: &'static str) -> impl Iterator<Item = &str> {
        let named = self.pairs.iter().filter(move |(other, _)| other == name);
        named.map(|(_, value)| value.as_str())
    }
}

pub(crate) fn given_twice(name: &str) -> Error {
    Error::invalid(format!("{name} is given more than once"))
}

#[derive(Debug, thiserror::Error)]
pub(super) enum QueryError {
    #[error("the parameter {0} is needed")]
    Missing(&'static str),
    #[error("{0}")]
    Invalid(String),
}

impl de::Error for QueryError {
    fn custom<T: Display>(message: T) -> Self {
        Self::Invalid(message.to_string())
    }

    fn missing_field(name: &'static str) -> Self {
        Self::Missing(name)
    }
}

impl<'de> Deserializer<'de> for &mut QueryDeserializer {
    type Error = QueryError;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, QueryError> {
        let body_only = self.body_only;
        let names = fields
            .iter()
            .copied()
            .filter(|name| !body_only.contains(name));
        self.known.reserve(fields.len());
        self.known.extend(names.clone());
        let given = names.filter_map(|name| {
            let values: Cow<[&str]> = self.values(name).collect();
            (!values.is_empty()).then_some((name, Parameter { name, values }))
        });
        visitor.visit_map(MapDeserializer::new(given))
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        _: usize,
        visitor: V,
    ) -> Result<V::Value, QueryError> {
        visitor.visit_seq(self)
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, QueryError> {
        visitor.visit_unit()
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple_struct map enum identifier ignored_any
    }
}

/// Each struct of a tuple reads its own fields from the whole query.
impl<'de> SeqAccess<'de> for QueryDeserializer {
    type Error = QueryError;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, QueryError> {
        seed.deserialize(self).map(Some)
    }
}

/// A parameter that was given at least once.
struct Parameter<'a> {
    name: &'static str,
    values: Cow<'a, [&'a str]>,
}

impl<'a> Parameter<'a> {
    fn text(&self) -> Result<&'a str, QueryError> {
        match self.values[..] {
            [text] => Ok(text),
            _ => Err(de::Error::custom(given_twice(self.name))),
        }
    }

    fn parse<T: FromStr>(&self, wanted: &str) -> Result<T, QueryError> {
        self.text()?.parse().map_err(|_| self.wrong(wanted))
    }

    fn wrong(&self, wanted: &str) -> QueryError {
        let value = quoted(self.text().unwrap_or_default());
        QueryError::Invalid(format!("{} is {value}; it must be {wanted}", self.name))
    }
}

impl<'de> IntoDeserializer<'de, QueryError> for Parameter<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Parameter<'_> {
    type Error = QueryError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, QueryError> {
        let read = visitor.visit_str(self.text()?);
        read.map_err(|fault: QueryError| QueryError::Invalid(format!("{}: {fault}", self.name)))
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, QueryError> {
        visitor.visit_bool(self.parse("false or true")?)
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, QueryError> {
        visitor.visit_u64(self.parse("a whole number, not negative")?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, QueryError> {
        let wanted = "a number, not negative";
        match self.parse(wanted)? {
            number @ 0.0..=f64::MAX => visitor.visit_f64(number),
            _ => Err(self.wrong(wanted)),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, QueryError> {
        visitor.visit_some(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, QueryError> {
        let elements = self.values.iter().map(|value| Parameter {
            name: self.name,
            values: std::slice::from_ref(value).into(),
        });
        visitor.visit_seq(SeqDeserializer::new(elements))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, QueryError> {
        let word = self.text()?;
        if !variants.contains(&word) {
            return Err(self.wrong(&variants.join(" or ")));
        }
        visitor.visit_enum(word.into_deserializer())
    }

    /// This tells a field that a JSON body can give too that it has no JSON here.
    fn is_human_readable(&self) -> bool {
        false
    }

    forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 f32 char str string bytes byte_buf unit unit_struct newtype_struct
        tuple tuple_struct map struct identifier ignored_any
    }
}
