//! Reviews: counting a primary's replicas, and asking its witnesses, to update its gate.

use std::sync::Arc;
use std::time::{Duration, Instant};

use prometheus_client::metrics::gauge::Gauge;

use super::census::{Census, CensusTaker};
use super::gate::{Endorsement, Evidence, Gate, ReplicaCount, Roster};
use super::state::Reviewer;
use super::wait::Wait;
use super::{cluster, sentinels};
use crate::redis::routing::errors::ConnectionError;
use crate::redis::routing::node::Node;
use crate::redis::routing::pool::Purpose;
use crate::redis::routing::topology::{Layout, Topology};
use crate::support::sync::{every, lock};

/// The pause between reviews of a primary, and so the time to notice a replica come or go.
pub(super) const REVIEW_INTERVAL: Duration = Duration::from_millis(250);
/// The same for a lone server that has never had a replica.
const LONE_REVIEW_INTERVAL: Duration = Duration::from_secs(1);
/// A replica that takes longer to confirm a write is not waited for.
const LONGEST_TRIAL: Duration = Duration::from_millis(1_500);

/// Reviews every primary in the background, unless the user has fixed the number of replicas.
pub(crate) fn start_reviews(topology: &Arc<Topology>, awaited: Gauge) {
    if let Some(replicas) = topology.settings.wait_replicas {
        awaited.set(replicas as i64);
        return;
    }
    every(REVIEW_INTERVAL / 2, topology, move |topology| {
        review_all(&topology, &awaited);
        std::future::ready(())
    });
}

fn review_all(topology: &Arc<Topology>, awaited: &Gauge) {
    let Some(layout) = topology.known() else {
        return;
    };
    let required = |node: &Arc<Node>| node.replication.protection().required.unwrap_or(0);
    awaited.set(layout.primaries.iter().map(required).min().unwrap_or(0) as i64);
    for node in &layout.primaries {
        let interval = review_interval(topology, &layout, node);
        let topology = topology.clone();
        let node = node.clone();
        // Each has its own task, so that a primary that hangs does not delay the others.
        // The probe reports an outage.
        tokio::spawn(async move { review_if_due(&topology, &node, interval).await.ok() });
    }
}

fn review_interval(topology: &Topology, layout: &Layout, node: &Node) -> Duration {
    if topology.can_fail_over(layout) || node.replication.protection().known > 0 {
        REVIEW_INTERVAL
    } else {
        LONE_REVIEW_INTERVAL
    }
}

/// Does nothing if a review is under way, or has ended within `interval`.
pub(super) async fn review_if_due(
    topology: &Topology,
    node: &Arc<Node>,
    interval: Duration,
) -> Result<(), ConnectionError> {
    let Some(layout) = topology.known() else {
        return Ok(());
    };
    let Ok(mut reviewer) = node.replication.reviewer.try_lock() else {
        return Ok(());
    };
    if reviewer
        .last_review
        .is_some_and(|last| last.elapsed() < interval)
    {
        return Ok(());
    }
    review(topology, node, &layout, &mut reviewer).await?;
    reviewer.last_review = Some(Instant::now());
    Ok(())
}

async fn review(
    topology: &Topology,
    node: &Arc<Node>,
    layout: &Layout,
    reviewer: &mut Reviewer,
) -> Result<(), ConnectionError> {
    let status = &node.replication.status;
    let sentinel_master = topology.settings.sentinel_master.as_deref();
    let mut lease = node.pool.lease(Purpose::Review).await?;
    let key = topology.key_on(node);
    let asked = Instant::now();
    let census = reviewer
        .census_taker
        .census(&mut lease, &key, sentinel_master.is_some());
    let census = census.await?;
    reviewer.hellos.update(census.publishes, asked);
    let previous_id =
        std::mem::replace(&mut reviewer.replication_id, census.replication_id.clone());
    if previous_id.is_some() && previous_id != census.replication_id {
        // The address may lead to another server than it did for the older connections.
        node.pool.redial();
        // If that is the promoted replica, it has no reason to wait for itself.
        if previous_id == census.earlier_replication_id {
            lock(status).gate = Gate::default();
        }
    }

    let before = lock(status).gate;
    let retries_wait = census.in_step > 0 && reviewer.census_taker.should_retry_wait();
    let is_unchanged = before.admit(asked) == Some(census.in_step) && !retries_wait;
    if is_unchanged && before.is_settled(asked) {
        return Ok(());
    }
    let began = Instant::now();
    if before.required > Some(census.in_step) {
        lock(status).gate.doubt(began);
    }
    let mut count = ReplicaCount {
        online: census.online,
        syncing: census.syncing,
        long_silent: census.long_silent,
        confirming: census.in_step,
    };
    if census.in_step > 0 && !is_unchanged {
        let trial = Wait {
            replicas: census.in_step,
            timeout: LONGEST_TRIAL.min(topology.settings.timeout / 2),
        };
        count.confirming = reviewer
            .census_taker
            .confirming(&mut lease, trial, &key)
            .await?;
    }
    drop(lease);

    let counted = Instant::now();
    let evidence = if reviewer.census_taker.is_blind() {
        // Nothing could ever be waited for, so nothing is gained by refusing writes.
        lock(status).gate = Gate::default();
        Evidence {
            roster: Some(Roster::default()),
            endorsement: None,
        }
    } else if let Some(name) = sentinel_master {
        let (evidence, is_limited) =
            sentinels::evidence(topology, name, node.address(), &reviewer.hellos).await;
        lock(status).sentinels_are_limited = is_limited;
        evidence
    } else {
        let required = before.required.unwrap_or(0);
        match cluster::evidence(topology, layout, node, count, required).await {
            Some(evidence) => evidence,
            None => {
                let census_taker = &mut reviewer.census_taker;
                url_evidence(node, &key, census_taker, &census, before.known).await?
            }
        }
    };

    let mut status = lock(status);
    status.gate.update(count, evidence, began, counted);
    status.forbids_wait = !reviewer.census_taker.can_wait();
    log_change(node, &before, &status.gate);
    Ok(())
}

/// A primary behind one URL is replaced by making the URL lead elsewhere, which only a new
/// connection shows.
async fn url_evidence(
    node: &Arc<Node>,
    key: &[u8],
    census_taker: &mut CensusTaker,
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
        let mut lease = node.pool.lease_new(Purpose::Review).await?;
        let fresh = census_taker.census(&mut lease, key, false).await?;
        let has_moved = fresh.replication_id != census.replication_id;
        // Without INFO a move cannot be seen, so the old connections are never trusted.
        if has_moved || fresh.replication_id.is_none() {
            node.pool.redial();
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
    let primary = node.address();
    let known = after.known;
    if before.required > after.required {
        tracing::warn!(%primary, replicas, known, "writes go on without a replica that is away");
    } else if replicas > 0 {
        tracing::info!(%primary, replicas, known, "writes wait for replicas");
    }
}
