//! The total to expect: a level, refined by the daily and weekly cycles where there are any.

use super::codec::stored;
use super::cycle::{Cycle, slot_seconds};
use super::running::{NEXT_TO_NOTHING, Ratio};
use super::span::{DAY, FEWEST_STEPS, HOUR, Span, WEEK};
use super::tuning::tuning;

/// A cycle not yet seen may move the traffic by this factor, as a night or a weekend does.
const UNSEEN_CYCLE: f64 = 2.0;

/// What a step should count.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Expected {
    pub mean: f64,
    /// The least and the greatest mean that would be no surprise.
    pub least: f64,
    pub most: f64,
    /// The further factor by which cycles that have not been seen may move it.
    pub doubt: f64,
    /// The mean of all times of the day and the week.
    pub level: f64,
    /// The mean without the longest cycle that is known.
    pub simpler: f64,
}

impl Expected {
    pub(super) fn exactly(mean: f64, level: f64) -> Self {
        Self {
            mean,
            least: mean,
            most: mean,
            doubt: 1.0,
            level,
            simpler: mean,
        }
    }

    /// A mean over the level: how busy a time it stands for.
    pub(super) fn shape(&self, mean: f64) -> f64 {
        if self.level > NEXT_TO_NOTHING {
            mean / self.level
        } else {
            1.0
        }
    }

    pub(super) fn knows_day(&self) -> bool {
        self.doubt <= UNSEEN_CYCLE
    }

    /// Whether it is a time at which next to nothing comes.
    pub(super) fn is_idle(&self) -> bool {
        self.mean < self.level / 10.0
    }

    pub(super) fn allow(&mut self, mean: f64) {
        self.least = self.least.min(mean);
        self.most = self.most.max(mean);
    }
}

/// What a span was, which decides what learns from it. A slot that has not been seen learns from any.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Teaching {
    /// It teaches everything.
    Ordinary,
    /// It departed as it did a week ago, which tells of the cycles and not of the level.
    Habit,
    /// It has departed for an hour, with events. While a cycle is new, that may be the cycle.
    Long,
    Fault,
}

/// Both cycles, and the slot that is being counted.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Season {
    /// The day, then the week.
    pub cycles: [Cycle; 2],
    pub slot: i64,
    /// Events over steps in that slot so far: as they came, and with faults left out.
    pub raw: Ratio,
    pub taught: Ratio,
}
stored!(Season: cycles, slot, raw, taught);

impl Season {
    fn end_slot(&mut self, level: f64) {
        let rates = [&mut self.raw, &mut self.taught].map(|rate| std::mem::take(rate).get());
        let [Some(raw), Some(taught)] = rates else {
            return;
        };
        let mut simpler = level;
        for cycle in &mut self.cycles {
            let held = cycle.slot(self.slot);
            cycle.learn_slot(
                self.slot,
                if held.is_some() { taught } else { raw },
                simpler,
            );
            simpler = held.map_or(simpler, |held| cycle.blend(simpler, held));
        }
    }

