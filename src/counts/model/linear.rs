//! goforget's linear rule: every bin loses the same number of counts a second, whatever its size.
//!
//! Only the `goforget` command and imports create such distributions. The rule lives here, and not
//! with the rest of that program in `legacy`, because it is stored with the distribution and so
//! every service must be able to read it. `linear.lua` in the store is its twin for writes.

use rand::Rng;
use serde::{Deserialize, Serialize};

use super::decay::{HalfLife, poisson, round_randomly};
use super::{Decay, Header, Policy, Reading, State, StoredDistribution};
use crate::error::{Error, ErrorKind, Result};
use crate::time::LONGEST_SECONDS;

/// The settings of the linear rule.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Linear {
    /// Counts that each bin loses a second.
    pub rate: f64,
    /// The key outlives the mean life of its largest bin by this many standard deviations.
    pub expire_sigma: f64,
}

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
    /// The largest value of either setting.
    pub(crate) const MOST: f64 = 1e9;

    /// The policy of a distribution that follows this rule.
    pub(crate) fn policy(self, prune: bool) -> Result<Policy> {
        for (what, value) in [("rate", self.rate), ("expire_sigma", self.expire_sigma)] {
            if !(0.0..=Self::MOST).contains(&value) {
                return Err(Error::invalid(format!(
                    "{what} is {value:?}; it must be from 0 to 1e9"
                )));
            }
        }
        Ok(Policy {
            half_life: HalfLife::NEVER,
            decay: Decay::Linear,
            prune,
            linear: Some(self),
            ..Policy::default()
        })
    }

    /// The mean of what a bin loses in so many seconds.
    pub(super) fn loss(self, seconds: f64) -> f64 {
        self.rate * seconds
    }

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

        let (mut changed, mut removed) = (Vec::new(), Vec::new());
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

/// Refuses a change of policy that would move a distribution to the linear rule or away from it.
pub(super) fn check_change(before: &Policy, after: &Policy) -> Result<()> {
    let law = |p: &Policy| (p.half_life, p.decay, p.baseline_half_life, p.linear);
    match before.linear {
        Some(_) if law(before) != law(after) => Err(Error::new(
            ErrorKind::WrongLaw,
            "this distribution follows goforget's linear rule, which takes no half-life, \
             baseline or change of law; import its counts with a half-life instead",
        )),
        None if after.decay == Decay::Linear || after.linear.is_some() => Err(Error::invalid(
            "only the goforget command and imports make linear distributions; \
             give poisson or expected",
        )),
        _ => Ok(()),
    }
}
