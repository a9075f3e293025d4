//! How names and lists are spelled in JSON.

use std::borrow::Cow;

use serde::de::{self, Deserializer};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// A name, bin, id or category: a string, or a number taken as it was written.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Text<'a>(pub Cow<'a, str>);

impl<'de: 'a, 'a> Deserialize<'de> for Text<'a> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let raw = <&RawValue>::deserialize(input)?.get();
        let found = match raw.as_bytes().first() {
            Some(b'"') if raw.contains('\\') => {
                let text = serde_json::from_str(raw).map_err(|_| {
                    de::Error::custom("the text has a \\u escape that is half of a character")
                })?;
                return Ok(Self(Cow::Owned(text)));
            }
            Some(b'"') => return Ok(Self(Cow::Borrowed(&raw[1..raw.len() - 1]))),
            Some(b'-' | b'0'..=b'9') => return Ok(Self(Cow::Borrowed(raw))),
            Some(b'{') => "an object",
            Some(b'[') => "a list",
            _ => raw,
        };
        let found = de::Unexpected::Other(found);
        Err(de::Error::invalid_type(found, &"text or a number"))
    }
}

/// One value or a list of them.
#[derive(Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(untagged)]
pub(crate) enum OneOrMany<T> {
    One(T),
    Many(Vec<T>),
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMany<T> {
    /// Serde's own untagged enum would not do: it parses a number before `Text` can take its digits.
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let json = <&RawValue>::deserialize(input)?.get();
        let parsed = if json.starts_with('[') {
            serde_json::from_str(json).map(Self::Many)
        } else {
            serde_json::from_str(json).map(Self::One)
        };
        parsed.map_err(de::Error::custom)
    }
}

impl<T> OneOrMany<T> {
    pub(crate) fn into_vec(self) -> Vec<T> {
        match self {
            Self::One(value) => vec![value],
            Self::Many(values) => values,
        }
    }
}

/// Checks the value of a flag.
pub(crate) fn non_empty(text: &str) -> Result<String, &'static str> {
    if text.is_empty() {
        Err("it cannot be empty")
    } else {
        Ok(text.to_owned())
    }
}
