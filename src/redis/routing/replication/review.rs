//! One look at a primary's replicas, and at those who could promote one, to update its gate.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::census::{Census, Counter};
use super::gate::{Count, Endorsement, Evidence, Gate, Roster};
use super::sentinels::{self, Greetings};
use super::{Wait, cluster};
use crate::redis::routing::connection::ConnectionError;
use crate::redis::routing::node::{Node, Purpose};
use crate::redis::routing::router::Redis;
use crate::redis::routing::topology::Layout;
use crate::support::sync::lock;

/// A replica that takes longer to confirm a write is not waited for.
const LONGEST_TRIAL: Duration = Duration::from_millis(1_500);

/// What one review leaves for the next.
#[derive(Default)]
pub(super) struct Reviewer {
    pub last: Option<Instant>,
    counter: Counter,
    greetings: Greetings,
    stream: Option<String>,
}

impl Redis {
    pub(super) async fn review(
        &self,
        node: &Arc<Node>,
        layout: &Layout,
        reviewer: &mut Reviewer,
    ) -> Result<(), ConnectionError> {
        let shared = &node.replication.shared;
        let sentinel_master = self.topology.settings.sentinel_master.as_deref();
        let mut lease = node.lease(Purpose::Review).await?;
        let key = self.key_on(node);
        let asked = Instant::now();
        let census = reviewer
            .counter
            .census(&mut lease, &key, sentinel_master.is_some());
        let census = census.await?;
        reviewer.greetings.note(census.publishes, asked);
        let stream = std::mem::replace(&mut reviewer.stream, census.stream.clone());
        if stream.is_some() && stream != census.stream {
            // The address may lead to another server than it did for the older connections.
            node.redial();
            // If that is the promoted replica, it has no reason to wait for itself.
            if stream == census.earlier_stream {
                lock(shared).gate = Gate::default();
            }
        }

        let before = lock(shared).gate;
        let retries_wait = census.in_step > 0 && reviewer.counter.should_retry_wait();
        let is_unchanged = before.admit(asked) == Some(census.in_step) && !retries_wait;
        if is_unchanged && before.is_settled(asked) {
            return Ok(());
        }
        let began = Instant::now();
        if before.required > Some(census.in_step) {
            lock(shared).gate.doubt(began);
        }
        let mut count = Count {
            online: census.online,
            syncing: census.syncing,
            long_silent: census.long_silent,
            confirming: census.in_step,
        };
        if census.in_step > 0 && !is_unchanged {
            let trial = Wait {
                replicas: census.in_step,
                timeout: LONGEST_TRIAL.min(self.timeout / 2),
            };
            count.confirming = reviewer.counter.confirming(&mut lease, trial, &key).await?;
        }
        drop(lease);

        let counted = Instant::now();
        let evidence = if reviewer.counter.is_blind() {
            // Nothing could ever be waited for, so nothing is gained by refusing writes.
            lock(shared).gate = Gate::default();
            Evidence {
                roster: Some(Roster::default()),
                endorsement: None,
            }
        } else if let Some(name) = sentinel_master {
            let (topology, greetings) = (&self.topology, &reviewer.greetings);
            let (evidence, is_limited) =
                sentinels::evidence(topology, name, node.address(), greetings).await;
            lock(shared).sentinels_are_limited = is_limited;
            evidence
        } else {
            let required = before.required.unwrap_or(0);
            match cluster::evidence(&self.topology, layout, node, count, required).await {
                Some(evidence) => evidence,
                None => {
                    url_evidence(node, &key, &mut reviewer.counter, &census, before.known).await?
                }
            }
        };

        let mut shared = lock(shared);
        shared.gate.update(count, evidence, began, counted);
        shared.forbids_wait = !reviewer.counter.can_wait();
        log_change(node, &before, &shared.gate);
        Ok(())
    }
}

/// A primary behind one URL is replaced by making the URL lead elsewhere, which only a new
/// connection shows.
async fn url_evidence(
    node: &Arc<Node>,
    key: &[u8],
    counter: &mut Counter,
    census: &Census,
    known_before: usize,
) -> Result<Evidence, ConnectionError> {
    let roster = Roster {
        known: known_before
            .max(census.online)
            .max(census.had_replicas.into()),
        eligible: 0,
    };
    let mut endorsement = None;
    if roster.known > 0 {
        let heard = Instant::now();
        let mut lease = node.lease_new(Purpose::Review).await?;
        let stream = counter.census(&mut lease, key, false).await?.stream;
        let has_moved = stream != census.stream;
        // Without INFO a move cannot be seen, so the old connections are never trusted.
        if has_moved || stream.is_none() {
            node.redial();
        }
        let lag = Duration::ZERO;
        endorsement = (!has_moved).then_some(Endorsement { heard, lag });
    }
    Ok(Evidence {
        roster: Some(roster),
        endorsement,
    })
}

fn log_change(node: &Node, before: &Gate, after: &Gate) {
    let Some(replicas) = after.required.filter(|_| after.required != before.required) else {
        return;
    };
    let (primary, known) = (node.address(), after.known);
    if before.required > after.required {
        tracing::warn!(%primary, replicas, known, "writes go on without a replica that is away");
    } else if replicas > 0 {
        tracing::info!(%primary, replicas, known, "writes wait for replicas");
    }
}
