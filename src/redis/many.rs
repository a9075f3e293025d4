//! Asking one question of the keys of many names.

use redis::Value;

use super::keys::Kind;
use super::reply::Fields;
use super::routing::{Call, Script};
use super::{Database, scripts};
use crate::error::Result;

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
}
