//! What a watch shows at one moment, on the assumption that no more events come for the past.

use std::ops::Range;

use super::delays::ON_TIME_SECONDS;
use super::listing::RENEWAL_SECONDS;
use super::timeline::{Outage, Timeline, close, pass};
use super::watermark::Backfill;
use crate::watch::detector::{Anomaly, AnomalyKind, Detector, Report, Row, Step, step_index};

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
    /// The end of the last step that it has judged as a whole.
    pub judged_until: f64,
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

/// What the steps that may yet get events show.
#[derive(Default)]
struct Pending {
    /// The events that could make a spike, or a larger one, in either of the last two.
    room: f64,
    is_busy: bool,
}

impl Timeline {
    /// How long after its end the clock judges a step.
    fn delay(&self) -> f64 {
        self.watermark.lag() + self.watermark.wait() + ON_TIME_SECONDS
    }

    fn index_of(&self, at: f64) -> i64 {
        step_index(at, self.detector.step())
    }

    /// The last step of a backfill. One event of the present does not take it there.
    fn last_of_backfill(&self) -> i64 {
        let newest = self.open.last().map_or(0.0, |last| last.last_at);
        let frontier = self.watermark.frontier();
        let is_stray = self.watermark.is_old(frontier) && !self.watermark.is_old(newest);
        self.index_of(if is_stray { frontier } else { newest })
    }

    /// Takes in what shows that time has gone on since a backfill, and returns when to do so again.
    pub(crate) fn follow(&mut self, name: &str, backfills: &[Backfill], now: f64) -> Option<f64> {
        if let Some(stray) = self.open.last().filter(|_| self.watermark.doubts_newest()) {
            // One event that is a spike by itself must raise its alert, and the clock must end it.
            let (start, at) = (self.end_of(stray) - self.seconds(), stray.last_at);
            let found = self.outlook(name, now, &[], Report::without_rows()).report;
            let is_its_own =
                |one: &Anomaly| one.kind == AnomalyKind::Spike && one.started_at >= start;
            if found.anomalies.iter().any(is_its_own) {
                self.watermark.go_on_from(at);
            }
        }
        self.watermark.follow(backfills, now)
    }

    /// The first step that the clock has not ended. The clock of a delayed stream is delayed as
    /// much, and that of a backfill stops after its last step, or where the others in it did.
    fn horizon(&self, now: f64) -> i64 {
        let watermark = &self.watermark;
        if !self.is_backfill() {
            return self.index_of(now - self.delay());
        }
        let own = if now >= watermark.backfill_ends_at() {
            self.last_of_backfill() + 1
        } else {
            self.index_of(watermark.frontier() - watermark.wait())
        };
        own.max(self.index_of(watermark.others_reached))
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
        let is_backfill = self.is_backfill();
        let went_on = self.index_of(self.watermark.others_reached);
        let input_ends_in =
            Some(self.last_of_backfill()).filter(|&last| is_backfill && last >= went_on);
        let mut later = self.detector.clone();
        let (ended, rest) =
            (self.open).split_at(self.open.partition_point(|step| step.index < horizon));
        for step in ended {
            if input_ends_in == Some(step.index) && later.is_cut_short(step) {
                pass(&mut later, name, step.index, &blind, &mut report);
                later.pass_over(name, step, &mut report);
            } else {
                close(&mut later, name, step, &blind, &mut report);
            }
        }
        pass(&mut later, name, horizon, &blind, &mut report);
        for anomaly in later.under_way(name) {
            report.note(anomaly);
        }

        let as_of = match self.open.last() {
            Some(last) if is_backfill => self.end_of(last).max(self.watermark.others_reached),
            _ => now - self.watermark.lag(),
        };
        let present = if is_backfill {
            horizon
        } else {
            self.index_of(as_of)
        };
        let pending = look_ahead(later.clone(), name, rest, horizon..present, &mut report);
        let mut plan = self.plan(name, now, &later, rest, &pending);
        for anomaly in &mut report.anomalies {
            anomaly.unfinished = is_backfill && anomaly.ended_at.is_none();
        }
        if report.anomalies.iter().any(Anomaly::is_under_way) {
            plan.come_by(now + RENEWAL_SECONDS);
        }
        // Only a visit makes steps final, and an idle watch must not keep more than it needs.
        if let Some(rest) = self.watermark.rests_at().filter(|&rest| rest > now)
            && self.open.len() > 2
        {
            plan.come_by(rest);
        }
        Outlook {
            report,
            learning: later.is_learning_at(horizon),
            as_of,
            judged_until: if is_backfill {
                as_of
            } else {
                horizon as f64 * self.seconds()
            },
            plan,
        }
    }

