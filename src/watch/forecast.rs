//! The volume to expect: a level, refined by the daily and weekly cycles where there are any.

use std::f64::consts::LN_2;

use super::codec::{narrow, stored};
use super::season::{Ratio, Season};
use super::tuning::{HOUR, Span, WEEK};

/// A level is the mean of at least this many clumps of events, however long they take to come.
const LEVEL_CLUMPS: f64 = 20.0;

/// What a step should count.
#[derive(Clone, Copy, Debug)]
pub(super) struct Expected {
    pub mean: f64,
    /// The least and the greatest mean that would be no surprise.
    pub least: f64,
    pub most: f64,
    /// Whether this time of the week has been seen before.
    pub knows_week: bool,
}

impl Expected {
    pub(super) fn allow(&mut self, mean: f64) {
        self.least = self.least.min(mean);
        self.most = self.most.max(mean);
    }
}

/// The level, and the gains of the two cycles.
type Gains = [f64; 3];

/// The normal before a lasting change. A return to it is no anomaly.
#[derive(Clone, Debug, Default, PartialEq)]
struct Former {
    gains: [f32; 3],
    until: i64,
}
stored!(Former: gains, until);

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Forecast {
    /// Recent events over recent steps.
    level: Ratio,
    pub season: Option<Box<Season>>,
    former: Option<Former>,
}
stored!(Forecast: level, season, former);

impl Forecast {
    pub(super) fn level(&self) -> Option<f64> {
        self.level.value().map(|level| level.max(0.0))
    }

    fn gains(&self) -> Gains {
        let gain = |cycle: usize| self.season.as_ref().map_or(1.0, |s| s.cycles[cycle].gain());
        [self.level().unwrap_or(0.0), gain(0), gain(1)]
    }

    /// The forecast for `shift` seconds after the span, and what each cycle alone would say.
    fn mean(&self, span: &Span, shift: f64, gains: Gains) -> (f64, [Option<f64>; 2]) {
        let (mut mean, mut alone) = (gains[0], [None; 2]);
        if let Some(season) = &self.season {
            let position = (span.middle() + shift) / Season::slot_seconds(span);
            for (place, cycle) in season.cycles.iter().enumerate() {
                alone[place] = cycle.rate(position).map(|rate| rate * gains[place + 1]);
                mean = alone[place].map_or(mean, |own| cycle.blend(mean, own));
            }
        }
        (mean, alone)
    }

    fn former_mean(&self, span: &Span) -> Option<f64> {
        let former = self
            .former
            .as_ref()
            .filter(|former| span.index < former.until)?;
        Some(
            self.mean(span, 0.0, former.gains.map(|gain| gain.max(0.0).into()))
                .0,
        )
    }

    pub(super) fn expect(&self, span: &Span) -> Expected {
        let gains = self.gains();
        let (mean, alone) = self.mean(span, 0.0, gains);
        let mut expected = Expected {
            mean,
            least: mean,
            most: mean,
            knows_week: alone[1].is_some(),
        };
        // No time zone is known, so every cycle may come an hour early or late, as it does when
        // clocks change. The week is allowed in full, since it may know of a day that is unlike the others.
        if self.season.is_some() {
            for shift in [-HOUR, -HOUR / 2.0, 0.0, HOUR / 2.0, HOUR] {
                let (mean, [_, week]) = self.mean(span, shift, gains);
                expected.allow(mean);
                expected.allow(week.unwrap_or(mean));
            }
        }
        for _ in alone.iter().filter(|cycle| cycle.is_none()) {
            expected.allow(expected.least / span.tuning.unseen_cycle);
            expected.allow(expected.most * span.tuning.unseen_cycle);
        }
        expected.allow(self.former_mean(span).unwrap_or(mean));
        expected
    }

    /// Learns from an ordinary span, with `count` events a step that come in clumps of `clump`.
    pub(super) fn learn(&mut self, span: &Span, count: f64, mean: f64, clump: f64) {
        self.learn_trust(span, count);
        let steps = span.steps_in(span.tuning.level_half_life) / LN_2;
        let enough = LEVEL_CLUMPS * clump;
        let kept = span.kept(steps, mean.max(count), enough);
        self.level.add(kept, count * span.count(), span.count());
        if let Some(season) = &mut self.season {
            season.count(span, count, false);
            let position = span.middle() / Season::slot_seconds(span);
            for cycle in &mut season.cycles {
                let Some(rate) = cycle.rate(position) else {
                    continue;
                };
                if cycle.gain.value().is_none() {
                    cycle.gain.add(0.0, enough, enough);
                }
                cycle
                    .gain
                    .add(kept, count * span.count(), rate * span.count());
            }
        }
        self.former.take_if(|former| span.index >= former.until);
    }

    fn learn_trust(&mut self, span: &Span, count: f64) {
        let gains = self.gains();
        let (mut simpler, (_, alone)) = (gains[0], self.mean(span, 0.0, gains));
        let cycles = self.season.iter_mut().flat_map(|season| &mut season.cycles);
        for (cycle, own) in cycles.zip(alone) {
            if let Some(own) = own {
                let blended = cycle.blend(simpler, own);
                cycle.learn_trust(span, simpler, own, count);
                simpler = blended;
            }
        }
    }

    /// Learns from a span that is far from the forecast, but like this time last week. That tells
    /// of the cycles, and not of the level.
    pub(super) fn learn_habit(&mut self, span: &Span, count: f64) {
        self.learn_trust(span, count);
        if let Some(season) = &mut self.season {
            season.count(span, count, true);
        }
    }

    /// Lets an anomalous span go by as if it had been what was expected.
    pub(super) fn pass_over(&mut self, span: &Span, mean: f64) {
        if let Some(season) = &mut self.season {
            season.count(span, mean, false);
        }
    }

    /// Takes `factor` times the forecast as the new normal.
    pub(super) fn adopt(&mut self, span: &Span, factor: f64) {
        self.former = Some(Former {
            gains: self.gains().map(narrow),
            until: span.index + span.steps_in(WEEK) as i64,
        });
        for ratio in self.ratios() {
            ratio.scale(factor);
        }
    }

    /// Sets the level afresh, for a distribution of which next to nothing was expected.
    pub(super) fn restart(&mut self, span: &Span, level: f64) {
        let steps = span.steps_in(span.tuning.level_half_life);
        self.season = None;
        self.level.add(0.0, level * steps, steps);
    }

    /// Goes back to the normal before the last lasting change, if `count` is nearer to that.
    pub(super) fn revert(&mut self, span: &Span, count: f64, mean: f64) -> bool {
        let distance = |mean: f64| (count.sqrt() - mean.sqrt()).abs();
        let is_nearer = self
            .former_mean(span)
            .is_some_and(|former| distance(former) < distance(mean));
        let present = self.gains().map(narrow);
        let Some(former) = self.former.as_mut().filter(|_| is_nearer) else {
            return false;
        };
        let gains = std::mem::replace(&mut former.gains, present);
        for (ratio, gain) in self.ratios().zip(gains) {
            ratio.set(gain.into());
        }
        true
    }

    fn ratios(&mut self) -> impl Iterator<Item = &mut Ratio> {
        let cycles = self.season.iter_mut().flat_map(|season| &mut season.cycles);
        std::iter::once(&mut self.level).chain(cycles.map(|cycle| &mut cycle.gain))
    }
}
