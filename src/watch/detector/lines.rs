//! How far each view of a series gets on an ordinary day, which is what its alarm line is drawn
//! from. No law of noise is assumed, so the same lines serve for visits, bursts and measurements.

use super::codec::stored;
use super::running::{Coarse, Mean, NEXT_TO_NOTHING};
use super::span::{DAY, FEWEST_STEPS, Span};
use super::tuning::tuning;

/// A day's highest jump is this many times the mean one, if the noise is normal.
const NOISE_TO_PEAK: f64 = 3.5;
/// No day counts for more than this many times the usual, so that a fault does not hide the next.
const MOST_RISE: f64 = 3.0;

/// The ways of looking at a step, each as a difference of square roots. Those with two sides have
/// the rise first.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Views<T> {
    /// The step against the few before it.
    pub jump: [T; 2],
    /// The last few steps together against the forecast.
    pub shift: [T; 2],
    /// The events that were due since the last one came.
    pub silence: T,
    /// The step above the mean of all times of the day. It raises no alarm, but sets the scale.
    pub height: T,
}
stored!(Views<Peak>: jump, shift, silence, height);

/// How much narrower the noise of a shift is than that of a step.
pub(super) fn narrowing() -> f64 {
    (2.0 * tuning().shift_steps - 1.0).sqrt()
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Peak {
    today: Coarse,
    /// That of earlier days, or zero on the first.
    usual: Coarse,
}
stored!(Peak: today, usual);

impl Peak {
    pub(super) fn known(usual: f64) -> Self {
        Self {
            usual: Coarse::new(usual),
            ..Self::default()
        }
    }

    pub(super) fn get(self) -> f64 {
        let usual = self.usual.get();
        if usual > 0.0 { usual } else { self.today.get() }
    }

    /// Moves towards today's peak, by one share of their ratio upwards and by another downwards.
    fn end_day(&mut self, floor: f64, (up, down): (f64, f64)) {
        let least = floor / MOST_RISE;
        let (today, usual) = (self.today.get().max(least), self.get().max(least));
        let change = (today / usual).min(MOST_RISE);
        *self = Self::known(usual * change.powf(if change > 1.0 { up } else { down }));
    }
}

impl Views<Peak> {
    fn with(&mut self, views: &Views<f64>) -> [(&mut Peak, f64); 6] {
        let Self {
            jump: [jump_up, jump_down],
            shift: [shift_up, shift_down],
            silence,
            height,
        } = self;
        [
            (jump_up, views.jump[0]),
            (jump_down, views.jump[1]),
            (shift_up, views.shift[0]),
            (shift_down, views.shift[1]),
            (silence, views.silence),
            (height, views.height),
        ]
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Lines {
    pub peaks: Views<Peak>,
    /// The mean size of a jump, and the steps that it was taken over.
    pub noise: Mean,
    pub samples: i64,
    /// The days that are over. A day is drawn out until it has had enough steps with events.
    pub days: i64,
    /// The steps of the present day, and those of them that had events.
    pub steps: i64,
    pub busy_steps: u8,
    /// The recent alarms, which fade day by day.
    pub alarms: Coarse,
}
stored!(Lines: peaks, noise, samples, days, steps, busy_steps, alarms);

impl Lines {
    /// How far the highest jumps of a day are the tail of the noise, in a series whose roots have
    /// this mean. It is 0 if they are faults, and over 1 if the tail goes on beyond them.
    fn roughness(&self, mean: f64) -> f64 {
        let roughness = tuning().roughness * self.noise.get() / mean.max(NEXT_TO_NOTHING);
        // Where most steps are empty, the peak is the largest of several clumps already.
        let is_sparse = self.noise.get() > mean;
        if is_sparse || self.is_stormy() {
            1.0
        } else {
            roughness.min(1.5)
        }
    }

    /// Whether it has had more alarms than anyone would read.
    pub(super) fn is_stormy(&self) -> bool {
        self.alarms.get() > tuning().storm
    }

    /// The alarm lines of a series whose roots have this mean, none of them below its floor.
    pub(super) fn get(&self, mean: f64, floors: &Views<f64>) -> Views<f64> {
        // Noise that was measured over few steps is uncertain.
        let margin = tuning().margin * (1.0 + 4.0 / (self.samples as f64 + 1.0));
        let (peaks, normal) = (&self.peaks, NOISE_TO_PEAK * self.noise.get());
        let (roughness, least_shift) = (self.roughness(mean), 0.7 * normal / narrowing());
        let jump = |side: usize| {
            let tail = roughness * (peaks.jump[side].get() - normal).max(0.0);
            (margin * (normal + tail)).max(floors.jump[side])
        };
        // What would be no surprise takes some of the noise out of a shift.
        let shift = |side: usize| {
            (margin * peaks.shift[side].get().max(least_shift)).max(floors.shift[side])
        };
        Views {
            jump: [jump(0), jump(1)],
            shift: [shift(0), shift(1)],
            silence: (margin * peaks.silence.get()).max(floors.silence),
            height: f64::INFINITY,
        }
    }

    /// The lines that it would have if its noise were normal and it had no faults.
    pub(super) fn of_noise(&self, floors: &Views<f64>) -> Views<f64> {
        let calm = Self {
            peaks: Views::default(),

            ..*self
        };
        calm.get(0.0, floors)
    }

    /// Learns the size of a jump, which counts for no more than its line.
    pub(super) fn learn_noise(&mut self, span: &Span, jump: f64, line: f64) {
        self.samples += span.steps;
        let (samples, fewest) = (self.samples as f64, f64::from(FEWEST_STEPS));
        let jump = if samples > fewest {
            jump.min(line)
        } else {
            jump
        };
        // The errors of a young forecast must not last, so the memory grows with the age.
        let longest = span.steps_in(DAY).max(fewest * fewest);
        let memory = (samples / 3.0).min(longest).max(samples.min(fewest));
        self.noise.learn(jump, span.weight(memory));
    }

    pub(super) fn note_views(&mut self, views: &Views<f64>) {
        for (peak, view) in self.peaks.with(views) {
            if view > peak.today.get() {
                peak.today = Coarse::new(view);
            }
        }
    }

    /// Goes back to the first day, as if that had reached the usual peaks so far.
    pub(super) fn begin_again(&mut self) {
        self.days = 0;
        for (peak, _) in self.peaks.with(&Views::default()) {
            peak.today = std::mem::take(&mut peak.usual);
        }
    }

    /// Takes today's falls as ordinary ones, so that an outage teaches no line.
    pub(super) fn forget_falls(&mut self) {
        let Views {
            jump,
            shift,
            silence,
            ..
        } = &mut self.peaks;
        for peak in [&mut jump[1], &mut shift[1], silence] {
            peak.today = peak.usual;
        }
    }

    pub(super) fn note_alarm(&mut self, views: &Views<f64>) {
        self.alarms = Coarse::new(self.alarms.get() + 1.0);
        if self.is_stormy() && self.days > 0 {
            for (peak, view) in self.peaks.with(views) {
                peak.usual = Coarse::new(peak.usual.get().max(view));
            }
        }
    }

    /// Counts a span, and ends the day if that is over.
    pub(super) fn pass(&mut self, span: &Span, has_events: bool, floors: &Views<f64>) {
        self.steps += span.steps;
        self.busy_steps = self.busy_steps.saturating_add(has_events.into());
        if span.time_of(self.steps) < DAY || self.busy_steps < FEWEST_STEPS {
            return;
        }
        (self.days, self.steps, self.busy_steps) = (self.days + 1, 0, 0);
        self.alarms = Coarse::new(self.alarms.get() * 0.7);
        let share = |days: f64| 1.0 / days.min(self.days as f64).max(1.0);
        // Jumps are many, so a few days show their usual peak. The other views have few chances
        // in a day, and keep something nearer to a record.
        let usual = share(tuning().peak_days / 5.0);
        // The first week is spared that, since its weekend was a surprise.
        let record = (
            share(if self.days > 8 { 1.5 } else { 8.0 }),
            share(tuning().peak_days),
        );
        let peaks = &mut self.peaks;
        for side in 0..2 {
            peaks.jump[side].end_day(floors.jump[side], (usual, usual));
            peaks.shift[side].end_day(floors.shift[side], record);
        }
        peaks.silence.end_day(floors.silence, record);
        // A chart keeps its scale for months.
        peaks
            .height
            .end_day(floors.height, (record.0, record.1 / 5.0));
    }
}