    /// Learns how far each cycle is to be trusted and scaled, from an ordinary span.
    fn learn_weights(&mut self, span: &Span, level: f64, count: f64) {
        let position = span.middle() / slot_seconds(span);
        let mut simpler = level;
        for cycle in &mut self.cycles {
            let Some(held) = cycle.at(position) else {
                break;
            };
            let (offered, blended) = (held * cycle.gain() - simpler, cycle.blend(simpler, held));
            // Quiet hours weigh as much as busy ones.
            let weighed = offered * span.count() / (2.0 * simpler + offered).max(NEXT_TO_NOTHING);
            let weight = span.weight(span.steps_in(2.0 * WEEK));
            cycle
                .trust
                .add(weight, weighed * (count - simpler), weighed * offered);
            if cycle.gain.get().is_none() {
                cycle.gain = Ratio::new(1.0, level * span.steps_in(DAY));
            }
            let weight = span.weight(span.steps_in(tuning().level_memory));
            cycle
                .gain
                .add(weight, count * span.count(), held * span.count());
            simpler = blended;
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Forecast {
    /// Recent events over recent steps.
    pub level: Ratio,
    pub season: Option<Box<Season>>,
}
stored!(Forecast: level, season);

impl Forecast {
    pub(super) fn level(&self) -> f64 {
        self.level.get().unwrap_or(0.0).max(0.0)
    }

    fn rounds(&self, cycle: usize) -> Option<i64> {
        self.season
            .as_ref()
            .map(|season| season.cycles[cycle].rounds())
    }

    pub(super) fn is_on_first_day(&self) -> bool {
        self.rounds(0) == Some(0)
    }

    pub(super) fn add_cycles(&mut self, span: &Span) {
        if span.seconds <= DAY && self.season.is_none() {
            let cycles = [Cycle::new(span, 1), Cycle::new(span, 7)];
            self.season = Some(Box::new(Season {
                cycles,
                ..Season::default()
            }));
        }
    }

    /// Returns `None` before the first step.
    pub(super) fn expect(&self, span: &Span) -> Option<Expected> {
        let level = self.level.get()?.max(0.0);
        let mut expected = Expected::exactly(level, level);
        expected.doubt = if span.seconds > DAY {
            1.0
        } else {
            UNSEEN_CYCLE * UNSEEN_CYCLE
        };
        let slot_seconds = slot_seconds(span);
        let position = span.middle() / slot_seconds;
        // The cycles may come an hour early or late, and an edge may lie anywhere in its slot.
        let reach = HOUR / slot_seconds
            + if span.seconds < slot_seconds {
                0.5
            } else {
                0.0
            };
        let near = (position - reach).floor() as i64..=(position + reach).floor() as i64;
        for cycle in self.season.iter().flat_map(|season| &season.cycles) {
            let Some(held) = cycle.at(position) else {
                break;
            };
            let ([least, most], simpler) = (cycle.extremes(near.clone(), held), expected);
            expected = Expected {
                mean: cycle.blend(simpler.mean, held),
                least: cycle.blend(simpler.least, least).min(least * cycle.gain()),
                most: cycle.blend(simpler.most, most).max(most * cycle.gain()),
                doubt: simpler.doubt / UNSEEN_CYCLE,
                level,
                simpler: simpler.mean,
            };
            // What was seen only once may have been a fault.
            if cycle.rounds() < 2 {
                expected.allow(simpler.least);
                expected.allow(simpler.most);
            }
        }
        Some(expected)
    }

    /// Learns a span that had `count` events a step.
    pub(super) fn learn(
        &mut self,
        span: &Span,
        count: f64,
        expected: &Expected,
        teaching: Teaching,
    ) {
        let (level, is_long) = (self.level(), teaching == Teaching::Long);
        if teaching == Teaching::Ordinary || (is_long && self.is_on_first_day()) {
            let weight = span.weight(span.steps_in(tuning().level_memory));
            self.level.add(weight, count * span.count(), span.count());
        }
        let is_fault = teaching == Teaching::Fault || (is_long && self.rounds(1) != Some(0));
        let Some(season) = &mut self.season else {
            return;
        };
        let slot = (span.middle() / slot_seconds(span)).floor() as i64;
        if slot != season.slot {
            season.end_slot(level);
            season.slot = slot;
        }
        let is_surprise = !(expected.least..=expected.most).contains(&count);
        let taught = if is_fault && is_surprise {
            expected.mean
        } else {
            count
        };
        season.raw.add(0.0, count * span.count(), span.count());
        season.taught.add(0.0, taught * span.count(), span.count());
        if teaching == Teaching::Ordinary {
            season.learn_weights(span, level, count);
        }
    }

    /// Scales all of it to a new level, or back to the one before that.
    pub(super) fn set_level(&mut self, level: f64, is_back: bool) {
        let factor = level / self.level();
        self.season.take_if(|_| !factor.is_finite());
        let Some(season) = &mut self.season else {
            // So little was known that this is as good as a new watch.
            self.level = Ratio::new(level, FEWEST_STEPS.into());
            return;
        };
        self.level.set(level);
        for cycle in &mut season.cycles {
            // A cycle that was in its first round at the change was not scaled then.
            let was_scaled =
                cycle.rounds() >= 2 || (cycle.gain() * factor).ln().abs() < cycle.gain().ln().abs();
            if was_scaled || !is_back {
                cycle.gain.scale(factor);
            }
        }
    }
}
