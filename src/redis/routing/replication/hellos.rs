//! Noticing the hello messages that each sentinel publishes on a primary every other second.

use std::time::Instant;

/// Whether the sentinels reach the primary, as far as the primary can tell. It is the only sign
/// of that for a user who may ask them nothing but the primary's address.
#[derive(Default)]
pub(super) struct SentinelHellos {
    /// The last count of PUBLISH commands, and when it was asked for.
    pub last: Option<(u64, Instant)>,
    /// A message has arrived since this moment.
    pub heard: Option<Instant>,
}

impl SentinelHellos {
    pub(super) fn update(&mut self, publishes: Option<u64>, asked: Instant) {
        if let (Some((before, since)), Some(now)) = (self.last, publishes)
            && now > before
        {
            self.heard = Some(since);
        }
        self.last = publishes.map(|count| (count, asked));
    }
}
