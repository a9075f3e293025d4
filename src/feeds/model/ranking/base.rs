//! The slow half of a view: every item that qualified when it was made, weighted by its score.

use std::sync::{Arc, OnceLock};

use foldhash::HashSet;

use super::finders::Finders;
use super::lane::{Lane, Row};
use super::scope::Scope;
use super::sieve::PassCounts;
use crate::feeds::model::fingerprint::IdMap;
use crate::feeds::model::learning::constants;
use crate::feeds::model::tree::Tree;
use crate::feeds::model::{Catalog, Fingerprint, HeldItem};

/// The items that are never offered.
pub(crate) type Blocks = HashSet<Fingerprint>;

/// What a view is made from, besides its scope and the time.
#[derive(Clone)]
pub(crate) struct ViewInputs {
    pub catalog: Arc<Catalog>,
    pub blocks: Arc<Blocks>,
}

impl ViewInputs {
    /// The logarithm of the factor on every score. In a learned feed it gives the mean score a weight of 1.
    pub(super) fn log_floor(&self, scope: &Scope) -> f64 {
        let items = &self.catalog.by_id;
        let log_mean = items.weight().ln() - (items.counts().drawable as f64).ln();
        Some(-constants::SCORE_POWER * log_mean)
            .filter(|log| scope.is_learned && log.is_finite())
            .unwrap_or(0.0)
    }
}

/// An item of a view, with what weighing it usually takes. The items lie all over memory, so this
/// spares a draw from visiting those that it does not choose.
#[derive(Clone)]
pub(super) struct ViewEntry {
    pub item: Arc<HeldItem>,
    pub log_score: f64,
    pub published: Option<f64>,
    /// Its category, unless it has several.
    pub only_category: Option<Fingerprint>,
}

impl ViewEntry {
    pub(super) fn new(scope: &Scope, item: &Arc<HeldItem>) -> Self {
        Self {
            log_score: scope.log_score(item),
            published: item.details().published,
            only_category: (item.all_categories().len() <= 1)
                .then(|| item.groups().next())
                .flatten(),
            item: item.clone(),
        }
    }

    pub(super) fn is_above_mean(&self, log_floor: f64) -> bool {
        // The margin keeps rounding from making leads of items whose scores are all the same.
        self.log_score + log_floor > 1e-6
    }

    pub(super) fn categories(&self) -> impl Iterator<Item = Fingerprint> {
        let several = self.only_category.is_none().then(|| self.item.groups());
        self.only_category
            .into_iter()
            .chain(several.into_iter().flatten())
    }
}

/// Items in lanes: one for each category, and one for exploring.
#[derive(Default)]
pub(super) struct Lanes {
    pub by_category: IdMap<Lane>,
    pub exploring: Lane,
}

/// The rows of [`Lanes`], in no order yet.
#[derive(Default)]
pub(super) struct Rows {
    by_category: IdMap<Vec<Row>>,
    exploring: Vec<Row>,
}

impl Rows {
    pub(super) fn push(&mut self, scope: &Scope, id: Fingerprint, entry: &ViewEntry, now: f64) {
        let log_weight = entry.log_score + scope.log_age_factor(&entry.item, now);
        let exploring = scope.log_novelty(&entry.item, now);
        for category in entry.categories() {
            self.by_category
                .entry(category)
                .or_default()
                .push(Row { id, log_weight });
        }
        self.exploring
            .extend(exploring.map(|log_weight| Row { id, log_weight }));
    }

    pub(super) fn into_lanes(self, focus: f64) -> Lanes {
        let lane = |(category, rows)| (category, Lane::new(rows, focus));
        Lanes {
            by_category: self.by_category.into_iter().map(lane).collect(),
            exploring: Lane::new(self.exploring, 1.0),
        }
    }
}

impl Lanes {
    pub(super) fn heap_bytes(&self) -> usize {
        let lanes = self.by_category.values().chain([&self.exploring]);
        let table = self.by_category.capacity() * size_of::<(Fingerprint, Lane)>();
        table + lanes.map(Lane::heap_bytes).sum::<usize>()
    }
}

