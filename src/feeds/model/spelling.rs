//! How the names and lists of a feed's parameters are spelled.
//!
//! JSON may give a number for a name, and one value for a list. A query has only text, and says so
//! through serde's `is_human_readable`.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

use crate::api::text::{OneOrMany, Text, non_empty};

pub(super) fn text<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    if !input.is_human_readable() {
        return Option::deserialize(input);
    }
    Ok(Option::<Text>::deserialize(input)?.map(|text| text.0.into_owned()))
}

pub(super) fn texts<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    if !input.is_human_readable() {
        return Vec::deserialize(input);
    }
    let texts = OneOrMany::<Text>::deserialize(input)?.into_vec();
    Ok(texts.into_iter().map(|text| text.0.into_owned()).collect())
}

pub(super) fn numbers<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<f64>, D::Error> {
    if !input.is_human_readable() {
        return Vec::deserialize(input);
    }
    OneOrMany::deserialize(input).map(OneOrMany::into_vec)
}

/// The distributions of a blend, by their names alone. Each is read with a share of 1.
pub(super) mod blended {
    use super::*;

    pub(crate) fn serialize<S: Serializer>(
        blend: &[(String, f64)],
        out: S,
    ) -> Result<S::Ok, S::Error> {
        out.collect_seq(blend.iter().map(|(name, _)| name))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        input: D,
    ) -> Result<Vec<(String, f64)>, D::Error> {
        Ok(texts(input)?.into_iter().map(|name| (name, 1.0)).collect())
    }

    pub(crate) fn parse(name: &str) -> Result<(String, f64), &'static str> {
        Ok((non_empty(name)?, 1.0))
    }
}

pub(crate) fn parse_weight(text: &str) -> Result<f64, &'static str> {
    match text.parse() {
        Ok(weight @ 0.0..=f64::MAX) => Ok(weight),
        _ => Err("give a number that is finite and not negative"),
    }
}

/// The JSON of a struct, by field.
pub(super) fn fields_of(value: &impl Serialize) -> Map<String, Value> {
    match serde_json::to_value(value) {
        Ok(Value::Object(fields)) => fields,
        _ => Map::new(),
    }
}

/// The names of a struct's fields in JSON. It must write every field, even one that is `None`.
pub(super) fn names_of<T: Default + Serialize>() -> Vec<String> {
    fields_of(&T::default()).keys().cloned().collect()
}

/// As [`texts`], where an empty list is not the same as none.
pub(super) fn listed_texts<'de, D: Deserializer<'de>>(
    input: D,
) -> Result<Option<Vec<String>>, D::Error> {
    texts(input).map(Some)
}
