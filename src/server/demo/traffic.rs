//! A model of the traffic that a watch looks at, with a fault planted in it.

use std::f64::consts::TAU;
use std::ops::Range;

use rand::Rng;
use rand_distr::{Distribution, Poisson};

pub(super) const DAY: f64 = 86_400.0;

/// Each is far past the alarm line, so that no change of the detector's constants hides it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    /// The two smallest bins gain several times the usual total.
    Spike,
    /// Every bin keeps a small part of its events.
    Drop,
    Silence,
    /// The smallest bin takes most of the others' events.
    Mix,
}

#[derive(Clone, Copy)]
pub(super) enum Life {
    /// It has always been there, and is busiest at this hour of the day, in UTC.
    Daily { peak_hour: f64 },
    /// It is steady, and is deleted and launched again at this interval.
    Relaunched { every: f64 },
}

/// The traffic of one distribution. Times are Unix seconds.
pub(super) struct Source {
    pub name: &'static str,
    /// The largest comes first.
    pub bins: &'static [&'static str],
    pub events_a_second: f64,
    /// The step of its watch.
    pub step: f64,
    /// The start of its first step.
    pub born: f64,
    pub life: Life,
    /// A fault, and the seconds since its latest launch in which it lasts.
    pub fault: Option<(Fault, Range<f64>)>,
}

pub(super) struct Event {
    pub at: f64,
    pub bin: &'static str,
    pub by: f64,
}

impl Source {
    /// Its latest launch, at or before a time.
    pub(super) fn launched_by(&self, time: f64) -> f64 {
        match self.life {
            Life::Daily { .. } => self.born,
            Life::Relaunched { every } => self.born + ((time - self.born) / every).floor() * every,
        }
    }

    /// The events of a span, in time order: at most one for each bin in each step.
    pub(super) fn events(&self, span: Range<f64>, rng: &mut impl Rng) -> Vec<Event> {
        let mut events = Vec::new();
        let mut from = span.start;
        while from < span.end {
            let to = (((from / self.step).floor() + 1.0) * self.step).min(span.end);
            let at = f64::midpoint(from, to);
            for (rank, &bin) in self.bins.iter().enumerate() {
                let by = poisson(self.rate(rank, at) * (to - from), rng);
                if by > 0.0 {
                    events.push(Event { at, bin, by });
                }
            }
            from = to;
        }
        events
    }

    /// A bin's events a second.
    fn rate(&self, rank: usize, time: f64) -> f64 {
        let total = self.events_a_second * self.busyness(time);
        let zipf = |rank: usize| 1.0 / (rank + 1) as f64;
        let usual = zipf(rank) / (0..self.bins.len()).map(zipf).sum::<f64>();
        let age = time - self.launched_by(time);
        let fault = self.fault.as_ref().filter(|(_, ages)| ages.contains(&age));
        let from_last = self.bins.len() - 1 - rank;
        let share = match (fault.map(|(fault, _)| *fault), from_last) {
            (Some(Fault::Spike), 0) => usual + 3.0,
            (Some(Fault::Spike), 1) => usual + 1.0,
            (Some(Fault::Drop), _) => 0.08 * usual,
            (Some(Fault::Silence), _) => 0.0,
            (Some(Fault::Mix), 0) => 0.4 * usual + 0.6,
            (Some(Fault::Mix), _) => 0.4 * usual,
            (Some(Fault::Spike) | None, _) => usual,
        };
        total * share
    }

    /// The traffic at a time of day, over its mean. A day is about three times as busy as a night.
    fn busyness(&self, time: f64) -> f64 {
        let Life::Daily { peak_hour } = self.life else {
            return 1.0;
        };
        let angle = TAU * (time / DAY - peak_hour / 24.0);
        1.0 + 0.5 * angle.cos() - 0.08 * (2.0 * angle).cos()
    }
}

pub(super) fn poisson(mean: f64, rng: &mut impl Rng) -> f64 {
    Poisson::new(mean).map_or(0.0, |law| law.sample(rng))
}
