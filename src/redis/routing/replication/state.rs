//! What an instance remembers of one primary's replicas.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::census::CensusTaker;
use super::gate::Gate;
use super::hellos::SentinelHellos;
use crate::support::sync::lock;

/// How long the first evidence on a sound primary can take to gather.
const FIRST_OPENING: Duration = Duration::from_secs(8);

/// What is known of one primary's replicas.
pub(crate) struct Replication {
    created: Instant,
    pub(super) status: Mutex<Status>,
    /// Locked during a review.
    pub(super) reviewer: tokio::sync::Mutex<Reviewer>,
}

/// The outcome of the last review, which every write reads.
#[derive(Clone, Copy, Default)]
pub(super) struct Status {
    pub gate: Gate,
    pub forbids_wait: bool,
    pub sentinels_are_limited: bool,
}

/// What one review leaves for the next.
#[derive(Default)]
pub(super) struct Reviewer {
    pub last_review: Option<Instant>,
    pub census_taker: CensusTaker,
    pub hellos: SentinelHellos,
    pub replication_id: Option<String>,
}

/// How a primary's writes are protected, for the checks.
#[derive(Clone, Copy, Default)]
pub(crate) struct Protection {
    /// How many replicas a write waits for; `None` while writes are refused.
    pub required: Option<usize>,
    pub known: usize,
    pub forbids_wait: bool,
    /// Whether a sentinel tells nothing but the primary's address.
    pub sentinels_are_limited: bool,
}

impl Replication {
    pub(crate) fn new() -> Self {
        Self {
            created: Instant::now(),
            status: Mutex::default(),
            reviewer: tokio::sync::Mutex::default(),
        }
    }

    /// Holds back later writes, since one was not confirmed.
    pub(crate) fn doubt(&self) {
        lock(&self.status).gate.doubt(Instant::now());
    }

    /// Whether writes may be held only because the primary has not been reviewed for long enough.
    pub(crate) fn is_new(&self) -> bool {
        lock(&self.status).gate.required.is_none() && self.created.elapsed() < FIRST_OPENING
    }

    pub(crate) fn protection(&self) -> Protection {
        let status = *lock(&self.status);
        Protection {
            required: status.gate.admit(Instant::now()),
            known: status.gate.known,
            forbids_wait: status.forbids_wait,
            sentinels_are_limited: status.sentinels_are_limited,
        }
    }
}