pub(super) struct Base {
    pub members: IdMap<ViewEntry>,
    pub lanes: Lanes,
    pub finders: Finders,
    pub pass_counts: PassCounts,
    /// The attributes of the filter that no item has.
    pub unknown_attributes: Vec<Fingerprint>,
    pub heap_bytes: usize,
    /// What it was made from, to tell what has changed since.
    items: Tree,
    blocks: Arc<Blocks>,
    /// When items start or cease to qualify, in order.
    schedule: Vec<(f64, Fingerprint)>,
    /// From this time its items have aged so much that the bounds on their weights slow a race.
    pub loose_from: f64,
    /// The base that was made in the background to take this one's place.
    pub successor: OnceLock<Arc<Base>>,
}

impl Base {
    pub(super) fn new(scope: &Scope, inputs: &ViewInputs, now: f64) -> Self {
        let (mut members, mut rows, mut schedule) = (IdMap::default(), Rows::default(), Vec::new());
        let mut unknown: Vec<_> = scope
            .filter
            .conditions()
            .iter()
            .map(|c| c.attribute)
            .collect();
        let mut has_dates = false;
        let (mut finders, log_floor) = (Finders::default(), inputs.log_floor(scope));
        inputs.catalog.by_id.for_each(&mut |entry| {
            let (id, item) = (entry.key.fingerprint(), &entry.item);
            unknown.retain(|attribute| item.values_of(*attribute).next().is_none());
            let Some(window) = scope.window(item).filter(|_| !inputs.blocks.contains(&id)) else {
                return;
            };
            let changes = [window.start, window.end].into_iter();
            schedule.extend(
                changes
                    .filter(|time| is_ahead(*time, now))
                    .map(|time| (time, id)),
            );
            if window.contains(&now) {
                let entry = ViewEntry::new(scope, item);
                rows.push(scope, id, &entry, now);
                if scope.is_learned {
                    finders.add(id, item, entry.is_above_mean(log_floor));
                }
                members.insert(id, entry);
                has_dates |= window.start.is_finite();
            }
        });
        schedule.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let lanes = rows.into_lanes(scope.focus);
        Self {
            heap_bytes: lanes.heap_bytes()
                + finders.heap_bytes()
                + 2 * PassCounts::bytes(members.len())
                + members.capacity() * size_of::<(Fingerprint, ViewEntry)>() * 8 / 7
                + 16 * schedule.capacity()
                + inputs.blocks.capacity() * (size_of::<Fingerprint>() + 1),
            members,
            lanes,
            finders,
            pass_counts: PassCounts::default(),
            unknown_attributes: unknown,
            items: inputs.catalog.by_id.clone(),
            blocks: inputs.blocks.clone(),
            schedule,
            loose_from: if has_dates {
                now + scope.bounds_last_seconds()
            } else {
                f64::INFINITY
            },
            successor: OnceLock::new(),
        }
    }

    /// The items that it may now be wrong about, unless they are more than `most`.
    pub(super) fn changes(
        &self,
        inputs: &ViewInputs,
        now: f64,
        most: usize,
    ) -> Option<Vec<Fingerprint>> {
        let due = self.schedule[..self.due(now)].iter().take(most + 1);
        let mut changes: Vec<_> = due.map(|(_, id)| *id).collect();
        if !Arc::ptr_eq(&self.blocks, &inputs.blocks) {
            changes.extend(self.blocks.symmetric_difference(&inputs.blocks));
        }
        self.items
            .differences(&inputs.catalog.by_id, most, &mut changes);
        (changes.len() <= most).then_some(changes)
    }

    /// The next time at which an item starts or ceases to qualify.
    pub(super) fn next_change(&self, now: f64) -> f64 {
        let next = self.schedule.get(self.due(now));
        next.map_or(f64::INFINITY, |(time, _)| *time)
    }

    fn due(&self, now: f64) -> usize {
        self.schedule.partition_point(|(time, _)| *time <= now)
    }
}

pub(super) fn is_ahead(time: f64, now: f64) -> bool {
    time > now && time.is_finite()
}
