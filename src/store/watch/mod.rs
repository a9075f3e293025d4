//! Watches in Redis: a hash for each, queues that say when each is due, and the index of anomalies.
//!
//! An increment only appends to the journal in a watch's hash (`lua/journal.lua`). A worker leases
//! the watch from its queue, fetches it, and saves what it made of the journal if the watch's token
//! is unchanged. The token is what makes each event count once; a lease only spares double work.

mod anomalies;
mod fetch;
mod heartbeat;
mod known;
mod pages;
mod queue;
mod save;
mod scripts;

use redis::Value;

pub(crate) use anomalies::IndexQuery;
pub(crate) use fetch::{FetchedWatch, StoredWatch};
pub(super) use pages::imported_fields;
pub(crate) use queue::{Due, Lease};
pub(crate) use save::WatchChange;

use super::Store;
use super::redis::Call;
use crate::error::{Error, Result};

/// On one server, a call takes this many watches. On a cluster it takes one.
const WATCHES_PER_CALL: usize = 32;

/// What an instance remembers about watches. None of it is needed for a right result.
#[derive(Default)]
pub(super) struct Watching {
    pub known: known::KnownWatches,
    pub heartbeat: heartbeat::Heartbeat,
    unqueued: queue::Unqueued,
}

impl Store {
    async fn watches_per_call(&self) -> Result<usize> {
        let shares_slot = self.redis.keys_must_share_slot().await?;
        Ok(if shares_slot { 1 } else { WATCHES_PER_CALL })
    }

    /// Runs independent calls. One whose slot is on the move fails, and does not hold up the others.
    async fn run_each(&self, calls: &[Call]) -> impl Iterator<Item = Result<Value>> + use<> {
        let moving = || Error::unavailable("the cluster is moving a slot; try again shortly");
        let replies = self.redis.run_all(calls).await.into_iter();
        replies.map(move |reply| reply.unwrap_or_else(|| Err(moving())))
    }
}
