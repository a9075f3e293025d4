//! The part of a visit that needs no Redis: taking a watch's journal into its state.

use std::ops::Range;

use super::state_of;
use crate::error::Result;
use crate::watch::detector::Report;
use crate::watch::live::{Backfill, Outage, PageChanges, Plan, Retention, Timeline, WatchState};
use crate::watch::store::{Lease, StoredWatch, Told, WatchChange};

/// A watch that was fetched, with as much of its journal as this visit takes.
pub(super) struct Visit {
    pub lease: Lease,
    pub now: f64,
    pub revision: f64,
    pub watch: StoredWatch,
}

/// What a visit made of its watch.
pub(super) struct Judged {
    pub lease: Lease,
    pub now: f64,
    pub revision: f64,
    pub watch: StoredWatch,
    pub state: WatchState,
    /// The event time up to which it has judged.
    pub as_of: f64,
    /// The end of the last step that it has judged as a whole.
    pub judged_until: f64,
    plan: Plan,
    pub pages: PageChanges,
    /// The steps that it learned, and the events that came too late.
    pub steps: usize,
    pub missed: usize,
    /// The event time that it went through, if its events were a backfill.
    pub backfilled: Option<Range<f64>>,
}

/// What a visit knows beyond its own watch.
#[derive(Default)]
pub(super) struct Surroundings {
    pub outages: Vec<Outage>,
    pub backfills: Vec<Backfill>,
    pub told: Told,
}

/// Gives a watch its silences, and the verdicts that it has yet to take.
pub(super) fn tell(timeline: &mut Timeline, name: &str, told: &Told) {
    timeline.set_silences(|learned| (told.silences).over(name, move |one| one.until > learned));
    for ruling in told.rulings(name) {
        timeline.rule(name, &ruling);
    }
}

impl Visit {
    pub(super) fn judge(self, around: &Surroundings) -> Result<Judged> {
        let outages = &around.outages;
        let Self {
            lease,
            now,
            revision,
            watch,
        } = self;
        let name = &lease.name;
        let mut learned = Report::default();
        let mut state = state_of(name, &watch)?;
        let timeline = &mut state.timeline;
        tell(timeline, name, &around.told);
        let added = timeline.add(watch.events());
        // While events are waiting, the time since the last one that was read is no silence.
        let is_behind = watch.entries() < watch.waiting;
        let clock = if is_behind {
            timeline.last_written()
        } else {
            now
        };
        let steps = timeline.learn(name, clock, outages, &mut learned);
        let looks_again_at = timeline.follow(name, &around.backfills, clock);
        let mut outlook = timeline.outlook(name, clock, outages, Report::without_rows());
        // Only a busy watch can be found silent.
        if let Some(time) = looks_again_at.filter(|_| outlook.plan.is_busy) {
            outlook.plan.come_by(time);
        }
        state
            .listing
            .update(learned.anomalies, outlook.report.anomalies, now);
        let retention = Retention::new(watch.step, watch.keep_history);
        let pages = (state.history).append(&learned.rows, timeline.newest_index(), &retention);
        let due = if is_behind {
            (watch.entries() < watch.whole).then_some(now.floor())
        } else {
            outlook.plan.due
        };
        Ok(Judged {
            lease,
            now,
            revision,
            watch,
            state,
            as_of: outlook.as_of,
            judged_until: outlook.judged_until,
            plan: Plan {
                due,
                ..outlook.plan
            },
            pages,
            steps,
            missed: added.missed,
            backfilled: added.backfilled,
        })
    }
}

impl Judged {
    pub(super) fn change(&mut self) -> WatchChange {
        let dropped = std::mem::take(&mut self.pages.dropped);
        WatchChange::new(
            &self.lease.name,
            &self.watch,
            &self.state,
            &self.plan,
            &dropped,
        )
    }
}
