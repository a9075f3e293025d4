//! The most clicked items, at one half-life.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::sampling::log_add;

/// An item's index in the catalog.
pub(super) type ItemIndex = usize;

pub(super) struct PopularList {
    decay_rate: f64,
    /// The logarithm of each item's clicks, each counted as e^(rate × the time since the log's first).
    /// These sort as the decayed counts do, and never have to be brought up to date.
    log_clicks: Vec<f64>,
    log_total: f64,
    ranking: BTreeSet<(Reverse<i64>, ItemIndex)>,
}

impl PopularList {
    pub(super) fn new(items: usize, half_life_hours: u32) -> Self {
        Self {
            decay_rate: std::f64::consts::LN_2 / (3_600.0 * f64::from(half_life_hours)),
            log_clicks: vec![f64::NEG_INFINITY; items],
            log_total: f64::NEG_INFINITY,
            ranking: BTreeSet::new(),
        }
    }

    pub(super) fn click(&mut self, item: ItemIndex, by: f64, elapsed: f64) {
        // Billionths of a logarithm are fine enough to rank by, and can be a key.
        let rank = |log_clicks: f64| (Reverse((log_clicks * 1e9) as i64), item);
        let (log_clicks, log_gain) = (
            &mut self.log_clicks[item],
            by.ln() + self.decay_rate * elapsed,
        );
        self.ranking.remove(&rank(*log_clicks));
        *log_clicks = log_add(*log_clicks, log_gain);
        self.log_total = log_add(self.log_total, log_gain);
        self.ranking.insert(rank(*log_clicks));
    }

    pub(super) fn ranked(&self) -> impl Iterator<Item = ItemIndex> {
        self.ranking.iter().map(|(_, item)| *item)
    }

    /// An item's part of all clicks. There must have been one.
    pub(super) fn share(&self, item: ItemIndex) -> f64 {
        (self.log_clicks[item] - self.log_total).exp()
    }
}
