//! The volume to expect: a level, refined by the daily and weekly cycles where there are any.

use std::f64::consts::LN_2;

use super::codec::{narrow, stored};
use super::noise::{Noise, least_mean};
use super::season::{Ratio, Season};
use super::tuning::{DAY, HOUR, Span, WEEK, tuning};

const SHIFTS: [f64; 5] = [-HOUR, -HOUR / 2.0, 0.0, HOUR / 2.0, HOUR];

/// What a step should count.
#[derive(Clone, Copy, Debug)]
pub(super) struct Expected {
    pub mean: f64,
    /// The mean over the level: how busy a time of the day and the week this is.
    pub crowding: f64,
    /// The least and the greatest mean that would be no surprise.
    pub least: f64,
    pub most: f64,
    /// The same, for a step or two but not for long. These are at least as wide.
    pub briefly: (f64, f64),
}

impl Expected {
    pub(super) fn allow(&mut self, mean: f64) {
        self.least = self.least.min(mean);
        self.most = self.most.max(mean);
        self.allow_briefly(mean);
    }

    pub(super) fn allow_briefly(&mut self, mean: f64) {
        self.briefly = (self.briefly.0.min(mean), self.briefly.1.max(mean));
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
            for (index, cycle) in season.cycles.iter().enumerate() {
                alone[index] = cycle.rate(position).map(|rate| rate * gains[index + 1]);
                mean = alone[index].map_or(mean, |own| cycle.blend(mean, own));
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

    pub(super) fn expect(&self, span: &Span, noise: &Noise) -> Expected {
        let mut expected = self.expect_of_cycles(span, noise);
        expected.allow(self.former_mean(span).unwrap_or(expected.mean));
        expected
    }

    /// The same without the normal from before a lasting change.
    pub(super) fn expect_of_cycles(&self, span: &Span, noise: &Noise) -> Expected {
        let gains = self.gains();
        let (mean, alone) = self.mean(span, 0.0, gains);
        let mut expected = Expected {
            mean,
            crowding: mean / gains[0].max(least_mean(span)),
            least: mean,
            most: mean,
            briefly: (mean, mean),
        };
        if let Some(season) = &self.season {
            self.allow_cycles(span, season, noise, &mut expected);
        }
        // The first night and the first weekend are quieter than what came before them, and the
        // first morning is busier.
        let [day, week] = alone;
        if day.is_none() {
            expected.allow(expected.most * tuning().unseen_cycle);
        }
        for _ in [day, week].iter().filter(|cycle| cycle.is_none()) {
            expected.allow(expected.least / tuning().unseen_cycle);
        }
        expected
    }

    /// No time zone is known, so every cycle may come an hour early or late, as it does when clocks
    /// change. The week is allowed in full where it stands out from the noise, since it may know of
    /// a day that is unlike the others. Where it knows nothing yet, so is any day that it has seen.
    fn allow_cycles(&self, span: &Span, season: &Season, noise: &Noise, expected: &mut Expected) {
        let (gains, slot_seconds) = (self.gains(), Season::slot_seconds(span));
        let week_at = |shift: f64| {
            let rate = season.cycles[1].slot((span.middle() + shift) / slot_seconds)?;
            Some(rate * gains[2])
        };
        let stands_out = |rate: f64, mean: f64, slots: f64| {
            let steps = slots * slot_seconds / span.seconds;
            let mean = mean.max(least_mean(span));
            noise.deviation(rate * steps, mean * steps).abs() > tuning().clip
        };
        let own = expected.mean;
        for shift in SHIFTS {
            let mean = self.mean(span, shift, gains).0;
            let week = week_at(shift).unwrap_or(mean);
            expected.allow(mean);
            if stands_out(week, mean, 1.0) {
                expected.allow(week);
            }
        }
        // A difference too small to show in one slot can still add up in the long window.
        let slots = (3.0 * tuning().long_window * span.seconds / slot_seconds).max(1.0);
        if week_at(0.0).is_none() {
            for days in 1..7 {
                let rates = SHIFTS
                    .iter()
                    .filter_map(|shift| week_at(shift - f64::from(days) * DAY));
                let rate = rates.sum::<f64>() / SHIFTS.len() as f64;
                if rate > own && stands_out(rate, own, slots) {
                    expected.allow(rate);
                }
            }
        }
    }

    /// Learns from an ordinary span, with `count` events a step that come in clumps of `clump`.
    pub(super) fn learn(&mut self, span: &Span, count: f64, mean: f64, clump: f64) {
        self.learn_trust(span, count);
        let steps = span.steps_in(tuning().level_half_life) / LN_2;
        let enough = tuning().level_clumps * clump;
        let kept = span.kept(steps, mean.max(count), enough);
        // On the first day the level must follow the cycle, or the cycle would be learned as noise.
        let level_kept = if span.time_of(span.age) < DAY {
            kept.min(span.kept(
                span.steps_in(tuning().first_day_memory) / 2.0,
                mean.max(count),
                10.0 * enough,
            ))
        } else {
            kept
        };
        self.level
            .add(level_kept, count * span.count(), span.count());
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
    }

    /// Forgets the former normal once a change has lasted a week, and returns whether it did.
    pub(super) fn settle(&mut self, span: &Span) -> bool {
        self.former
            .take_if(|former| span.index >= former.until)
            .is_some()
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
        let steps = span.steps_in(tuning().level_half_life);
        self.season = None;
        self.level.add(0.0, level * steps, steps);
    }

    /// Goes back to the normal before the last lasting change, if `count` is nearer to that.
    pub(super) fn revert(&mut self, span: &Span, count: f64, mean: f64) -> bool {
        let distance = |mean: f64| (count.sqrt() - mean.sqrt()).abs();
        let is_nearer = self
            .former_mean(span)
            .is_some_and(|former| distance(former) < distance(mean));
        let Some(former) = self.former.take_if(|_| is_nearer) else {
            return false;
        };
        for (ratio, gain) in self.ratios().zip(former.gains) {
            ratio.set(gain.into());
        }
        true
    }

    fn ratios(&mut self) -> impl Iterator<Item = &mut Ratio> {
        let cycles = self.season.iter_mut().flat_map(|season| &mut season.cycles);
        std::iter::once(&mut self.level).chain(cycles.map(|cycle| &mut cycle.gain))
    }
}
