//! Sends each call to the server that owns its keys, and tries again where that is safe.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use redis::{Pipeline, Value};

use super::attempt::{Attempt, AttemptResult};
use super::call::Call;
use super::connection::ConnectionError;
use super::endpoint::RedisSettings;
use super::health::Health;
use super::node::{Node, Purpose};
use super::topology::{KeyOf, Layout, RefreshReason, Topology, report};
use crate::error::{Error, Result};
use crate::redis::metrics::Metrics;

/// A call is tried this many times in a row, which is enough to follow a redirect and to send a
/// missing script. Later tries wait for a failover, so they pause.
pub(super) const ROUNDS_WITHOUT_PAUSE: u32 = 3;
pub(super) const PAUSE: Duration = Duration::from_millis(25);

pub(crate) struct Redis {
    pub(super) topology: Topology,
    pub(super) health: Health,
    /// `None` waits for every replica that is in service.
    pub(super) wait_replicas: Option<usize>,
    pub(super) allow_eviction: bool,
    pub(super) timeout: Duration,
}

impl Redis {
    pub(crate) fn new(settings: RedisSettings, key_of: KeyOf, metrics: &Metrics) -> Result<Self> {
        Ok(Self {
            wait_replicas: settings.wait_replicas,
            allow_eviction: settings.allow_eviction,
            timeout: settings.timeout,
            health: Health::new(metrics.up.clone()),
            topology: Topology::new(settings, key_of, metrics.seconds.clone())?,
        })
    }

    /// Whether all the keys of one call, or of one transaction, must be in the same slot.
    pub(crate) async fn keys_must_share_slot(&self) -> Result<bool> {
        Ok(self.layout().await?.is_cluster() || self.topology.has_hidden_shards())
    }

    /// A number for the primary that is thought to own a key.
    pub(crate) fn owner(&self, key: impl FnOnce() -> Vec<u8>) -> usize {
        let cluster = self.topology.known().filter(|layout| layout.is_cluster());
        cluster.map_or(0, |layout| layout.owner(&key()))
    }

    /// An error is `Unavailable` if the call certainly changed nothing, and `OutcomeUnknown` if it
    /// may have.
    pub(crate) async fn run(&self, call: &Call) -> Result<Value> {
        let began = Instant::now();
        loop {
            match self
                .run_all(std::slice::from_ref(call))
                .await
                .pop()
                .flatten()
            {
                Some(result) => return result,
                None => self.pause_for_move(began).await?,
            }
        }
    }

    /// Pauses before a call to a slot that is being moved is tried again. Fails once the timeout
    /// has passed.
    pub(crate) async fn pause_for_move(&self, since: Instant) -> Result<()> {
        if since.elapsed() >= self.timeout {
            return Err(Error::unavailable(
                "the cluster is moving this name's slot to another node; try again shortly",
            ));
        }
        tokio::time::sleep(PAUSE).await;
        Ok(())
    }

    /// Runs independent calls, pipelined by server. One that did not run because its slot is on
    /// the move gives `None`, so that the others need not wait for it.
    pub(crate) async fn run_all(&self, calls: &[Call]) -> Vec<Option<Result<Value>>> {
        let deadline = Instant::now() + self.timeout;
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
                .map(|(node, attempts)| self.send(node, attempts));
            let mut stale = false;
            for (attempt, outcome) in join_all(sends).await.into_iter().flatten() {
                let has_time = Instant::now() < deadline;
                let worth_retrying = has_time && (can_fail_over || round < ROUNDS_WITHOUT_PAUSE);
                match outcome {
                    AttemptResult::Done(result) => results[attempt.place] = Some(result),
                    AttemptResult::Moving => {}
                    AttemptResult::Again { moved, .. } if worth_retrying => {
                        stale |= moved;
                        pending.push(attempt);
                    }
                    AttemptResult::Held(_) if has_time => {
                        stale = true;
                        pending.push(attempt);
                    }
                    AttemptResult::Again { cause, .. } | AttemptResult::Held(cause) => {
                        results[attempt.place] = Some(Err(self.outage(cause)))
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

    /// Runs a command with no key on the primary of the given number; `None` past the last.
    pub(crate) async fn ask_primary(
        &self,
        number: usize,
        command: &Pipeline,
    ) -> Result<Option<Value>> {
        let layout = self.layout().await?;
        match layout.primaries.get(number) {
            Some(node) => self.ask(node, command).await,
            None => Ok(None),
        }
    }

    pub(super) async fn ask(&self, node: &Arc<Node>, command: &Pipeline) -> Result<Option<Value>> {
        let asked = async {
            match node
                .lease(Purpose::Read)
                .await?
                .exchange(command)
                .await?
                .pop()
            {
                Some(Value::ServerError(error)) => Err(ConnectionError::Refused(error)),
                reply => Ok(reply),
            }
        };
        let answer = asked.await;
        answer.map_err(|fault| match fault {
            // The pool is in use by other requests, which says nothing about Redis.
            ConnectionError::Busy => report(node.address(), &fault),
            _ => self.outage(report(node.address(), &fault)),
        })
    }

    /// Looks the layout up anew.
    pub(super) async fn latest_layout(&self) -> Result<Arc<Layout>> {
        match (
            self.topology.refresh(RefreshReason::Routine).await,
            self.topology.known(),
        ) {
            // The known primaries stay in use while no sentinel or node can be asked.
            (Err(_), Some(layout)) if self.topology.can_fail_over(&layout) => Ok(layout),
            (outcome, _) => outcome,
        }
    }

    pub(super) async fn layout(&self) -> Result<Arc<Layout>> {
        let layout = self.topology.layout().await;
        layout.map_err(|cause| self.outage(cause))
    }

    /// Records an outage, and gives the error for a request that changed nothing. The kind is
    /// always `Unavailable`, since wrong settings are not the fault of the request.
    pub(super) fn outage(&self, cause: Error) -> Error {
        self.health.failed(&cause);
        Error::unavailable(cause.to_string())
    }
}

fn by_node<'a>(layout: &Layout, attempts: Vec<Attempt<'a>>) -> Vec<(Arc<Node>, Vec<Attempt<'a>>)> {
    let mut groups: Vec<(Arc<Node>, Vec<Attempt>)> = Vec::new();
    for attempt in attempts {
        let node = match &attempt.redirect {
            Some((node, _)) => node.clone(),
            None => layout.primaries[layout.owner(attempt.call.first_key())].clone(),
        };
        match groups.iter_mut().find(|group| Arc::ptr_eq(&group.0, &node)) {
            Some((_, group)) => group.push(attempt),
            None => groups.push((node, vec![attempt])),
        }
    }
    groups
}
