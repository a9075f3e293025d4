//! The detector's constants, and the span of steps that it is working on.

pub(super) const HOUR: f64 = 3_600.0;
pub(super) const DAY: f64 = 24.0 * HOUR;
pub(super) const WEEK: f64 = 7.0 * DAY;

/// The constants by which volume is judged. They are the same for every distribution, and are
/// values only so that a test can halve and double each.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Tuning {
    /// The alarm line for steps of five minutes, in standard deviations. Normal noise passes 5
    /// about once in 10,000 days, which leaves room for several tests and for errors of the model.
    pub deviations: f64,
    /// A window must also pass this many of its own deviations, which include the drift of real
    /// traffic. A window has fewer chances than a step, so its line is lower.
    pub own_deviations: f64,
    /// A count must be this share of the line beyond everything that would be no surprise, such as
    /// the cycle an hour early. Those cases are rare, so they need less than the whole line.
    pub allowance: f64,
    /// An error teaches as no more than this many deviations, so that a burst is not taken for noise.
    pub clip: f64,
    /// The half-lives, in steps, of the two windows that gather the evidence of several steps.
    pub short_window: f64,
    pub long_window: f64,
    /// The half-life of the level, in seconds. It is longer than a day, or it would follow the
    /// daily cycle and a slow incident alike.
    pub level_half_life: f64,
    /// The daily and weekly cycles are each the mean of about this many rounds.
    pub rounds: f64,
    /// The noise is measured over about this many steps: two weeks of five minutes, so that it has
    /// weekdays and weekends, and the long window some dozens of times.
    pub noise_steps: f64,
    /// A cycle not yet seen may move the volume by this factor, as a night or a weekend does.
    pub unseen_cycle: f64,
    /// An episode raises its line by its score to this power. Below 1, a repeat is still found.
    pub raise: f64,
    /// It does so by at most this factor, so that the worst incident hides no lesser one.
    pub most_raise: f64,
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
    /// The variance is at least the mean and this share more. Real events are never quite independent.
    pub least_clumping: f64,
    /// Until a distribution has shown its own, its variance is taken as this many times the mean.
    pub prior_clump: f64,
    /// That guess weighs as much as this many events. It puts the line of a quiet link near 20.
    pub prior_events: f64,
    /// The noise of a quiet distribution is measured over at least this many events.
    pub noise_events: f64,
    /// A level is the mean of at least this many clumps of events, however long they take to come.
    pub level_clumps: f64,
    /// On the first day the level is that of about this many seconds, so that it follows the cycle.
    pub first_day_memory: f64,
    /// Over the hours that a silence may take to show, the forecast may be off by this share. That
    /// puts the line at about 90 missing events, so a quiet distribution never falls silent.
    pub silence_doubt: f64,
    /// Past this many times the forecast, the noise of a habit outweighs that of the forecast.
    pub large_habit: f64,
    /// A habit may be this many times stronger than it was.
    pub leeway: f64,
    /// An episode of no more steps than this excuses single steps, but no lasting departure.
    pub brief_steps: f64,
    /// The new normal after a lasting change is the mean of about this many of its last seconds.
    pub recent: f64,
    /// A distribution gets cycles and a mix once it has had this many events, at this many a day: one
    /// for each slot of the day. Fewer could teach neither, and would not be worth the bytes.
    pub busy_events: f64,
    /// The share of a busy hour's extra swing that widens the line. The average has part of it already.
    pub crowding: f64,
}

pub(super) const TUNING: Tuning = Tuning {
    deviations: 5.0,
    own_deviations: 3.5,
    allowance: 0.7,
    clip: 3.0,
    short_window: 2.0,
    long_window: 24.0,
    level_half_life: 4.0 * DAY,
    rounds: 5.0,
    noise_steps: 4_000.0,
    unseen_cycle: 2.0,
    raise: 0.5,
    most_raise: 1.5,
    raise_half_life: 4.0 * WEEK,
    hold: 0.6,
    calm_steps: 3.0,
    lasting: 12.0 * HOUR,
    learning_steps: 48.0,
    least_clumping: 0.5,
    prior_clump: 4.0,
    prior_events: 50.0,
    noise_events: 500.0,
    level_clumps: 20.0,
    first_day_memory: HOUR,
    silence_doubt: 0.5,
    large_habit: 4.0,
    leeway: 1.5,
    brief_steps: 6.0,
    recent: 3.0 * HOUR,
    busy_events: 48.0,
    crowding: 0.5,
};

#[cfg(test)]
thread_local! {
    pub(super) static TRIED: std::cell::Cell<&'static Tuning> = const { std::cell::Cell::new(&TUNING) };
}

/// The constants in force. Only a test can have others than [`TUNING`].
pub(super) fn tuning() -> &'static Tuning {
    #[cfg(test)]
    return TRIED.get();
    #[cfg(not(test))]
    &TUNING
}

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
        (self.age as f64) < tuning().learning_steps.min(self.steps_in(LONGEST_LEARNING))
    }

    pub(super) fn lasting_steps(&self) -> i64 {
        self.steps_in(tuning().lasting) as i64
    }

    pub(super) fn noise_steps(&self) -> f64 {
        tuning().noise_steps.max(DAY / self.seconds)
    }

    /// Whether the noise of the windows is known: after a week, or sooner where steps are short.
    pub(super) fn knows_drift(&self) -> bool {
        self.age as f64 >= self.steps_in(WEEK).min(tuning().noise_steps / 2.0)
    }

    /// The alarm line in deviations. Shorter steps have more chances in a day to pass it, so it
    /// is raised by as much as keeps the false alarms of a day the same.
    pub(super) fn deviations(&self) -> f64 {
        let chances = (300.0 / self.seconds).max(1.0);
        (tuning().deviations.powi(2) + 2.0 * chances.ln()).sqrt()
    }

    /// What is left after this span of a memory that lasts `steps`. Where events are rare it lasts
    /// longer, until it has seen `enough` of them at `rate` a step.
    pub(super) fn kept(&self, steps: f64, rate: f64, enough: f64) -> f64 {
        (-self.count() * (1.0 / steps).min(rate / enough)).exp()
    }
}
