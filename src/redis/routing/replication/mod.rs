//! Keeping acknowledged writes through a failover.
//!
//! Any replica may be promoted, so a write waits for all of them. When one stops confirming, the
//! primary cannot tell whether it died or was promoted behind a partition. Writes are then held
//! and refused, and go on without that replica only for as long as the side that would do the
//! failover says that it still reaches this primary.
//!
//! A [review] takes a [census] of the primary, asks the [sentinels] or the [cluster] if
//! it must, and updates the [gate], which is all that a write looks at.

mod census;
mod cluster;
mod gate;
mod review;
mod sentinels;
mod wait;

use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use gate::Gate;
use redis::{Pipeline, Value};
use review::Reviewer;
pub(super) use wait::{Wait, is_forbidden};

use super::connection::ConnectionError;
use super::node::{Node, Purpose};
use super::router::Redis;
use super::topology::Layout;
use crate::redis::Database;
use crate::support::sync::lock;

/// The pause between reviews of a primary, and so the time to notice a replica come or go.
const REVIEW_INTERVAL: Duration = Duration::from_millis(250);
/// The same for a lone server that has never had a replica.
const LONE_REVIEW_INTERVAL: Duration = Duration::from_secs(1);
/// A sentinel or a node that takes longer to answer is left out of that review.
const WITNESS_TIMEOUT: Duration = Duration::from_secs(1);
/// A write that waits for replicas holds up those behind it, whatever the timeout for Redis is.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// How long the first evidence on a sound primary can take to gather.
const FIRST_OPENING: Duration = Duration::from_secs(8);

/// What is known of one primary's replicas.
pub(super) struct Replication {
    created: Instant,
    shared: Mutex<Shared>,
    /// Held during a review.
    reviewer: tokio::sync::Mutex<Reviewer>,
}

#[derive(Clone, Copy, Default)]
struct Shared {
    gate: Gate,
    forbids_wait: bool,
    sentinels_are_limited: bool,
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
    pub(super) fn new() -> Self {
        Self {
            created: Instant::now(),
            shared: Mutex::default(),
            reviewer: tokio::sync::Mutex::default(),
        }
    }

    /// Holds back later writes, since one was not confirmed.
    pub(super) fn doubt(&self) {
        lock(&self.shared).gate.doubt(Instant::now());
    }

    /// Whether writes may be held only because the primary has just been met.
    pub(super) fn is_new(&self) -> bool {
        lock(&self.shared).gate.required.is_none() && self.created.elapsed() < FIRST_OPENING
    }

    pub(super) fn protection(&self) -> Protection {
        let shared = *lock(&self.shared);
        Protection {
            required: shared.gate.admit(Instant::now()),
            known: shared.gate.known,
            forbids_wait: shared.forbids_wait,
            sentinels_are_limited: shared.sentinels_are_limited,
        }
    }
}

impl Redis {
    /// The WAIT that must follow a write to this primary, if any. Fails if none may be sent now.
    pub(super) async fn wait_for(&self, node: &Arc<Node>) -> Result<Option<Wait>, ConnectionError> {
        let mut timeout = self.timeout / 2;
        let replicas = match self.wait_replicas {
            Some(replicas) => replicas,
            None => {
                timeout = timeout.min(LONGEST_WAIT);
                let mut protection = node.replication.protection();
                if protection.required.is_none() {
                    Box::pin(self.review_if_due(node, REVIEW_INTERVAL)).await?;
                    protection = node.replication.protection();
                }
                let required = protection.required.ok_or(ConnectionError::ReplicaAway)?;
                if protection.forbids_wait { 0 } else { required }
            }
        };
        Ok((replicas > 0).then_some(Wait { replicas, timeout }))
    }

    /// Does nothing if a review is under way, or has ended within `interval`.
    async fn review_if_due(
        &self,
        node: &Arc<Node>,
        interval: Duration,
    ) -> Result<(), ConnectionError> {
        let Some(layout) = self.topology.known() else {
            return Ok(());
        };
        let Ok(mut reviewer) = node.replication.reviewer.try_lock() else {
            return Ok(());
        };
        if reviewer.last.is_some_and(|last| last.elapsed() < interval) {
            return Ok(());
        }
        self.review(node, &layout, &mut reviewer).await?;
        reviewer.last = Some(Instant::now());
        Ok(())
    }

    fn review_interval(&self, layout: &Layout, node: &Node) -> Duration {
        if self.topology.can_fail_over(layout) || node.replication.protection().known > 0 {
            REVIEW_INTERVAL
        } else {
            LONE_REVIEW_INTERVAL
        }
    }
}

/// Reviews every primary for as long as the store lives, unless the user has fixed the number.
pub(crate) async fn keep_reviewing(database: Weak<Database>) {
    loop {
        tokio::time::sleep(REVIEW_INTERVAL / 2).await;
        let Some(database) = database.upgrade() else {
            return;
        };
        if database.redis.wait_replicas.is_some() {
            return;
        }
        let Some(layout) = database.redis.topology.known() else {
            continue;
        };
        for node in &layout.primaries {
            let interval = database.redis.review_interval(&layout, node);
            let (database, node) = (database.clone(), node.clone());
            // Each has its own task, so that a primary that hangs does not delay the others.
            // The probe reports an outage.
            tokio::spawn(async move { database.redis.review_if_due(&node, interval).await.ok() });
        }
    }
}

/// The replies of a sentinel or a cluster's node, if they come in time.
async fn ask_witness(node: &Arc<Node>, questions: &Pipeline) -> Option<Vec<Value>> {
    let asking = async { node.lease(Purpose::Review).await?.exchange(questions).await };
    let replies = tokio::time::timeout(WITNESS_TIMEOUT, asking).await;
    replies.ok()?.ok()
}

/// The latest moment since which so many witnesses have all heard from the primary.
fn heard_by(witnesses: usize, mut times: Vec<Instant>) -> Option<Instant> {
    times.sort_unstable();
    times.into_iter().nth_back(witnesses.saturating_sub(1))
}
