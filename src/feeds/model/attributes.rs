//! The attributes of an item, which filters, caps and mutes look at.

use std::borrow::Cow;

use serde_json::Value;
use serde_json::value::RawValue;

use super::Fingerprint;
use crate::error::{Error, Result, quoted};
use crate::limits::{self, check_name};

/// What an item is like: for each name a text, a number, `true` or `false`, or a list of those.
///
/// ```
/// let json = serde_json::json!({"channel": "x", "region": ["US", "GB"], "seconds": 90});
/// let video = forgettable::Item::new("v1").attributes(forgettable::Attributes::new(&json)?);
/// # Ok::<(), forgettable::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Attributes {
    json: Box<RawValue>,
    values: Box<[AttributeValue]>,
}

/// One value of one attribute.
#[derive(Clone, Copy, Debug)]
pub(super) struct AttributeValue {
    pub attribute: Fingerprint,
    /// It covers the attribute's name too, so it differs between attributes.
    pub id: Fingerprint,
    /// NaN if the value is not a number.
    pub number: f64,
}

impl AttributeValue {
    /// Values are compared as text, since a query or a CSV file cannot tell `90` from `"90"`.
    pub(super) fn new(attribute: Fingerprint, text: &str) -> Self {
        let number = text.parse().ok().filter(|number: &f64| number.is_finite());
        Self {
            attribute,
            id: attribute.with_value(text),
            number: number.unwrap_or(f64::NAN),
        }
    }
}

impl Attributes {
    /// Reads a JSON object. An attribute that is null is left out.
    ///
    /// # Errors
    /// If it is no object, holds another, or has over 512 values or a text of over 512 bytes.
    pub fn new(json: &Value) -> Result<Self> {
        let Value::Object(attributes) = json else {
            let example = r#"{"channel": "x"}"#;
            let message = format!("attributes must be an object such as {example}");
            return Err(Error::invalid(message));
        };
        let mut values = Vec::new();
        for (name, given) in attributes.iter().filter(|(_, value)| !value.is_null()) {
            check_name("the name of an attribute", name)?;
            let fingerprint = Fingerprint::of_attribute(name);
            for value in listed(given) {
                values.push(AttributeValue::new(fingerprint, &text_of(name, value)?));
            }
        }
        let count = values.len().max(attributes.len());
        limits::check_repeats("attributes", count, limits::ATTRIBUTE_VALUES)?;
        values.sort_unstable_by_key(|value| value.id);
        values.dedup_by_key(|value| value.id);
        Ok(Self {
            json: serde_json::value::to_raw_value(json).map_err(malformed)?,
            values: values.into(),
        })
    }

    pub(crate) fn parse(json: &[u8]) -> Result<Self> {
        Self::new(&serde_json::from_slice(json).map_err(malformed)?)
    }

    /// The attributes as a JSON object, in the order of their names.
    pub fn json(&self) -> &RawValue {
        &self.json
    }

    pub(super) fn values(&self) -> &[AttributeValue] {
        &self.values
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.json.get().len() + size_of_val(&*self.values)
    }
}

fn malformed(error: serde_json::Error) -> Error {
    Error::invalid(format!("attributes: {error}"))
}

/// The elements of a list, or the one value that is not a list.
pub(crate) fn listed(value: &Value) -> &[Value] {
    match value {
        Value::Array(values) => values,
        one => std::slice::from_ref(one),
    }
}

/// The text by which a value of the attribute `name` is compared. `90.0` is the same as `90`.
pub(crate) fn text_of<'a>(name: &str, value: &'a Value) -> Result<Cow<'a, str>> {
    let wrong = |problem| Error::invalid(format!("a value of {} {problem}", quoted(name)));
    match value {
        Value::String(text) if text.len() > limits::NAME_BYTES => Err(wrong("is over 512 bytes")),
        Value::String(text) => Ok(text.into()),
        Value::Bool(truth) => Ok(truth.to_string().into()),
        Value::Number(number) => Ok(match number.as_f64().filter(|_| number.is_f64()) {
            Some(float) => float.to_string().into(),
            None => number.to_string().into(),
        }),
        _ => Err(wrong("must be text, a number, true or false")),
    }
}
