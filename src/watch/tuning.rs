//! The detector's constants, and the span of steps that it is working on.

pub(super) const HOUR: f64 = 3_600.0;
pub(super) const DAY: f64 = 24.0 * HOUR;
pub(super) const WEEK: f64 = 7.0 * DAY;

/// The constants that were a matter of choice. They are the same for every distribution, and are
/// values only so that a test can halve and double each.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Tuning {
    /// The alarm line for steps of five minutes, in standard deviations. Normal noise passes 5
    /// about once in 10,000 days, which leaves room for several tests and for errors of the model.
    pub deviations: f64,
    /// The half-lives, in steps, of the two windows that gather the evidence of several steps.
    pub short_window: f64,
    pub long_window: f64,
    /// The half-life of the level, in seconds. Traffic drifts over hours; faster is an incident.
    pub level_half_life: f64,
    /// The daily and weekly cycles are each the mean of about this many rounds.
    pub rounds: f64,
    /// The noise is measured over about this many steps, which fixes it to a few percent.
    pub noise_steps: f64,
    /// A cycle not yet seen may move the volume by this factor, as a weekend does.
    pub unseen_cycle: f64,
    /// An episode raises its line by its score to this power. Below 1, a repeat is still found.
    pub raise: f64,
    /// The half-life of that rise, in seconds: the line remembers about a month of alarms.
    pub raise_half_life: f64,
    /// An episode goes on while its score is above this, so that it does not flap at the line.
    pub hold: f64,
    /// An episode ends after this many steps below `hold`.
    pub calm_steps: f64,
    /// A departure that lasts this many seconds is the new normal.
    pub lasting: f64,
    /// A distribution raises no alarm in its first steps, until its noise is roughly known.
    pub learning_steps: f64,
}

pub(super) const TUNING: Tuning = Tuning {
    deviations: 5.0,
    short_window: 2.0,
    long_window: 8.0,
    level_half_life: 3.0 * HOUR,
    rounds: 5.0,
    noise_steps: 1_000.0,
    unseen_cycle: 1.5,
    raise: 0.5,
    raise_half_life: 2.0 * WEEK,
    hold: 0.6,
    calm_steps: 3.0,
    lasting: 12.0 * HOUR,
    learning_steps: 48.0,
};

/// However long a step is, nothing is measured over fewer than this many.
const FEWEST_STEPS: f64 = 8.0;
/// Learning takes no longer than this, if it holds [`FEWEST_STEPS`].
const LONGEST_LEARNING: f64 = 6.0 * HOUR;

/// One step, or a run of empty steps that are judged together.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub index: i64,
    pub steps: i64,
    /// The length of one step.
    pub seconds: f64,
    /// The steps that the detector had been given before.
    pub age: i64,
    pub tuning: &'static Tuning,
}

impl Span {
    pub(super) fn count(&self) -> f64 {
        self.steps as f64
    }

    pub(super) fn end_index(&self) -> i64 {
        self.index + self.steps
    }

    pub(super) fn time_of(&self, index: i64) -> f64 {
        index as f64 * self.seconds
    }

    pub(super) fn middle(&self) -> f64 {
        (self.index as f64 + self.count() / 2.0) * self.seconds
    }

    /// A duration in steps, but at least [`FEWEST_STEPS`].
    pub(super) fn steps_in(&self, seconds: f64) -> f64 {
        (seconds / self.seconds).max(FEWEST_STEPS)
    }

    pub(super) fn is_learning(&self) -> bool {
        (self.age as f64)
            < self
                .tuning
                .learning_steps
                .min(self.steps_in(LONGEST_LEARNING))
    }

    pub(super) fn lasting_steps(&self) -> i64 {
        self.steps_in(self.tuning.lasting) as i64
    }

    pub(super) fn noise_steps(&self) -> f64 {
        self.tuning.noise_steps.max(DAY / self.seconds)
    }

    /// The alarm line in deviations. Shorter steps have more chances in a day to pass it, so it
    /// is raised by as much as keeps the false alarms of a day the same.
    pub(super) fn deviations(&self) -> f64 {
        let chances = (300.0 / self.seconds).max(1.0);
        (self.tuning.deviations.powi(2) + 2.0 * chances.ln()).sqrt()
    }

    /// What is left after this span of a memory that lasts `steps`. Where events are rare it lasts
    /// longer, until it has seen `enough` of them at `rate` a step.
    pub(super) fn kept(&self, steps: f64, rate: f64, enough: f64) -> f64 {
        (-self.count() * (1.0 / steps).min(rate / enough)).exp()
    }
}
