//! The detector of one distribution: it takes steps in order, and the gaps between them in runs.

use std::borrow::Cow;
use std::time::Duration;

use super::anomaly::{Anomaly, AnomalyEnd, AnomalyKind, HistoryStep, Report, Row};
use super::codec::{Codec, Stored, stored};
use super::episode::Direction;
use super::model::Model;
use super::season::Season;
use super::step::Step;
use super::tuning::Span;

const VERSION: u8 = 1;
/// A run of empty steps is this share of the gap before it. Any gap is then a few dozen runs, and
/// a slow silence is found at most this much later than step by step.
const RUN_SHARE: f64 = 0.25;
/// No silence can be told from chance where fewer events than this are missing.
const FEWEST_MISSING: f64 = 8.0;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Detector {
    seconds: f64,
    /// The first step that is not closed.
    next: Option<i64>,
    /// The steps that it has been given.
    age: i64,
    model: Model,
}
stored!(Detector: seconds, next, age, model);

impl Detector {
    /// A detector that starts at the first step that it is given.
    pub(crate) fn new(step: Duration) -> Self {
        Self {
            seconds: step.as_secs_f64(),
            next: None,
            age: 0,
            model: Model::default(),
        }
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut bytes = vec![VERSION];
        // Writing fails only for a number that is not finite, and then `decode` refuses the bytes.
        let _ = self.clone().code(&mut Codec::Write(&mut bytes));
        bytes
    }

    /// Returns `None` for bytes that [`encode`](Self::encode) did not write.
    pub(crate) fn decode(bytes: &[u8]) -> Option<Self> {
        let mut codec = Codec::Read(bytes.strip_prefix(&[VERSION])?);
        let mut detector = Self::new(Duration::ZERO);
        detector.code(&mut codec)?;
        let is_whole = matches!(codec, Codec::Read([]));
        let counts = [detector.age, detector.model.volume.empty_steps];
        let is_sane = (1e-3..1e9).contains(&detector.seconds) && counts.iter().all(|&n| n >= 0);
        (is_whole && is_sane).then_some(detector)
    }

    pub(crate) fn step(&self) -> Duration {
        Duration::from_secs_f64(self.seconds)
    }

    /// The steps below this one are closed. `None` before the first.
    pub(crate) fn next_index(&self) -> Option<i64> {
        self.next
    }

    /// Forgets a bin's name, and its usual share.
    pub(crate) fn erase_bin(&mut self, bin: &str) {
        self.model.erase_bin(bin);
    }

    /// Whether it is too young to raise an alarm.
    pub(crate) fn is_learning(&self) -> bool {
        self.span(0, 1).is_learning()
    }

    /// The same at a later step, if nothing comes until then.
    pub(crate) fn is_learning_at(&self, index: i64) -> bool {
        let age = self.age + self.next.map_or(0, |next| (index - next).max(0));
        Span {
            age,
            ..self.span(index, 1)
        }
        .is_learning()
    }

    fn span(&self, index: i64, steps: i64) -> Span {
        Span {
            index,
            steps,
            seconds: self.seconds,
            age: self.age,
        }
    }

    fn take(&mut self, name: &str, span: Span, step: &Step, out: &mut Report) {
        self.model.take(name, &span, step, out);
        self.next = Some(span.end_index());
        self.age += span.steps;
    }

    /// The next run of empty steps. Its length depends on the model alone, and not on when the
    /// caller looks, so that live traffic and a backfill teach the same.
    fn next_run(&self) -> Option<Span> {
        let mut span = self.span(self.next?, 1);
        let mut steps = self.model.volume.empty_steps as f64 * RUN_SHARE;
        if self.model.forecast.season.is_some() {
            let slot = Season::slot_seconds(&span);
            steps = steps.min((slot - span.time_of(span.index).rem_euclid(slot)) / self.seconds);
        }
        span.steps = (steps as i64).max(1);
        Some(span)
    }

    /// Takes the steps below `until` as empty, as far as they make whole runs.
    pub(crate) fn advance(&mut self, name: &str, until: i64, out: &mut Report) {
        while let Some(run) = self.next_run().filter(|run| run.end_index() <= until) {
            self.take(name, run, &Step::default(), out);
        }
    }

