//! A distribution as it is stored, and the arithmetic that brings it to the present.
//!
//! Scores are counts as of the last decay, `origin`. An event at time `t` adds `e^(λ(t − origin))`
//! to its bin: forward decay (Cormode, Shkapenyuk, Srivastava and Xu, 2009). Writes commute,
//! and one factor turns every score into a count.

use super::{Decay, Policy};
use crate::limits::MAX_BINS;

/// Under `prune`, a bin whose expected count is below this is dead.
pub(crate) const DEAD_BELOW: f64 = 0.001;

/// A total is never taken to fade below this. It would soon be too small for a float, and the shares
/// would be lost with it.
const LEAST_TOTAL: f64 = 1e-200;

/// What a distribution stores beside its bins and its policy. Times are Unix seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct State {
    /// The sum of the scores. The linear rule keeps none.
    pub z: f64,
    /// The sum of the scores that `max_bins` has dropped. It fades like a bin, and is not in `z`.
    pub dropped: f64,
    /// The time at which scores equal counts.
    pub origin: f64,
    /// The time of the latest event, or `origin` if that is later. Only the time since then needs a random draw.
    pub latest: f64,
    /// The seconds observed since the first event, decayed like a count, at `latest`. Dividing a
    /// count by this gives a rate in events a second.
    pub exposure: f64,
    /// The time of the last write, which `expire_after` counts from.
    pub written: f64,
    /// The variance of a bin's count divided by its mean, at `latest`. Comparisons need it.
    pub spread: f64,
    /// In a baseline: its covariance with the faster copy divided by its own mean, at `latest`.
    pub overlap: f64,
}

/// All that a distribution stores but its bins.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Header {
    pub policy: Policy,
    pub state: State,
}

/// A whole distribution, as fetched at the time `now`.
#[derive(Clone, Debug)]
pub(crate) struct StoredDistribution {
    pub header: Header,
    pub now: f64,
    pub scores: Vec<(String, f64)>,
}

impl Header {
    /// The function from a score to its expected count at `time`.
    pub(crate) fn counts_at(&self, time: f64) -> impl Fn(f64) -> f64 + use<> {
        let elapsed = time.max(self.state.latest) - self.state.origin;
        let factor = (-self.policy.half_life.rate() * elapsed).exp();
        let total = self.state.z + self.state.dropped;
        let (divisor, factor) = if total > 0.0 && total * factor < LEAST_TOTAL {
            (total, LEAST_TOTAL)
        } else {
            (1.0, factor)
        };
        let drained = self.policy.linear.map_or(0.0, |rule| rule.loss(elapsed));
        move |score| (score / divisor * factor - drained).max(0.0)
    }

    /// Whether a read gives whole counts that were drawn, and not expected ones.
    pub(crate) fn is_drawn(&self, wants_expected: bool) -> bool {
        !wants_expected && self.policy.decay != Decay::Expected
    }

    /// The time since the latest event. It is never negative, though a failover can set the clock back.
    pub(crate) fn idle(&self, now: f64) -> f64 {
        (now - self.state.latest).max(0.0)
    }

    /// The exposure, brought to `now`. `exponential.lua` does the same for writes.
    pub(crate) fn exposure(&self, now: f64) -> f64 {
        let (State { exposure, z, .. }, half_life) = (self.state, self.policy.half_life);
        if exposure == 0.0 && z == 0.0 {
            return 0.0;
        }
        let idle = self.idle(now);
        exposure * (-half_life.rate() * idle).exp() + half_life.exposure(idle)
    }

    /// When `expire_after` passes, unless there is a write first; infinite if it is not set.
    pub(crate) fn expires_at(&self) -> f64 {
        let idle = self.policy.expire_after;
        idle.map_or(f64::INFINITY, |idle| {
            self.state.written + idle.as_secs_f64()
        })
    }

    /// Whether a bin of this count has ceased to exist, though it may still be stored.
    pub(super) fn is_dead(&self, count: f64) -> bool {
        self.policy.prune && count < DEAD_BELOW
    }

    /// The expected count of what `max_bins` has dropped.
    pub(super) fn dropped_at(&self, time: f64) -> f64 {
        let count = self.counts_at(time)(self.state.dropped);
        if self.is_dead(count) { 0.0 } else { count }
    }

    /// Whether a distribution with this many live bins has ceased to exist. One that is watched
    /// lasts until its key expires, or it could not be found to be silent.
    pub(crate) fn is_gone(&self, live_bins: usize) -> bool {
        live_bins == 0 && !self.policy.pinned && self.policy.watch.is_none()
    }
}

impl StoredDistribution {
    /// A baseline can outlive its pruned distribution. Called on such a baseline, this returns an
    /// empty stand-in for the distribution, with `policy`; `None` if that policy keeps no baseline.
    pub(crate) fn empty_original(&self, policy: Policy) -> Option<Self> {
        policy.baseline_half_life?;
        let mut original = self.empty_copy(policy);
        let state = &mut original.header.state;
        state.exposure = state.exposure.min(1.0 / policy.half_life.rate());
        Some(original)
    }

    /// A distribution with the same times, another policy and no counts.
    pub(crate) fn empty_copy(&self, policy: Policy) -> Self {
        let state = State {
            z: 0.0,
            dropped: 0.0,
            ..self.header.state
        };
        Self {
            header: Header { policy, state },
            now: self.now,
            scores: Vec::new(),
        }
    }

    /// Without the smallest bins, if there are more than any distribution may have. A full one has
    /// that many while an eviction is under way, and an export with them could not be imported.
    pub(crate) fn within_limit(mut self) -> Self {
        let most = MAX_BINS as usize;
        if self.scores.len() > most {
            self.scores
                .select_nth_unstable_by(most, |a, b| b.1.total_cmp(&a.1));
            let surplus: f64 = self.scores.drain(most..).map(|bin| bin.1).sum();
            if self.header.policy.linear.is_none() {
                self.header.state.dropped += surplus;
            }
        }
        self
    }

    /// Each bin that is not dead, with its expected count.
    pub(crate) fn expected_counts(&self) -> impl Iterator<Item = (&str, f64)> {
        let count_of = self.header.counts_at(self.now);
        self.scores
            .iter()
            .map(move |(bin, score)| (bin.as_str(), count_of(*score)))
            .filter(|(_, count)| !self.header.is_dead(*count))
    }
}
