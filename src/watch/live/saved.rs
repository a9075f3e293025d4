//! A watch as an export holds it.

use std::time::Duration;

use super::history::{PageWrite, Retention, SavedHistory};
use super::listing::Inherited;
use super::timeline::{Outage, Timeline};
use super::{WatchState, decode, encode};
use crate::watch::detector::step_index;

#[derive(Debug)]
pub(crate) struct SavedWatch {
    pub timeline: Timeline,
    pub history: SavedHistory,
}

impl SavedWatch {
    /// Says that events were counted up to `now`, so that a silence which is under way stays one.
    pub(crate) fn was_counted_until(&mut self, now: f64) {
        let (from, to) = (now, now);
        self.timeline.absence.get_or_insert(Outage { from, to });
    }

    /// The bytes of its model and of its history.
    pub(crate) fn encode(&self) -> [Vec<u8>; 2] {
        [encode(self.timeline.clone()), encode(self.history.clone())]
    }

    /// Returns `None` unless a watch with this step could have written the bytes before `latest`.
    pub(crate) fn decode(
        step: Duration,
        model: &[u8],
        history: &[u8],
        latest: f64,
    ) -> Option<Self> {
        let mut timeline = Timeline::new(step);
        let mut saved = SavedHistory::default();
        decode(&mut timeline, model)?;
        decode(&mut saved, history)?;
        let learned_until = timeline.detector.next_index().unwrap_or_default();
        let open = timeline.open.iter().map(|step| step.index);
        let in_order = [learned_until]
            .into_iter()
            .chain(open)
            .chain([step_index(latest, step)]);
        let is_sane = learned_until >= 0 && timeline.watermark.is_before(latest);
        (in_order.is_sorted() && is_sane && saved.is_sound(learned_until)).then_some(Self {
            timeline,
            history: saved,
        })
    }

    /// The state and the pages of a watch that goes on at `now`. What happened since its last event
    /// was not counted, and is no silence.
    pub(crate) fn resume(
        mut self,
        now: f64,
        retention: &Retention,
    ) -> (WatchState, Vec<PageWrite>) {
        let (from, to) = (self.timeline.last_written(), now);
        let from = self.timeline.absence.map_or(from, |earlier| earlier.from);
        self.timeline.absence = Some(Outage { from, to });
        let mut state = WatchState::new(self.timeline.detector.step());
        state.timeline = self.timeline;
        let newest = state.timeline.newest_index();
        let (history, pages) = self.history.resume(newest, retention);
        state.history = history;
        state.listing.inherited = Inherited::Imports;
        (state, pages)
    }
}
