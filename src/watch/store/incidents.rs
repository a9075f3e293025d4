//! Reading incidents from the index, and the entries that lead to them.

use std::collections::BTreeSet;

use super::WatchStore;
use super::anomalies::{IndexQuery, PAGE};
use super::index::{Commands, Key, Version};
use crate::error::Result;
use crate::redis::reply;
use crate::watch::incidents::{Entry, Query, Summary};

/// A walk over incidents has no prefix, and so never reads the last.
const INCIDENT_KEYS: [Key; 4] = [
    Key::Incidents,
    Key::IncidentsByScore,
    Key::IncidentsByTime,
    Key::ByName,
];

fn key_of(entry: &Entry) -> Key {
    match entry {
        Entry::Member(_) => Key::Members,
        Entry::Lead(_) => Key::Leads,
    }
}

impl WatchStore {
    /// Those of these incidents that are there, and the version of the index before they were read.
    pub(crate) async fn summaries(&self, ids: &[&str]) -> Result<(Version, Vec<Summary>)> {
        let (mut first, mut found) = (None, Vec::new());
        // What is no id could be the field of the version.
        let ids: Vec<_> = ids.iter().filter(|id| Summary::is_id(id)).collect();
        for ids in ids.chunks(PAGE) {
            let fields = ids.iter().map(|id| id.as_bytes());
            let commands = Commands::default().cmd("HMGET", Key::Incidents, fields);
            let (version, mut replies) = self.read_index(commands).await?;
            first.get_or_insert(version);
            let mut records = replies.list()?;
            for _ in ids {
                let bytes = records.bytes_or_nil()?;
                if Summary::is_newer(&bytes) {
                    return Err(reply::refusal(b"newer", "incidents"));
                }
                found.extend(Summary::decode(&bytes));
            }
        }
        Ok((first.unwrap_or_default(), found))
    }

    /// The next page of a walk, or `None` after the last. An incident may come twice.
    pub(crate) async fn list_summaries(
        &self,
        query: &mut IndexQuery,
    ) -> Result<Option<Vec<Summary>>> {
        let page = self.next_page(INCIDENT_KEYS, query).await?;
        let parse = |[_, _, record]: &[Vec<u8>; 3]| Summary::decode(record);
        Ok(page.map(|all| all.as_chunks().0.iter().filter_map(parse).collect()))
    }

    /// All that some queries find.
    pub(crate) async fn entries(&self, queries: &BTreeSet<Query>) -> Result<Vec<Entry>> {
        if queries.is_empty() {
            return Ok(Vec::new());
        }
        let ask = |commands: Commands, Query { from, to, most }: &Query| {
            let bounds = [[b"(", to.bytes()].concat(), [b"[", from.bytes()].concat()];
            commands.range(key_of(from), bounds, "BYLEX REV", *most)
        };
        let commands = queries.iter().fold(Commands::default(), ask);
        let (_, mut replies) = self.read_index(commands).await?;
        let mut entries = Vec::new();
        for query in queries {
            let entry = match query.from {
                Entry::Member(_) => Entry::Member,
                Entry::Lead(_) => Entry::Lead,
            };
            entries.extend(replies.list()?.all_bytes()?.into_iter().map(entry));
        }
        Ok(entries)
    }
}
