//! The part of a visit that needs no Redis: taking a watch's journal into its state.

use super::state_of;
use crate::error::Result;
use crate::watch::detector::Report;
use crate::watch::live::{Outage, PageChanges, Plan, WatchState, kept_steps};
use crate::watch::store::{Lease, StoredWatch, WatchChange};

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
    plan: Plan,
    pub pages: PageChanges,
    /// The steps that it learned, and the events that came too late.
    pub steps: usize,
    pub missed: usize,
}

impl Visit {
    pub(super) fn judge(self, outages: &[Outage]) -> Result<Judged> {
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
        let missed = timeline.add(watch.events());
        // While events are waiting, the time since the last one that was read is no silence.
        let is_behind = watch.entries() < watch.waiting;
        let clock = if is_behind {
            timeline.last_written()
        } else {
            now
        };
        let steps = timeline.learn(name, clock, outages, &mut learned);
        let outlook = timeline.outlook(name, clock, outages, Report::without_rows());
        state
            .listing
            .update(learned.anomalies, outlook.report.anomalies, now);
        let oldest = timeline.oldest_kept(kept_steps(watch.step, watch.keep_history));
        let pages = state.history.append(learned.rows, oldest);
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
            plan: Plan {
                due,
                ..outlook.plan
            },
            pages,
            steps,
            missed,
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
            dropped,
        )
    }
}
