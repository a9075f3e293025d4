//! The rows of a history: what some steps counted, beside what was expected of them.

use std::sync::Arc;

use super::step::Step;

/// The most bins that a step of history lists, and an anomaly besides those that departed themselves.
pub(crate) const LISTED_BINS: usize = 5;
/// The most bins that a row names: those that a model tracks, and the largest of the others.
pub(crate) const ROW_BINS: usize = 29;
/// With more bins than this, a row leaves out the small ones of which nothing was expected. Their
/// names seldom recur, so they would take most of a history's bytes.
const FEW_BINS: usize = 24;

/// One step, a run of empty steps, or the sum of several.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Row {
    pub index: i64,
    pub steps: i64,
    pub row: Figures,
}

/// What was observed is that of the whole row, and the forecasts are those of each of its steps.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Figures {
    pub observed: f64,
    pub expected: f64,
    pub low: f64,
    pub high: f64,
    pub score: f64,
    pub bins: Vec<RowBin>,
    /// What was expected of the bins that it does not name.
    pub other_expected: f64,
    /// Whether a bin that it does not name may have had events.
    pub is_partial: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RowBin {
    pub name: Arc<str>,
    pub observed: f64,
    pub expected: f64,
    /// Whether it may have had more events than these.
    pub is_partial: bool,
}

impl Figures {
    /// A step's counts. `forecasts` has each of its bins in order, and then those that it lacks.
    pub(super) fn of<'a>(
        step: &Step,
        expected: f64,
        forecasts: impl Iterator<Item = (&'a str, f64)>,
    ) -> Self {
        let is_partial = step.most_unnamed() > 0.0;
        let bin = |(index, (name, expected)): (usize, (&str, f64))| RowBin {
            name: name.into(),
            observed: step.bins.get(index).map_or(0.0, |bin| rounded(bin.1)),
            expected,
            is_partial: (step.head_starts.get(index)).map_or(is_partial, |start| *start > 0.0),
        };
        let mut bins: Vec<RowBin> = forecasts.enumerate().map(bin).collect();
        bins.retain(|bin| bin.observed > 0.0 || bin.expected > 0.0);
        let named: f64 = bins.iter().map(|bin| bin.expected).sum();
        let mut figures = Self {
            observed: rounded(step.total),
            expected,
            bins,
            other_expected: (expected - named).max(0.0),
            is_partial,
            ..Self::default()
        };
        figures.trim(1.0);
        figures
    }

    /// Puts the bin with the most events first.
    pub(crate) fn sort_bins(&mut self) {
        self.bins.sort_unstable_by(|a, b| {
            let by_events = b.observed.total_cmp(&a.observed);
            by_events.then_with(|| a.name.cmp(&b.name))
        });
    }

    /// Keeps the largest bins and those of which the most was expected, so one that went dark stays.
    fn trim(&mut self, steps: f64) {
        self.sort_bins();
        if self.bins.len() <= FEW_BINS {
            return;
        }
        let size = |bin: &RowBin| match bin.expected {
            0.0 => 0.0,
            expected => bin.observed.max(expected * steps),
        };
        let rest = &mut self.bins[LISTED_BINS..];
        rest.sort_by(|a, b| size(b).total_cmp(&size(a)));
        let kept = LISTED_BINS + rest.partition_point(|bin| size(bin) > 0.0);
        for bin in self.bins.drain(kept.min(ROW_BINS)..) {
            self.other_expected += bin.expected;
            self.is_partial |= bin.observed > 0.0;
        }
    }
}

impl Row {
    pub(crate) fn end(&self) -> i64 {
        self.index + self.steps
    }

    /// Adds a later row to this one. Nothing was expected of any steps between the two.
    pub(crate) fn merge(&mut self, later: &Self) {
        let steps = later.end() - self.index;
        let [own_weight, weight] = [self.steps, later.steps].map(|part| part as f64 / steps as f64);
        let mean = |own: f64, other: f64| own * own_weight + other * weight;
        let (sum, next) = (&mut self.row, &later.row);
        for bin in &mut sum.bins {
            let same = next.bins.iter().find(|same| same.name == bin.name);
            bin.observed = rounded(bin.observed + same.map_or(0.0, |same| same.observed));
            bin.expected = mean(bin.expected, same.map_or(0.0, |same| same.expected));
            bin.is_partial |= same.map_or(next.is_partial, |same| same.is_partial);
        }
        for bin in &next.bins {
            if sum.bins.iter().all(|known| known.name != bin.name) {
                sum.bins.push(RowBin {
                    expected: mean(0.0, bin.expected),
                    is_partial: bin.is_partial || sum.is_partial,
                    ..bin.clone()
                });
            }
        }
        sum.observed = rounded(sum.observed + next.observed);
        sum.expected = mean(sum.expected, next.expected);
        sum.other_expected = mean(sum.other_expected, next.other_expected);
        sum.low = mean(sum.low, next.low);
        sum.high = mean(sum.high, next.high);
        sum.score = sum.score.max(next.score);
        sum.is_partial |= next.is_partial;
        sum.trim(steps as f64);
        self.steps = steps;
    }
}

/// Rounds to three decimals, the precision of the smallest increment.
pub(crate) fn rounded(value: f64) -> f64 {
    (value * 1e3).round() / 1e3
}
