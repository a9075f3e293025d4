//! Silences in the index: a hash with the JSON of each under its id, after a float for when it was
//! set. Its empty field is a stamp that changes with them, so that each instance can keep a copy.
//!
//! A watch learns a step some time after it, and an empty one only when events return. So what had
//! passed of a silence that is lifted stays for a while, unlisted, under a field that begins with 0xFF.

use std::sync::Arc;
use std::time::Duration;

use super::WatchStore;
use super::index::{Commands, Key, Version};
use crate::api::json::to_json;
use crate::error::Result;
use crate::limits;
use crate::redis::RESERVED_BYTE;
use crate::redis::routing::Effect;
use crate::support::sync::lock;
use crate::watch::incidents::{Silence, Silences};

/// A backfill may need one that is past, and an anomaly is listed for as long.
const KEPT_SECONDS: f64 = 30.0 * 86_400.0;
const LIFTED_KEPT: Duration = Duration::from_secs(2 * 86_400);
const STAMP: &str = "";

/// The silences as one read found them.
pub(crate) struct StoredSilences {
    version: Version,
    stamp: Vec<u8>,
    /// By their starts.
    pub kept: Vec<Silence>,
    lifted: Vec<Silence>,
    /// The fields of those that have been over for too long to count.
    expired: Vec<Vec<u8>>,
}

impl StoredSilences {
    pub(crate) fn ready(&self) -> Silences {
        Silences::new(&self.kept, &self.lifted)
    }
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
        let (now, mut lifted) = (self.db.clock.now(), Vec::new());
        for [id, value] in replies.list()?.all_bytes()?.as_chunks().0 {
            if id == STAMP.as_bytes() {
                stamp.clone_from(value);
            } else if let Some((set_at, json)) = value.split_first_chunk()
                && let Ok(silence) = serde_json::from_slice::<Silence>(json)
            {
                let age = now - silence.until.max(f64::from_le_bytes(*set_at));
                match id.first() == Some(&RESERVED_BYTE) {
                    true if age <= LIFTED_KEPT.as_secs_f64() => lifted.push(silence),
                    false if age <= KEPT_SECONDS => kept.push(silence),
                    _ => expired.push(id.clone()),
                }
            }
        }
        kept.sort_by(|a, b| a.from.total_cmp(&b.from).then_with(|| a.id.cmp(&b.id)));
        Ok(StoredSilences {
            version,
            stamp,
            kept,
            lifted,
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
        let silences = Arc::new(stored.ready());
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
        let now = self.db.clock.now();
        let value = |silence: &Silence| [&now.to_le_bytes()[..], &to_json(silence)].concat();
        let mut fields = vec![STAMP.into(), rand::random::<[u8; 8]>().to_vec()];
        let is_in_force = |old: &&Silence| old.id == id && old.from < now && now < old.until;
        let old = stored.kept.iter().find(is_in_force);
        if let Some(old) =
            old.filter(|&old| Some(old) != silence && stored.lifted.len() < limits::SILENCES)
        {
            let field = [&[RESERVED_BYTE][..], &rand::random::<[u8; 8]>()].concat();
            fields.extend([
                field,
                value(&Silence {
                    until: now,
                    comment: None,
                    ..old.clone()
                }),
            ]);
        }
        let has_lifted = fields.len() > 2 || !stored.lifted.is_empty();
        fields.extend(silence.into_iter().flat_map(|new| [id.into(), value(new)]));
        let commands = (Commands::default().each("HDEL", Key::Silences, &stored.expired))
            .cmd("HDEL", Key::Silences, [id])
            .cmd("HSET", Key::Silences, fields);
        let commands = if silence.is_some() || stored.kept.iter().any(|one| one.id != id) {
            commands.plain("PERSIST", Key::Silences)
        } else if has_lifted {
            commands.cmd(
                "PEXPIRE",
                Key::Silences,
                [LIFTED_KEPT.as_millis().to_string()],
            )
        } else {
            commands.plain("UNLINK", Key::Silences)
        };
        let effect = silence.map_or(Effect::Deletes, |_| Effect::Writes);
        self.write_index(effect, &stored.version, commands).await
    }
}
