//! Working on many watches in few calls.

use redis::Value;

use crate::error::{Error, Result};
use crate::redis::Database;
use crate::redis::routing::Call;

/// On one server, a call takes this many watches. On a cluster it takes one.
const WATCHES_PER_CALL: usize = 32;

pub(super) async fn watches_per_call(db: &Database) -> Result<usize> {
    let shares_slot = db.redis.keys_must_share_slot().await?;
    Ok(if shares_slot { 1 } else { WATCHES_PER_CALL })
}

/// Runs independent calls. One whose slot is on the move fails, and does not hold up the others.
pub(super) async fn run_each(
    db: &Database,
    calls: &[Call],
) -> impl Iterator<Item = Result<Value>> + use<> {
    let moving = || Error::unavailable("the cluster is moving a slot; try again shortly");
    let replies = db.redis.run_all(calls).await.into_iter();
    replies.map(move |reply| reply.unwrap_or_else(|| Err(moving())))
}
