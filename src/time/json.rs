//! How durations and times are spelled in JSON, TOML, queries and flags.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::de::{self, Deserializer, Visitor};
use serde::{Deserialize, Serialize, Serializer};

use super::{Since, format_duration, format_time, parse_duration, parse_time};
use crate::error::{Error, Result};

/// A duration: text such as `90s`, or a number of seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct DurationValue(pub Duration);

/// A time: RFC 3339, or Unix seconds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Time(pub f64);

/// Reads a string with `from_text` and a number with `from_number`.
pub(crate) struct TextOrNumber<T> {
    pub expected: &'static str,
    pub from_text: fn(&str) -> Result<T>,
    pub from_number: fn(f64) -> Result<T>,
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

impl FromStr for DurationValue {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse_duration(text).map(Self)
    }
}

impl Serialize for DurationValue {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&format_duration(self.0))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if self.0.is_finite() {
            out.serialize_f64(self.0)
        } else {
            // As a number it would be written as null, which means now.
            out.collect_str(&self.0)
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

impl<'de> Deserialize<'de> for Since {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(TextOrNumber {
            expected: "a time, or how long ago",
            from_text: Self::parse,
            from_number: |number| Self::parse(&number.to_string()),
        })
    }
}

impl Serialize for Since {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

/// For `serde(with)`: Unix seconds in Rust, RFC 3339 in JSON.
pub(crate) mod rfc3339 {
    use super::*;

    pub(crate) fn serialize<S: Serializer>(unix_seconds: &f64, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&format_time(*unix_seconds))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
        Time::deserialize(input).map(|time| time.0)
    }
}

/// For `serde(with)`: a `Duration` in Rust, a [`DurationValue`] in JSON.
pub(crate) mod duration {
    use super::*;

    pub(crate) fn serialize<S: Serializer>(span: &Duration, out: S) -> Result<S::Ok, S::Error> {
        DurationValue(*span).serialize(out)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
        DurationValue::deserialize(input).map(|span| span.0)
    }
}

/// As [`rfc3339`], with null for `None`.
pub(crate) mod optional_rfc3339 {
    use super::*;

    pub(crate) fn serialize<S: Serializer>(time: &Option<f64>, out: S) -> Result<S::Ok, S::Error> {
        time.map(format_time).serialize(out)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        input: D,
    ) -> Result<Option<f64>, D::Error> {
        Ok(Option::<Time>::deserialize(input)?.map(|time| time.0))
    }
}

/// As [`duration`], with null for `None`.
pub(crate) mod optional_duration {
    use super::*;

    pub(crate) fn serialize<S: Serializer>(
        span: &Option<Duration>,
        out: S,
    ) -> Result<S::Ok, S::Error> {
        span.map(DurationValue).serialize(out)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        input: D,
    ) -> Result<Option<Duration>, D::Error> {
        Ok(Option::<DurationValue>::deserialize(input)?.map(|span| span.0))
    }
}
