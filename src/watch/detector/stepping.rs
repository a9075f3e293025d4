//! The detector of one distribution: it takes steps in order, and the gaps between them in runs.

use std::borrow::Cow;
use std::ops::Range;
use std::time::Duration;

use super::anomaly::{Anomaly, Report};
use super::codec::{Codec, Stored, stored};
use super::cycle::slot_seconds;
use super::model::{Given, Model};
use super::pauses::Pauses;
use super::rating::Direction;
use super::row::{Figures, Row};
use super::ruling::Ruling;
use super::source::Source;
use super::span::{DAY, Span, WEEK};
use super::step::Step;
use super::tuning::tuning;
use super::upgrade::OldModel;

const VERSION: u8 = 2;
const SECONDS: Range<f64> = 1e-3..1e9;
/// A run of empty steps is this share of the gap before it. Any gap is then a few dozen runs, and
/// a slow silence is found at most this much later than step by step.
const RUN_SHARE: f64 = 0.25;
/// No silence can be told from chance with fewer events than this in a day, unless they are so
/// regular that most steps have one.
const FEWEST_A_DAY: f64 = 24.0;
const FEWEST_A_STEP: f64 = 0.4;
/// A silence that has not shown once every day of the week has come round never will.
const LONGEST_QUIET: f64 = WEEK + DAY;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Detector {
    seconds: f64,
    /// The first step that is not closed.
    next: Option<i64>,
    model: Model,
    pauses: Pauses,
}
stored!(Detector: seconds, next, model, pauses);

impl Detector {
    /// A detector that starts at the first step that it is given.
    pub(crate) fn new(step: Duration) -> Self {
        Self {
            seconds: step.as_secs_f64(),
            next: None,
            model: Model::default(),
            pauses: Pauses::default(),
        }
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        let (mut bytes, mut stored) = (vec![VERSION], self.clone());
        stored.pauses.shorten();
        // Writing fails only for a number that is not finite, and then `decode` refuses the bytes.
        let _ = stored.code(&mut Codec::Write(&mut bytes));
        bytes
    }

    /// Returns `None` for bytes that [`encode`](Self::encode) did not write.
    pub(crate) fn decode(bytes: &[u8]) -> Option<Self> {
        let (&version, rest) = bytes.split_first()?;
        let mut codec = Codec::Read(rest);
        let mut detector = Self::new(Duration::ZERO);
        match version {
            VERSION => detector.code(&mut codec)?,
            1 => {
                let mut old = ((0.0, None), OldModel::default());
                old.code(&mut codec)?;
                (detector.seconds, detector.next) = old.0;
                let next = detector.span(detector.next.unwrap_or(0), 1);
                detector.model = SECONDS
                    .contains(&next.seconds)
                    .then(|| old.1.convert(&next))?;
            }
            _ => return None,
        }
        let is_whole = matches!(codec, Codec::Read([]));
        let has_counts = |model: &mut Model| model.total.series.age.min(model.empty_steps) >= 0;
        let is_sane = SECONDS.contains(&detector.seconds) && detector.models().all(has_counts);
        (is_whole && is_sane).then_some(detector)
    }

    pub(crate) fn step(&self) -> Duration {
        Duration::from_secs_f64(self.seconds)
    }

    /// The steps below this one are closed. `None` before the first.
    pub(crate) fn next_index(&self) -> Option<i64> {
        self.next
    }

    /// The model, and during a silence the one that it will go back to.
    fn models(&mut self) -> impl Iterator<Item = &mut Model> {
        [&mut self.model]
            .into_iter()
            .chain(self.pauses.model_before())
    }

    /// Forgets a bin's name, and its usual share.
    pub(crate) fn erase_bin(&mut self, bin: &str) {
        self.models().for_each(|model| model.erase_bin(bin));
    }

    /// Takes a verdict on one of its anomalies.
    pub(crate) fn rule(&mut self, name: &str, ruling: &Ruling) {
        let seconds = self.seconds;
        self.models()
            .for_each(|model| ruling.apply(model, name, seconds));
    }

    /// Sets the times of its silences. A step is in one if any part of it is.
    pub(crate) fn set_silences(&mut self, times: impl Iterator<Item = (f64, f64)>) {
        let steps = |(from, until): (f64, f64)| {
            (from / self.seconds).floor() as i64..(until / self.seconds).ceil() as i64
        };
        self.pauses.set(times.map(steps));
        if let Some(next) = self.next {
            self.go_to(next);
        }
    }

