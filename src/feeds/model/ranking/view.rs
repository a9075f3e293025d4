//! The items that qualify under one scope, with the weights that all viewers share.
//!
//! A view has two layers. The base holds every item, and is slow to make. The overlay holds the
//! popular items and those that have changed since, and is made again whenever any of that changes.
//! Where the overlay has an item, the base's rows for it are ignored.

use std::sync::Arc;

use super::base::{Base, Lanes, Rows, ViewEntry, ViewInputs, is_ahead};
use super::contenders::Contenders;
use super::scope::Scope;
use crate::feeds::model::catalog::Group;
use crate::feeds::model::fingerprint::IdMap;
use crate::feeds::model::learning::{Clicks, constants, formulas};
use crate::feeds::model::{Fingerprint, HeldItem, Warning};

/// With this many changed items in the overlay, a new base is made in the background.
const MANY_CHANGES: usize = 2_048;
/// With more than this, feeds wait for a new base.
const MOST_CHANGES: usize = 32_768;

/// The most that an item takes while a layer is made, and what each of its categories adds.
const BYTES_PER_ITEM: usize = 160;
const BYTES_PER_ROW: usize = 40;
const BYTES_PER_LANE: usize = 320;

/// The base of an earlier view, and the items that have changed since it was made.
pub(crate) struct KeptBase(Arc<Base>, Vec<Fingerprint>);

pub(crate) struct View {
    pub(super) scope: Scope,
    pub(super) inputs: ViewInputs,
    pub(super) base: Arc<Base>,
    /// `None` stands for an item that does not qualify, whatever the base says.
    pub(super) overlay: IdMap<Option<Member>>,
    pub(super) lanes: Lanes,
    pub(super) contenders: Contenders,
    /// How many items qualify.
    pub(super) len: usize,
    /// The logarithm of the factor that turns a score into a weight.
    pub(super) log_floor: f64,
    /// For a category, the logarithm of a further factor on the scores of its items.
    log_priors: IdMap<f64>,
    /// No item outside the overlay has a higher shared weight.
    pub(super) heaviest_in_base: f64,
    unknown_attributes: Vec<Fingerprint>,
    changes: usize,
    good_until: f64,
}

/// An item of the overlay.
pub(super) struct Member {
    pub entry: ViewEntry,
    pub clicks: Clicks,
    /// A bound on the weight from its clicks and its score.
    pub shared_weight: f64,
}

impl View {
    /// A view of `inputs` as it is now. It takes the base of `earlier` if that is close enough.
    pub(crate) fn new(scope: Scope, inputs: ViewInputs, now: f64, earlier: Option<&Self>) -> Self {
        let kept = earlier.and_then(|view| view.base_for(&inputs, now));
        Self::with_base(scope, inputs, now, kept)
    }

    /// This view's base or its successor, if that is close enough to `inputs`.
    pub(crate) fn base_for(&self, inputs: &ViewInputs, now: f64) -> Option<KeptBase> {
        let base = self.base.successor.get().unwrap_or(&self.base);
        let changed = base.changes(inputs, now, MOST_CHANGES)?;
        Some(KeptBase(base.clone(), changed))
    }

    /// A bound on the memory that [`View::with_base`] takes.
    pub(crate) fn bytes_to_build(inputs: &ViewInputs, kept: Option<&KeptBase>) -> usize {
        let catalog = &inputs.catalog;
        let rows: usize = catalog.groups.iter().map(|group| group.drawable).sum();
        let rows_per_item = rows.div_ceil(catalog.item_count().max(1));
        let popular = inputs.popularity.as_ref().map_or(0, |all| all.items.len());
        let others = kept.map_or(catalog.item_count(), |kept| kept.1.len());
        (popular + others) * (BYTES_PER_ITEM + rows_per_item * BYTES_PER_ROW)
            + catalog.group_count() * BYTES_PER_LANE
    }

