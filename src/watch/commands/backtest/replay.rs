//! Runs a detector for each distribution over events that come in time order.

use std::collections::BTreeMap;
use std::time::Duration;

use foldhash::HashMap;

use super::spacing::Spacing;
use crate::input::observations::Observation;
use crate::watch::detector::{Anomaly, Detector, Report, Step, step_index};
use crate::watch::live::count_in;

/// Expired actors are swept out when the table has doubled since the last sweep, and has at least
/// this many.
const FEWEST_TO_SWEEP: usize = 4_096;

/// The bins and amounts at a distribution's latest time. They are added in the order of their bins,
/// as the service adds them, since in a step with too many bins the order decides which are named.
#[derive(Default)]
struct Ties {
    /// Most times have one event, which then needs no allocation.
    first_bin: String,
    first_by: Option<f64>,
    /// How often each bin had the bits of each amount.
    others: BTreeMap<(String, u64), u64>,
}

impl Ties {
    fn push(&mut self, bin: &str, by: f64) {
        if self.first_by.is_none() {
            bin.clone_into(&mut self.first_bin);
            self.first_by = Some(by);
        } else {
            *self
                .others
                .entry((bin.to_owned(), by.to_bits()))
                .or_default() += 1;
        }
    }

    fn drain(&mut self, mut add: impl FnMut(&str, f64)) {
        let Some(by) = self.first_by.take() else {
            return;
        };
        if self.others.is_empty() {
            return add(&self.first_bin, by);
        }
        *self
            .others
            .entry((self.first_bin.clone(), by.to_bits()))
            .or_default() += 1;
        for ((bin, by), times) in std::mem::take(&mut self.others) {
            add(&bin, f64::from_bits(by) * times as f64);
        }
    }
}

struct Watched {
    detector: Detector,
    open: Option<Step>,
    ties: Ties,
    ties_at: f64,
    /// The time of the second newest event, which a live watch also goes by.
    frontier: f64,
    report: Report,
}

impl Watched {
    fn add_ties(&mut self, name: &str, step: Duration) {
        let index = step_index(self.ties_at, step);
        if let Some(ended) = self.open.take_if(|open| open.index != index) {
            self.detector.close(name, &ended, &mut self.report);
        }
        let open = self.open.get_or_insert_with(|| Step::new(index));
        self.ties
            .drain(|bin, by| count_in(open, step, self.ties_at, bin, by));
    }

    /// Judges it up to the step `end`, in which the input ends.
    fn finish(&mut self, name: &str, step: Duration, end: i64) {
        self.add_ties(name, step);
        match self.open.take() {
            Some(last) if last.index >= end && self.detector.is_cut_short(&last) => {
                self.detector.pass_over(name, &last, &mut self.report)
            }
            Some(last) => self.detector.close(name, &last, &mut self.report),
            None => {}
        }
        self.detector.advance(name, end, &mut self.report);
    }
}

/// What a replay found.
#[derive(Default)]
pub(super) struct Outcome {
    /// In the order of their detection.
    pub anomalies: Vec<Anomaly>,
    pub events: u64,
    /// The events that `once_per` left out.
    pub repeats: u64,
    pub distributions: u64,
    /// The distributions whose events ended before they could raise an alarm.
    pub learning: u64,
    pub spacing: Spacing,
    /// The times of the first event and the last.
    pub span: Option<(f64, f64)>,
}

pub(super) struct Replay {
    step: Duration,
    once_per: Option<f64>,
    watched: HashMap<String, Watched>,
    /// When each actor was last counted, by the hash of distribution, bin and actor.
    counted: HashMap<u128, f64>,
    sweep_at: usize,
    outcome: Outcome,
}

impl Replay {
    pub(super) fn new(step: Duration, once_per: Option<Duration>) -> Self {
        Self {
            step,
            once_per: once_per.map(|duration| duration.as_secs_f64()),
            watched: HashMap::default(),
            counted: HashMap::default(),
            sweep_at: FEWEST_TO_SWEEP,
            outcome: Outcome::default(),
        }
    }

    pub(super) fn distributions(&self) -> usize {
        self.watched.len()
    }

    fn is_repeat(&mut self, event: &Observation, at: f64) -> bool {
        // A count of 0 must not use up its actor's one event.
        let actor = event.actor.filter(|_| event.by != Some(0.0));
        let (Some(actor), Some(once_per)) = (actor, self.once_per) else {
            return false;
        };
        if self.counted.len() >= self.sweep_at {
            self.counted.retain(|_, last| at - *last < once_per);
            self.sweep_at = FEWEST_TO_SWEEP.max(2 * self.counted.len());
        }
        // This byte is in no text, so no two triples give the same bytes.
        let key = [event.distribution, event.bin, actor]
            .map(str::as_bytes)
            .join(&0xFF);
        let last = self
            .counted
            .entry(xxhash_rust::xxh3::xxh3_128(&key))
            .or_insert(f64::NEG_INFINITY);
        let is_repeat = at - *last < once_per;
        if !is_repeat {
            *last = at;
        }
        is_repeat
    }

    pub(super) fn add(&mut self, event: &Observation, at: f64) {
        if self.is_repeat(event, at) {
            self.outcome.repeats += 1;
            return;
        }
        self.outcome.events += 1;
        let span = self.outcome.span.get_or_insert((at, at));
        self.outcome.spacing.add(at - span.1);
        span.1 = at;
        let name = event.distribution;
        let watched = match self.watched.get_mut(name) {
            Some(watched) => {
                watched.frontier = watched.ties_at;
                watched
            }
            None => self.watched.entry(name.to_owned()).or_insert(Watched {
                detector: Detector::new(self.step),
                open: None,
                frontier: 0.0,
                ties: Ties::default(),
                ties_at: at,
                report: Report::without_rows(),
            }),
        };
        if watched.ties_at != at {
            watched.add_ties(name, self.step);
            watched.ties_at = at;
        }
        watched.ties.push(event.bin, event.by.unwrap_or(1.0));
    }

    /// Judges each distribution up to the end of the input, as a backfill does. One stray event does
    /// not move that end.
    pub(super) fn finish(mut self) -> Outcome {
        let outcome = &mut self.outcome;
        let frontiers = self.watched.values().map(|watched| watched.frontier);
        let end = step_index(frontiers.fold(0.0, f64::max), self.step);
        for (name, mut watched) in self.watched {
            watched.finish(&name, self.step, end);
            outcome.distributions += 1;
            outcome.learning += u64::from(watched.detector.is_learning());
            outcome.anomalies.append(&mut watched.report.anomalies);
        }
        for anomaly in &mut outcome.anomalies {
            anomaly.unfinished = anomaly.ended_at.is_none();
        }
        outcome.anomalies.sort_by(|a, b| {
            let by_time = a.detected_at.total_cmp(&b.detected_at);
            by_time.then_with(|| a.distribution.cmp(&b.distribution))
        });
        self.outcome
    }
}
