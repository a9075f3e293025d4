//! How names, lists, half-lives, counts and settings that can be off are spelled in JSON and TOML.

use std::borrow::Cow;
use std::str::FromStr;
use std::time::Duration;

use serde::de::{self, DeserializeOwned, Deserializer};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;

use super::decay::{EXACT_COUNTS_END, HalfLife};
use crate::time::json::{DurationValue, TextOrNumber};

/// A setting that can be off. TOML and flags have no null, so the word `none` serves too.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct OrNone<T>(pub Option<T>);

impl OrNone<DurationValue> {
    pub(super) fn duration(self) -> Option<Duration> {
        self.0.map(|span| span.0)
    }
}

impl From<Option<Duration>> for OrNone<DurationValue> {
    fn from(span: Option<Duration>) -> Self {
        Self(span.map(DurationValue))
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for OrNone<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let value = serde_json::Value::deserialize(input)?;
        match T::deserialize(&value) {
            Ok(setting) => Ok(Self(Some(setting))),
            // "never" is a half-life, but of an expiry it can only mean off.
            Err(_) if value.is_null() || value == "none" || value == "never" => Ok(Self(None)),
            Err(error) => Err(de::Error::custom(error)),
        }
    }
}

impl<T: DeserializeOwned> FromStr for OrNone<T> {
    type Err = serde_json::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        serde_json::from_value(text.into())
    }
}

impl Serialize for HalfLife {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for HalfLife {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(TextOrNumber {
            expected: "a half-life such as \"1h\", a number of seconds, or \"never\"",
            from_text: str::parse,
            from_number: |seconds| format!("{seconds:?}").parse(),
        })
    }
}

/// Tells a field that is there, even as null, from one that is left out.
pub(crate) fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    input: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(input).map(Some)
}

/// Writes a whole count as `30`, not `30.0`, so that typed clients can read it as an integer.
pub(crate) fn write_count<S: Serializer>(count: &f64, out: S) -> Result<S::Ok, S::Error> {
    if count.fract() == 0.0 && (0.0..=EXACT_COUNTS_END).contains(count) {
        out.serialize_u64(*count as u64)
    } else {
        out.serialize_f64(*count)
    }
}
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
        let parsed = match json.starts_with('[') {
            true => serde_json::from_str(json).map(Self::Many),
            false => serde_json::from_str(json).map(Self::One),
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
