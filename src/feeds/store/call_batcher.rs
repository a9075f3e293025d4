//! Sends the concurrent calls for one primary in one round trip.

use std::sync::Arc;

use redis::Value;

use crate::error::Result;
use crate::redis::Database;
use crate::redis::routing::Call;
use crate::support::coalescer::Coalescer;

pub(super) struct CallBatcher {
    db: Arc<Database>,
    /// By the number of the primary.
    batches: Coalescer<usize, Call, BatchReply>,
}

enum BatchReply {
    Answer(Value),
    /// A cluster is moving the call's slot, so it has to wait, without holding up the others.
    Held(Call),
}

impl CallBatcher {
    pub(super) fn new(db: Arc<Database>) -> Self {
        let batches = Coalescer::default();
        Self { db, batches }
    }

    pub(super) async fn run(&self, call: Call) -> Result<Value> {
        let primary = self.db.redis.owner(|| call.first_key().to_vec());
        let db = self.db.clone();
        let round = move |_, calls| run_batch(db.clone(), calls);
        match self.batches.join_batch(primary, call, round).await? {
            BatchReply::Answer(answer) => Ok(answer),
            BatchReply::Held(call) => Box::pin(self.db.redis.run(&call)).await,
        }
    }
}

async fn run_batch(db: Arc<Database>, calls: Vec<Call>) -> Vec<Result<BatchReply>> {
    let answers = db.redis.run_all(&calls).await;
    let reply = |(answer, call): (Option<Result<Value>>, Call)| match answer {
        Some(answer) => answer.map(BatchReply::Answer),
        None => Ok(BatchReply::Held(call)),
    };
    answers.into_iter().zip(calls).map(reply).collect()
}
