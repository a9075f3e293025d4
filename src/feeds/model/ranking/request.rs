//! The inputs of one ranked draw. `page` runs it.

use std::sync::Arc;

use super::base::ViewEntry;
use super::{Plan, View};
use crate::feeds::model::Fingerprint;
use crate::feeds::model::learning::{ListId, Preferences, SharedEvidence, Tally};

/// All that a draw needs. It owns its parts, so that a long one can move to another thread.
pub(crate) struct RankedRequest {
    pub plan: Plan,
    pub view: Arc<View>,
    pub viewer: Arc<Preferences>,
    /// Only for a learned feed.
    pub evidence: Option<Arc<SharedEvidence>>,
    /// Those that [`Plan::lists`] named, in its order.
    pub lists: Vec<(ListId, Arc<Tally>)>,
    /// The logarithm of each category's weight, if the request gave weights or distributions.
    pub given: Option<Vec<(Fingerprint, f64)>>,
    pub now: f64,
}

impl RankedRequest {
    /// An item, if it qualifies under the whole filter.
    pub(super) fn entry(&self, id: Fingerprint) -> Option<&ViewEntry> {
        let sieve = &self.plan.sieve;
        let passes =
            |entry: &&ViewEntry| sieve.conditions().is_empty() || sieve.admits(&entry.item);
        self.view.entry(id).filter(passes)
    }
}
