//! A distribution as it is stored, and the arithmetic that brings it to the present.
//!
//! Scores are counts as of the last decay, `origin`. An event at time `t` adds `e^(λ(t − origin))`
//! to its bin: forward decay (Cormode, Shkapenyuk, Srivastava and Xu, 2009). Writes commute,
//! and one factor turns every score into a count.

use super::Policy;
use crate::limits::MAX_BINS;
use crate::time::LONGEST_SECONDS;

/// Under `prune`, a bin whose expected count is below this is dead.
pub(crate) const DEAD_BELOW: f64 = 0.001;

/// A score below this is no count. It only keeps the order of bins that a draw took to 0.
pub(super) const FADED_BELOW: f64 = 1e-39;

/// What a distribution stores beside its bins and its policy. Times are Unix seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct State {
    /// The sum of the scores. The linear rule keeps none.
    pub z: f64,
    /// The time at which scores equal counts.
    pub origin: f64,
    /// The time of the latest event or decay. Only the time since then needs a random draw.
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
        let drained = self.policy.linear.map_or(0.0, |rule| rule.loss(elapsed));
        move |score| (score * factor - drained).max(0.0)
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

    /// How long the key has to live after a decay at `origin`. `set_lifetime` in `saving.lua` does
    /// the same for writes. `None` leaves the key's lifetime as it is.
    pub(crate) fn lifetime(&self, largest_count: f64) -> Option<f64> {
        let Self { policy, state, .. } = self;
        // The watch has a key with the same lifetime, which a read cannot change.
        if policy.watch.is_some() {
            return None;
        }
        let rate = policy.half_life.rate();
        let faded = match policy.linear {
            _ if policy.pinned => None,
            Some(rule) => rule.lifetime(largest_count),
            None if policy.prune && rate > 0.0 => {
                Some((state.z / DEAD_BELOW).ln().max(0.0) / rate + 1.0)
            }
            None => None,
        };
        let idle = policy.expire_after.map(|idle| idle.as_secs_f64());
        let expired = idle.map(|idle| state.written + idle - state.origin);
        let soonest = faded.into_iter().chain(expired).reduce(f64::min);
        soonest.map(|seconds| seconds.min(LONGEST_SECONDS))
    }

    /// Whether `expire_after` has passed. Redis may not have removed the key yet.
    pub(crate) fn has_expired(&self, now: f64) -> bool {
        let idle = self.policy.expire_after;
        idle.is_some_and(|idle| self.state.written + idle.as_secs_f64() <= now)
    }

    /// Whether a distribution with this many live bins has ceased to exist. One that is watched
    /// lasts until its key expires, or it could not be found to be silent.
    pub(crate) fn is_gone(&self, live_bins: usize) -> bool {
        live_bins == 0 && !self.policy.pinned && self.policy.watch.is_none()
    }
}

impl StoredDistribution {
    /// A baseline can outlive its pruned distribution. Called on such a baseline, this gives an
    /// empty stand-in for the distribution, with `policy`; `None` if that policy keeps no baseline.
    pub(crate) fn empty_original(&self, policy: Policy) -> Option<Self> {
        policy.baseline_half_life?;
        let state = State {
            z: 0.0,
            exposure: self
                .header
                .state
                .exposure
                .min(1.0 / policy.half_life.rate()),
            ..self.header.state
        };
        Some(Self {
            header: Header { policy, state },
            now: self.now,
            scores: Vec::new(),
        })
    }

    /// Without the smallest bins, if there are more than any distribution may have. A full one has
    /// that many while an eviction is under way, and an export with them could not be imported.
    pub(crate) fn within_limit(mut self) -> Self {
        let most = MAX_BINS as usize;
        if self.scores.len() > most {
            self.scores
                .select_nth_unstable_by(most, |a, b| b.1.total_cmp(&a.1));
            self.scores.truncate(most);
        }
        self
    }

    /// Each bin that is not dead, with its expected count, before any floor.
    pub(crate) fn expected_counts(&self) -> impl Iterator<Item = (&str, f64)> {
        let count_of = self.header.counts_at(self.now);
        let least = if self.header.policy.prune {
            DEAD_BELOW
        } else {
            0.0
        };
        (self.scores.iter())
            .map(|(bin, score)| {
                (
                    bin.as_str(),
                    if *score < FADED_BELOW { 0.0 } else { *score },
                )
            })
            .map(move |(bin, score)| (bin, count_of(score)))
            .filter(move |(_, count)| *count >= least)
    }
}
