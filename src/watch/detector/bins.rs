//! Which bins of a distribution are tracked, and each bin's part in a step.

use super::anomaly::AnomalyBin;
use super::bin::{Bin, Others, Phase, Said, Whole, phase};
use super::codec::stored;
use super::forecast::Expected;
use super::rating::Direction;
use super::running::{NEXT_TO_NOTHING, Ratio};
use super::source::Source;
use super::span::Span;
use super::step::Step;
use super::tuning::tuning;

pub(super) const TRACKED_BINS: usize = 24;
/// The names of the tracked bins take at most this much. A bin without one is still judged, but
/// cannot be listed in a step in which it has no events.
const NAME_BYTES: usize = 480;
/// So many bins that are not tracked are considered in each step, the largest first.
const CANDIDATES: usize = 3;

/// A bin's part in a span.
pub(super) struct Part<'a> {
    pub name: &'a str,
    pub observed: f64,
    pub expected: f64,
}

impl<'a> Part<'a> {
    /// The bins of a step where no shares are known, so that they divide what was expected.
    pub(super) fn all_of(step: &'a Step, expected: f64) -> Vec<Self> {
        let share = expected / step.total.max(NEXT_TO_NOTHING);
        let part = |(name, count): &'a (String, f64)| Self {
            name,
            observed: *count,
            expected: count * share,
        };
        step.bins.iter().map(part).collect()
    }

    pub(super) fn listed(&self) -> AnomalyBin {
        AnomalyBin {
            bin: self.name.to_owned(),
            observed: self.observed,
            expected: self.expected,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Bins {
    pub tracked: Vec<Bin>,
    /// The largest bin of each step that is not tracked. A bin starts as its heir, so that one
    /// that arrives with a burst is an anomaly at once.
    pub newcomer: Bin,
    /// The level of all the bins that are not tracked, together.
    pub rest: Ratio,
}
stored!(Bins: tracked, newcomer, rest);

impl Bins {
    pub(super) fn erase(&mut self, name: &str) {
        self.tracked.retain(|bin| bin.source != Source::bin(name));
    }

    /// The direction in which a bin is departing.
    pub(super) fn away(&self, source: Source) -> Option<Direction> {
        let bin = self.tracked.iter().find(|bin| bin.source == source)?;
        bin.series.away()
    }

    fn usual_total(&self, whole: &Expected, phase: Phase) -> f64 {
        let tracked = self
            .tracked
            .iter()
            .map(|bin| bin.mean(whole, whole.mean, phase));
        let rest = whole.shape(whole.mean) * self.rest.get().unwrap_or(0.0);
        (tracked.sum::<f64>() + rest).max(NEXT_TO_NOTHING)
    }

    /// The step's bins and the tracked ones that it lacks, with their shares of the total that was
    /// expected.
    pub(super) fn parts<'a>(
        &'a self,
        span: &Span,
        whole: &Expected,
        step: &'a Step,
    ) -> Vec<Part<'a>> {
        let phase = phase(span);
        let scale = whole.mean / self.usual_total(whole, phase);
        let mut parts = Part::all_of(
            step,
            if self.tracked.is_empty() {
                whole.mean
            } else {
                0.0
            },
        );
        let sources: Vec<_> = parts.iter().map(|part| Source::bin(part.name)).collect();
        for bin in &self.tracked {
            let expected = bin.mean(whole, whole.mean, phase) * scale;
            if let Some(index) = sources.iter().position(|source| *source == bin.source) {
                parts[index].expected = expected;
            } else if !bin.name.is_empty() {
                let observed = expected.min(step.most_unnamed());
                parts.push(Part {
                    name: &bin.name,
                    observed,
                    expected,
                });
            }
        }
        parts
    }

    /// Judges and learns a span. Returns what the bins say that have anything to.
    pub(super) fn take(&mut self, span: &Span, mut whole: Whole, step: &Step) -> Vec<Said> {
        let is_start = self.newcomer.series.is_learning(span, 0);
        if !whole.is_ordinary && is_start {
            return Vec::new();
        }
        let (expected, phase) = (whole.expected, phase(span));
        whole.rescaled = whole
            .rescaled
            .filter(|&factor| self.have_moved(&expected, phase, factor));
        let others = Others {
            phase,
            usual_total: self.usual_total(&expected, phase),
            newcomer: self.newcomer.mean(&expected, expected.most, phase),
            unnamed: step.most_unnamed(),
        };
        let sources: Vec<_> = step
            .bins
            .iter()
            .map(|(name, _)| Source::bin(name))
            .collect();
        let largest_new = self.admit_some(step, &sources, is_start);

        let (mut rest, mut news) = (whole.count, Vec::new());
        // A silence teaches the bins nothing, but it does end the rise of one.
        let is_silence = !whole.is_ordinary && whole.count == 0.0;
        let is_judged = |bin: &&mut Bin| !is_silence || bin.series.departure.is_some();
        for bin in self.tracked.iter_mut().filter(is_judged) {
            let index = sources.iter().position(|source| *source == bin.source);
            let count = index.map_or(0.0, |index| step.bins[index].1);
            rest -= count;
            let said = bin.take(span, &whole, &others, count);
            if said.signal.direction.or(said.stands_out).is_some() || said.signal.ended.is_some() {
                news.push(said);
            }
        }
        if !is_silence {
            self.newcomer.take(span, &whole, &others, largest_new);
        }
        self.rest.scale(whole.rescaled.unwrap_or(1.0));
        if whole.is_ordinary {
            let weight = span.weight(span.steps_in(tuning().level_memory));
            self.rest
                .add(weight, rest.max(0.0) * span.count(), span.count());
        }
        news
    }

    /// Whether the bins that have not departed by themselves are now nearer to `factor` times
    /// their means than to those.
    fn have_moved(&self, whole: &Expected, phase: Phase, factor: f64) -> bool {
        let leanings = self.tracked.iter().filter(|bin| bin.is_calm()).map(|bin| {
            let gap = (factor.sqrt() - 1.0) * bin.mean(whole, whole.mean, phase).sqrt();
            gap * (bin.series.recent.get() - gap / 2.0)
        });
        leanings.sum::<f64>() > 0.0
    }

    /// Begins to track the largest new bins, if they deserve it. Returns what a newcomer counted.
    fn admit_some(&mut self, step: &Step, sources: &[Source], is_start: bool) -> f64 {
        let is_new = |source: &Source| self.tracked.iter().all(|bin| bin.source != *source);
        let bins = step.bins.iter().zip(sources);
        let mut new: Vec<_> = bins.filter(|bin| is_new(bin.1)).map(|bin| bin.0).collect();
        new.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        // The bins of the first steps are no newcomers.
        let founders = if is_start {
            TRACKED_BINS
                .saturating_sub(self.tracked.len())
                .min(new.len())
        } else {
            0
        };
        for (name, _) in &new[..founders] {
            self.track(name, Bin::default());
        }
        for (name, count) in new[founders..].iter().take(CANDIDATES) {
            if self.tracked.len() < TRACKED_BINS || self.evict_for(*count) {
                self.track(name, self.newcomer.heir());
            }
        }
        new.get(founders).map_or(0.0, |bin| bin.1)
    }

    /// Drops the bin with the fewest recent events, if a new one with `count` is well above it or
    /// above what newcomers have. Returns whether it did.
    fn evict_for(&mut self, count: f64) -> bool {
        let calm = self
            .tracked
            .iter()
            .enumerate()
            .filter(|(_, bin)| bin.series.departure.is_none());
        let least = calm.min_by(|a, b| a.1.level.sum().total_cmp(&b.1.level.sum()));
        let beaten = least.filter(|(_, bin)| 2.0 * bin.level().min(self.newcomer.level()) < count);
        let index = beaten.map(|(index, _)| index);
        index.map(|index| self.tracked.remove(index)).is_some()
    }

    fn track(&mut self, name: &str, mut bin: Bin) {
        let used: usize = self.tracked.iter().map(|bin| bin.name.len()).sum();
        if used + name.len() <= NAME_BYTES {
            name.clone_into(&mut bin.name);
        }
        bin.source = Source::bin(name);
        self.tracked.push(bin);
    }
}
