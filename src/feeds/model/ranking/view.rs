//! The items that qualify under one scope, with the weights that all viewers share.
//!
//! A view has two layers. The base holds every item, and is slow to make. The overlay holds those that
//! have changed since, and is made again with each change. Where the overlay has an item, the base's
//! rows for it are ignored.

use std::sync::Arc;

use super::base::{Base, Lanes, Rows, ViewEntry, ViewInputs, is_ahead};
use super::finders::Finders;
use super::race::StepBudget;
use super::scope::Scope;
use super::sieve::PassCounts;
use crate::feeds::model::fingerprint::IdMap;
use crate::feeds::model::{Filter, Fingerprint, HeldItem, Warning};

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
    pub(super) overlay: IdMap<Option<ViewEntry>>,
    pub(super) lanes: Lanes,
    /// Those of the overlay, with the leads of both layers.
    pub(super) finders: Finders,
    pub(super) pass_counts: PassCounts,
    /// How many items qualify.
    pub(super) len: usize,
    /// The logarithm of the factor that turns a score into a weight.
    pub(super) log_floor: f64,
    unknown_attributes: Vec<Fingerprint>,
    changes: usize,
    good_until: f64,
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
        let others = kept.map_or(catalog.item_count(), |kept| kept.1.len());
        others * (BYTES_PER_ITEM + rows_per_item * BYTES_PER_ROW)
            + catalog
                .words
                .min(catalog.words.div_ceil(catalog.item_count().max(1)) * others)
                * Finders::BYTES_PER_WORD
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
        let mut view = Self {
            overlay: IdMap::default(),
            lanes: Lanes::default(),
            finders: Finders::default(),
            pass_counts: PassCounts::default(),
            len: base.members.len(),
            log_floor: inputs.log_floor(&scope),
            unknown_attributes: base.unknown_attributes.clone(),
            changes: changed.len(),
            good_until: base.next_change(now),
            scope,
            inputs,
            base,
        };
        view.add_changed(changed, now);
        let mut rows = Rows::default();
        for (id, entry) in &view.overlay {
            let Some(entry) = entry else { continue };
            rows.push(&view.scope, *id, entry, now);
            if view.scope.is_learned {
                view.finders
                    .add(*id, &entry.item, entry.is_above_mean(view.log_floor));
            }
        }
        view.lanes = rows.into_lanes(view.scope.focus);
        view.finders
            .inherit_leads(&view.base.finders, |id| view.overlay.contains_key(&id));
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
            let member = item.map(|item| ViewEntry::new(&self.scope, item));
            self.len += usize::from(member.is_some());
            self.len -= usize::from(self.get(id).is_some());
            self.overlay.insert(id, member);
        }
    }

    /// An item, if it qualifies.
    pub(super) fn get(&self, id: Fingerprint) -> Option<&Arc<HeldItem>> {
        Some(&self.entry(id)?.item)
    }

    pub(super) fn entry(&self, id: Fingerprint) -> Option<&ViewEntry> {
        match self.overlay.get(&id) {
            Some(member) => member.as_ref(),
            None => self.base.members.get(&id),
        }
    }

    /// About how many items have a word, and those of each layer if they are few.
    pub(super) fn with_word(&self, word: Fingerprint) -> (usize, [&[Fingerprint]; 2]) {
        let [(new, of_overlay), (old, of_base)] =
            [&self.finders, &self.base.finders].map(|layer| layer.with_word(word));
        (new + old, [of_overlay, of_base])
    }

    /// The other items that share a rare word with one, each with the logarithm of how alike it is.
    pub(super) fn worded_like(&self, id: Fingerprint) -> IdMap<f64> {
        let words = self
            .inputs
            .catalog
            .find(id)
            .map_or(&[][..], |item| item.words());
        let mut alike = IdMap::<f64>::default();
        for word in words {
            let (count, layers) = self.with_word(*word);
            let rarity = (self.len as f64 / count.max(1) as f64).ln_1p();
            for other in layers.into_iter().flatten().filter(|other| **other != id) {
                *alike.entry(*other).or_default() += rarity * rarity;
            }
        }
        alike.into_iter().map(|(id, sum)| (id, sum.ln())).collect()
    }

    /// How many of its items pass a filter, or `None` if finding that out would take too many steps.
    pub(super) fn count_passing(&self, filter: &Filter, budget: &StepBudget) -> Option<usize> {
        if filter.conditions().is_empty() {
            return Some(self.len);
        }
        let can_afford = |steps| {
            budget.spend(steps);
            !budget.is_spent()
        };
        let members = &self.base.members;
        self.pass_counts.get(filter, || {
            let in_base = self.base.pass_counts.get(filter, || {
                can_afford(members.len()).then(|| {
                    members
                        .values()
                        .filter(|entry| filter.admits(&entry.item))
                        .count()
                })
            })?;
            let passes = |entry: Option<&ViewEntry>| {
                usize::from(entry.is_some_and(|entry| filter.admits(&entry.item)))
            };
            let correct = |count, (id, new): (_, &Option<_>)| {
                count + passes(new.as_ref()) - passes(members.get(id))
            };
            can_afford(self.overlay.len()).then(|| self.overlay.iter().fold(in_base, correct))
        })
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

    pub(super) fn warnings(&self) -> impl Iterator<Item = Warning> {
        let conditions = self.scope.filter.conditions().iter();
        let unknown = conditions.filter(|c| self.unknown_attributes.contains(&c.attribute));
        let problem = "is in the filter, but no item has it";
        unknown.map(move |c| Warning::about("unknown_attribute", "the attribute", &c.name, problem))
    }

    /// Whether [`View::new`] would give the same again.
    pub(crate) fn is_current(&self, inputs: &ViewInputs, now: f64) -> bool {
        now < self.good_until
            && Arc::ptr_eq(&self.inputs.catalog, &inputs.catalog)
            && Arc::ptr_eq(&self.inputs.blocks, &inputs.blocks)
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

    /// Its memory without the base and the catalog. This counts the blocks too, since a
    /// view that is left behind keeps its own.
    pub(crate) fn overlay_bytes(&self) -> usize {
        size_of::<Self>()
            + self.scope.filter.heap_bytes()
            + self.inputs.blocks.capacity() * size_of::<Fingerprint>()
            + self.lanes.heap_bytes()
            + self.finders.heap_bytes()
            + self.overlay.capacity() * size_of::<(Fingerprint, ViewEntry)>()
    }
}
