//! How durations, times, names and counts are spelled in JSON and TOML.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::de::{self, DeserializeOwned, Deserializer, Visitor};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::distribution::decay::{EXACT_COUNTS_END, HalfLife};
use crate::error::Result;
use crate::time::{format_duration, format_time, parse_duration, parse_time};

/// A duration: text such as `90s`, or a number of seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct DurationValue(pub Duration);

/// A setting that can be off. TOML and flags have no null, so the word `none` serves too.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct OrNone<T>(pub Option<T>);

/// A time: RFC 3339, or Unix seconds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Time(pub f64);

/// A name, bin, id or category: a string, or a number taken as it was written.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Text<'a>(pub Cow<'a, str>);

/// Reads a string with `from_text` and a number with `from_number`.
struct TextOrNumber<T> {
    expected: &'static str,
    from_text: fn(&str) -> Result<T>,
    from_number: fn(f64) -> Result<T>,
}

impl<T> Visitor<'_> for TextOrNumber<T> {
    type Value = T;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.expected)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        (self.from_text)(text).map_err(E::custom)
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
        (self.from_number)(number).map_err(E::custom)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_f64(number as f64)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_f64(number as f64)
    }
}

impl<'de> Deserialize<'de> for DurationValue {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let visitor = TextOrNumber {
            expected: "a duration such as \"90s\", or a number of seconds",
            from_text: parse_duration,
            from_number: |seconds| parse_duration(&format!("{seconds:?}")),
        };
        input.deserialize_any(visitor).map(Self)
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

impl Serialize for DurationValue {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&format_duration(self.0))
    }
}

impl Serialize for HalfLife {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0.is_finite() {
            true => out.serialize_f64(self.0),
            // As a number it would be written as null, which means now.
            false => out.collect_str(&self.0),
        }
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let visitor = TextOrNumber {
            expected: "an RFC 3339 time or Unix seconds",
            from_text: parse_time,
            from_number: Ok,
        };
        input.deserialize_any(visitor).map(Self)
    }
}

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

/// Tells a field that is there, even as null, from one that is left out.
pub(crate) fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    input: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(input).map(Some)
}

/// For `serde(with)`: Unix seconds in Rust, RFC 3339 in JSON.
pub(super) mod rfc3339 {
    use super::*;

    pub(crate) fn serialize<S: Serializer>(unix_seconds: &f64, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&format_time(*unix_seconds))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
        Time::deserialize(input).map(|time| time.0)
    }
}

/// For `serde(with)`: a `Duration` in Rust, a [`DurationValue`] in JSON.
pub(super) mod duration {
    use super::*;

    pub(crate) fn serialize<S: Serializer>(span: &Duration, out: S) -> Result<S::Ok, S::Error> {
        DurationValue(*span).serialize(out)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
        DurationValue::deserialize(input).map(|span| span.0)
    }
}

/// Writes a whole count as `30`, not `30.0`, so that typed clients can read it as an integer.
pub(crate) fn count<S: Serializer>(count: &f64, out: S) -> Result<S::Ok, S::Error> {
    if count.fract() == 0.0 && (0.0..=EXACT_COUNTS_END).contains(count) {
        out.serialize_u64(*count as u64)
    } else {
        out.serialize_f64(*count)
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
