//! A job that brings its events in one lump at a steady interval, such as a nightly batch.
//!
//! A known job's lumps are set aside, so that they are not noise to the rest of the traffic, and
//! a run that is missed or cut short is a departure of its own.

use super::codec::stored;
use super::running::Mean;
use super::span::{CLOCK_CHANGE, DAY, HOUR, Span, WEEK};
use super::tuning::tuning;

/// A lump has this many times the events of the steps before it, and is within this factor of the
/// job's other lumps.
const CONTRAST: f64 = 3.0;
/// Intervals that differ by less than this share are the same.
const JITTER: f64 = 0.05;
/// So many runs on time do not come by chance, and a daily fault is reported for a week.
const KNOWN_AFTER: i64 = 7;
/// A run is of the usual size within this many of its mean differences from it.
const SPREADS: f64 = 6.0;

/// The most steps that a lump has. The cycles can describe anything longer.
pub(super) fn longest_lump(span: &Span) -> f64 {
    (HOUR / 2.0 / span.seconds).max(3.0)
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Lump {
    first: i64,
    events: Mean,
}
stored!(Lump: first, events);

#[derive(Clone, Debug, Default, PartialEq)]
struct Job {
    /// The first step of its last run.
    last: i64,
    /// The steps from one run to the next, or 0 after the first.
    period: Mean,
    size: Mean,
    /// The mean difference of a run's events from `size`.
    spread: Mean,
    /// The runs that came on time.
    beats: i64,
    /// Its runs are set aside once it is likely, and missed once it is known.
    is_likely: bool,
    is_known: bool,
    /// Whether its last run came at another time of the cycle.
    was_off_beat: bool,
    /// The events that its last run was short of, if that was a fault, and the step that showed it.
    short: Option<(Mean, i64)>,
}
stored!(Job: last, period, size, spread, beats, is_likely, is_known, was_off_beat, short);

impl Job {
    fn new(lump: Lump, period: f64) -> Self {
        Self {
            last: lump.first,
            period: Mean::new(period),
            size: lump.events,
            ..Self::default()
        }
    }

    fn steps(&self) -> i64 {
        (self.period.get().round() as i64).clamp(1, 1 << 40)
    }

    /// Whether it may go by the calendar, whose months differ in length.
    fn is_monthly(&self, span: &Span) -> bool {
        self.period.get() * span.seconds > 3.0 * WEEK
    }

    /// How many steps early or late a run may be.
    fn slack(&self, span: &Span) -> i64 {
        let seconds = if self.is_monthly(span) {
            3.0 * DAY + CLOCK_CHANGE
        } else {
            CLOCK_CHANGE
        };
        (seconds / span.seconds)
            .min(self.period.get() / 4.0)
            .round() as i64
    }

    fn due(&self) -> i64 {
        self.last + self.steps()
    }

    /// The step by whose end it is overdue.
    fn deadline(&self, span: &Span) -> i64 {
        self.due() + self.slack(span)
    }

    fn learn(&mut self, lump: Lump) {
        self.beats += 1;
        let weight = 1.0 / tuning().rounds.min(self.beats as f64 + 1.0);
        let events = lump.events.get().min(self.size.get() * CONTRAST);
        self.period.learn((lump.first - self.last) as f64, weight);
        self.spread.learn((events - self.size.get()).abs(), weight);
        self.size.learn(events, weight);
        self.last = lump.first;
    }

    /// Takes a lump while the job is only suspected, on a watch that is `age` steps old.
    fn consider(&mut self, span: &Span, lump: Lump, age: i64) {
        let (gap, period) = ((lump.first - self.last) as f64, self.period.get());
        let ratio = lump.events.get() / self.size.get();
        // Lesser lumps take its place once it has stayed away. Specks must wait out a month.
        let patience = if ratio < CONTRAST.powi(-3) {
            5.0 * WEEK
        } else {
            WEEK + DAY
        };
        let is_stale = gap > (2.0 * period).max(patience / span.seconds);
        let slack = self.slack(span) as f64;
        let jitter = if self.is_monthly(span) {
            slack
        } else {
            slack.min((JITTER * period).round())
        };
        if ratio > CONTRAST || (ratio < 1.0 / CONTRAST && is_stale) {
            *self = Self::new(lump, 0.0);
        } else if ratio >= 1.0 / CONTRAST && (gap - period).abs() > jitter {
            *self = Self::new(lump, gap);
            self.is_likely = self.is_original(age) && gap * span.seconds >= DAY / 2.0;
        } else if ratio >= 1.0 / CONTRAST {
            self.learn(lump);
            let enough = if self.is_likely { 2 } else { KNOWN_AFTER };
            self.is_known =
                self.beats >= enough && self.beats as f64 * span.time_of(self.steps()) >= DAY;
        }
    }

    /// Whether it has run since the watch began, and so is no fault that has begun to repeat.
    fn is_original(&self, age: i64) -> bool {
        age <= (self.beats + 3).saturating_mul(self.steps())
    }

    /// Takes a lump once the job is known.
    fn run(&mut self, span: &Span, lump: Lump) {
        let (size, slack) = (self.size.get(), self.slack(span));
        let late = lump.first - self.due();
        if lump.events.get() < size / CONTRAST || late < -slack {
            return;
        }
        let shortfall = size - lump.events.get();
        let is_short = shortfall > (size / CONTRAST).max(SPREADS * self.spread.get());
        self.short = is_short.then_some((Mean::new(shortfall), span.index));
        let is_off_beat = (late + slack).rem_euclid(self.steps()) > 2 * slack;
        if is_off_beat && self.was_off_beat {
            *self = Self::new(lump, 0.0);
        } else if late <= slack && self.short.is_none() {
            self.learn(lump);
        }
        (self.last, self.was_off_beat) = (lump.first, is_off_beat);
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Rhythm {
    /// The mean count of the last few steps that were in no lump.
    before: Mean,
    lump: Option<Lump>,
    job: Option<Box<Job>>,
}
stored!(Rhythm: before, lump, job);

impl Rhythm {
    /// That of a job of which only these are known, and its size only roughly.
    pub(super) fn of_job(last: i64, period: i64, size: f64) -> Self {
        let lump = Lump {
            first: last,
            events: Mean::new(size),
        };
        let job = Job {
            spread: Mean::new(size / SPREADS),
            beats: 1,
            is_known: true,
            ..Job::new(lump, period as f64)
        };
        Self {
            job: Some(Box::new(job)),
            ..Self::default()
        }
    }

    fn known(&self) -> Option<&Job> {
        self.job.as_deref().filter(|job| job.is_known)
    }

    pub(super) fn is_known(&self) -> bool {
        self.known().is_some()
    }

    /// Whether a known job has run since the start of a watch that is `age` steps old.
    pub(super) fn is_original(&self, age: i64) -> bool {
        self.known().is_some_and(|job| job.is_original(age))
    }

    /// The step at which a known job's run is due, and the one by whose end it is overdue.
    pub(super) fn schedule(&self, span: &Span) -> Option<(i64, i64)> {
        self.known().map(|job| (job.due(), job.deadline(span)))
    }

    /// Whether a run is under way or awaited, at the end of the span.
    pub(super) fn is_awaited(&self, span: &Span) -> bool {
        self.known()
            .is_some_and(|job| span.end_index() > job.due() || self.lump.is_some())
    }

    /// The usual events of a run, if the last was short or the next is overdue at the end of the span.
    pub(super) fn failure(&self, span: &Span) -> Option<f64> {
        let job = self.known()?;
        let is_running = self
            .lump
            .is_some_and(|lump| lump.first <= job.deadline(span));
        let is_overdue = span.end_index() > job.deadline(span) && !is_running;
        (job.short.is_some() || is_overdue).then_some(job.size.get())
    }

    /// The events that this span showed a run to be short of, for each of its steps.
    pub(super) fn shortfall(&self, span: &Span) -> f64 {
        let short = self
            .known()
            .and_then(|job| job.short)
            .filter(|short| short.1 == span.index);
        short.map_or(0.0, |short| short.0.get() / span.count())
    }

    /// The events that the job should bring in the span, for each of its steps.
    pub(super) fn expect(&self, span: &Span, set_aside: f64) -> f64 {
        if let Some(job) = self.job.as_ref().filter(|_| set_aside > 0.0) {
            return set_aside.min(job.size.get() - self.counted()).max(0.0);
        }
        let Some(job) = self.known() else {
            return 0.0;
        };
        let runs_before = |index: i64| (index - job.last - 1).max(0) / job.steps();
        let runs = runs_before(span.end_index()) - runs_before(span.index);
        runs as f64 * job.size.get() / span.count()
    }

    fn counted(&self) -> f64 {
        self.lump.map_or(0.0, |lump| lump.events.get())
    }

    /// The events of a step that belong to a lump. `least` is the smallest jump that begins one.
    fn excess(&self, count: f64, least: f64) -> f64 {
        let before = self.before.get();
        let is_lump = count > CONTRAST * before
            && (self.lump.is_some() || count.sqrt() - before.sqrt() >= least);
        if is_lump { count - before } else { 0.0 }
    }

    /// The events of a step that are a known job's run.
    pub(super) fn set_aside(&self, span: &Span, count: f64, least: f64) -> f64 {
        let first = self.lump.map_or(span.index, |lump| lump.first);
        let is_due = |job: &&Job| {
            let early = job.due() - first;
            (job.is_known && early <= job.slack(span))
                || (job.is_likely && early.abs() <= job.slack(span))
        };
        let job = self.job.as_deref().filter(is_due);
        job.map_or(0.0, |job| {
            let most = job.size.get() + (job.size.get() / 2.0).max(SPREADS * job.spread.get());
            self.excess(count, least)
                .min(most - self.counted())
                .max(0.0)
        })
    }

    /// Steps that were left out may have held a run, which is then not missed.
    pub(super) fn skip(&mut self, left_out: &Span) {
        self.lump = None;
        let job = self
            .job
            .as_mut()
            .filter(|job| job.is_known && job.deadline(left_out) >= left_out.index);
        if let Some(job) = job {
            let reach = left_out.end_index() - 1 + job.slack(left_out);
            job.last += (reach - job.last).max(0) / job.steps() * job.steps();
        }
    }

    /// Takes a span of a watch that is `age` steps old.
    pub(super) fn take(&mut self, span: &Span, count: f64, least: f64, age: i64) {
        let excess = self.excess(count, least);
        let longest = longest_lump(span);
        if excess > 0.0
            && self
                .lump
                .is_none_or(|lump| ((span.index - lump.first) as f64) < longest)
        {
            let lump = self.lump.get_or_insert(Lump {
                first: span.index,
                ..Lump::default()
            });
            lump.events = Mean::new(lump.events.get() + excess);
            return;
        }
        // What went on for too long to be a lump is the traffic now.
        self.before
            .learn(count, if excess > 0.0 { 1.0 } else { span.weight(3.0) });
        match (self.lump.take().filter(|_| excess == 0.0), &mut self.job) {
            (Some(lump), None) => self.job = Some(Box::new(Job::new(lump, 0.0))),
            (Some(lump), Some(job)) if job.is_known => job.run(span, lump),
            (Some(lump), Some(job)) => job.consider(span, lump, age),
            (None, _) => {}
        }
        // Amid other traffic, a job that has been gone for longer than it ran was no job.
        let is_gone =
            |job: &mut Box<Job>| (span.index - job.last) / job.steps() > job.beats.max(KNOWN_AFTER);
        self.job
            .take_if(|job| job.is_known && count > 0.0 && is_gone(job));
    }
}
