//! A query as goforget reads it.

use super::number::parse_go_float;
use crate::counts::model::Linear;
use crate::dropin::text_of;
use crate::web::query::{decode, pairs};

/// The `status_txt` of an answer that failed.
pub(super) type Failure = &'static str;

pub(super) struct Query(Vec<(String, String)>);

impl Query {
    pub(super) fn parse(raw: &str) -> Result<Self, Failure> {
        let is_escape =
            |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
        if raw.contains(';') || !raw.split('%').skip(1).all(is_escape) {
            return Err("INVALID_URI");
        }
        let text = |encoded| text_of(&decode(encoded));
        Ok(Self(
            pairs(raw, &['&'])
                .map(|(name, value)| (text(name), text(value)))
                .collect(),
        ))
    }

    fn all(&self, name: &'static str) -> impl Iterator<Item = &str> {
        let named = self.0.iter().filter(move |(other, _)| other == name);
        named.map(|(_, value)| value.as_str())
    }

    /// The first value, unless it is empty.
    fn first(&self, name: &'static str) -> Option<&str> {
        self.all(name).next().filter(|value| !value.is_empty())
    }

    pub(super) fn distribution(&self) -> Result<&str, Failure> {
        self.first("distribution").ok_or("MISSING_ARG_DISTRIBUTION")
    }

    pub(super) fn fields(&self) -> Result<Vec<&str>, Failure> {
        let fields: Vec<&str> = self.all("field").collect();
        if fields.is_empty() {
            Err("MISSING_ARG_FIELD")
        } else {
            Ok(fields)
        }
    }

    pub(super) fn n(&self, default: i64, failure: Failure) -> Result<i64, Failure> {
        match self.first("N") {
            Some(text) => text.parse().map_err(|_| failure),
            None => Ok(default),
        }
    }

    pub(super) fn rate(&self) -> Result<Option<f64>, Failure> {
        let parse = |text: &str| {
            let rate =
                parse_go_float(text.trim()).filter(|rate| (0.0..=Linear::MOST).contains(rate));
            rate.ok_or("CANNOT_PARSE_RATE")
        };
        self.first("rate").map(parse).transpose()
    }
}
