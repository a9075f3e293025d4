//! The daily and weekly cycles of a busy distribution's volume.

use super::codec::{narrow, stored};
use super::tuning::{DAY, Span, WEEK, tuning};

/// A cycle is kept by the half-hour, or by the step if that is longer.
const SLOTS_A_DAY: f64 = 48.0;
const UNSEEN: u16 = u16::MAX;

/// A slot's rate has 16 bits: a float with no sign and 8 bits of fraction, exact to 0.2%.
fn pack(rate: f64) -> u16 {
    ((narrow(rate.max(0.0)).to_bits() + (1 << 14)) >> 15) as u16
}

fn unpack(slot: u16) -> Option<f64> {
    (slot < 0xff00).then(|| f32::from_bits(u32::from(slot) << 15).into())
}

/// The quotient of two decayed sums.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Ratio {
    above: f32,
    below: f32,
}
stored!(Ratio: above, below);

impl Ratio {
    pub(super) fn value(&self) -> Option<f64> {
        (self.below > 0.0).then(|| f64::from(self.above) / f64::from(self.below))
    }

    pub(super) fn add(&mut self, kept: f64, above: f64, below: f64) {
        self.above = narrow(f64::from(self.above) * kept + above);
        self.below = narrow(f64::from(self.below) * kept + below);
    }

    pub(super) fn set(&mut self, value: f64) {
        self.above = narrow(f64::from(self.below) * value);
    }

    pub(super) fn scale(&mut self, factor: f64) {
        self.above = narrow(f64::from(self.above) * factor);
    }
}

/// One cycle: the usual rate in each of its slots.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Cycle {
    slots: Vec<u16>,
    /// The slots learned so far, counting each round anew.
    visits: i64,
    /// Recent events over what the slots hold. It follows a change of level in hours, where the
    /// slots would take several rounds.
    pub gain: Ratio,
    /// How much of this cycle's difference from the simpler forecast has come true, by least squares.
    trust: Ratio,
}
stored!(Cycle: slots, visits, gain, trust);

impl Cycle {
    pub(super) fn gain(&self) -> f64 {
        self.gain.value().unwrap_or(1.0).max(0.0)
    }

    /// The rate in the slot that holds a position, which is counted in slots from the epoch.
    pub(super) fn slot(&self, position: f64) -> Option<f64> {
        let index = (position.floor() as i64).checked_rem_euclid(self.slots.len() as i64)?;
        unpack(self.slots[index as usize])
    }

    /// The rate at a position, between the middles of the two nearest slots.
    pub(super) fn rate(&self, position: f64) -> Option<f64> {
        let own = self.slot(position)?;
        let offset = position - position.floor() - 0.5;
        let neighbour = self.slot(position + offset.signum()).unwrap_or(own);
        Some(own + (neighbour - own) * offset.abs())
    }

    /// Moves a simpler forecast towards this cycle's, as far as it has earned. In square roots,
    /// quiet hours weigh as much as busy ones.
    pub(super) fn blend(&self, simpler: f64, own: f64) -> f64 {
        let trust = self.trust.value().unwrap_or(0.5).clamp(0.0, 1.0);
        (simpler.sqrt() + trust * (own.sqrt() - simpler.sqrt())).powi(2)
    }

    pub(super) fn learn_trust(&mut self, span: &Span, simpler: f64, own: f64, count: f64) {
        let kept = (-span.count() / span.steps_in(tuning().rounds * WEEK)).exp();
        let offered = own.sqrt() - simpler.sqrt();
        // This is the difference of the square roots, made linear in the count so that it is unbiased.
        let came = (count - simpler) / (own.sqrt() + simpler.sqrt()).max(f64::MIN_POSITIVE);
        let weight = offered * span.count();
        self.trust.add(kept, weight * came, weight * offered);
    }

    fn learn_slot(&mut self, slot: i64, rate: f64, most_rounds: f64) {
        let Some(index) = slot.checked_rem_euclid(self.slots.len() as i64) else {
            return;
        };
        let rounds = (self.visits / self.slots.len() as i64 + 1) as f64;
        let gain = self.gain();
        let held = &mut self.slots[index as usize];
        self.visits += 1;
        // With no gain the distribution is dead, and its zeros say nothing of the cycle.
        if gain > 0.0 {
            let old = unpack(*held).unwrap_or(rate / gain);
            *held = pack(old + (rate / gain - old) / rounds.min(most_rounds).max(1.0));
        }
    }
}

/// Both cycles, and the slot that is being counted.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Season {
    /// The day, then the week.
    pub cycles: [Cycle; 2],
    slot: i64,
    /// Events over steps, in that slot so far.
    rate: Ratio,
    /// Whether the slot has departed from the forecast in a way that was seen before.
    is_habit: bool,
}
stored!(Season: cycles, slot, rate, is_habit);

impl Season {
    pub(super) fn new(span: &Span) -> Self {
        let slots = (DAY / Self::slot_seconds(span)).round() as usize;
        let cycle = |slots| Cycle {
            slots: vec![UNSEEN; slots],
            ..Cycle::default()
        };
        Self {
            cycles: [cycle(slots), cycle(7 * slots)],
            ..Self::default()
        }
    }

    pub(super) fn slot_seconds(span: &Span) -> f64 {
        DAY / (DAY / span.seconds).floor().clamp(1.0, SLOTS_A_DAY)
    }

    /// Counts a span in its slot, and learns the slot before it if that is over.
    pub(super) fn count(&mut self, span: &Span, count: f64, is_habit: bool) {
        let slot = (span.middle() / Self::slot_seconds(span)).floor() as i64;
        if slot != self.slot {
            if let Some(rate) = std::mem::take(&mut self.rate).value() {
                let [day, week] = &mut self.cycles;
                let rounds = tuning().rounds;
                day.learn_slot(self.slot, rate, rounds);
                // What has happened twice at this time of the week needs no more proof.
                week.learn_slot(self.slot, rate, if self.is_habit { 1.0 } else { rounds });
            }
            (self.slot, self.is_habit) = (slot, false);
        }
        self.rate.add(1.0, count * span.count(), span.count());
        self.is_habit |= is_habit;
    }
}
