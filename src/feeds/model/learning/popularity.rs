//! What everyone has clicked in a catalog.

use super::{Clock, Clocks, Tally, constants};
use crate::feeds::model::Fingerprint;
use crate::feeds::model::fingerprint::IdMap;
use crate::limits::LARGEST_COUNT;

/// The counts hold at the time of the latest click. A catalog that gets none stays as it was, since
/// nothing better is known, and a log of any age teaches what it would have taught live.
#[derive(Debug)]
pub(crate) struct Popularity {
    pub as_of: f64,
    pub clocks: Clocks,
    /// The clicks on all items.
    pub total: f64,
    /// The items that are most clicked, or were most clicked lately.
    pub items: Vec<(Fingerprint, Clicks)>,
    pub(crate) categories: IdMap<f64>,
    /// The clicks on items that have a category.
    pub categorised: f64,
}

/// What clicks say of one item.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clicks {
    pub count: f64,
    /// Above 1 if it is rising.
    pub trend: f64,
}

/// The most clicked items, at one pace of fading. Each number is the logarithm of a count plus the
/// clock's exponent.
#[derive(Debug, Default)]
pub(crate) struct TopList {
    pub log_total: f64,
    pub log_counts: Vec<(Fingerprint, f64)>,
}

impl Clicks {
    pub(crate) const NONE: Self = Self {
        count: 0.0,
        trend: 1.0,
    };

    /// What they give the item in everyone's feed.
    pub(crate) fn weight(self) -> f64 {
        self.count * self.trend
    }
}

impl Popularity {
    /// How many items of each top list a feed knows. The others count as having no clicks.
    pub(crate) const TOP_ITEMS: usize = 4_096;
    /// An item leaves a top list when its clicks have faded below this.
    pub(super) const LEAST_CLICKS: f64 = 1e-4;
    /// For each top list, how many times as fast as the popularity clock it fades.
    pub(crate) const PACES: [f64; 2] = [1.0, constants::FAST_FADING];

    pub(crate) fn new(
        as_of: f64,
        clocks: Clocks,
        top_lists: [TopList; 2],
        categories: &Tally,
    ) -> Self {
        let exponent = clocks.exponent(Clock::Popularity, as_of);
        let count = |top_list: usize, log: f64| {
            (log - Self::PACES[top_list] * exponent)
                .exp()
                .min(LARGEST_COUNT)
        };
        let mut counts: IdMap<[f64; 2]> = IdMap::default();
        counts.reserve(top_lists[0].log_counts.len());
        for (index, top_list) in top_lists.iter().enumerate() {
            let found = top_list
                .log_counts
                .iter()
                .map(|(id, log)| (*id, count(index, *log)));
            for (id, count) in found.filter(|(_, count)| *count >= Self::LEAST_CLICKS) {
                counts.entry(id).or_default()[index] = count;
            }
        }
        let [total, fast_total] = [0, 1].map(|index| count(index, top_lists[index].log_total));
        let clicks = |(id, [slow, fast]): (Fingerprint, [f64; 2])| {
            let count = slow.max(fast);
            let trend = trend(count, fast, fast_total / total.max(Self::LEAST_CLICKS));
            (id, Clicks { count, trend })
        };
        Self {
            as_of,
            clocks,
            total,
            items: counts.into_iter().map(clicks).collect(),
            categories: categories.counts_at(exponent).collect(),
            categorised: categories.total_at(exponent),
        }
    }

    /// The exponent at which to read the lists that follow a clock.
    pub(crate) fn exponent(&self, clock: Clock) -> f64 {
        self.clocks.exponent(clock, self.as_of)
    }

    pub(super) fn clicks_in(&self, category: Fingerprint) -> f64 {
        self.categories.get(&category).copied().unwrap_or(0.0)
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.items.capacity() * size_of::<(Fingerprint, Clicks)>() + 32 * self.categories.len()
    }
}

/// The factor on all that clicks give an item: its recent clicks over those that were to be expected.
fn trend(slow: f64, fast: f64, fast_over_slow_totals: f64) -> f64 {
    (fast + 1.0) / (slow * fast_over_slow_totals + 1.0)
}
