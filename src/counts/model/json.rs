//! How half-lives and settings that can be off are spelled in JSON and TOML.

use std::str::FromStr;
use std::time::Duration;

use serde::de::{self, DeserializeOwned, Deserializer};
use serde::{Deserialize, Serialize, Serializer};

use super::decay::HalfLife;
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
