//! Silences in the index: a hash with the JSON of each under its id, after a float for when it was
//! set. Its empty field is a stamp that changes with them, so that each instance can keep a copy.

use std::sync::Arc;

use super::WatchStore;
use super::index::{Commands, Key, Version};
use crate::api::json::to_json;
use crate::error::Result;
use crate::redis::routing::Effect;
use crate::support::sync::lock;
use crate::watch::incidents::{Silence, Silences};

/// A backfill may need one that is past, and an anomaly is listed for as long.
const KEPT_SECONDS: f64 = 30.0 * 86_400.0;
const STAMP: &str = "";

/// The silences as one read found them.
pub(crate) struct StoredSilences {
    version: Version,
    stamp: Vec<u8>,
    /// By their starts.
    pub kept: Vec<Silence>,
    /// The ids of those that have been over for too long to count.
    expired: Vec<Vec<u8>>,
}

impl Commands {
    pub(super) fn silences_stamp(self) -> Self {
        self.cmd("HGET", Key::Silences, [STAMP])
    }
}

impl WatchStore {
    pub(crate) async fn read_silences(&self) -> Result<StoredSilences> {
        let commands = Commands::default().plain("HGETALL", Key::Silences);
        let (version, mut replies) = self.read_index(commands).await?;
        let (mut stamp, mut kept, mut expired) = (Vec::new(), Vec::new(), Vec::new());
        let oldest = self.db.clock.now() - KEPT_SECONDS;
        for [id, value] in replies.list()?.all_bytes()?.as_chunks().0 {
            if id == STAMP.as_bytes() {
                stamp.clone_from(value);
            } else if let Some((set_at, json)) = value.split_first_chunk()
                && let Ok(silence) = serde_json::from_slice::<Silence>(json)
            {
                if silence.until.max(f64::from_le_bytes(*set_at)) < oldest {
                    expired.push(id.clone());
                } else {
                    kept.push(silence);
                }
            }
        }
        kept.sort_by(|a, b| a.from.total_cmp(&b.from).then_with(|| a.id.cmp(&b.id)));
        Ok(StoredSilences {
            version,
            stamp,
            kept,
            expired,
        })
    }

    /// The silences that have this stamp, or later ones.
    pub(super) async fn silences_at(&self, stamp: Vec<u8>) -> Result<Arc<Silences>> {
        let (known, silences) = lock(&self.silences).clone();
        if known == stamp {
            return Ok(silences);
        }
        let stored = self.read_silences().await?;
        let silences = Arc::new(Silences::new(&stored.kept));
        *lock(&self.silences) = (stored.stamp, silences.clone());
        Ok(silences)
    }

    /// Sets or removes the silence with an id. Returns false if the index has changed since `stored`.
    pub(crate) async fn write_silence(
        &self,
        stored: &StoredSilences,
        id: &str,
        silence: Option<&Silence>,
    ) -> Result<bool> {
        let stamp = [STAMP.into(), rand::random::<[u8; 8]>().to_vec()];
        let commands = (Commands::default().each("HDEL", Key::Silences, &stored.expired)).cmd(
            "HSET",
            Key::Silences,
            stamp,
        );
        let (effect, commands) = match silence {
            Some(silence) => {
                let value = [&self.db.clock.now().to_le_bytes()[..], &to_json(silence)].concat();
                let commands = commands.cmd("HSET", Key::Silences, [id.into(), value]);
                (Effect::Writes, commands)
            }
            None if stored.kept.iter().all(|one| one.id == id) => (
                Effect::Deletes,
                commands.cmd("HDEL", Key::Silences, [id, STAMP]),
            ),
            None => (Effect::Deletes, commands.cmd("HDEL", Key::Silences, [id])),
        };
        self.write_index(effect, &stored.version, commands).await
    }
}
