//! The parameters of a feed, as a query, a JSON body and flags. A field's comment is its help and its
//! description in OpenAPI. Those that a catalog's policy can give defaults for are in `rules`.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use xxhash_rust::xxh3::xxh3_128;

use super::Rules;
use super::spelling::{
    blended, fields_of, listed_texts, names_of, numbers, parse_weight, text, texts,
};
#[cfg(feature = "server")]
use crate::api::text::OneOrMany;
use crate::api::text::Text;
#[cfg(feature = "cli")]
use crate::api::text::non_empty;
use crate::error::{Error, Result};
#[cfg(feature = "server")]
use crate::time::json::DurationValue;
use crate::time::json::duration;
#[cfg(feature = "cli")]
use crate::time::{format_duration, parse_duration};

/// It is part of a request's id, so that a page which was kept in another format is never read.
const KEPT_PAGE_FORMAT: u8 = 2;

const DEFAULT_K: usize = 24;
const DEFAULT_SEEN_FOR: Duration = Duration::from_secs(3_600);
const DEFAULT_MAX_AGE: Duration = Duration::from_secs(1);

/// What a feed is to be like. By default: 24 items, weighted by what the catalog has learned, or
/// by their scores if it has had no feedback. The catalog's policy may change the defaults.
///
/// Its serde and clap traits cover only a part of a request. They are for the crate's own use.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema, utoipa::IntoParams))]
#[cfg_attr(feature = "server", into_params(parameter_in = Query))]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct FeedOptions {
    /// How many items to draw
    #[cfg_attr(feature = "server", schema(value_type = Option<usize>, minimum = 1, maximum = 10_000))]
    #[cfg_attr(feature = "server", param(value_type = Option<u32>, minimum = 1, maximum = 10_000))]
    #[cfg_attr(feature = "cli", arg(short, default_value_t = DEFAULT_K))]
    pub(crate) k: usize,

    /// Weight the categories by this distribution; repeat it to blend several
    #[serde(rename = "distribution", with = "blended")]
    #[cfg_attr(feature = "server", schema(value_type = Option<OneOrMany<Text>>))]
    #[cfg_attr(feature = "server", param(value_type = Vec<String>))]
    #[cfg_attr(feature = "cli", arg(long = "distribution", value_name = "NAME"))]
    #[cfg_attr(feature = "cli", arg(allow_hyphen_values = true, value_parser = blended::parse))]
    pub(crate) distributions: Vec<(String, f64)>,

    /// Each distribution's part in the blend, in their order [default: equal]
    // It is empty except while a request is read: `settle` moves it into `distributions`.
    #[serde(deserialize_with = "numbers")]
    #[cfg_attr(feature = "server", schema(value_type = Option<OneOrMany<f64>>))]
    #[cfg_attr(feature = "cli", arg(long, requires = "distributions", value_parser = parse_weight))]
    pub(crate) share: Vec<f64>,

    /// Category weights, in place of `distribution`. A category left out has none
    #[cfg_attr(feature = "server", param(ignore))]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub(crate) weights: Option<HashMap<String, f64>>,

    /// Share the slots among categories by weight (category), or weight each item by category
    /// weight × score (item)
    #[cfg_attr(feature = "server", schema(value_type = Option<Mix>))]
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t))]
    #[cfg_attr(feature = "cli", arg(hide_possible_values = true))]
    pub(crate) mix: Mix,

    /// Draw the same feed each time, while the catalog and the weights stay the same
    #[cfg_attr(feature = "server", schema(maximum = 9_007_199_254_740_991u64))]
    #[cfg_attr(feature = "server", param(maximum = 9_007_199_254_740_991u64))]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub(crate) seed: Option<u64>,

    /// Leave out this item; may be repeated
    #[serde(rename = "exclude", deserialize_with = "texts")]
    #[cfg_attr(feature = "server", schema(value_type = Option<OneOrMany<Text>>))]
    #[cfg_attr(feature = "cli", arg(long = "exclude", value_name = "ID"))]
    #[cfg_attr(feature = "cli", arg(allow_hyphen_values = true, value_parser = non_empty))]
    pub(crate) excluded: Vec<String>,

    /// Make the page of these items alone, such as the results of a search; may be repeated
    #[serde(deserialize_with = "listed_texts")]
    #[cfg_attr(feature = "server", schema(value_type = Option<OneOrMany<Text>>))]
    #[cfg_attr(feature = "server", param(value_type = Option<Vec<String>>))]
    #[cfg_attr(feature = "cli", arg(long, value_name = "ID"))]
    #[cfg_attr(feature = "cli", arg(allow_hyphen_values = true, value_parser = non_empty))]
    pub(crate) among: Option<Vec<String>>,
    /// A label under which the page counts in the catalog's statistics [default: default]
    #[serde(deserialize_with = "text")]
    #[cfg_attr(feature = "server", schema(value_type = Option<Text>))]
    #[cfg_attr(feature = "cli", arg(long, value_name = "LABEL"))]
    #[cfg_attr(feature = "cli", arg(allow_hyphen_values = true, value_parser = non_empty))]
    pub(crate) variant: Option<String>,
    /// Leave out what this viewer was served lately, and remember this page
    #[serde(deserialize_with = "text")]
    #[cfg_attr(feature = "server", schema(value_type = Option<Text>))]
    #[cfg_attr(feature = "cli", arg(long, value_name = "ID"))]
    #[cfg_attr(feature = "cli", arg(allow_hyphen_values = true, value_parser = non_empty))]
    pub(crate) viewer: Option<String>,

    /// How long an item stays out of the viewer's pages
    #[serde(with = "duration")]
    #[cfg_attr(feature = "server", schema(value_type = Option<DurationValue>))]
    #[cfg_attr(feature = "server", param(value_type = Option<String>, example = "1h"))]
    #[cfg_attr(
        feature = "cli",
        arg(long, value_name = "DURATION", requires = "viewer")
    )]
    #[cfg_attr(feature = "cli", arg(default_value = format_duration(DEFAULT_SEEN_FOR)))]
    #[cfg_attr(feature = "cli", arg(value_parser = parse_duration))]
    pub(crate) seen_for: Duration,

    /// At most this many items of one category
    #[cfg_attr(feature = "server", schema(minimum = 1, maximum = 10_000))]
    #[cfg_attr(feature = "server", param(value_type = Option<u32>, minimum = 1, maximum = 10_000))]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub(crate) max_per_category: Option<usize>,

    /// How old the weights may be
    #[serde(with = "duration")]
    #[cfg_attr(feature = "server", schema(value_type = Option<DurationValue>))]
    #[cfg_attr(feature = "server", param(value_type = Option<String>, example = "1s"))]
    #[cfg_attr(feature = "cli", arg(long, value_name = "DURATION"))]
    #[cfg_attr(feature = "cli", arg(default_value = format_duration(DEFAULT_MAX_AGE)))]
    #[cfg_attr(feature = "cli", arg(value_parser = parse_duration))]
    pub(crate) max_age: Duration,

    /// Lean on the popularity within this audience
    #[serde(deserialize_with = "text")]
    #[cfg_attr(feature = "server", schema(value_type = Option<Text>))]
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME"))]
    #[cfg_attr(feature = "cli", arg(allow_hyphen_values = true, value_parser = non_empty))]
    pub(crate) segment: Option<String>,

    /// Start with what people went on to from this item
    #[serde(deserialize_with = "text")]
    #[cfg_attr(feature = "server", schema(value_type = Option<Text>))]
    #[cfg_attr(feature = "cli", arg(long, value_name = "ID"))]
    #[cfg_attr(feature = "cli", arg(allow_hyphen_values = true, value_parser = non_empty))]
    pub(crate) related_to: Option<String>,

    /// With false, nothing is stored, and the items do not count as shown
    #[cfg_attr(feature = "server", schema(value_type = Option<bool>))]
    #[cfg_attr(feature = "cli", arg(long = "no-record", action = clap::ArgAction::SetFalse))]
    #[cfg_attr(
        feature = "cli",
        arg(help = "Use what is known of the viewer, and store nothing")
    )]
    pub(crate) record: bool,

    /// Show why each item is there
    #[cfg_attr(feature = "server", schema(value_type = Option<bool>))]
    #[cfg_attr(feature = "cli", arg(long))]
    pub(crate) explain: bool,

    /// `id` shows only the ids
    #[cfg_attr(feature = "server", schema(value_type = Option<Fields>))]
    #[cfg_attr(feature = "cli", arg(long, value_enum, default_value_t))]
    pub(crate) fields: Fields,

    /// For ten minutes, the same command with this key gives the same page, recorded once
    #[serde(skip)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "KEY"))]
    #[cfg_attr(feature = "cli", arg(allow_hyphen_values = true, value_parser = non_empty))]
    pub(crate) idempotency_key: Option<String>,

    #[serde(skip)]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub(crate) rules: Rules,
}

