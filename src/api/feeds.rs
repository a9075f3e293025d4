//! The request for a feed, and its answer.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::ItemJson;
use super::{DurationValue, OneOrMany, Text};
use crate::error::Error;
use crate::feed::{FeedOptions, Item, Mix, Rules, Warning, Why};

/// What a feed is to be like. The fields are those of the GET route, and `weights`.
#[derive(Default, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct FeedRequest<'a> {
    #[cfg_attr(feature = "server", schema(minimum = 1, maximum = 10_000))]
    pub k: Option<usize>,
    #[serde(borrow)]
    pub distribution: Option<OneOrMany<Text<'a>>>,
    pub share: Option<OneOrMany<f64>>,
    /// Category weights, in place of `distribution`. A category left out has none.
    pub weights: Option<HashMap<String, f64>>,
    pub mix: Option<Mix>,
    #[cfg_attr(feature = "server", schema(maximum = 9_007_199_254_740_991u64))]
    pub seed: Option<u64>,
    #[serde(borrow)]
    pub exclude: Option<OneOrMany<Text<'a>>>,
    #[serde(borrow)]
    pub viewer: Option<Text<'a>>,
    pub seen_for: Option<DurationValue>,
    #[cfg_attr(feature = "server", schema(minimum = 1, maximum = 10_000))]
    pub max_per_category: Option<usize>,
    pub max_age: Option<DurationValue>,
    // What follows is left out unless it is set, since release 0.1.0 would refuse it.
    /// Leans on the popularity within this audience.
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub segment: Option<Text<'a>>,
    /// Starts with what people went on to from this item.
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub related_to: Option<Text<'a>>,
    /// With false, nothing is stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<bool>,
    /// Gives each item a `why`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explain: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fields: Option<Fields>,
    /// The power to which weights are raised: 0 is uniform.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    #[cfg_attr(feature = "server", schema(value_type = Option<f64>, minimum = 0, maximum = 100))]
    pub focus: Value,
    /// `draw`, or `top` for the heaviest in order.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    #[cfg_attr(feature = "server", schema(value_type = Option<String>, pattern = "^(draw|top)$"))]
    pub order: Value,
    /// The share of the slots that is kept for items with few clicks, new ones first.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    #[cfg_attr(feature = "server", schema(value_type = Option<f64>, minimum = 0, maximum = 1))]
    pub explore: Value,
    /// Under each attribute a value, a list of which any will do, or `any`, `not`, `min` and `max`.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    #[cfg_attr(feature = "server", schema(value_type = Option<HashMap<String, Value>>))]
    pub filter: Value,
    /// For each attribute, the most items that may share one of its values.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    #[cfg_attr(feature = "server", schema(value_type = Option<HashMap<String, u32>>))]
    pub max_per: Value,
    /// A duration, a time or `none`: only the items that were published since.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    #[cfg_attr(feature = "server", schema(value_type = Option<DurationValue>))]
    pub newer_than: Value,
    /// Halves an item's weight at this age. It may be `never`.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    #[cfg_attr(feature = "server", schema(value_type = Option<DurationValue>))]
    pub age_half_life: Value,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    #[cfg_attr(feature = "server", schema(value_type = Option<Vec<Pin>>))]
    pub pin: Value,
    /// When the unseen items run out, fills up with those that were served longest ago.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    #[cfg_attr(feature = "server", schema(value_type = Option<bool>))]
    pub recycle: Value,
}

/// `id` leaves all but its id and its `why` out of each item, the fields that are otherwise
/// required too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub(crate) enum Fields {
    #[default]
    All,
    Id,
}

/// An item, and the slot for it, counted from 1.
#[cfg(feature = "server")]
#[derive(utoipa::ToSchema)]
#[expect(dead_code, reason = "it only describes the JSON")]
struct Pin {
    id: Text<'static>,
    #[schema(minimum = 1, maximum = 10_000)]
    slot: u32,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub(crate) struct Feed<'a> {
    /// In draw order.
    #[cfg_attr(feature = "server", schema(value_type = Vec<Item>))]
    pub items: Vec<ItemJson<'a>>,
    /// The other items that have a positive weight and are neither excluded nor already seen.
    pub remaining: usize,
    /// Left out if there are none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
}

