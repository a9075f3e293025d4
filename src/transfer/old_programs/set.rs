//! A sorted set of one of the old programs, and what it becomes.

use crate::counts::model::decay::HalfLife;
use crate::counts::model::{Decay, Header, Policy, State, StoredDistribution};

/// One of the old programs' sorted sets.
pub(super) struct OldSet {
    /// When it last decayed, in Unix seconds.
    pub decayed_at: f64,
    /// forgetsy's mean lifetime, in seconds.
    pub lifetime: Option<f64>,
    pub counts: Vec<(String, f64)>,
}

impl OldSet {
    /// As a set of ours. The old programs keep no history, so for `surprise` and rates it is taken
    /// to have seen steady traffic for long. `faster` is the half-life of the set that it is a
    /// baseline to.
    pub(super) fn into_stored(
        self,
        policy: Policy,
        faster: Option<HalfLife>,
        now: f64,
    ) -> Box<StoredDistribution> {
        let at = self.decayed_at.min(now);
        let rate = policy.half_life.rate();
        let state = State {
            z: 0.0,
            dropped: 0.0,
            origin: at,
            latest: at,
            exposure: if rate > 0.0 { 1.0 / rate } else { 0.0 },
            written: at,
            spread: if policy.decay == Decay::Expected {
                0.5
            } else {
                1.0
            },
            overlap: faster.map_or(0.0, |faster| rate / (rate + faster.rate())),
        };
        // A forgetsy set keeps its lifetime when it has no bins, as a policy set by hand does.
        let pinned = self.lifetime.is_some() && faster.is_none();
        let mut scores = self.counts;
        scores.retain(|(_, count)| *count > 0.0);
        Box::new(StoredDistribution {
            header: Header {
                policy: Policy { pinned, ..policy },
                state,
            },
            now: at,
            scores,
        })
    }
}