    fn go_to(&mut self, next: i64) {
        self.next = Some(next);
        self.pauses.reach(&self.span(next, 1), &mut self.model);
    }

    /// Whether it is busy enough to learn the share of each bin.
    pub(crate) fn has_shares(&self) -> bool {
        self.model.bins.is_some()
    }

    /// Whether it is too young to raise an alarm.
    pub(crate) fn is_learning(&self) -> bool {
        self.model.total.is_learning(&self.span(0, 1), 0)
    }

    /// The same at a later step, if nothing comes until then.
    pub(crate) fn is_learning_at(&self, index: i64) -> bool {
        let later = self.next.map_or(0, |next| (index - next).max(0));
        self.model.total.is_learning(&self.span(index, 1), later)
    }

    fn span(&self, index: i64, steps: i64) -> Span {
        Span {
            index,
            steps,
            seconds: self.seconds,
        }
    }

    fn take(&mut self, name: &str, span: Span, given: Given, out: &mut Report) {
        if self.next.is_none() {
            self.go_to(span.index);
        }
        self.model.take(name, &span, given, out);
        self.go_to(span.end_index());
    }

    /// The next run of empty steps. Its length depends on the model alone, and not on when the
    /// caller looks, so that live traffic and a backfill teach the same.
    fn next_run(&self) -> Option<Span> {
        let mut span = self.span(self.next?, 1);
        let mut steps = self.model.empty_steps as f64 * RUN_SHARE;
        if self.model.total.forecast.season.is_some() {
            let slot = slot_seconds(&span);
            steps = steps.min((slot - span.time_of(span.index).rem_euclid(slot)) / self.seconds);
        }
        // A run ends where a job is due and where it is overdue, and at each end of a silence.
        let schedule = self.model.total.rhythm.schedule(&span);
        let stops = schedule
            .into_iter()
            .flat_map(|(due, deadline)| [due, due + 1, deadline + 1])
            .chain(self.pauses.bounds());
        let room = stops.map(|stop| stop - span.index).filter(|room| *room > 0);
        span.steps = room.fold(steps as i64, i64::min).max(1);
        Some(span)
    }

    /// Takes the steps below `until` as empty, as far as they make whole runs.
    pub(crate) fn advance(&mut self, name: &str, until: i64, out: &mut Report) {
        while let Some(run) = self.next_run().filter(|run| run.end_index() <= until) {
            self.take(name, run, Given::Nothing, out);
        }
    }

    /// Takes all the steps below `index` as empty.
    fn reach(&mut self, name: &str, index: i64, out: &mut Report) {
        self.advance(name, index, out);
        if let Some(next) = self.next.filter(|&next| next < index) {
            self.take(name, self.span(next, index - next), Given::Nothing, out);
        }
    }

