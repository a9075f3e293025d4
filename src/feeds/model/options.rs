//! Building the options of a feed in Rust, and checking them. `request` declares their fields.

use std::time::Duration;

use super::item::check_weight;
use super::rules::NewerThan;
use super::{FeedOptions, Filter, Mix, Order};
use crate::counts::model::decay::HalfLife;
use crate::error::{Error, Result, quoted};
use crate::limits::{self, check_name};
use crate::time::format_duration;

const LONGEST_SEEN_FOR: Duration = Duration::from_secs(366 * 86_400);

impl FeedOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many items to draw, from 1 to 10,000.
    pub fn k(mut self, k: usize) -> Self {
        self.k = k;
        self
    }

    /// Takes category weights from a distribution: each category's count, and at least 1.
    /// Several are blended equally; one that does not exist is left out.
    pub fn distribution(self, name: impl Into<String>) -> Self {
        self.distribution_with_share(name, 1.0)
    }

    /// As [`FeedOptions::distribution`], with its share of the blend, relative to the others.
    pub fn distribution_with_share(mut self, name: impl Into<String>, share: f64) -> Self {
        self.distributions.push((name.into(), share));
        self
    }

    /// Sets the category weights outright. A category left out has none.
    pub fn weights<C: Into<String>>(mut self, weights: impl IntoIterator<Item = (C, f64)>) -> Self {
        let weights = weights
            .into_iter()
            .map(|(category, weight)| (category.into(), weight));
        self.weights = Some(weights.collect());
        self
    }

    /// How category weights and scores combine.
    pub fn mix(mut self, mix: Mix) -> Self {
        self.mix = mix;
        self
    }

    /// Makes the draw repeatable, and its weights expected counts. It must be below 2^53.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Leaves these ids out; up to 10,000 in all.
    pub fn exclude<I: Into<String>>(mut self, ids: impl IntoIterator<Item = I>) -> Self {
        self.excluded.extend(ids.into_iter().map(Into::into));
        self
    }

    /// Leaves out what this viewer was served lately, and records this feed as served.
    pub fn viewer(mut self, id: impl Into<String>) -> Self {
        self.viewer = Some(id.into());
        self
    }

    /// How long "lately" is: an hour unless set, and from a second to 366 days.
    pub fn seen_for(mut self, duration: Duration) -> Self {
        self.seen_for = duration;
        self
    }

    /// The most items of any one category.
    pub fn max_per_category(mut self, most: usize) -> Self {
        self.max_per_category = Some(most);
        self
    }

    /// How old the category weights, and what others have clicked, may be; a second unless set.
    pub fn max_age(mut self, age: Duration) -> Self {
        self.max_age = age;
        self
    }

    /// Leans on the popularity within an audience, as far as that has evidence.
    pub fn segment(mut self, segment: impl Into<String>) -> Self {
        self.segment = Some(segment.into());
        self
    }

    /// Starts with what people went on to from this item, and leaves the item itself out.
    pub fn related_to(mut self, id: impl Into<String>) -> Self {
        self.related_to = Some(id.into());
        self
    }

    /// The power to which weights are raised, from 0 for a uniform draw to 100.
    pub fn focus(mut self, power: f64) -> Self {
        self.rules.focus = Some(power);
        self
    }

    /// Whether to draw the items, or to take the heaviest.
    pub fn order(mut self, order: Order) -> Self {
        self.rules.order = Some(order);
        self
    }

    /// The share of the slots, from 0 to 1, that goes to items with few clicks, new ones first.
    pub fn explore(mut self, share: f64) -> Self {
        self.rules.explore = Some(share);
        self
    }

    /// Offers only the items that meet a filter.
    pub fn filter(mut self, filter: Filter) -> Self {
        self.rules.filter = Some(filter);
        self
    }

    /// The most items that may share a value of an attribute. It can be given for several.
    pub fn max_per(mut self, attribute: impl Into<String>, most: usize) -> Self {
        let caps = self.rules.max_per.get_or_insert_default();
        caps.insert(attribute.into(), most);
        self
    }

    /// Offers only the items that were published at most this long ago.
    pub fn newer_than(mut self, age: Duration) -> Self {
        self.rules.newer_than = Some(NewerThan::Age(age));
        self
    }

    /// Offers only the items that were published at this time or later.
    pub fn published_since(mut self, unix_seconds: f64) -> Self {
        self.rules.newer_than = Some(NewerThan::Time(unix_seconds));
        self
    }

    /// Halves an item's weight each time that this has passed since it was published.
    pub fn age_half_life(mut self, half_life: HalfLife) -> Self {
        self.rules.age_half_life = Some(half_life);
        self
    }

    /// Puts an item in a slot, counted from 1, if the other rules allow it on the page at all.
    pub fn pin(mut self, id: impl Into<String>, slot: usize) -> Self {
        let pins = self.rules.pins.get_or_insert_default();
        pins.push((id.into(), slot));
        self
    }

    /// With false, what is known of the viewer is used, and nothing is stored.
    pub fn record(mut self, record: bool) -> Self {
        self.record = record;
        self
    }

    /// When the unseen items run out, fills the page with those that were served longest ago.
    pub fn recycle(mut self, recycle: bool) -> Self {
        self.rules.recycle = Some(recycle);
        self
    }

    /// Also offers what the viewer has clicked, as far as people come back to things.
    pub fn repeat(mut self, repeat: bool) -> Self {
        self.rules.repeat = Some(repeat);
        self
    }

    /// Makes the page of these ids alone, such as the results of a search; up to 1,000.
    pub fn among<I: Into<String>>(mut self, ids: impl IntoIterator<Item = I>) -> Self {
        self.among = Some(ids.into_iter().map(Into::into).collect());
        self
    }

    /// The label under which the page counts in the catalog's statistics.
    pub fn variant(mut self, label: impl Into<String>) -> Self {
        self.variant = Some(label.into());
        self
    }

    pub(crate) fn variant_label(&self) -> &str {
        self.variant.as_deref().unwrap_or("default")
    }

    /// Makes the feed say why each item is there.
    pub fn explain(mut self, explain: bool) -> Self {
        self.explain = explain;
        self
    }

    /// For ten minutes, the same request with this key gives the same page, recorded once.
    pub fn idempotency_key(mut self, key: impl Into<String>) -> Self {
        self.idempotency_key = Some(key.into());
        self
    }

    /// Whether the request leaves the weights to what the catalog has learned.
    pub(crate) fn gives_no_weights(&self) -> bool {
        self.weights.is_none() && self.distributions.is_empty()
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.rules.check()?;
        if let Some(segment) = &self.segment {
            check_name("segment", segment)?;
        }
        if let Some(id) = &self.related_to {
            check_name("related_to", id)?;
        }
        if !self.gives_no_weights() && (self.segment.is_some() || self.related_to.is_some()) {
            return Err(Error::invalid(
                "segment and related_to use what the catalog has learned; leave out distribution and weights",
            ));
        }
        let mut pins = self.rules.pins.iter().flatten();
        if let Some((id, slot)) = pins.find(|(_, slot)| *slot > self.k) {
            let id = quoted(id);
            let k = self.k;
            return Err(Error::invalid(format!(
                "{id} is pinned to slot {slot}, but k is {k}"
            )));
        }
        limits::check_count("k", self.k, limits::K)?;
        let cap = self.max_per_category.unwrap_or(1);
        limits::check_count("max_per_category", cap, limits::K)?;
        if let Some(seed) = self.seed {
            limits::check_seed(seed)?;
        }
        limits::check_repeats("exclude", self.excluded.len(), limits::EXCLUDED_IDS)?;
        for id in &self.excluded {
            check_name("an id to exclude", id)?;
        }
        let among = self.among.as_deref().unwrap_or_default();
        limits::check_repeats("among", among.len(), limits::AMONG_IDS)?;
        for id in among {
            check_name("an id in among", id)?;
        }
        check_name("variant", self.variant_label())?;
        if let Some(viewer) = &self.viewer {
            check_name("viewer", viewer)?;
        }
        if !(Duration::from_secs(1)..=LONGEST_SEEN_FOR).contains(&self.seen_for) {
            let given = format_duration(self.seen_for);
            return Err(Error::invalid(format!(
                "seen_for is {given}; give 1s to 366d"
            )));
        }
        self.check_weights()
    }

    fn check_weights(&self) -> Result<()> {
        let blended = &self.distributions;
        limits::check_repeats("distribution", blended.len(), limits::BLENDED_DISTRIBUTIONS)?;
        for (name, share) in blended {
            check_name("distribution", name)?;
            check_weight(|| format!("the share of {}", quoted(name)), *share)?;
        }
        for (category, weight) in self.weights.iter().flatten() {
            check_weight(|| format!("the weight of {}", quoted(category)), *weight)?;
        }
        match blended.as_slice() {
            [] => Ok(()),
            _ if self.weights.is_some() => Err(Error::invalid(
                "give either weights or distribution, not both",
            )),
            _ if blended.iter().all(|(_, share)| *share == 0.0) => Err(Error::invalid(
                "every share is 0; at least one must be positive",
            )),
            _ => Ok(()),
        }
    }
}
