//! Filters that keep much of a large catalog.
//!
//! A view of their own would be nearly as large as the catalog, so a few dozen would push each other out
//! of the cache. They share the unfiltered view instead, and the draw passes over what they rule out.

use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;

use crate::feeds::model::{Catalog, Filter};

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

    pub(super) fn get(
        &self,
        filter: &Filter,
        count: impl FnOnce() -> Option<usize>,
    ) -> Option<usize> {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = lock().get(&filter.digest()) {
            return Some(*known);
        }
        let count = count()?;
        let mut counts = lock();
        if counts.len() == REMEMBERED_FILTERS {
            counts.clear();
        }
        counts.insert(filter.digest(), count);
        Some(count)
    }
}
