//! A daily or a weekly cycle: the usual count of a step in each of its slots.

use std::ops::RangeInclusive;

use super::codec::stored;
use super::running::{Coarse, Ratio};
use super::span::{DAY, Span};
use super::tuning::tuning;

/// A cycle is kept by the half-hour, or by the step if that is longer.
pub(super) fn slot_seconds(span: &Span) -> f64 {
    DAY / (DAY / span.seconds).floor().clamp(1.0, 48.0)
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Cycle {
    pub slots: Vec<Coarse>,
    /// The slots learned so far, counting each round anew.
    pub visits: i64,
    /// Recent events over what the slots hold. It follows growth sooner than the slots would.
    pub gain: Ratio,
    /// How much of this cycle's difference from the simpler forecast has come true, by least squares.
    pub trust: Ratio,
}
stored!(Cycle: slots, visits, gain, trust);

impl Cycle {
    pub(super) fn new(span: &Span, days: usize) -> Self {
        let slots = days * (DAY / slot_seconds(span)).round() as usize;
        Self {
            slots: vec![Coarse::UNKNOWN; slots],
            ..Self::default()
        }
    }

    fn index(&self, slot: i64) -> Option<usize> {
        Some(slot.checked_rem_euclid(self.slots.len() as i64)? as usize)
    }

    pub(super) fn gain(&self) -> f64 {
        self.gain.get().unwrap_or(1.0).max(0.0)
    }

    /// The rounds that it has seen whole.
    pub(super) fn rounds(&self) -> i64 {
        self.visits / self.slots.len().max(1) as i64
    }

    /// Moves a simpler forecast towards what this cycle holds, as far as it has earned.
    pub(super) fn blend(&self, simpler: f64, held: f64) -> f64 {
        let trust = self.trust.get().unwrap_or(0.5).clamp(0.0, 1.0);
        simpler + trust * (held * self.gain() - simpler)
    }

    pub(super) fn slot(&self, slot: i64) -> Option<f64> {
        self.slots[self.index(slot)?].known()
    }

    /// What it holds for a position in slots, between the middles of the two nearest.
    pub(super) fn at(&self, position: f64) -> Option<f64> {
        let slot = position.floor();
        let own = self.slot(slot as i64)?;
        let offset = position - slot - 0.5;
        let neighbour = self.slot((slot + offset.signum()) as i64).unwrap_or(own);
        Some(own + (neighbour - own) * offset.abs())
    }

    /// The least and the most among `own` and what some slots hold.
    pub(super) fn extremes(&self, slots: RangeInclusive<i64>, own: f64) -> [f64; 2] {
        let first = self.index(*slots.start()).unwrap_or(0);
        let held = self.slots[first..]
            .iter()
            .chain(&self.slots)
            .take(slots.count());
        let known = held.filter_map(|slot| slot.known());
        known.fold([own; 2], |[least, most], slot| {
            [least.min(slot), most.max(slot)]
        })
    }

    pub(super) fn learn_slot(&mut self, slot: i64, rate: f64, simpler: f64) {
        let (gain, rounds) = (self.gain(), self.rounds());
        // With no gain the distribution is dead, and its zeros say nothing of the cycle.
        let Some(index) = self.index(slot).filter(|_| gain > 0.0) else {
            return;
        };
        let rate = rate / gain;
        let learned = match self.slots[index].known() {
            None => rate,
            // The first round took whatever came. Where the second disagrees, one of them was a
            // fault, and the simpler forecast decides which.
            Some(held) if rounds == 1 && held.max(rate) > 2.0 * held.min(rate) => {
                (simpler / gain).max(held.min(rate)).min(held.max(rate))
            }
            Some(held) => held + (rate - held) / tuning().rounds.min(rounds as f64 + 1.0).max(1.0),
        };
        self.slots[index] = Coarse::new(learned);
        self.visits += 1;
    }
}
