//! Running one script on the keys of many names.

use redis::Value;

use super::keys::Kind;
use super::reply::{self, Fields};
use super::routing::{Call, Script};
use super::{Database, scripts};
use crate::error::Result;

/// What one name adds to a call.
pub(crate) struct Operands {
    pub keys: Vec<Vec<u8>>,
    pub arguments: Vec<Vec<u8>>,
}

impl Database {
    /// Those of the names that have a key of this kind, or those that have none.
    pub(crate) async fn by_key(
        &self,
        kind: Kind,
        names: Vec<String>,
        has_one: bool,
    ) -> Result<Vec<String>> {
        let mut exists = Vec::with_capacity(names.len());
        for reply in self.run_for_each(&scripts::EXISTS, &names, &[kind]).await? {
            let mut fields = Fields::of(reply)?;
            while fields.remaining() > 0 {
                exists.push(fields.count()? > 0);
            }
        }
        let kept = names
            .into_iter()
            .zip(exists)
            .filter(|(_, exists)| *exists == has_one);
        Ok(kept.map(|(name, _)| name).collect())
    }

    /// Runs a reading script on the keys of some names, in order: in one call, or on a cluster in a
    /// pipelined call for each name.
    pub(crate) async fn run_for_each(
        &self,
        script: &'static Script,
        names: &[String],
        kinds: &[Kind],
    ) -> Result<Vec<Value>> {
        let names_per_call = if self.redis.keys_must_share_slot().await? {
            1
        } else {
            1_000
        };
        let call_for = |names: &[String]| {
            let keys = names
                .iter()
                .flat_map(|name| kinds.iter().map(|kind| self.keys.of(*kind, name)));
            keys.fold(self.call(script), Call::key)
        };
        let calls: Vec<Call> = names.chunks(names_per_call).map(call_for).collect();
        let mut replies = Vec::with_capacity(calls.len());
        for (call, reply) in calls.iter().zip(self.redis.run_all(&calls).await) {
            replies.push(match reply {
                Some(reply) => reply?,
                None => self.redis.run(call).await?,
            });
        }
        Ok(replies)
    }

    /// Runs a writing script for some names, and returns a reply for each. The script answers with a
    /// list, and may stop early to keep the call short. The caller gives no more than one call can carry.
    pub(crate) async fn write_for_each(
        &self,
        script: &'static Script,
        names: &[Operands],
    ) -> Vec<Result<Value>> {
        let names_per_call = match self.redis.keys_must_share_slot().await {
            Ok(true) => 1,
            Ok(false) => names.len(),
            Err(error) => return vec![Err(error); names.len()],
        };
        let call_for = |names: &[Operands]| {
            let keys = names.iter().flat_map(|name| name.keys.iter().cloned());
            let arguments = names.iter().flat_map(|name| name.arguments.iter().cloned());
            keys.fold(self.call(script), Call::key).args(arguments)
        };
        let mut replies = Vec::with_capacity(names.len());
        while replies.len() < names.len() {
            let groups = names[replies.len()..].chunks(names_per_call);
            let calls: Vec<Call> = groups.clone().map(call_for).collect();
            let results = self.redis.run_all(&calls).await;
            for ((group, call), result) in groups.zip(&calls).zip(results) {
                // After one failure, waiting for each slot that is on the move would take too long.
                let failure = replies
                    .iter()
                    .find_map(|reply: &Result<_>| reply.as_ref().err());
                let result = match (result, failure) {
                    (Some(result), _) => result,
                    (None, Some(error)) => Err(error.clone()),
                    (None, None) => self.redis.run(call).await,
                };
                let failure = match result {
                    Ok(Value::Array(done)) if (1..=group.len()).contains(&done.len()) => {
                        replies.extend(done.into_iter().map(Ok));
                        continue;
                    }
                    Ok(_) => reply::malformed().after_partial_write(),
                    Err(error) => error,
                };
                replies.extend(vec![Err(failure); group.len()]);
            }
        }
        replies
    }
}
