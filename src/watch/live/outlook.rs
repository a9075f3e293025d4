//! What a watch shows at one moment, on the assumption that no more events come for the past.

use super::listing::RENEWAL_SECONDS;
use super::timeline::{Outage, Timeline, close, pass};
use crate::watch::detector::{Anomaly, AnomalyKind, Detector, Report, Row, Step, step_index};

/// The clock ends a step this long after its time, for events that are on their way. It is also
/// long enough for an outage in that step to be known. `journal.lua` has the same.
const GRACE_SECONDS: f64 = 3.0;
/// With fewer events than this in a step, its end is no urgent matter.
const BUSY_EVENTS: f64 = 5.0;
/// A spike in an open step is brought up to date whenever it has grown by this share.
const SPIKE_GROWTH: f64 = 0.05;

pub(crate) struct Outlook {
    /// The rows after those that are final, and every anomaly that is not final.
    pub report: Report,
    pub learning: bool,
    /// The event time up to which it has judged.
    pub as_of: f64,
    pub plan: Plan,
}

/// What increments need to know in order to call a worker in time, and no sooner.
#[derive(Clone, Debug, Default)]
pub(crate) struct Plan {
    /// When the clock alone will change the outlook.
    pub due: Option<f64>,
    /// This many more events could be a spike before `room_until`, and `later_room` after it.
    pub room: f64,
    pub later_room: f64,
    pub room_until: f64,
    /// Events before this time come too late.
    pub closed: f64,
    pub is_busy: bool,
}

impl Timeline {
    /// The first step that the clock has not ended. The clock of a delayed stream is delayed as
    /// much, and that of a backfill stops after its last step.
    fn horizon(&self, now: f64) -> i64 {
        match self.open.last() {
            Some(last) if self.is_backfill() => {
                last.index + i64::from(now >= self.backfill_ends_at())
            }
            _ => step_index(now - self.lag - GRACE_SECONDS, self.detector.step()),
        }
    }

    fn backfill_ends_at(&self) -> f64 {
        self.last_written + GRACE_SECONDS
    }

    /// Judges the open steps and the time since, and adds what it finds to `report`.
    pub(crate) fn outlook(
        &self,
        name: &str,
        now: f64,
        outages: &[Outage],
        mut report: Report,
    ) -> Outlook {
        let blind = self.blind_steps(outages);
        let horizon = self.horizon(now);
        let mut later = self.detector.clone();
        let mut rest = &self.open[..];
        while let [step, following @ ..] = rest {
            // A later event ends a step before the clock does, unless stragglers may yet avert a drop.
            let is_full = || step.total >= later.preview(step).low;
            if step.index >= horizon && (following.is_empty() || !is_full()) {
                break;
            }
            if self.is_backfill() && following.is_empty() && later.is_cut_short(step) {
                pass(&mut later, name, step.index, &blind, &mut report);
                later.pass_over(name, step, &mut report);
            } else {
                close(&mut later, name, step, &blind, &mut report);
            }
            rest = following;
        }
        let reached = rest.first().map_or(horizon, |current| current.index);
        pass(&mut later, name, reached, &blind, &mut report);

        let under_way = under_way(&later, name);
        let spike = rest.first().and_then(|current| match &under_way {
            Some(spike) if spike.kind == AnomalyKind::Spike => {
                Some(extended(spike, &later, current))
            }
            _ => later.peek(name, current),
        });
        let mut plan = self.plan(name, now, &later, rest.first(), spike.is_some());
        for anomaly in under_way.into_iter().chain(spike) {
            report.note(anomaly);
        }
        for anomaly in &mut report.anomalies {
            anomaly.unfinished = self.is_backfill() && anomaly.ended_at.is_none();
        }
        if report.anomalies.iter().any(Anomaly::is_under_way) {
            let renewal = now + RENEWAL_SECONDS;
            plan.due = Some(plan.due.map_or(renewal, |due| due.min(renewal)));
        }
        if report.wants_rows() {
            let present = if self.is_backfill() {
                reached
            } else {
                step_index(now - self.lag, later.step())
            };
            preview_rows(&later, rest, present, &mut report.rows);
        }
        let newest = self.open.last().map(|last| self.end_of(last));
        Outlook {
            report,
            learning: later.is_learning_at(reached),
            as_of: newest
                .filter(|_| self.is_backfill())
                .unwrap_or(now - self.lag),
            plan,
        }
    }

    fn plan(
        &self,
        name: &str,
        now: f64,
        later: &Detector,
        current: Option<&Step>,
        is_spike: bool,
    ) -> Plan {
        let seconds = self.seconds();
        let delay = self.lag + GRACE_SECONDS;
        let later_room = later.lowest_spike_line();
        let mut plan = Plan {
            later_room,
            closed: self.detector.next_index().unwrap_or_default() as f64 * seconds,
            ..Plan::default()
        };
        let Some(current) = current else {
            let index = (!self.is_backfill()).then(|| later.due_index()).flatten();
            plan.due = index.map(|index| index as f64 * seconds + delay);
            plan.is_busy = plan.due.is_some();
            return plan;
        };
        let row = later.preview(current);
        plan.room = if is_spike {
            (row.high - current.total).max(SPIKE_GROWTH * current.total)
        } else {
            later.spike_line(current.index) - current.total
        };
        plan.room_until = self.end_of(current) + self.lag;
        plan.is_busy = is_spike || current.total.max(row.expected) >= BUSY_EVENTS;
        // Quiet watches are spread over the next step, so that a million do not come due at once.
        let share = f64::from(xxhash_rust::xxh3::xxh3_64(name.as_bytes()) as u16) / 65_536.0;
        let spread = if plan.is_busy { 0.0 } else { share * seconds };
        let due = if self.is_backfill() {
            self.backfill_ends_at()
        } else {
            self.end_of(current) + delay + spread
        };
        plan.due = Some(due.max(now + 1.0));
        plan
    }
}

fn under_way(detector: &Detector, name: &str) -> Option<Anomaly> {
    let mut ending = Report::without_rows();
    detector.clone().finish(name, 0.0, &mut ending);
    let mut anomaly = ending.anomalies.pop()?;
    (anomaly.ended_at, anomaly.ended) = (None, None);
    Some(anomaly)
}

/// A spike that is under way, with the open step if that already prolongs it.
fn extended(spike: &Anomaly, detector: &Detector, current: &Step) -> Anomaly {
    let mut report = Report::without_rows();
    detector
        .clone()
        .close(&spike.distribution, current, &mut report);
    let is_prolonged = |same: &Anomaly| same.id == spike.id && same.ended_at.is_none();
    let found = report.anomalies.into_iter().find(is_prolonged);
    found.unwrap_or_else(|| spike.clone())
}

/// The rows of steps that are not closed: the open ones, and the empty ones before `present`.
fn preview_rows(later: &Detector, open: &[Step], present: i64, rows: &mut Vec<Row>) {
    let mut next = later.next_index();
    for step in open.iter().map(Some).chain([None]) {
        let until = step.map_or(present, |step| step.index);
        if let Some(index) = next.filter(|&next| next < until) {
            let steps = until - index;
            let row = later.preview(&Step::new(index));
            rows.push(Row { index, steps, row });
        }
        if let Some(step) = step {
            let index = step.index;
            let steps = 1;
            let row = later.preview(step);
            rows.push(Row { index, steps, row });
            next = Some(index + 1);
        }
    }
}
