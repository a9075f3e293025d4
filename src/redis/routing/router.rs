//! Sends each call to the server that owns its keys, and tries again where that is safe.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use redis::{Pipeline, Value};

use super::attempt::{Attempt, AttemptResult, RoundTrip};
use super::call::Call;
use super::crossing::Crossing;
use super::endpoint::RedisSettings;
use super::errors::{ConnectionError, report};
use super::health::Health;
use super::node::Node;
use super::pool::Purpose;
use super::replication::start_reviews;
use super::topology::{Layout, RefreshReason, Topology};
use crate::error::{Error, Result};
use crate::redis::keys::Keys;
use crate::redis::metrics::Metrics;

/// A call is tried this many times in a row, which is enough to follow a redirect and to send a
/// missing script. Later tries wait for a failover, so they pause.
pub(super) const ROUNDS_WITHOUT_PAUSE: u32 = 3;
const PAUSE: Duration = Duration::from_millis(25);

pub(crate) struct Redis {
    pub(super) topology: Arc<Topology>,
    pub(super) health: Health,
    crossing: Crossing,
}

impl Redis {
    pub(crate) fn new(settings: RedisSettings, keys: Keys, metrics: &Metrics) -> Result<Self> {
        let topology = Arc::new(Topology::new(settings, keys, metrics.seconds.clone())?);
        start_reviews(&topology, metrics.replicas_awaited.clone());
        let health = Health::new(metrics.up.clone());
        Ok(Self {
            topology,
            health,
            crossing: Crossing::default(),
        })
    }

    /// Whether [`Call::across_slots`] may be used for a call that begins with this key.
    pub(crate) async fn can_cross_slots(&self, key: &[u8]) -> bool {
        self.crossing.is_allowed(&self.topology, key).await
    }

    /// Whether all the keys of one call, or of one transaction, must be in the same slot.
    pub(crate) async fn keys_must_share_slot(&self) -> Result<bool> {
        Ok(self.layout().await?.is_cluster() || self.topology.has_hidden_shards())
    }

    /// The index of the primary that is thought to own a key.
    pub(crate) fn owner(&self, key: impl FnOnce() -> Vec<u8>) -> usize {
        let cluster = self.topology.known().filter(|layout| layout.is_cluster());
        cluster.map_or(0, |layout| layout.owner(&key()))
    }

    /// An error is `Unavailable` if the call certainly changed nothing, and `OutcomeUnknown` if it
    /// may have.
    pub(crate) async fn run(&self, call: &Call) -> Result<Value> {
        let began = Instant::now();
        loop {
            let mut results = self.run_all(std::slice::from_ref(call)).await;
            match results.pop().flatten() {
                Some(result) => return result,
                None => self.pause_for_move(began).await?,
            }
        }
    }

    /// Pauses before a call to a slot that is being moved is tried again. Fails once the timeout
    /// has passed.
    pub(crate) async fn pause_for_move(&self, since: Instant) -> Result<()> {
        if since.elapsed() >= self.topology.settings.timeout {
            return Err(Error::unavailable(
                "the cluster is moving this name's slot to another node; try again shortly",
            ));
        }
        tokio::time::sleep(PAUSE).await;
        Ok(())
    }

    /// Runs independent calls, pipelined by server. The result is `None` for a call that did not run
    /// because its slot is migrating, so that the others need not wait for it.
    ///
    /// A retry crate would not fit here: each call has its own outcome, redirect and right to be resent.
    pub(crate) async fn run_all(&self, calls: &[Call]) -> Vec<Option<Result<Value>>> {
        let deadline = Instant::now() + self.topology.settings.timeout;
        let mut results = vec![None; calls.len()];
        let mut pending: Vec<Attempt> = calls.iter().enumerate().map(Attempt::new).collect();
        for round in 1.. {
            let layout = match self.layout().await {
                Ok(layout) => layout,
                Err(error) => return vec![Some(Err(error)); calls.len()],
            };
            let can_fail_over = self.topology.can_fail_over(&layout);
            let sends = by_node(&layout, std::mem::take(&mut pending))
                .into_iter()
                .map(|(node, attempts)| {
                    let trip = RoundTrip {
                        topology: &self.topology,
                        health: &self.health,
                        node,
                    };
                    trip.send(attempts)
                });
            let mut stale = false;
            for (attempt, outcome) in join_all(sends).await.into_iter().flatten() {
                let has_time = Instant::now() < deadline;
                let worth_retrying = has_time && (can_fail_over || round < ROUNDS_WITHOUT_PAUSE);
                match outcome {
                    AttemptResult::Done(result) => results[attempt.index] = Some(result),
                    AttemptResult::Moving => {}
                    AttemptResult::Again { stale_layout, .. } if worth_retrying => {
                        stale |= stale_layout;
                        pending.push(attempt);
                    }
                    AttemptResult::Held(_) if has_time => {
                        stale = true;
                        pending.push(attempt);
                    }
                    AttemptResult::Again { cause, .. } | AttemptResult::Held(cause) => {
                        results[attempt.index] = Some(Err(self.health.outage(cause)))
                    }
                }
            }
            if pending.is_empty() {
                break;
            }
            if round >= ROUNDS_WITHOUT_PAUSE {
                tokio::time::sleep(PAUSE).await;
            }
            if stale && can_fail_over {
                // If the lookup fails, the old layout stays in use.
                let _ = Box::pin(self.topology.refresh(RefreshReason::Failure)).await;
            }
        }
        results
    }

    /// Runs a command with no key on the primary at an index. Returns `None` past the last primary.
    pub(crate) async fn ask_primary(
        &self,
        index: usize,
        command: &Pipeline,
    ) -> Result<Option<Value>> {
        let layout = self.layout().await?;
        match layout.primaries.get(index) {
            Some(node) => self.ask(node, command).await.map(Some),
            None => Ok(None),
        }
    }

    pub(super) async fn ask(&self, node: &Node, command: &Pipeline) -> Result<Value> {
        let asking = async {
            let mut lease = node.pool.lease(Purpose::Read).await?;
            match lease.ask(command).await? {
                Value::ServerError(error) => Err(ConnectionError::Refused(error)),
                reply => Ok(reply),
            }
        };
        asking.await.map_err(|fault| self.failure(node, &fault))
    }

    /// Returns the error for a failed read, and records an outage unless the pool was only busy.
    pub(super) fn failure(&self, node: &Node, fault: &ConnectionError) -> Error {
        let error = report(node.address(), fault);
        match fault {
            ConnectionError::Busy => error,
            _ => self.health.outage(error),
        }
    }

    pub(super) async fn layout(&self) -> Result<Arc<Layout>> {
        let layout = self.topology.layout().await;
        layout.map_err(|cause| self.health.outage(cause))
    }
}

fn by_node<'a>(layout: &Layout, attempts: Vec<Attempt<'a>>) -> Vec<(Arc<Node>, Vec<Attempt<'a>>)> {
    let mut groups: Vec<(Arc<Node>, Vec<Attempt>)> = Vec::new();
    for attempt in attempts {
        let node = match &attempt.redirect {
            Some(redirect) => redirect.node.clone(),
            None => layout.primaries[layout.owner(attempt.call.first_key())].clone(),
        };
        match groups.iter_mut().find(|group| Arc::ptr_eq(&group.0, &node)) {
            Some((_, group)) => group.push(attempt),
            None => groups.push((node, vec![attempt])),
        }
    }
    groups
}
