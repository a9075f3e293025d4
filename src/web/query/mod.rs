//! Query parameters, read strictly: an unknown name or broken text is an error, never a guess.
//!
//! A route declares its parameters as a struct that derives `Deserialize` and `IntoParams`.
//! `serde_html_form` would not do: it replaces bytes that are not UTF-8, and takes an empty value
//! for one that was left out, so `viewer=` would pass for no viewer.

mod deserializer;

pub(super) use deserializer::given_twice;
use deserializer::{QueryDeserializer, QueryError};
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result, quoted};

pub(crate) struct Query<'a> {
    deserializer: QueryDeserializer,
    /// The parameters that have already been taken for parts of the path.
    in_path: &'a [String],
}

/// Undoes the encoding of a name or a value in a query.
pub(crate) fn decode(encoded: &str) -> Vec<u8> {
    percent_decode_str(&encoded.replace('+', " ")).collect()
}

fn decode_text(encoded: &str) -> Result<String> {
    String::from_utf8(decode(encoded))
        .map_err(|_| Error::invalid(format!("{} in the query is not UTF-8", quoted(encoded))))
}

/// The names and values of a query, still encoded.
pub(crate) fn pairs<'a>(
    query: &'a str,
    separators: &'a [char],
) -> impl Iterator<Item = (&'a str, &'a str)> {
    let pairs = query.split(separators).filter(|pair| !pair.is_empty());
    pairs.map(|pair| pair.split_once('=').unwrap_or((pair, "")))
}

/// The values of one parameter, whatever else the query holds.
pub(crate) fn values_of(query: &str, name: &str) -> Result<Vec<String>> {
    let named = pairs(query, &['&']).filter(|(other, _)| decode(other) == name.as_bytes());
    named.map(|(_, value)| decode_text(value)).collect()
}

impl<'a> Query<'a> {
    pub(crate) fn parse(query: &str, in_path: &'a [String]) -> Result<Self> {
        let pairs =
            pairs(query, &['&']).map(|(name, value)| Ok((decode_text(name)?, decode_text(value)?)));
        let deserializer = QueryDeserializer {
            pairs: pairs.collect::<Result<_>>()?,
            known: Vec::new(),
            body_only: &[],
        };
        Ok(Self {
            deserializer,
            in_path,
        })
    }

    /// Refuses these parameters, although the struct that is read has such fields.
    pub(crate) fn without(mut self, body_only: &'static [&'static str]) -> Self {
        self.deserializer.body_only = body_only;
        self
    }

    /// The values of a parameter that is not a field of the struct that is read.
    pub(crate) fn take(&mut self, name: &'static str) -> Vec<&str> {
        self.deserializer.known.push(name);
        self.deserializer.values(name).collect()
    }

    /// Reads a struct, a tuple of structs or `()`, and refuses the parameters that are left.
    pub(crate) fn read<T: DeserializeOwned>(mut self) -> Result<T> {
        let read = T::deserialize(&mut self.deserializer);
        // A parameter that is missing may have been misspelt, which is the more useful thing to say.
        if matches!(read, Ok(_) | Err(QueryError::Missing(_))) {
            self.refuse_unknown()?;
        }
        read.map_err(|fault| Error::invalid(fault.to_string()))
    }

    fn refuse_unknown(&self) -> Result<()> {
        let QueryDeserializer { pairs, known, .. } = &self.deserializer;
        let is_known =
            |name: &String| known.contains(&name.as_str()) || self.in_path.contains(name);
        let Some((name, _)) = pairs.iter().find(|(name, _)| !is_known(name)) else {
            return Ok(());
        };
        let takes = if known.is_empty() {
            "none".to_owned()
        } else {
            known.join(", ")
        };
        let hint = match name.as_str() {
            "name" | "bin" | "id" => {
                " (to give a part of the path in the query, write - in its place)"
            }
            _ => "",
        };
        let name = quoted(name);
        Err(Error::invalid(format!(
            "unknown parameter {name}; this route takes {takes}{hint}"
        )))
    }
}