    /// A view of `inputs` as it is now, on a new base unless one is given.
    pub(crate) fn with_base(
        scope: Scope,
        inputs: ViewInputs,
        now: f64,
        kept: Option<KeptBase>,
    ) -> Self {
        let new = || KeptBase(Arc::new(Base::new(&scope, &inputs, now)), Vec::new());
        let KeptBase(base, changed) = kept.unwrap_or_else(new);
        let (log_floor, log_priors) = priors(&inputs);
        let mut view = Self {
            overlay: IdMap::default(),
            lanes: Lanes::default(),
            contenders: Contenders::default(),
            len: base.members.len(),
            log_floor,
            log_priors,
            heaviest_in_base: 0.0,
            unknown_attributes: base.unknown_attributes.clone(),
            changes: changed.len(),
            good_until: base.next_change(now),
            scope,
            inputs,
            base,
        };
        for (category, lane) in &view.base.lanes.by_category {
            let first = lane
                .rows
                .first()
                .map_or(f64::NEG_INFINITY, |row| row.log_weight);
            let weight = (first + log_floor + view.log_prior(*category)).exp();
            view.heaviest_in_base = view.heaviest_in_base.max(weight);
        }
        view.add_changed(changed, now);
        view.add_popular();
        view.lanes = view.overlay_lanes(now);
        view.contenders = Contenders::new(view.overlay.iter().filter_map(|(id, member)| {
            let Member { entry, clicks, .. } =
                member.as_ref().filter(|member| member.clicks.count > 0.0)?;
            Some((
                *id,
                clicks.weight(),
                view.scope.log_novelty(&entry.item, now)?,
            ))
        }));
        view
    }

    fn add_changed(&mut self, changed: Vec<Fingerprint>, now: f64) {
        for id in changed {
            let item = self.inputs.catalog.find(id);
            if let Some(item) = item {
                self.unknown_attributes
                    .retain(|name| item.values_of(*name).next().is_none());
            }
            let item = item.filter(|_| !self.inputs.blocks.contains(&id));
            let window = item.and_then(|item| self.scope.window(item));
            let times = window.iter().flat_map(|window| [window.start, window.end]);
            self.good_until = times
                .filter(|time| is_ahead(*time, now))
                .fold(self.good_until, f64::min);
            let item = item.filter(|_| window.is_some_and(|window| window.contains(&now)));
            let member =
                item.map(|item| self.member(ViewEntry::new(&self.scope, item), Clicks::NONE));
            self.len += usize::from(member.is_some());
            self.len -= usize::from(self.get(id).is_some());
            self.overlay.insert(id, member);
        }
    }

    fn add_popular(&mut self) {
        let Some(popularity) = self.inputs.popularity.clone() else {
            return;
        };
        self.overlay.reserve(popularity.items.len().min(self.len));
        for (id, clicks) in &popularity.items {
            if let Some(entry) = self.entry(*id).cloned() {
                self.overlay.insert(*id, Some(self.member(entry, *clicks)));
            }
        }
    }

    fn member(&self, entry: ViewEntry, clicks: Clicks) -> Member {
        Member {
            shared_weight: self.log_weight_of_score(&entry).exp() + clicks.weight(),
            entry,
            clicks,
        }
    }

    /// The logarithm of a bound on what an item's score gives it.
    fn log_weight_of_score(&self, entry: &ViewEntry) -> f64 {
        let log_priors = entry.categories().map(|category| self.log_prior(category));
        self.log_floor + entry.log_score + log_priors.fold(f64::MIN, f64::max)
    }

    fn overlay_lanes(&self, now: f64) -> Lanes {
        let mut rows = Rows::default();
        for (id, member) in &self.overlay {
            let Some(member @ Member { entry, .. }) = member else {
                continue;
            };
            let item = &entry.item;
            let log_weight = if member.clicks.count > 0.0 {
                member.shared_weight.ln()
            } else {
                // The weight itself may have overflowed, or been too small to hold.
                self.log_weight_of_score(entry)
            };
            let novelty = self.scope.log_novelty(item, now);
            let exploring =
                novelty.map(|novelty| novelty + formulas::log_uncertainty(member.clicks.count));
            rows.push(
                *id,
                entry,
                log_weight + self.scope.log_age_factor(item, now),
                exploring,
            );
        }
        rows.into_lanes(self.scope.focus)
    }

    /// An item, if it qualifies.
    pub(super) fn get(&self, id: Fingerprint) -> Option<&Arc<HeldItem>> {
        Some(&self.entry(id)?.item)
    }

    pub(super) fn entry(&self, id: Fingerprint) -> Option<&ViewEntry> {
        match self.overlay.get(&id) {
            Some(member) => member.as_ref().map(|member| &member.entry),
            None => self.base.members.get(&id),
        }
    }

