//! What a comparison says, and what a reader asks of one.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::time::json::rfc3339;

/// A distribution held against another, or against its own baseline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Comparison {
    /// The name of the distribution that was examined.
    pub name: String,
    /// The instant that the counts hold for: Unix seconds in Rust, RFC 3339 in JSON.
    #[serde(with = "rfc3339")]
    #[cfg_attr(feature = "server", schema(value_type = String, format = DateTime))]
    pub as_of: f64,
    /// The Jensen–Shannon divergence in bits: 0 for equal shares, 1 for no bin in common.
    pub divergence: f64,
    /// Whether either side has dropped bins, or is so near its `max_bins` that it may have. One that was
    /// dropped and came back can then pass for a mover, and `surprise` is 0 for small changes.
    pub capped: bool,
    /// Trending only: whether the baseline is still so like the distribution itself that a true rise
    /// or fall may not show. That lasts for less than one half-life after its first event.
    pub too_young: bool,
    /// Trending only: recent events a second, over all bins.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<f64>,
    /// Trending only: usual events a second, over all bins.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline_rate: Option<f64>,
    /// The most surprising rise first, the most surprising fall last.
    pub bins: Vec<Departure>,
}

/// How one bin departs from its baseline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Departure {
    /// Its name.
    pub bin: String,
    /// Its expected count.
    pub count: f64,
    /// Its share now.
    pub p: f64,
    /// Its share in the baseline.
    pub baseline_p: f64,
    /// `p / baseline_p`. A riser is taken to have at least half a count in the baseline.
    pub lift: f64,
    /// The difference of the shares in standard deviations; negative for a fall.
    pub surprise: f64,
    /// Trending only: its recent events a second.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<f64>,
    /// Trending only: its usual events a second.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline_rate: Option<f64>,
}

/// Which bins of a [`Comparison`] to keep.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct CompareOptions {
    pub(crate) top: Option<usize>,
    pub(crate) bottom: Option<usize>,
    pub(crate) min_count: f64,
    pub(crate) max_age: Duration,
}

impl Default for CompareOptions {
    fn default() -> Self {
        Self {
            top: None,
            bottom: None,
            min_count: 5.0,
            max_age: Duration::ZERO,
        }
    }
}

impl CompareOptions {
    /// Every bin that has, or was expected to have, a count of 5.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps only the first `count` bins, and any that [`CompareOptions::bottom`] keeps.
    pub fn top(mut self, count: usize) -> Self {
        self.top = Some(count);
        self
    }

    /// Keeps only the last `count` bins, and any that [`CompareOptions::top`] keeps.
    pub fn bottom(mut self, count: usize) -> Self {
        self.bottom = Some(count);
        self
    }

    /// Keeps a bin only if its count, or the count expected of it, is at least this.
    pub fn min_count(mut self, count: f64) -> Self {
        self.min_count = count;
        self
    }

    /// Accepts an answer that lacks what was written up to so long ago. Otherwise any write makes
    /// the next comparison read every bin.
    pub fn max_age(mut self, age: Duration) -> Self {
        self.max_age = age;
        self
    }

    /// The most that are kept of so many bins.
    pub(crate) fn most_kept(&self, bins: usize) -> usize {
        match (self.top, self.bottom) {
            (None, None) => bins,
            (top, bottom) => bins.min(top.unwrap_or(0).saturating_add(bottom.unwrap_or(0))),
        }
    }
}
