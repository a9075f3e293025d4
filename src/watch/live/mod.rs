//! The state of a watch in the service, which unlike a backtest never knows what is still to come.
//!
//! Only later events make a step final, so the model depends on the events alone and not on when
//! or how fast they were sent. What the clock shows, such as a silence, is worked out on a copy.

mod delays;
mod history;
mod listing;
mod numbers;
mod outlook;
mod saved;
mod timeline;
mod versioned;
mod watermark;

use std::time::Duration;

pub(crate) use history::{Block, HistoryLog, Log, PageChanges, PageWrite, Reading, Retention};
pub use history::{OtherBins, Window, WindowBin};
pub(crate) use listing::{Inherited, Listing, decode_anomaly, encode_anomaly};
pub(crate) use outlook::{Outlook, Plan};
pub(crate) use saved::SavedWatch;
#[cfg(feature = "cli")]
pub(crate) use timeline::count_in;
pub(crate) use timeline::{Outage, Timeline};
use versioned::{VERSION, decode, encode};
pub(crate) use watermark::{Backfill, Event};

use super::detector::codec::stored;

/// All that a worker keeps on one distribution, but for the older pages of its history.
#[derive(Clone, Debug)]
pub(crate) struct WatchState {
    pub timeline: Timeline,
    pub history: HistoryLog,
    pub listing: Listing,
}
stored!(WatchState: timeline, history, listing);

/// Why stored bytes cannot be used.
#[derive(Debug, PartialEq)]
pub(crate) enum Unreadable {
    Newer,
    Damaged,
}

impl WatchState {
    pub(crate) fn new(step: Duration) -> Self {
        Self {
            timeline: Timeline::new(step),
            history: HistoryLog::default(),
            listing: Listing::default(),
        }
    }

    /// Takes a bin's name out of all but the pages of history. Returns whether it was anywhere.
    pub(crate) fn erase_bin(&mut self, bin: &str) -> bool {
        let before = self.encode();
        self.timeline.erase_bin(bin);
        self.history.erase_bin(bin);
        self.listing.erase_bin(bin);
        self.encode() != before
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        encode(self.clone())
    }

    /// No bytes stand for a new watch.
    pub(crate) fn decode(name: &str, step: Duration, bytes: &[u8]) -> Result<Self, Unreadable> {
        let mut state = Self::new(step);
        match bytes.first() {
            None => return Ok(state),
            Some(&version) if version > VERSION => return Err(Unreadable::Newer),
            Some(_) => decode(&mut state, bytes).ok_or(Unreadable::Damaged)?,
        }
        state.listing.set_name(name);
        Ok(state)
    }
}
