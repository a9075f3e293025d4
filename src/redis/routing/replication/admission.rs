//! Deciding, just before a write is sent, how many replicas it waits for.

use std::sync::Arc;
use std::time::Duration;

use super::review::{REVIEW_INTERVAL, review_if_due};
use super::wait::Wait;
use crate::redis::routing::errors::ConnectionError;
use crate::redis::routing::node::Node;
use crate::redis::routing::topology::Topology;

/// A write that waits for replicas holds up those behind it, whatever the timeout for Redis is.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// Returns the WAIT that must follow a write to this primary, if any. Fails if none may be sent now.
pub(crate) async fn required_wait(
    topology: &Topology,
    node: &Arc<Node>,
) -> Result<Option<Wait>, ConnectionError> {
    let mut timeout = topology.settings.timeout / 2;
    let replicas = match topology.settings.wait_replicas {
        Some(replicas) => replicas,
        None => {
            timeout = timeout.min(LONGEST_WAIT);
            let mut protection = node.replication.protection();
            if protection.required.is_none() {
                Box::pin(review_if_due(topology, node, REVIEW_INTERVAL)).await?;
                protection = node.replication.protection();
            }
            let required = protection.required.ok_or(ConnectionError::ReplicaAway)?;
            if protection.forbids_wait { 0 } else { required }
        }
    };
    Ok((replicas > 0).then_some(Wait { replicas, timeout }))
}

/// As [`required_wait`], but waits for the first evidence on a new primary, so that a start does not
/// fail for lack of it.
pub(crate) async fn required_wait_after_first_review(
    topology: &Topology,
    node: &Arc<Node>,
) -> Result<Option<Wait>, ConnectionError> {
    loop {
        let is_new = node.replication.is_new();
        match required_wait(topology, node).await {
            Err(ConnectionError::ReplicaAway) if is_new => tokio::time::sleep(POLL_INTERVAL).await,
            outcome => return outcome,
        }
    }
}