    /// The detector as it will be when the step `index` is the next to close.
    fn at(&self, index: i64) -> Cow<'_, Self> {
        let mut later = Cow::Borrowed(self);
        if self.next.is_some_and(|next| next < index) {
            later.to_mut().reach("", index, &mut Report::without_rows());
        }
        later
    }

    /// Takes the steps before `step` as empty, then judges and learns it. One that is already
    /// closed is ignored.
    pub(crate) fn close(&mut self, name: &str, step: &Step, out: &mut Report) {
        self.close_as(name, step.index, Given::Whole(step), out);
    }

    /// The same for a step that may yet get events, on a copy that looks ahead.
    pub(crate) fn close_early(&mut self, name: &str, open: &Step, out: &mut Report) {
        self.close_as(name, open.index, Given::Open(open), out);
    }

    fn close_as(&mut self, name: &str, index: i64, given: Given, out: &mut Report) {
        if self.next.is_none_or(|next| next <= index) {
            self.reach(name, index, out);
            self.take(name, self.span(index, 1), given, out);
        }
    }

    /// Whether closing `last`, the final step of an input, would begin a drop. An input seldom
    /// ends with a step, so that says only that the step was cut short.
    pub(crate) fn is_cut_short(&self, last: &Step) -> bool {
        let mut later = self.at(last.index).into_owned();
        later.close("", last, &mut Report::without_rows());
        let mut episodes = later.model.episodes.open.iter();
        episodes.any(|new| {
            new.direction != Some(Direction::Rise)
                && new.detected == last.index
                && new.shown.observed < new.shown.expected
        })
    }

    /// Closes a step that [was cut short](Self::is_cut_short), without judging or learning it.
    pub(crate) fn pass_over(&mut self, name: &str, last: &Step, out: &mut Report) {
        self.reach(name, last.index, out);
        if out.wants_rows() {
            let row = Figures {
                score: 0.0,
                ..self.preview(last)
            };
            out.rows.push(Row {
                index: last.index,
                steps: 1,
                row,
            });
        }
        self.skip(last.index + 1);
    }

    /// Leaves out the steps below `until`, in which events could not be counted. Nothing is
    /// learned from them, and they raise no alarm.
    pub(crate) fn skip(&mut self, until: i64) {
        if let Some(next) = self.next.filter(|&next| next < until) {
            self.model.skip(&self.span(next, until - next));
            self.go_to(until);
        }
    }

    /// The anomalies that have not ended.
    pub(crate) fn under_way(&self, name: &str) -> Vec<Anomaly> {
        let episodes = self.model.episodes.open.iter();
        episodes
            .map(|episode| episode.anomaly(name, self.seconds, None))
            .collect()
    }

    /// The `until` at which [`advance`](Self::advance) will have something to report if no event
    /// comes. `None` means never.
    pub(crate) fn due_index(&self) -> Option<i64> {
        let first = self.next_run()?;
        if !self.model.episodes.open.is_empty() {
            return Some(first.end_index());
        }
        let mut later = self.clone();
        // No bin departs by itself from an empty step.
        later.model.bins = None;
        let total = &self.model.total;
        let level = total.forecast.level();
        let is_busy = level * DAY / self.seconds >= FEWEST_A_DAY || level >= FEWEST_A_STEP;
        let may_fall_silent = is_busy || !total.series.is_counted();
        let mut out = Report::without_rows();
        // The first run is always taken, since it may end a job's lump.
        loop {
            later.take("", later.next_run()?, Given::Nothing, &mut out);
            if !out.anomalies.is_empty() {
                return later.next;
            }
            if !may_fall_silent || later.model.empty_steps as f64 >= first.steps_in(LONGEST_QUIET) {
                let (_, deadline) = later.model.total.rhythm.schedule(&first)?;
                return Some(later.next_run()?.end_index().max(deadline + 1));
            }
        }
    }

    /// The total at which the open step `index` begins a spike. It is infinite while the detector
    /// is learning, or a spike is under way.
    pub(crate) fn spike_line(&self, index: i64) -> f64 {
        let later = self.at(index);
        if later.is_learning() || later.model.total.series.away() == Some(Direction::Rise) {
            return f64::INFINITY;
        }
        let line = later
            .model
            .total
            .line(&later.span(index, 1), Direction::Rise);
        line.unwrap_or(f64::INFINITY)
    }

    /// A line to flag by when the next step with events is not known: that of the very next step,
    /// or that of a distribution as quiet and regular as can be, whichever is lower.
    pub(crate) fn lowest_spike_line(&self) -> f64 {
        let quietest = if self.model.total.series.is_counted() {
            tuning().least_events / 2.0
        } else {
            0.0
        };
        self.next
            .map_or(quietest, |next| quietest.min(self.spike_line(next)))
    }

    /// The spike that a step begins or prolongs although it is still open. Closing it gives the
    /// same id.
    pub(crate) fn peek(&self, name: &str, open: &Step) -> Option<Anomaly> {
        let mut later = self.at(open.index).into_owned();
        later.close_early(name, open, &mut Report::without_rows());
        let mut episodes = later.model.episodes.open.iter();
        let episode = episodes.find(|episode| episode.members.contains(&Source::TOTAL))?;
        let is_spike = episode.direction == Some(Direction::Rise) && episode.shown.end > open.index;
        is_spike.then(|| episode.anomaly(name, self.seconds, None))
    }

    /// The history of a step that is not closed yet.
    pub(crate) fn preview(&self, open: &Step) -> Figures {
        let later = self.at(open.index);
        later.model.preview(&later.span(open.index, 1), open)
    }
}