    pub(super) fn clicks(&self, id: Fingerprint) -> Clicks {
        self.overlaid(id)
            .map_or(Clicks::NONE, |member| member.clicks)
    }

    pub(super) fn overlaid(&self, id: Fingerprint) -> Option<&Member> {
        self.overlay.get(&id)?.as_ref()
    }

    /// Every item that qualifies.
    pub(super) fn ids(&self) -> impl Iterator<Item = Fingerprint> {
        let in_base = self
            .base
            .members
            .keys()
            .filter(|id| !self.overlay.contains_key(id));
        let overlaid = self
            .overlay
            .iter()
            .filter_map(|(id, member)| member.as_ref().map(|_| id));
        in_base.chain(overlaid).copied()
    }

    pub(super) fn log_prior(&self, category: Fingerprint) -> f64 {
        self.log_priors.get(&category).copied().unwrap_or(0.0)
    }

    pub(super) fn warnings(&self) -> impl Iterator<Item = Warning> {
        let conditions = self.scope.filter.conditions().iter();
        let unknown = conditions.filter(|c| self.unknown_attributes.contains(&c.attribute));
        let problem = "is in the filter, but no item has it";
        unknown.map(move |c| Warning::about("unknown_attribute", "the attribute", &c.name, problem))
    }

    /// Whether [`View::new`] would give the same again.
    pub(crate) fn is_current(&self, inputs: &ViewInputs, now: f64) -> bool {
        let popularity = |inputs: &ViewInputs| inputs.popularity.as_ref().map(Arc::as_ptr);
        now < self.good_until
            && Arc::ptr_eq(&self.inputs.catalog, &inputs.catalog)
            && Arc::ptr_eq(&self.inputs.blocks, &inputs.blocks)
            && popularity(&self.inputs) == popularity(inputs)
            && self.base.successor.get().is_none()
    }

    pub(crate) fn has_stale_base(&self, now: f64) -> bool {
        self.changes >= MANY_CHANGES || now >= self.base.loose_from
    }

    /// Makes the base that the next view will take, and returns its size. Feeds can go on meanwhile.
    pub(crate) fn renew_base(&self, now: f64) -> usize {
        let next = || Arc::new(Base::new(&self.scope, &self.inputs, now));
        self.base.successor.get_or_init(next).heap_bytes
    }

    pub(crate) fn inputs(&self) -> &ViewInputs {
        &self.inputs
    }

    pub(crate) fn shares_base_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.base, &other.base)
    }

    pub(crate) fn base_bytes(&self) -> usize {
        self.base.heap_bytes
    }

    /// Its memory without the base and the catalog. This counts popularity and the blocks too, since a
    /// view that is left behind keeps its own.
    pub(crate) fn overlay_bytes(&self) -> usize {
        size_of::<Self>()
            + self.scope.filter.heap_bytes()
            + self
                .inputs
                .popularity
                .as_ref()
                .map_or(0, |popularity| popularity.heap_bytes())
            + self.inputs.blocks.capacity() * size_of::<Fingerprint>()
            + self.lanes.heap_bytes()
            + self.contenders.heap_bytes()
            + self.overlay.capacity() * size_of::<(Fingerprint, Member)>()
            + self.log_priors.capacity() * size_of::<(Fingerprint, f64)>()
    }
}

/// The logarithms of the factor on every score, and of the further factors by category.
fn priors(inputs: &ViewInputs) -> (f64, IdMap<f64>) {
    let (catalog, Some(popularity)) = (&inputs.catalog, &inputs.popularity) else {
        return (0.0, IdMap::default());
    };
    let items = catalog.item_count().max(1);
    let log_mean_score = catalog.by_id.weight().ln() - (items as f64).ln();
    let log_floor =
        formulas::floor(popularity.total, items).ln() - constants::SCORE_POWER * log_mean_score;
    let memberships: usize = catalog.groups.iter().map(|group| group.drawable).sum();
    let groups = catalog.group_fingerprints().zip(&catalog.groups);
    let prior = |(category, group): (_, &Group)| {
        let share_of_items = group.drawable.max(1) as f64 / memberships.max(1) as f64;
        (
            category,
            formulas::category_prior(popularity, category, share_of_items).ln(),
        )
    };
    match catalog.groups.len() {
        0 | 1 => (log_floor, IdMap::default()),
        _ => (log_floor, groups.map(prior).collect()),
    }
}
