//! What a feed is to be like, once the catalog's policy has filled in what the request left out.

use std::collections::{BTreeMap, BTreeSet};

use super::scope::{Novelty, Scope};
use super::sieve;
use crate::error::Result;
use crate::feeds::model::learning::{CatalogPolicy, ListId, Preferences, constants, formulas};
use crate::feeds::model::rules::NewerThan;
use crate::feeds::model::{Catalog, FeedOptions, Filter, Fingerprint, Mix, Order, Rules};

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub(crate) scope: Scope,
    /// A wide filter, which is applied in the draw and not in the scope.
    pub(super) sieve: Filter,
    pub(super) k: usize,
    pub(super) order: Order,
    pub(super) mix: Mix,
    pub(super) seed: Option<u64>,
    pub(super) explore: f64,
    pub(super) excluded: Vec<Fingerprint>,
    /// Attributes, each with the most items that may share one of its values.
    pub(super) caps: Vec<(Fingerprint, usize)>,
    pub(super) most_uncategorised: usize,
    /// In order of slot.
    pub(super) pins: Vec<(String, usize)>,
    /// Whether the pins are the request's. A policy's pin is skipped on most pages, without a word.
    pub(super) warns_of_pins: bool,
    pub(super) recycle: bool,
    pub(super) explain: bool,
    pub(super) is_recorded: bool,
    pub(super) segment: Option<Fingerprint>,
    pub(super) related_to: Option<String>,
    /// Sorted.
    pub(super) among: Option<Vec<Fingerprint>>,
    pub(super) repeat: bool,
    pub(super) taste_rate: f64,
}

impl Plan {
    /// Whether a feed can be drawn straight from the catalog, if nothing is blocked and the viewer
    /// has given no feedback.
    pub(crate) fn is_plain(
        options: &FeedOptions,
        policy: &CatalogPolicy,
        catalog: &Catalog,
        has_feedback: bool,
    ) -> bool {
        let has_rules = |rules: &Rules| {
            rules.focus.is_some_and(|focus| focus != 1.0)
                || rules.order == Some(Order::Top)
                || rules.explore.is_some_and(|share| share > 0.0)
                || rules.recycle == Some(true)
                || rules.filter.is_some()
                || rules.max_per.is_some()
                || rules.newer_than.is_some()
                || rules.age_half_life.is_some()
                || rules.pins.is_some()
        };
        let is_learned = has_feedback && options.gives_no_weights();
        !(is_learned
            || options.among.is_some()
            || options.related_to.is_some()
            || catalog.items_needing_rules > 0
            || has_rules(&options.rules)
            || has_rules(&policy.defaults))
    }

    /// The options must have been checked.
    pub(crate) fn new(
        options: &FeedOptions,
        policy: &CatalogPolicy,
        catalog: &Catalog,
        has_feedback: bool,
    ) -> Result<Self> {
        let (own, defaults) = (&options.rules, &policy.defaults);
        let is_learned = has_feedback && options.gives_no_weights();
        let order = own.order.or(defaults.order).unwrap_or_default();
        let (usual_focus, usual_explore) = if is_learned {
            (constants::FOCUS, constants::EXPLORE)
        } else {
            (1.0, 0.0)
        };
        // Those who ask for the heaviest, for related items or for some by name get only those, unless they also ask
        // for exploring.
        let is_open =
            order == Order::Draw && options.related_to.is_none() && options.among.is_none();
        let unasked = defaults.explore.unwrap_or(usual_explore);
        let explore = own.explore.unwrap_or(if is_open { unasked } else { 0.0 });
        let [filter, default_filter] =
            [own, defaults].map(|r| r.filter.clone().unwrap_or_default());
        let age_half_life = own.age_half_life.or(defaults.age_half_life);

        let caps: BTreeMap<_, _> = defaults
            .max_per
            .iter()
            .chain(&own.max_per)
            .flatten()
            .collect();
        let caps = caps.into_iter();
        let mut caps: Vec<_> = caps
            .map(|(name, most)| (Fingerprint::of_attribute(name), *most))
            .chain(
                options
                    .max_per_category
                    .map(|most| (Fingerprint::CATEGORY, most)),
            )
            .collect();
        caps.sort_unstable();
        caps.dedup_by_key(|(attribute, _)| *attribute);
        let pins = own.pins.as_ref().or(defaults.pins.as_ref());
        let mut pins = pins.cloned().unwrap_or_default();
        pins.retain(|(_, slot)| *slot <= options.k);
        pins.sort_unstable_by_key(|(_, slot)| *slot);
        let excluded = options.excluded.iter().chain(&options.related_to);

        let filter = filter.over(&default_filter)?;
        // A category that has a share of the page might have no item that passes.
        let (sieve, filter) = if options.gives_no_weights() && sieve::is_wide(&filter, catalog) {
            (filter, Filter::default())
        } else {
            (Filter::default(), filter)
        };
        Ok(Self {
            sieve,
            scope: Scope {
                filter,
                newer_than: own
                    .newer_than
                    .or(defaults.newer_than)
                    .unwrap_or(NewerThan::Unlimited),
                focus: own.focus.or(defaults.focus).unwrap_or(usual_focus),
                age_rate: age_half_life.map_or(0.0, |half_life| half_life.rate()),
                novelty: (is_learned || explore > 0.0).then(|| Novelty {
                    rate: formulas::novelty_rate(policy),
                    // One new item then has about the chance of all the old ones together. The
                    // rounding lets a catalog grow without needing a new view each time.
                    log_least: -(catalog.item_count().next_power_of_two() as f64).ln(),
                }),
                is_learned,
            },
            k: options.k,
            order,
            mix: options.mix,
            seed: options.seed,
            explore,
            excluded: excluded.map(|id| Fingerprint::of(id)).collect(),
            caps,
            most_uncategorised: options.max_per_category.unwrap_or(usize::MAX),
            pins,
            warns_of_pins: own.pins.is_some(),
            recycle: own.recycle.or(defaults.recycle).unwrap_or(false),
            explain: options.explain,
            is_recorded: options.record,
            segment: options.segment.as_deref().map(Fingerprint::of),
            related_to: options.related_to.clone(),
            among: options.among.as_ref().map(|ids| {
                let ids = ids.iter().map(|id| Fingerprint::of(id));
                ids.collect::<BTreeSet<_>>().into_iter().collect()
            }),
            repeat: own.repeat.or(defaults.repeat).unwrap_or(false),
            taste_rate: policy.taste_half_life.rate(),
        })
    }

    pub(crate) fn is_learned(&self) -> bool {
        self.scope.is_learned
    }

    /// The lists that this feed reads: those of the viewer's recent clicks, of `related_to`, and of the segment.
    pub(crate) fn lists(&self, viewer: &Preferences) -> Vec<ListId> {
        let items = viewer.recent().iter().map(|click| click.item);
        let related = items
            .chain(self.related_to.as_deref().map(Fingerprint::of))
            .map(ListId::Related);
        let all = related.chain(self.segment.map(ListId::Segment));
        all.filter(|_| self.is_learned()).collect()
    }
}
