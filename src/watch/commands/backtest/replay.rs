//! Runs a detector for each distribution over events that come in time order.

use std::collections::BTreeMap;
use std::time::Duration;

use foldhash::HashMap;

use crate::input::observations::Observation;
use crate::watch::detector::{Anomaly, AnomalyKind, Detector, Report, Step, step_index};

/// Expired actors are swept out when the table has doubled since the last sweep, and has at least
/// this many.
const FEWEST_TO_SWEEP: usize = 4_096;

struct Watched {
    detector: Detector,
    open: Step,
    /// The bins and amounts at the latest time. They are added in the order of their bins, as the
    /// service adds them, since in a step with too many bins the order decides which are named.
    ties: BTreeMap<(String, u64), u64>,
    ties_at: f64,
    report: Report,
}

impl Watched {
    fn add_ties(&mut self, name: &str, step: Duration) {
        let index = step_index(self.ties_at, step);
        if self.open.index != index {
            self.close(name);
            self.open = Step::new(index);
        }
        for ((bin, by), times) in std::mem::take(&mut self.ties) {
            self.open
                .add(step, self.ties_at, &bin, f64::from_bits(by) * times as f64);
        }
    }

    fn close(&mut self, name: &str) {
        if self.open.total > 0.0 {
            self.detector.close(name, &self.open, &mut self.report);
        }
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
    /// The distributions that fell silent for good before the end, if that is not in `anomalies`.
    pub stopped: Vec<String>,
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
        let (Some(actor), Some(once_per)) = (event.actor, self.once_per) else {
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
        self.outcome.span.get_or_insert((at, at)).1 = at;
        let name = event.distribution;
        let watched = match self.watched.get_mut(name) {
            Some(watched) => watched,
            None => self.watched.entry(name.to_owned()).or_insert(Watched {
                detector: Detector::new(self.step),
                open: Step::default(),
                ties: BTreeMap::new(),
                ties_at: at,
                report: Report::without_rows(),
            }),
        };
        if watched.ties_at != at {
            watched.add_ties(name, self.step);
            watched.ties_at = at;
        }
        let tie = (event.bin.to_owned(), event.by.unwrap_or(1.0).to_bits());
        *watched.ties.entry(tie).or_default() += 1;
    }

    /// Judges each distribution up to its own last event, as a backfill does. With `to_end` it
    /// goes on to the last event of all, as a live watch would have.
    pub(super) fn finish(mut self, to_end: bool) -> Outcome {
        let outcome = &mut self.outcome;
        let end = outcome.span.map_or(0, |span| step_index(span.1, self.step));
        for (name, mut watched) in self.watched {
            watched.add_ties(&name, self.step);
            if watched.detector.is_cut_short(&watched.open) {
                watched
                    .detector
                    .pass_over(&name, &watched.open, &mut watched.report);
            } else {
                watched.close(&name);
            }
            outcome.distributions += 1;
            outcome.learning += u64::from(watched.detector.is_learning());
            let mut unlisted = Report::without_rows();
            let report = if to_end {
                &mut watched.report
            } else {
                &mut unlisted
            };
            watched.detector.advance(&name, end, report);
            outcome.anomalies.append(&mut watched.report.anomalies);
            if unlisted
                .anomalies
                .iter()
                .any(|anomaly| anomaly.kind == AnomalyKind::Silence)
            {
                outcome.stopped.push(name);
            }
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
