//! Asking witnesses: the sentinels or cluster nodes that would promote a primary's replica.

use std::time::{Duration, Instant};

use redis::{Pipeline, Value};

use crate::redis::routing::node::Node;
use crate::redis::routing::pool::Purpose;

/// A sentinel or a node that takes longer to answer is left out of that review.
const WITNESS_TIMEOUT: Duration = Duration::from_secs(1);

/// The replies of a sentinel or a cluster's node, if they come in time.
pub(super) async fn ask_witness(node: &Node, questions: &Pipeline) -> Option<Vec<Value>> {
    let asking = async {
        node.pool
            .lease(Purpose::Review)
            .await?
            .exchange(questions)
            .await
    };
    let replies = tokio::time::timeout(WITNESS_TIMEOUT, asking).await;
    replies.ok()?.ok()
}

/// The latest moment since which this many witnesses have all heard from the primary.
pub(super) fn heard_by(witnesses: usize, mut times: Vec<Instant>) -> Option<Instant> {
    times.sort_unstable();
    times.into_iter().nth_back(witnesses.saturating_sub(1))
}