    fn plan(
        &self,
        name: &str,
        now: f64,
        later: &Detector,
        rest: &[Step],
        pending: &Pending,
    ) -> Plan {
        let seconds = self.seconds();
        let mut plan = Plan {
            due: None,
            room: pending.room,
            later_room: later.lowest_spike_line(),
            room_until: (rest.last()).map_or(0.0, |last| self.end_of(last) + self.watermark.lag()),
            closed: self.learned_until(),
            is_busy: pending.is_busy,
        };
        let first = rest.first();
        let awaits_empty_steps = first.is_none_or(|first| first.index > self.horizon(now));
        let silent_at = awaits_empty_steps.then(|| later.due_index()).flatten();
        plan.is_busy |= silent_at.is_some();
        if self.is_backfill() {
            plan.due = Some(self.watermark.backfill_ends_at()).filter(|&end| end > now);
            return plan;
        }
        plan.due = silent_at.map(|index| index as f64 * seconds + self.delay());
        if let Some(first) = first {
            // Quiet watches are spread over the next step, so that a million do not come due at once.
            let share = f64::from(xxhash_rust::xxh3::xxh3_64(name.as_bytes()) as u16) / 65_536.0;
            let spread = if plan.is_busy { 0.0 } else { share * seconds };
            plan.come_by((self.end_of(first) + self.delay() + spread).max(now + 1.0));
        }
        plan
    }
}

impl Plan {
    pub(crate) fn come_by(&mut self, time: f64) {
        self.due = Some(self.due.map_or(time, |due| due.min(time)));
    }
}

/// Reports the spikes in the steps that the clock has not ended, and the rows of those and of the
/// empty ones among `awaited`. More events cannot undo a spike, and can undo anything else. A step
/// that is short of events is left out, so that it does not lower the line for those after it.
fn look_ahead(
    mut ahead: Detector,
    name: &str,
    open: &[Step],
    awaited: Range<i64>,
    report: &mut Report,
) -> Pending {
    let mut pending = Pending::default();
    let mut next = ahead.next_index();
    let mut room_before = f64::INFINITY;
    for (position, step) in open.iter().enumerate() {
        preview_gap(&ahead, next, step.index, report);
        next = Some(step.index + 1);
        // A watch that is still learning has no line to lower, and needs the time to grow old enough.
        if step.index > awaited.start && !ahead.is_learning() {
            ahead.skip(step.index);
        }
        let is_spike = |one: &Anomaly| one.kind == AnomalyKind::Spike;
        let had_spike = ahead.under_way(name).iter().any(is_spike);
        let has_spike = ahead.peek(name, step).is_some();
        let following = open.len() - position - 1;
        let row = ahead.preview(step);
        if following < 2 {
            let is_spike = had_spike || has_spike;
            let room = if is_spike {
                (row.high - step.total).max(SPIKE_GROWTH * step.total)
            } else {
                ahead.spike_line(step.index) - step.total
            };
            pending.room = room.min(room_before);
            room_before = room;
            pending.is_busy |= is_spike || step.total.max(row.expected) >= BUSY_EVENTS;
        }
        if has_spike || following > 0 && step.total >= row.low {
            let mut found = Report::without_rows();
            ahead.close_early(name, step, &mut found);
            let spikes = found.anomalies.into_iter();
            for spike in spikes.filter(is_spike) {
                report.note(spike);
            }
        } else {
            ahead.skip(step.index + 1);
        }
        if report.wants_rows() {
            let (index, steps) = (step.index, 1);
            report.rows.push(Row { index, steps, row });
        }
    }
    preview_gap(&ahead, next, awaited.end, report);
    pending
}

/// Adds the row of the steps from `next` to `until`, which are empty so far.
fn preview_gap(detector: &Detector, next: Option<i64>, until: i64, report: &mut Report) {
    if let Some(index) = next.filter(|&next| next < until && report.wants_rows()) {
        let (steps, row) = (until - index, detector.preview(&Step::new(index)));
        report.rows.push(Row { index, steps, row });
    }
}