impl<'a> Feed<'a> {
    pub(crate) fn new(
        items: impl Iterator<Item = &'a Item>,
        reasons: &[Why],
        (remaining, warnings): (usize, &[Warning]),
        fields: Fields,
    ) -> Self {
        let item = |(place, item): (usize, &'a Item)| {
            let mut json = match fields {
                Fields::All => ItemJson::of(item),
                Fields::Id => ItemJson::id_of(item),
            };
            json.why = reasons.get(place).copied();
            json
        };
        let (items, warnings) = (items.enumerate().map(item).collect(), warnings.to_vec());
        Self {
            items,
            remaining,
            warnings,
        }
    }
}

impl<'a> FeedRequest<'a> {
    pub(crate) fn from_options(options: &'a FeedOptions) -> Self {
        let text = |text: &'a String| Text(text.into());
        let blend = || options.distributions.iter();
        let mut request = Self {
            k: Some(options.k),
            distribution: Some(OneOrMany::Many(
                blend().map(|(name, _)| text(name)).collect(),
            )),
            share: Some(OneOrMany::Many(blend().map(|(_, share)| *share).collect())),
            weights: options.weights.clone(),
            mix: Some(options.mix),
            seed: options.seed,
            exclude: Some(OneOrMany::Many(options.excluded.iter().map(text).collect())),
            viewer: options.viewer.as_ref().map(text),
            seen_for: Some(DurationValue(options.seen_for)),
            max_per_category: options.max_per_category,
            max_age: Some(DurationValue(options.max_age)),
            segment: options.segment.as_ref().map(text),
            related_to: options.related_to.as_ref().map(text),
            record: (!options.record).then_some(false),
            explain: options.explain.then_some(true),
            ..Self::default()
        };
        let mut rules = options.rules.to_json();
        for (name, field) in request.rules() {
            *field = rules.remove(name).unwrap_or_default();
        }
        request
    }

    /// The fields that a catalog's policy can give defaults for, by name.
    pub(crate) fn rules(&mut self) -> impl Iterator<Item = (&'static str, &mut Value)> {
        Rules::NAMES.into_iter().zip([
            &mut self.focus,
            &mut self.order,
            &mut self.explore,
            &mut self.filter,
            &mut self.max_per,
            &mut self.newer_than,
            &mut self.age_half_life,
            &mut self.pin,
            &mut self.recycle,
        ])
    }

    pub(crate) fn into_options(mut self) -> Result<FeedOptions, Error> {
        let mut rules = Rules::default();
        for (name, value) in self.rules().filter(|(_, value)| !value.is_null()) {
            rules.set(name, value)?;
        }
        let (names, shares) = (list(self.distribution), list(self.share));
        if !shares.is_empty() && shares.len() != names.len() {
            return Err(Error::invalid(format!(
                "{} shares are given for {} distributions; give one for each, or none",
                shares.len(),
                names.len()
            )));
        }
        let owned = |text: Text| text.0.into_owned();
        let shares = shares.into_iter().chain(std::iter::repeat(1.0));
        let default = FeedOptions::new();
        Ok(FeedOptions {
            k: self.k.unwrap_or(default.k),
            distributions: names.into_iter().map(owned).zip(shares).collect(),
            weights: self.weights,
            mix: self.mix.unwrap_or(default.mix),
            seed: self.seed,
            excluded: list(self.exclude).into_iter().map(owned).collect(),
            viewer: self.viewer.map(owned),
            seen_for: self.seen_for.map_or(default.seen_for, |given| given.0),
            max_per_category: self.max_per_category,
            max_age: self.max_age.map_or(default.max_age, |given| given.0),
            rules,
            segment: self.segment.map(owned),
            related_to: self.related_to.map(owned),
            record: self.record.unwrap_or(default.record),
            explain: self.explain.unwrap_or(default.explain),
            idempotency_key: None,
        })
    }
}

fn list<T>(given: Option<OneOrMany<T>>) -> Vec<T> {
    given.map(OneOrMany::into_vec).unwrap_or_default()
}
