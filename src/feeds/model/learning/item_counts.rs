//! The faded counts of one item. `items.lua` does the same in Redis.

use serde::{Deserialize, Serialize};

use crate::limits::LARGEST_COUNT;

/// How many times as fast as the catalog's `half_life` each count fades. The first five are clicks,
/// which by default halve in 17 minutes, 2 hours, 9 hours, 3 days and 48 days.
pub(crate) const PACES: [f64; COUNTS] = [
    256.0, 40.0, 8.0, 1.0, 0.0625, 1.0, 0.25, 1.0, 0.25, 1.0, 1.0,
];
pub(crate) const COUNTS: usize = 11;
pub(crate) const CLICK_PACES: usize = 5;

pub(crate) const RISING: usize = 2;
/// The clicks that fade at the catalog's `half_life`.
pub(crate) const CLICKS: usize = 3;
pub(crate) const LASTING: usize = 4;
/// The clicks that were credited to a page, at two paces. The first also forgets all but about the
/// last 40, so that a busy item's rate follows a change of taste however soon that comes.
pub(crate) const CREDITED: [usize; 2] = [5, 6];
/// The times that it was shown, each weighted by how much its slot is looked at, at the same paces.
pub(crate) const SEEN: [usize; 2] = [7, 8];
pub(crate) const SHOWN: usize = 9;
/// As [`SEEN`], but only since its last click.
pub(crate) const IGNORED: usize = 10;

/// Every time in it is an exponent of the popularity clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ItemCounts {
    /// When the counts held.
    #[serde(skip)]
    pub at: f64,
    /// Its first and its last click, if it has had any.
    pub clicked: Option<[f64; 2]>,
    pub counts: [f64; COUNTS],
}

/// What is left of each count after the clock's exponent has risen by `elapsed`.
pub(crate) fn fading(elapsed: f64) -> [f64; COUNTS] {
    // Going back must not overflow, whatever was stored.
    PACES.map(|pace| (-pace * elapsed).min(MOST_LOG_GROWTH).exp())
}

/// The largest count, times e to this power, is still a float.
pub(super) const MOST_LOG_GROWTH: f64 = 600.0;

impl ItemCounts {
    /// The counts as they are at another time.
    pub(crate) fn moved_to(mut self, at: f64) -> Self {
        for (count, left) in self.counts.iter_mut().zip(fading(at - self.at)) {
            *count *= left;
        }
        Self { at, ..self }
    }

    /// The same, with that time as 0, which is how an export has them.
    pub(crate) fn relative_to(self, at: f64) -> Self {
        Self {
            at: 0.0,
            clicked: self.clicked.map(|times| times.map(|time| time - at)),
            counts: self.moved_to(at.max(self.at)).counts,
        }
    }

    pub(crate) fn add_click(&mut self, by: f64, at: f64) {
        let [first, last] = self.clicked.unwrap_or([at; 2]);
        if self.clicked.is_none() && self.counts[SHOWN] == 0.0 {
            self.at = at;
        }
        *self = self.moved_to(at.max(self.at));
        let left = fading(self.at - at);
        for (count, left) in self.counts.iter_mut().zip(left).take(CLICK_PACES) {
            *count = (*count + by * left).min(LARGEST_COUNT);
        }
        self.clicked = Some([first.min(at), last.max(at)]);
        if at >= last {
            self.counts[IGNORED] = 0.0;
        }
    }

    /// Orders items by how much is known of them, whenever their counts held.
    pub(super) fn log_worth(&self) -> f64 {
        (self.counts[LASTING] + 0.01 * self.counts[SHOWN]).ln() + PACES[LASTING] * self.at
    }
}
