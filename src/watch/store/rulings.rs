//! What people have told the watches: silences, and the verdicts that they have yet to take.
//!
//! A watch is in another cluster slot than its incidents. So a verdict waits in the index, and is
//! removed once the watch has been saved with it. Each entry is the distribution's name, 0xFF, the
//! time in big-endian milliseconds, and a `Ruling`.

use std::sync::Arc;

use foldhash::HashMap;

use super::WatchStore;
use super::anomalies::field;
use super::index::{Commands, Key};
use crate::error::Result;
use crate::redis::RESERVED_BYTE;
use crate::support::sync::lock;
use crate::watch::detector::Ruling;
use crate::watch::detector::codec::{Codec, Stored};
use crate::watch::incidents::Silences;

const TIME_BYTES: usize = 8;
const RULINGS_PER_VISIT: usize = 100;

pub(super) fn ruling_entry(name: &str, ruling: &Ruling, now: f64) -> Vec<u8> {
    let mut entry = field(name, "");
    entry.extend(((now * 1e3) as u64).to_be_bytes());
    let _ = ruling.clone().code(&mut Codec::Write(&mut entry));
    entry
}

/// What some watches have been told.
#[derive(Default)]
pub(crate) struct Told {
    pub silences: Arc<Silences>,
    /// The entries of each name that has any, the oldest first.
    entries: HashMap<String, Vec<Vec<u8>>>,
}

impl Told {
    fn entries_of(&self, name: &str) -> &[Vec<u8>] {
        self.entries.get(name).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn rulings(&self, name: &str) -> impl Iterator<Item = Ruling> {
        let start = name.len() + 1 + TIME_BYTES;
        self.entries_of(name).iter().filter_map(move |entry| {
            let mut ruling = Ruling::default();
            ruling.code(&mut Codec::Read(entry.get(start..)?))?;
            Some(ruling)
        })
    }
}

impl WatchStore {
    /// If the index cannot be read, watching goes on with the silences that were last known. The
    /// verdicts then wait for another visit.
    pub(crate) async fn told(&self, names: &[&str]) -> Told {
        self.read_told(names).await.unwrap_or_else(|_| Told {
            silences: lock(&self.silences).1.clone(),
            ..Told::default()
        })
    }

    async fn read_told(&self, names: &[&str]) -> Result<Told> {
        let commands = Commands::default().silences_stamp();
        let (_, mut replies) = self
            .read_index(commands.plain("EXISTS", Key::Rulings))
            .await?;
        let mut told = Told {
            silences: self.silences_at(replies.bytes_or_nil()?).await?,
            ..Told::default()
        };
        if replies.count()? > 0 {
            let ask = |commands: Commands, name: &&str| {
                let from = field(name, "");
                let to = [&from[..], &[RESERVED_BYTE]].concat();
                commands.between(Key::Rulings, &from, &to, RULINGS_PER_VISIT)
            };
            let commands = names.iter().fold(Commands::default(), ask);
            let (_, mut replies) = self.read_index(commands).await?;
            for name in names {
                let entries = replies.list()?.all_bytes()?;
                if !entries.is_empty() {
                    told.entries.insert((*name).to_owned(), entries);
                }
            }
        }
        Ok(told)
    }

    /// Removes the verdicts that these watches have taken, or that are for watches which are gone.
    pub(crate) async fn clear_rulings(&self, told: &Told, names: &[&str]) -> Result<()> {
        let entries = names.iter().flat_map(|name| told.entries_of(name));
        let entries: Vec<_> = entries.cloned().collect();
        if entries.is_empty() {
            return Ok(());
        }
        let commands = Commands::default().each("ZREM", Key::Rulings, &entries);
        self.tidy_index(commands).await
    }
}
