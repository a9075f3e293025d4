//! Filters that keep much of a large catalog.
//!
//! A view of their own would be nearly as large as the catalog, so a few dozen would push each other out
//! of the cache. They share the unfiltered view instead, and the draw passes over what they rule out.

use std::sync::Mutex;

use foldhash::HashMap;

use super::base::ViewEntry;
use super::race::StepBudget;
use super::view::View;
use crate::feeds::model::{Catalog, Filter};
use crate::support::sync::lock;

/// A smaller catalog's views cost little to keep.
const LARGE_CATALOG: usize = 10_000;
const SAMPLE: usize = 48;
/// A filter is wide if it keeps this much of the sample, by number and by score.
const WIDE: f64 = 0.2;
/// For how many filters a layer remembers its count.
const REMEMBERED_FILTERS: usize = 1_024;

pub(super) fn is_wide(filter: &Filter, catalog: &Catalog) -> bool {
    if filter.conditions().is_empty() || catalog.item_count() < LARGE_CATALOG {
        return false;
    }
    // Items lie in order of their hashes, so the first are as good as any.
    let sample = catalog.by_id.first_entries(SAMPLE);
    let sample = sample.iter();
    let (mut kept, mut all) = ([0.0; 2], [0.0; 2]);
    for entry in sample.clone() {
        let share = f64::from(filter.admits(&entry.item));
        kept = [kept[0] + share, kept[1] + share * entry.score];
        all = [all[0] + 1.0, all[1] + entry.score];
    }
    // Only a view of its own could tell whether any item has such an attribute.
    let is_known = |attribute| {
        sample
            .clone()
            .any(|entry| entry.item.values_of(attribute).next().is_some())
    };
    kept[0] >= WIDE * all[0]
        && kept[1] >= WIDE * all[1]
        && filter
            .conditions()
            .iter()
            .all(|one| is_known(one.attribute))
}

/// How many items pass each of some filters, by the filter's digest.
#[derive(Default)]
pub(super) struct PassCounts(Mutex<HashMap<u128, usize>>);

impl PassCounts {
    /// The most that it takes in a view of so many items.
    pub(super) fn bytes(items: usize) -> usize {
        (64 * REMEMBERED_FILTERS).min(8 * items)
    }

    fn get(&self, filter: &Filter, count: impl FnOnce() -> Option<usize>) -> Option<usize> {
        if let Some(known) = lock(&self.0).get(&filter.digest()) {
            return Some(*known);
        }
        let count = count()?;
        let mut counts = lock(&self.0);
        if counts.len() == REMEMBERED_FILTERS {
            counts.clear();
        }
        counts.insert(filter.digest(), count);
        Some(count)
    }
}

impl View {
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
}
