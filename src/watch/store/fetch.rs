//! Fetching watches, with the events in their journals.

use std::time::Duration;

use redis::Value;

use super::batching::{run_each, watches_per_call};
use super::{WatchStore, scripts};
use crate::error::Result;
use crate::redis::bytes::Unpacker;
use crate::redis::keys::Kind;
use crate::redis::reply::{self, Fields};
use crate::redis::routing::Call;
use crate::watch::live::Event;

/// In the first byte of an entry.
const ENDS_REQUEST: u8 = 1;

pub(crate) struct FetchedWatch {
    pub now: f64,
    /// Redis's own time in microseconds. It orders what workers write to the index of anomalies.
    pub revision: f64,
    /// `None` if the distribution is gone, or is not watched.
    pub watch: Option<StoredWatch>,
    /// Whether the distribution is there, and is not watched.
    pub is_unwatched: bool,
}

pub(crate) struct StoredWatch {
    pub step: Duration,
    pub keep_history: Duration,
    pub grace: Option<Duration>,
    /// Empty until a worker has saved one.
    pub state: Vec<u8>,
    /// The first entries of the journal.
    pub(super) entries: Vec<Vec<u8>>,
    /// The entries in the journal, and how many of those belong to requests that are complete.
    pub waiting: usize,
    pub whole: usize,
    /// Empty until the first increment.
    pub(super) token: Vec<u8>,
}

impl StoredWatch {
    /// Whether it has had no increment since it was watched in this step.
    pub(crate) fn is_unused(&self) -> bool {
        self.token.is_empty()
    }

    pub(crate) fn entries(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn journal_bytes(&self) -> usize {
        self.entries.iter().map(Vec::len).sum()
    }

    /// How many of the fetched entries belong to requests whose last entry was fetched too.
    pub(crate) fn entries_of_whole_requests(&self) -> usize {
        if self.entries.len() >= self.whole {
            return self.whole;
        }
        self.entries
            .iter()
            .rposition(|entry| ends_request(entry))
            .map_or(0, |last| last + 1)
    }

    /// Leaves all but the first entries for a later visit.
    pub(crate) fn keep_entries(&mut self, count: usize) {
        self.entries.truncate(count);
    }

    pub(crate) fn events(&self) -> Vec<Event<'_>> {
        let (mut events, mut request) = (Vec::new(), 0);
        for entry in &self.entries {
            // Only a change by hand could cut an entry short, and the events before the cut stand.
            let _ = read_entry(entry, request, &mut events);
            request += usize::from(ends_request(entry));
        }
        events
    }
}

fn ends_request(entry: &[u8]) -> bool {
    entry.first().is_some_and(|flags| flags & ENDS_REQUEST != 0)
}

/// An entry is its flags, the time of the write, and bins as `write/packing.rs` packs them.
fn read_entry<'a>(entry: &'a [u8], request: usize, events: &mut Vec<Event<'a>>) -> Option<()> {
    let mut rest = Unpacker(entry.get(1..)?);
    let written_at = rest.float()?;
    while !rest.0.is_empty() {
        let bin = rest.str()?;
        let mut push = |by: f64, at: f64| {
            // goforget's routes can subtract, which is no event.
            events.extend((by >= 0.0).then_some(Event {
                at: at.min(written_at),
                written_at,
                request,
                bin,
                by,
            }));
        };
        let (untimed, timed) = (rest.float()?, rest.count()?);
        // Beside events with times, a 0 here means that there were no others.
        if untimed != 0.0 || timed == 0 {
            push(untimed, written_at);
        }
        for _ in 0..timed {
            push(rest.float()?, rest.float()?);
        }
    }
    Some(())
}

impl WatchStore {
    pub(super) fn with_watch(&self, call: Call, name: &str) -> Call {
        let call = call.key(self.db.keys.of(Kind::Distribution, name));
        call.key(self.db.keys.of(Kind::Watch, name))
    }

    /// Fetches each watch with the start of its journal. One that fails does not fail the others.
    pub(crate) async fn fetch_watches(&self, names: &[&str]) -> Result<Vec<Result<FetchedWatch>>> {
        let groups = names.chunks(watches_per_call(&self.db).await?);
        let calls: Vec<Call> = (groups.clone().map(|names| self.fetch_call(names, 0))).collect();
        let mut fetched = Vec::with_capacity(names.len());
        for (names, reply) in groups.zip(run_each(&self.db, &calls).await) {
            match reply.and_then(|reply| parse(reply, names)) {
                Ok(watches) => fetched.extend(watches),
                Err(error) => fetched.extend(names.iter().map(|_| Err(error.clone()))),
            }
        }
        Ok(fetched)
    }

    pub(crate) async fn fetch_watch(&self, name: &str) -> Result<FetchedWatch> {
        self.fetch_from(name, 0).await
    }

    /// Fetches the next entries of a journal. Returns false if the watch has changed meanwhile.
    pub(crate) async fn fetch_entries(&self, name: &str, watch: &mut StoredWatch) -> Result<bool> {
        let more = self.fetch_from(name, watch.entries.len()).await?.watch;
        let more = more.filter(|more| more.token == watch.token && !more.entries.is_empty());
        Ok(more
            .map(|more| watch.entries.extend(more.entries))
            .is_some())
    }

    async fn fetch_from(&self, name: &str, skipped: usize) -> Result<FetchedWatch> {
        let reply = self
            .db
            .redis
            .run(&self.fetch_call(&[name], skipped))
            .await?;
        parse(reply, &[name])?.pop().ok_or_else(reply::malformed)?
    }

    fn fetch_call(&self, names: &[&str], skipped: usize) -> Call {
        let call = self.db.call(&scripts::FETCH).arg(skipped.to_string());
        names
            .iter()
            .fold(call, |call, name| self.with_watch(call, name))
    }
}

fn parse(reply: Value, names: &[&str]) -> Result<Vec<Result<FetchedWatch>>> {
    let mut fields = Fields::of(reply)?;
    let now = fields.float()?;
    let revision = fields.float()?;
    let parse_one = |name: &&str| {
        let value = fields.value()?;
        let is_unwatched = matches!(&value, Value::BulkString(status) if status == b"unwatched");
        let found = if is_unwatched {
            None
        } else {
            reply::found(value, name)?
        };
        Ok(FetchedWatch {
            now,
            revision,
            is_unwatched,
            watch: found.map(parse_watch).transpose()?,
        })
    };
    Ok(names.iter().map(parse_one).collect())
}

fn parse_watch(mut fields: Fields) -> Result<StoredWatch> {
    Ok(StoredWatch {
        step: Duration::from_secs(fields.count()? as u64),
        keep_history: Duration::from_secs(fields.count()? as u64),
        grace: u64::try_from(fields.integer()?)
            .ok()
            .map(Duration::from_secs),
        token: fields.bytes()?,
        state: fields.bytes()?,
        waiting: fields.count()?,
        whole: fields.count()?,
        entries: fields.list()?.all_bytes()?,
    })
}
