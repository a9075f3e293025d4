//! The request for a feed, and its answer.

use std::fmt;

use serde::de::value::MapDeserializer;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::items::ItemJson;
use crate::api::json::{parse_object, without_position};
use crate::error::{Error, Result};
use crate::feeds::model::{FeedOptions, Fields, Item, Rules, Warning, Why};

/// Reads the body of a request for a feed. A field that is null is one that was left out.
pub(crate) fn parse_feed_request(json: &str) -> Result<FeedOptions> {
    let RequestMembers {
        options,
        rules: given_rules,
    } = parse_object(json)?;
    let mut rules = Rules::default();
    for (name, value) in given_rules {
        rules.set(name, &value)?;
    }
    let reader = || MapDeserializer::<_, serde_json::Error>::new(options.iter().copied());
    let options = FeedOptions::deserialize(reader()).map_err(|error| {
        // Keeping track of the field is slow, so it is done only on a second, failing pass.
        let again = serde_path_to_error::deserialize::<_, FeedOptions>(reader());
        let field = again.err().map(|error| error.path().to_string());
        // Serde quotes the offending value whole.
        let problem: String = without_position(&error).chars().take(300).collect();
        Error::invalid(problem).at(field.unwrap_or_default())
    })?;
    options.settle(rules)
}

/// The members of a request that are not null. `serde(flatten)` cannot divide them: it would lose
/// the digits of a number that is a name, and the field in an error.
#[derive(Default)]
struct RequestMembers<'a> {
    options: Vec<(&'static str, &'a RawValue)>,
    rules: Vec<(&'static str, Value)>,
}

impl<'de> Deserialize<'de> for RequestMembers<'de> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for RequestMembers<'de> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<Self, A::Error> {
        let names = || FeedOptions::names().chain(Rules::names());
        let mut seen = Vec::new();
        while let Some(key) = object.next_key::<String>()? {
            let Some(name) = names().find(|name| *name == key) else {
                let known = names().collect::<Vec<_>>().join(", ");
                return Err(de::Error::custom(format!(
                    "unknown field `{key}`, expected one of {known}"
                )));
            };
            if seen.contains(&name) {
                return Err(de::Error::duplicate_field(name));
            }
            seen.push(name);
            if Rules::names().any(|rule| rule == name) {
                if let Some(value) = object.next_value()? {
                    self.rules.push((name, value));
                }
            } else if let Some(value) = object.next_value()? {
                self.options.push((name, value));
            }
        }
        Ok(self)
    }
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub(crate) struct Feed<'a> {
    /// In draw order.
    #[cfg_attr(feature = "server", schema(value_type = Vec<Item>))]
    pub items: Vec<ItemJson<'a>>,
    /// The other items that have a positive weight and are neither excluded nor already seen.
    pub remaining: usize,
    /// The id to give with a click on one of its items. Left out under `record=false`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<String>,
    /// Left out if there are none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
}

impl<'a> Feed<'a> {
    pub(crate) fn new(
        items: impl Iterator<Item = &'a Item>,
        reasons: &[Why],
        remaining: usize,
        page: Option<String>,
        warnings: &[Warning],
        fields: Fields,
    ) -> Self {
        let item = |(index, item): (usize, &'a Item)| {
            let mut json = match fields {
                Fields::All => ItemJson::of(item),
                Fields::Id => ItemJson::id_of(item),
            };
            json.why = reasons.get(index).copied();
            json
        };
        Self {
            items: items.enumerate().map(item).collect(),
            remaining,
            page,
            warnings: warnings.to_vec(),
        }
    }
}
