//! Testing that every primary does what requests need of it.

use std::sync::Arc;
use std::time::Instant;

use futures_util::future::join_all;
use redis::Value;

use super::call::Call;
use super::connection::UPGRADE_ADVICE;
use super::errors::{ConnectionError, cannot_run_scripts, describe, is_forbidden, report};
use super::node::Node;
use super::pool::{Lease, Purpose};
use super::replication::{Wait, required_wait_after_first_review};
use super::router::{ROUNDS_WITHOUT_PAUSE, Redis};
use super::setting::Setting;
use super::topology::{Layout, RefreshReason};
use crate::error::{Error, Result};

impl Redis {
    /// Looks the layout up, and runs a script on every primary. Returns one of the replies.
    /// The error is `InvalidInput` if the settings can never work.
    ///
    /// Each call is given a key of its primary's, because a cluster that is down and an ACL that
    /// is limited to other keys both let a call without keys pass.
    pub(crate) async fn probe(&self, call: impl Fn() -> Call) -> Result<Value> {
        let begun = Instant::now();
        let mut layout = self.topology.latest_layout().await;
        let mut tries_left = self.topology.settings.urls.len();
        let error = loop {
            let known = match layout {
                Ok(known) if known.covers_every_slot() => known,
                Ok(_) => break Error::unavailable("some slots of the cluster have no primary"),
                Err(error) => break error,
            };
            tries_left -= 1;
            match self.probe_primaries(&known, &call).await {
                Ok(reply) => {
                    if call().script.effect.is_visible() {
                        self.health.probe_passed(begun);
                    }
                    return Ok(reply);
                }
                // The sentinel that was asked is out of date, so the next one gets its turn.
                Err((_, ConnectionError::NotPrimary)) if tries_left > 0 => {
                    layout = self.topology.refresh(RefreshReason::Failure).await;
                }
                // Other probes hold the connections, which says nothing about Redis.
                Err((node, busy @ ConnectionError::Busy)) => {
                    return Err(report(node.address(), &busy));
                }
                Err((node, fault)) => break report(node.address(), &fault),
            }
        };
        self.health.failed(&error);
        Err(error)
    }

    async fn probe_primaries(
        &self,
        layout: &Layout,
        call: &impl Fn() -> Call,
    ) -> Result<Value, (Arc<Node>, ConnectionError)> {
        let probes = layout.primaries.iter().map(|node| {
            let call = call().key(self.topology.key_on(node));
            self.probe_following_redirects(node.clone(), call)
        });
        let replies = join_all(probes).await;
        replies.into_iter().try_fold(Value::Nil, |_, reply| reply)
    }

    async fn probe_following_redirects(
        &self,
        mut node: Arc<Node>,
        call: Call,
    ) -> Result<Value, (Arc<Node>, ConnectionError)> {
        let mut asking = false;
        let mut round = 1;
        loop {
            match self.probe_node(&node, &call, asking).await {
                Err(ConnectionError::Refused(error))
                    if matches!(error.code(), "MOVED" | "ASK") && round < ROUNDS_WITHOUT_PAUSE =>
                {
                    asking = error.code() == "ASK";
                    node = self.topology.redirect_target(&node, &error).unwrap_or(node);
                    round += 1;
                }
                outcome => return outcome.map_err(|fault| (node, fault)),
            }
        }
    }

    async fn probe_node(
        &self,
        node: &Arc<Node>,
        call: &Call,
        asking: bool,
    ) -> Result<Value, ConnectionError> {
        let mut lease = node.pool.lease(Purpose::Probe).await?;
        if node.endpoint().named_by_sentinel {
            lease.recheck_role().await?;
        }
        let mut commands = redis::pipe();
        if asking {
            commands.cmd("ASKING");
        }
        commands.add_command(call.command(true));
        let reply = match lease.ask(&commands).await? {
            Value::ServerError(error) if cannot_run_scripts(&error) => {
                return Err(ConnectionError::Unsuitable(format!(
                    "it cannot run Redis 7's scripts ({}); {UPGRADE_ADVICE}",
                    describe(&error).trim_end()
                )));
            }
            Value::ServerError(error) => return Err(ConnectionError::Refused(error)),
            reply => reply,
        };
        if call.script.effect.is_visible() {
            node.eviction.check(|| self.topology.key_on(node)).await?;
            let wait = required_wait_after_first_review(&self.topology, node).await?;
            // Reviews test the replicas, unless the user has fixed their number.
            if let Some(wait) = wait.filter(|_| self.topology.settings.wait_replicas.is_some()) {
                try_waiting(node, &mut lease, wait).await?;
            }
        }
        Ok(reply)
    }
}

async fn try_waiting(node: &Node, lease: &mut Lease, wait: Wait) -> Result<(), ConnectionError> {
    let mut commands = redis::pipe();
    wait.add(&mut commands);
    let reply = lease.exchange(&commands).await?.pop();
    if let Some(Value::ServerError(error)) = &reply
        && is_forbidden(error)
    {
        return Err(ConnectionError::Unsuitable(format!(
            "it does not allow WAIT ({}); allow that command, or do without {}",
            describe(error).trim_end(),
            (node.endpoint().setting_name)(Setting::WaitReplicas)
        )));
    }
    match wait.failure(reply.as_ref()) {
        Some(failure) => Err(std::io::Error::other(failure).into()),
        None => Ok(()),
    }
}