impl Default for FeedOptions {
    fn default() -> Self {
        Self {
            k: DEFAULT_K,
            distributions: Vec::new(),
            share: Vec::new(),
            weights: None,
            mix: Mix::Category,
            seed: None,
            excluded: Vec::new(),
            among: None,
            variant: None,
            viewer: None,
            seen_for: DEFAULT_SEEN_FOR,
            max_per_category: None,
            max_age: DEFAULT_MAX_AGE,
            rules: Rules::default(),
            segment: None,
            related_to: None,
            record: true,
            explain: false,
            fields: Fields::All,
            idempotency_key: None,
        }
    }
}

/// How category weights and scores combine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mix {
    /// Each slot goes to a category by its weight, then to one of its items by score. Categories
    /// share the feed by their weights, however many items each has.
    #[default]
    Category,
    /// Each item's weight is its category's weight times its score.
    Item,
}

/// `id` leaves all but its id and its `why` out of each item, the fields that are otherwise
/// required too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub(crate) enum Fields {
    #[default]
    All,
    Id,
}

impl FeedOptions {
    /// The fields of a request's body, but for the rules.
    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        static NAMES: LazyLock<Vec<String>> = LazyLock::new(names_of::<FeedOptions>);
        NAMES.iter().map(String::as_str)
    }

    /// Completes the options that were read from a query, a body or flags.
    pub(crate) fn settle(mut self, rules: Rules) -> Result<Self> {
        let shares = std::mem::take(&mut self.share);
        if !shares.is_empty() && shares.len() != self.distributions.len() {
            return Err(Error::invalid(format!(
                "{} shares are given for {} distributions; give one for each, or none",
                shares.len(),
                self.distributions.len()
            )));
        }
        for ((_, share), given) in self.distributions.iter_mut().zip(shares) {
            *share = given;
        }
        self.rules = rules;
        Ok(self)
    }

    /// The body of a request for this feed. What is not set is left out.
    pub(crate) fn to_json(&self) -> Map<String, Value> {
        let mut json = fields_of(self);
        let shares = self.distributions.iter().map(|(_, share)| *share);
        json.insert("share".to_owned(), shares.collect());
        json.retain(|_, value| !value.is_null());
        json.extend(self.rules.to_json());
        json
    }

    /// Tells a request that has an idempotency key from every other. It hashes the request as the
    /// HTTP interface spells it, so that names in Rust can change.
    pub(crate) fn request_id(&self, catalog: &str) -> Option<u128> {
        let key = self.idempotency_key.as_ref()?;
        let mut request = self.to_json();
        // It is the same page, however much of each item is shown.
        request.remove("fields");
        let mut all = Value::Array(vec![
            json!(catalog),
            json!(key),
            request.into(),
            json!(KEPT_PAGE_FORMAT),
        ]);
        all.sort_all_objects();
        Some(xxh3_128(&serde_json::to_vec(&all).unwrap_or_default()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_id_is_the_hash_of_the_request_in_json() {
        let options = FeedOptions::new()
            .weights([("b", 1.0), ("a", 2.0)])
            .pin("v9", 1);
        assert_eq!(options.request_id("videos"), None);
        let json = concat!(
            r#"["videos","key",{"distribution":[],"exclude":[],"explain":false,"k":24,"#,
            r#""max_age":"1s","mix":"category","pin":[{"id":"v9","slot":1}],"record":true,"#,
            r#""seen_for":"1h","share":[],"weights":{"a":2.0,"b":1.0}},2]"#,
        );
        let id = options.idempotency_key("key").request_id("videos");
        assert_eq!(id, Some(xxh3_128(json.as_bytes())));
    }
}
