//! How far an outbox has followed the incidents, and the pace of its messages.

use serde::{Deserialize, Serialize};

use super::record::REMEMBERED_SECONDS;

/// An incident in a storm changes all the time, and reading it may walk its members.
const FOLLOW_SECONDS: f64 = 1.0;
const SINGLES_AT_ONCE: u32 = 8;
const GROUP_PAUSE_SECONDS: f64 = 5.0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Progress {
    /// The last change of an incident that the records reflect.
    pub cursor: u64,
    /// An incident that ended before this begins no alert: it is older than the outbox, or it may
    /// have been told and forgotten.
    pub horizon: f64,
    caught_up_at: f64,
    minute_began_at: f64,
    sent_in_minute: u32,
    grouped_at: f64,
    paused_until: f64,
    /// The hash of the URL that the pause is for. A corrected URL need not sit it out.
    paused_for: u64,
}

/// What may be sent now.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Allowance {
    Singles(usize),
    Groups,
}

impl Progress {
    pub(crate) fn new(now: f64) -> Self {
        Self {
            horizon: now,
            ..Self::default()
        }
    }

    pub(crate) fn may_follow(&self, now: f64) -> bool {
        (now - self.caught_up_at).abs() >= FOLLOW_SECONDS
    }

    /// Notes that no change was left at this time.
    pub(crate) fn catch_up(&mut self, now: f64) {
        self.caught_up_at = now;
        self.horizon = self.horizon.max(now - REMEMBERED_SECONDS);
    }

    /// With no `max_per_minute`, alerts always go in groups, and at once.
    pub(crate) fn allowance(
        &self,
        max_per_minute: Option<u32>,
        address: u64,
        now: f64,
    ) -> Option<Allowance> {
        if address == self.paused_for && now < self.paused_until {
            return None;
        }
        let Some(most) = max_per_minute else {
            return Some(Allowance::Groups);
        };
        match most.saturating_sub(self.sent_by(now)) {
            0 => (now >= self.grouped_at + GROUP_PAUSE_SECONDS).then_some(Allowance::Groups),
            room => Some(Allowance::Singles(room.min(SINGLES_AT_ONCE) as usize)),
        }
    }

    fn sent_by(&self, now: f64) -> u32 {
        if now < self.minute_began_at + 60.0 {
            self.sent_in_minute
        } else {
            0
        }
    }

    pub(crate) fn count_singles(&mut self, messages: usize, now: f64) {
        let before = self.sent_by(now);
        if before == 0 {
            self.minute_began_at = now;
        }
        self.sent_in_minute = before.saturating_add(messages as u32);
    }

    pub(crate) fn count_groups(&mut self, now: f64) {
        self.grouped_at = now;
    }

    pub(crate) fn pause(&mut self, address: u64, until: f64) {
        self.paused_for = address;
        self.paused_until = until;
    }
}
