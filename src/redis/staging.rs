//! Uploading something large in small calls, to a key that is then renamed into place.

use std::time::{Duration, Instant};

use super::keys::Kind;
use super::reply::Fields;
use super::routing::{Call, Script};
use super::{Database, scripts};
use crate::error::Result;

const CHUNK_ENTRIES: usize = 1_000;
const CHUNK_BYTES: usize = 256 << 10;
/// Redis frees an expired key on its one thread, which for a million entries takes a good part of a
/// second. So an upload of more chunks than this goes on a list, where other instances find it if
/// it is abandoned. They remove it with UNLINK, which frees it on another thread, before it expires.
const UNLISTED_CHUNKS: usize = 8;
/// How often a listed upload renews its entry, and how often each instance looks at the list.
pub(super) const LIST_INTERVAL: Duration = Duration::from_secs(3);
/// How long a cleanup waits for Redis. What it leaves behind expires.
const CLEANUP_TIMEOUT: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub(crate) enum KeyType {
    Hash,
    SortedSet,
}

/// Cuts pairs into flat chunks that each block Redis for a few milliseconds at most.
pub(crate) fn chunks(
    mut pairs: impl Iterator<Item = [Vec<u8>; 2]>,
) -> impl Iterator<Item = Vec<Vec<u8>>> {
    std::iter::from_fn(move || {
        let mut chunk = Vec::new();
        let mut bytes = 0;
        while chunk.len() < 2 * CHUNK_ENTRIES
            && bytes < CHUNK_BYTES
            && let Some(pair) = pairs.next()
        {
            bytes += pair[0].len() + pair[1].len();
            chunk.extend(pair);
        }
        (!chunk.is_empty()).then_some(chunk)
    })
}

impl Database {
    pub(crate) fn staging_key(&self, name: &str) -> Vec<u8> {
        self.keys.numbered(Kind::Staging, name, rand::random())
    }

    /// Makes a cluster hold the call back while its slot is moving to another node, by naming a key
    /// that never exists. Otherwise the cluster could stop the script after it has deleted the old
    /// key and before it has renamed the new one.
    pub(crate) fn only_at_rest(&self, call: Call, name: &str) -> Call {
        call.key(self.staging_key(name))
    }

    /// Returns how many entries were staged.
    pub(crate) async fn stage(
        &self,
        key: &[u8],
        shape: KeyType,
        pairs: impl Iterator<Item = [Vec<u8>; 2]>,
    ) -> Result<usize> {
        let command = match shape {
            KeyType::Hash => "HSET",
            KeyType::SortedSet => "ZADD",
        };
        let mut staged = 0;
        let mut listed_at: Option<Instant> = None;
        for (index, chunk) in chunks(pairs).enumerate() {
            let is_due = listed_at.is_none_or(|time| time.elapsed() >= LIST_INTERVAL);
            if index >= UNLISTED_CHUNKS && is_due {
                listed_at = Some(Instant::now());
                // The list is only a precaution, and in a cluster its node may be away.
                let list = self.upload_list_call(&scripts::LIST_UPLOAD).arg(key);
                self.run_best_effort(list).await;
            }
            staged += chunk.len() / 2;
            let call = self.call(&scripts::STAGE).key(key).arg(command);
            // An upload that fails here stays listed, in case it cannot be discarded now.
            self.redis.run(&call.args(chunk)).await?;
        }
        if listed_at.is_some() {
            let unlist = self.upload_list_call(&scripts::UNLIST_UPLOAD).arg(key);
            self.run_best_effort(unlist).await;
        }
        Ok(staged)
    }

    /// The list's key cannot be that of an upload, which always ends in a number.
    fn upload_list_call(&self, script: &'static Script) -> Call {
        self.call(script)
            .key(self.keys.of(Kind::Staging, "uploads"))
    }

    /// Removes the listed uploads that have stopped renewing their entries.
    pub(super) async fn discard_abandoned(&self) -> Result<()> {
        let call = self.upload_list_call(&scripts::ABANDONED);
        let mut keys = Fields::of(self.redis.run(&call).await?)?;
        while keys.remaining() > 0 {
            let key = keys.bytes()?;
            if self.keys.is_of(Kind::Staging, &key) {
                let discard = self.call(&scripts::DISCARD).key(&*key);
                self.redis.run(&discard).await?;
            }
            let unlist = self.upload_list_call(&scripts::UNLIST_UPLOAD).arg(key);
            self.redis.run(&unlist).await?;
        }
        Ok(())
    }

    /// Runs a call whose failure does not matter, because the keys that it concerns expire.
    async fn run_best_effort(&self, call: Call) {
        let _ = tokio::time::timeout(CLEANUP_TIMEOUT, self.redis.run(&call)).await;
    }

    /// Runs an upload, and removes its staging keys if it fails.
    pub(crate) async fn discarding_on_failure<T>(
        &self,
        keys: &[Vec<u8>],
        upload: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let error = match upload.await {
            Ok(answer) => return Ok(answer),
            Err(error) => error,
        };
        let call = keys
            .iter()
            .fold(self.call(&scripts::DISCARD), |call, key| call.key(&**key));
        self.run_best_effort(call).await;
        Err(error)
    }
}
