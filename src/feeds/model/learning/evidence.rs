//! What an instance knows of a catalog's clicks and pages. It is changed in place, item by item.

use std::collections::BTreeSet;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use super::features::quick_ln;
use super::item_counts::{
    CLICK_PACES, CLICKS, COUNTS, CREDITED, IGNORED, MOST_LOG_GROWTH, PACES, SEEN, fading,
};
use super::{Clock, Clocks, ItemCounts, Ranker, Tally};
use crate::feeds::model::Fingerprint;
use crate::feeds::model::fingerprint::IdMap;

/// An item's entry in the table and in each chart, with the room that those leave free.
const BYTES_PER_ITEM: usize = 400;

/// The counts hold at the time of the latest click. A catalog that gets none stays as it was, since
/// nothing better is known.
pub(crate) struct Evidence {
    pub as_of: f64,
    pub ranker: Arc<Ranker>,
    /// The sums over all items.
    pub totals: ItemCounts,
    pub categories: IdMap<f64>,
    /// The clicks on items that have a category.
    pub categorised: f64,
    clocks: Clocks,
    /// All counts in `items` are stated as of this exponent, so that one factor brings any up to date.
    origin: f64,
    factors: [f64; COUNTS],
    items: IdMap<ItemCounts>,
    /// For each pace, the clicked items by the bits of their counts, which sort as the counts do.
    charts: [BTreeSet<(u64, Fingerprint)>; CLICK_PACES],
}

/// Feeds read it while it is brought up to date. Nobody holds it for longer than it takes to score a page.
pub(crate) struct SharedEvidence(RwLock<Evidence>);

impl SharedEvidence {
    pub(crate) fn new(evidence: Evidence) -> Arc<Self> {
        Arc::new(Self(RwLock::new(evidence)))
    }

    pub(crate) fn read(&self) -> RwLockReadGuard<'_, Evidence> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn change<T>(&self, change: impl FnOnce(&mut Evidence) -> T) -> T {
        change(&mut self.0.write().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Evidence {
    /// How many items an instance keeps the counts of. The others count as having none.
    pub(crate) const MOST_ITEMS: usize = 32_768;

    pub(crate) fn new(as_of: f64, clocks: Clocks) -> Self {
        Self {
            as_of,
            ranker: Arc::default(),
            totals: ItemCounts::default(),
            categories: IdMap::default(),
            categorised: 0.0,
            clocks,
            origin: clocks.exponent(Clock::Popularity, as_of),
            factors: [1.0; COUNTS],
            items: IdMap::default(),
            charts: Default::default(),
        }
    }

    /// Moves on to a later click. This comes before the items that it changed are put.
    pub(crate) fn advance(
        &mut self,
        as_of: f64,
        clocks: Clocks,
        totals: ItemCounts,
        categories: &Tally,
    ) {
        (self.as_of, self.clocks) = (as_of, clocks);
        let now = self.exponent(Clock::Popularity);
        if PACES[0] * (now - self.origin).abs() > MOST_LOG_GROWTH {
            self.origin = now;
            self.charts = Default::default();
            for (id, counts) in std::mem::take(&mut self.items) {
                self.put(id, counts);
            }
        }
        self.factors = fading(now - self.origin);
        self.totals = totals.moved_to(now.max(totals.at));
        self.categories = categories.counts_at(now).collect();
        self.categorised = categories.total_at(now);
    }

    pub(crate) fn put(&mut self, id: Fingerprint, counts: ItemCounts) {
        let counts = counts.moved_to(self.origin);
        self.remove(id);
        for (chart, count) in self.charts.iter_mut().zip(counts.counts) {
            if count > 0.0 {
                chart.insert((count.to_bits(), id));
            }
        }
        self.items.insert(id, counts);
        // Dropping many at once spreads the cost of finding them.
        if self.items.len() > Self::MOST_ITEMS * 5 / 4 {
            let worth = |(id, counts): (&Fingerprint, &ItemCounts)| (counts.log_worth(), *id);
            let mut all: Vec<_> = self.items.iter().map(worth).collect();
            all.select_nth_unstable_by(Self::MOST_ITEMS, |a, b| b.0.total_cmp(&a.0));
            all[Self::MOST_ITEMS..]
                .iter()
                .for_each(|(_, id)| self.remove(*id));
        }
    }

    fn remove(&mut self, id: Fingerprint) {
        let counts = self
            .items
            .remove(&id)
            .into_iter()
            .flat_map(|old| old.counts);
        for (chart, count) in self.charts.iter_mut().zip(counts) {
            chart.remove(&(count.to_bits(), id));
        }
    }

    /// An item's counts as they are now.
    pub(crate) fn of(&self, id: Fingerprint) -> ItemCounts {
        self.brought_up(self.stored(id))
    }

    #[inline]
    pub(crate) fn stored(&self, id: Fingerprint) -> ItemCounts {
        self.items.get(&id).copied().unwrap_or_default()
    }

    /// Stored counts as they are now.
    pub(crate) fn brought_up(&self, mut found: ItemCounts) -> ItemCounts {
        for (count, factor) in found.counts.iter_mut().zip(self.factors) {
            *count *= factor;
        }
        found
    }

    /// The items with their clicks at one pace, the most clicked first.
    pub(crate) fn chart(&self, pace: usize) -> impl Iterator<Item = (Fingerprint, f64)> {
        let factor = self.factors[pace];
        let entry = move |(bits, id): &(u64, Fingerprint)| (*id, f64::from_bits(*bits) * factor);
        self.charts[pace].iter().rev().map(entry)
    }

    /// The exponent at which to read what follows a clock.
    pub(crate) fn exponent(&self, clock: Clock) -> f64 {
        self.clocks.exponent(clock, self.as_of)
    }

    pub(crate) fn exponent_at(&self, time: f64) -> f64 {
        self.clocks.exponent(Clock::Popularity, time)
    }

    /// The credited clicks that an ordinary item would have had from as many pages, at one of two paces.
    pub(crate) fn expected_clicks(&self, item: &ItemCounts, pace: usize) -> f64 {
        let totals = &self.totals.counts;
        let [clicked, seen] = [totals[CREDITED[pace]], totals[SEEN[pace]]];
        item.counts[SEEN[pace]] * clicked / seen.max(clicked).max(1.0)
    }

    /// An item's click rate over the catalog's. It is near 1 while there is little evidence.
    pub(crate) fn appeal(&self, item: &ItemCounts, pace: usize) -> f64 {
        const PRIOR_CLICKS: f64 = 2.0;
        (item.counts[CREDITED[pace]] + PRIOR_CLICKS)
            / (self.expected_clicks(item, pace) + PRIOR_CLICKS)
    }

    /// The logarithm of the factor on an item that has been shown for too long without a click.
    pub(crate) fn log_fatigue(&self, item: &ItemCounts) -> f64 {
        // Clicks from elsewhere on the site would make the pages look better than they are.
        const HIGHEST_RATE: f64 = 0.1;
        let totals = &self.totals.counts;
        let rate = (totals[CLICKS] / totals[SEEN[0]].max(1.0)).min(HIGHEST_RATE);
        // Chance explains a few missing clicks. Pages are counted a second or two after their clicks,
        // which for a busy item explains many more.
        let excused = 4.0 + item.counts[0] / 200.0;
        let missed = (item.counts[IGNORED] * rate / excused).min(1e9) as f32;
        -f64::from(quick_ln(1.0 + missed * missed))
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        size_of::<Self>()
            + size_of::<Ranker>()
            + BYTES_PER_ITEM * self.items.len()
            + 32 * self.categories.len()
    }
}