    /// Takes all the steps below `index` as empty.
    fn reach(&mut self, name: &str, index: i64, out: &mut Report) {
        self.advance(name, index, out);
        if let Some(next) = self.next.filter(|&next| next < index) {
            self.take(name, self.span(next, index - next), &Step::default(), out);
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
        if self.next.is_none_or(|next| next <= step.index) {
            self.reach(name, step.index, out);
            self.take(name, self.span(step.index, 1), step, out);
        }
    }

    /// Whether closing `last`, the final step of an input, would begin a drop. An input seldom
    /// ends with a step, so that says only that the step was cut short.
    pub(crate) fn is_cut_short(&self, last: &Step) -> bool {
        let mut later = self.at(last.index).into_owned();
        later.close("", last, &mut Report::without_rows());
        let episode = later.model.episode;
        episode.is_some_and(|new| new.direction == Direction::Fall && new.detected == last.index)
    }

    /// Closes a step that [was cut short](Self::is_cut_short), without judging or learning it.
    pub(crate) fn pass_over(&mut self, name: &str, last: &Step, out: &mut Report) {
        self.reach(name, last.index, out);
        if out.wants_rows() {
            let row = HistoryStep {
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
        if self.next.is_some_and(|next| next < until) {
            self.next = Some(until);
            self.model.clear_evidence();
            self.model.volume.empty_steps = 0;
        }
    }

    /// Ends the episode under way at `at`, for a distribution that is no longer watched.
    pub(crate) fn finish(&mut self, name: &str, at: f64, out: &mut Report) {
        if let Some(episode) = self.model.episode.take() {
            let end = (at.max(episode.detected_at), AnomalyEnd::Unwatched);
            out.note(episode.anomaly(name, self.seconds, Some(end)));
        }
    }

    /// The `until` at which [`advance`](Self::advance) will have something to report if no event
    /// comes. `None` means never.
    pub(crate) fn due_index(&self) -> Option<i64> {
        let first = self.next_run()?;
        if self.model.episode.is_some() {
            return Some(first.end_index());
        }
        let lasting = first.lasting_steps();
        let forecast = &self.model.forecast;
        if forecast.season.is_none() && forecast.level()? * (lasting as f64) < FEWEST_MISSING {
            return None;
        }
        let (mut later, mut out) = (self.clone(), Report::without_rows());
        while later.model.volume.empty_steps < lasting {
            later.take("", later.next_run()?, &Step::default(), &mut out);
            if !out.anomalies.is_empty() {
                return later.next;
            }
        }
        None
    }

    /// The total at which the open step `index` begins a spike. It is infinite while the detector
    /// is learning, or a spike is under way.
    pub(crate) fn spike_line(&self, index: i64) -> f64 {
        let later = self.at(index);
        let episode = later.model.episode.as_ref();
        if later.is_learning() || episode.is_some_and(|e| e.direction == Direction::Rise) {
            return f64::INFINITY;
        }
        later.model.spike_line(&later.span(index, 1))
    }

    /// A line to flag by when the next step with events is not known: that of the very next step,
    /// or that of a distribution as quiet and regular as can be, whichever is lower.
    pub(crate) fn lowest_spike_line(&self) -> f64 {
        let span = Span {
            age: i64::from(i32::MAX),
            ..self.span(0, 1)
        };
        let quietest = Model::quietest().spike_line(&span) / self.model.scale();
        self.next
            .map_or(quietest, |next| quietest.min(self.spike_line(next)))
    }

    /// The spike that a step makes although it is still open. Closing it gives the same id.
    pub(crate) fn peek(&self, name: &str, open: &Step) -> Option<Anomaly> {
        let mut later = self.at(open.index).into_owned();
        let mut out = Report::without_rows();
        later.close(name, open, &mut out);
        let start = open.index as f64 * self.seconds;
        let mut anomalies = out.anomalies.into_iter();
        anomalies.find(|anomaly| anomaly.kind == AnomalyKind::Spike && anomaly.started_at >= start)
    }

    /// The history of a step that is not closed yet.
    pub(crate) fn preview(&self, open: &Step) -> HistoryStep {
        let later = self.at(open.index);
        later.model.preview(&later.span(open.index, 1), open)
    }
}
