//! goforget's linear rule: every bin loses the same number of counts a second, whatever its size.
//!
//! Only the `goforget` command and imports create such distributions. The rule lives here, and not
//! with the rest of that program in `dropin`, because it is stored with the distribution and so
//! every service must be able to read it. `linear.lua` in the store is its twin for writes.

use rand::Rng;

use super::decay::{poisson, round_randomly};
use super::{Header, Linear, Reading, State, StoredDistribution};
use crate::time::LONGEST_SECONDS;

/// A linear distribution after a draw, as it is to be stored.
pub(crate) struct LinearCounts {
    pub header: Header,
    pub changed: Vec<(String, f64)>,
    pub removed: Vec<String>,
    pub is_gone: bool,
    /// The seconds that the key has to live; `None` leaves that as it is.
    pub lifetime: Option<f64>,
}

impl Linear {
    /// Draws every bin's count now. The time since the latest event passes under this rule, which
    /// need not be the stored one, since goforget's readers may ask for a rate of their own.
    pub(crate) fn draw(
        self,
        stored: StoredDistribution,
        rng: &mut impl Rng,
    ) -> (Reading, Option<LinearCounts>) {
        let before = stored.header;
        let now = before.state.latest.max(stored.now);
        let loss = self.loss(before.idle(now));
        let count_of = before.counts_at(before.state.latest);
        let state = State {
            origin: now,
            latest: now,
            exposure: before.exposure(now),
            ..before.state
        };
        let header = Header { state, ..before };

        let mut changed = Vec::new();
        let mut removed = Vec::new();
        let counts = stored.scores.into_iter().map(|(bin, score)| {
            let count = (round_randomly(count_of(score), rng) - poisson(loss, rng)).max(0.0);
            if header.is_dead(count) {
                removed.push(bin.clone());
            } else if count != score {
                changed.push((bin.clone(), count));
            }
            (bin, count, count)
        });
        let reading = Reading::whole(&header, now, counts, 0.0);

        // Time that has passed is stored even if nothing was lost in it, or it would be drawn again.
        let has_drained = self.loss(now - before.state.origin) > 0.0;
        let has_changed = has_drained || !changed.is_empty() || !removed.is_empty();
        let largest = reading.counts.first().map_or(0.0, |bin| bin.1);
        let counts = LinearCounts {
            header,
            changed,
            removed,
            is_gone: reading.is_gone,
            lifetime: self.lifetime(&header, largest.max(1.0)),
        };
        (reading, has_changed.then_some(counts))
    }

    /// How long the key has to live after a draw. `lifetime_of` in `saving.lua` does the same for writes.
    fn lifetime(self, header: &Header, largest_count: f64) -> Option<f64> {
        // The watch has a key with the same lifetime, which a read cannot change.
        if header.policy.watch.is_some() {
            return None;
        }
        let mut seconds = header.expires_at() - header.state.origin;
        if self.rate > 0.0 && !header.policy.pinned {
            let mean = largest_count / self.rate;
            seconds = seconds.min((mean + self.expire_sigma * mean.sqrt()).floor().max(1.0));
        }
        seconds.is_finite().then(|| seconds.min(LONGEST_SECONDS))
    }
}
