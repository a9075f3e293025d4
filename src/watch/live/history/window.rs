//! A stretch of history summed by bin: where the events came from, against what was normal then.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::api::json::write_count;
use crate::limits::WINDOW_BINS;
use crate::time::json::rfc3339;
use crate::watch::detector::{LISTED_BINS, Row, rounded};

/// What a watched distribution counted in a stretch of time, beside what was expected of it.
///
/// `bins` and `other` add up to the totals. Times are Unix seconds in Rust, and RFC 3339 in JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Window {
    /// The start of the first row of history that it covers.
    #[serde(with = "rfc3339")]
    #[cfg_attr(feature = "server", schema(value_type = String, format = DateTime))]
    pub since: f64,
    /// The end of the last, or the present if that row is still open.
    #[serde(with = "rfc3339")]
    #[cfg_attr(feature = "server", schema(value_type = String, format = DateTime))]
    pub until: f64,
    /// False if the history lacks a part of the time that was asked for.
    pub complete: bool,
    /// Whether the watch is still too young for its forecasts to be trusted.
    pub learning: bool,
    /// The events.
    #[serde(serialize_with = "write_count")]
    pub observed: f64,
    /// The events that were expected. Of an open step, only the part that has passed counts.
    pub expected: f64,
    /// Up to 100, the one with the most events first. One that had none is listed if some were expected.
    pub bins: Vec<WindowBin>,
    /// All the bins that are not listed.
    pub other: OtherBins,
}

/// One bin's part in a [`Window`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct WindowBin {
    /// Its name.
    pub bin: String,
    /// Its events.
    #[serde(serialize_with = "write_count")]
    pub observed: f64,
    /// The events that were expected of it; 0 if it has no usual share.
    pub expected: f64,
    /// Present and true if some of its events may be in `other`, since there were too many bins to name.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
}

/// The part of a [`Window`] that belongs to no listed bin.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct OtherBins {
    /// Their events.
    #[serde(serialize_with = "write_count")]
    pub observed: f64,
    /// The events that were expected of them.
    pub expected: f64,
}

impl Window {
    /// Divides what was expected as the events of `usual` were, for a watch that learns no shares.
    pub(crate) fn share_out(&mut self, usual: Option<&Self>) {
        self.bins.retain(|bin| bin.observed > 0.0);
        self.bins.iter_mut().for_each(|bin| bin.expected = 0.0);
        let mut left = self.expected;
        let each = usual.map_or(0.0, |usual| self.expected / usual.observed);
        for WindowBin { bin, observed, .. } in usual.iter().flat_map(|usual| &usual.bins) {
            let expected = rounded((each * observed).min(left));
            // A bin that is not listed is known to have had nothing only if no events are unnamed.
            let may_join = self.other.observed == 0.0 && self.bins.len() < WINDOW_BINS;
            match self.bins.iter_mut().find(|own| own.bin == *bin) {
                Some(own) => own.expected = expected,
                None if may_join && expected > 0.0 => self.bins.push(WindowBin {
                    bin: bin.clone(),
                    observed: 0.0,
                    expected,
                    partial: false,
                }),
                None => continue,
            }
            left = rounded(left - expected);
        }
        self.other.expected = left;
    }
}

/// The rows that leave bins out, and about how many events one bin could have unseen in them.
#[derive(Clone, Copy, Default)]
struct Doubt {
    rows: usize,
    events: f64,
}

impl Doubt {
    fn add(&mut self, events: f64) {
        self.rows += 1;
        self.events += events;
    }
}

#[derive(Default)]
struct BinSum {
    observed: f64,
    expected: f64,
    /// The part of the window's doubt that is in rows which have all of this bin's events.
    cleared: Doubt,
}

impl BinSum {
    fn size(&self) -> f64 {
        self.observed.max(self.expected)
    }
}

#[derive(Default)]
pub(super) struct WindowSum {
    seconds: f64,
    as_of: f64,
    covered: Option<Range<i64>>,
    has_gaps: bool,
    observed: f64,
    other_expected: f64,
    doubt: Doubt,
    bins: HashMap<Arc<str>, BinSum>,
}

impl WindowSum {
    /// A step lasts `seconds`, and nothing is expected of the time after `as_of`.
    pub(super) fn new(seconds: f64, as_of: f64) -> Self {
        Self {
            seconds,
            as_of,
            ..Self::default()
        }
    }

    /// Adds the next row.
    pub(super) fn add(&mut self, Row { index, steps, row }: &Row) {
        let covered = self.covered.get_or_insert(*index..*index);
        self.has_gaps |= covered.end != *index;
        covered.end = index + steps;

        let passed = (self.as_of / self.seconds - *index as f64).clamp(0.0, *steps as f64);
        // The shares were rounded one by one, and must again make a whole.
        let parts = row.other_expected + row.bins.iter().map(|bin| bin.expected).sum::<f64>();
        let scale = passed * row.expected / parts.max(f64::MIN_POSITIVE);
        let scale = if parts > 0.0 { scale } else { 0.0 };
        self.observed += row.observed;
        self.other_expected += row.other_expected * scale;

        let counts = row.bins.iter().map(|bin| bin.observed);
        let unnamed = (row.observed - counts.clone().sum::<f64>()).max(0.0);
        let unseen = counts.filter(|count| *count > 0.0).fold(unnamed, f64::min);
        if row.is_partial {
            self.doubt.add(unseen);
        }
        for bin in &row.bins {
            let sum = self.bins.entry(bin.name.clone()).or_default();
            sum.observed += bin.observed;
            sum.expected += bin.expected * scale;
            if row.is_partial && !bin.is_partial {
                sum.cleared.add(unseen);
            }
        }
    }

    pub(super) fn finish(self, asked: Range<f64>, learning: bool) -> Option<Window> {
        let covered = self.covered?;
        let [since, end] = [covered.start, covered.end].map(|index| index as f64 * self.seconds);
        let mut sums: Vec<_> = self.bins.into_iter().collect();
        sums.sort_by(|a, b| b.1.size().total_cmp(&a.1.size()).then(a.0.cmp(&b.0)));
        let mut bins = Vec::new();
        let mut other_expected = self.other_expected;
        for (rank, (name, sum)) in sums.into_iter().enumerate() {
            // A count that may be short is given only where hiding the bin would mislead more.
            let partial = sum.cleared.rows < self.doubt.rows;
            let matters = rank < LISTED_BINS && sum.size() > self.doubt.events - sum.cleared.events;
            if (matters || !partial) && bins.len() < WINDOW_BINS && rounded(sum.size()) > 0.0 {
                bins.push(WindowBin {
                    bin: name.to_string(),
                    observed: rounded(sum.observed),
                    expected: rounded(sum.expected),
                    partial,
                });
            } else {
                other_expected += sum.expected;
            }
        }
        bins.sort_by(|a, b| b.observed.total_cmp(&a.observed));
        let listed = |figure: fn(&WindowBin) -> f64| bins.iter().map(figure).sum::<f64>();
        let other = OtherBins {
            observed: rounded((self.observed - listed(|bin| bin.observed)).max(0.0)),
            expected: rounded(other_expected),
        };
        Some(Window {
            since,
            until: end.min(self.as_of).max(since),
            complete: !self.has_gaps && since <= asked.start && asked.end <= end,
            learning,
            observed: rounded(self.observed),
            expected: rounded(listed(|bin| bin.expected) + other.expected),
            bins,
            other,
        })
    }
}
