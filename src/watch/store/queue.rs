//! The queues that say when each watch is next due. A watch that is idle is in none.
//!
//! Each is a sorted set of the keys of watches, chosen by the XXH3 of the distribution's name. A
//! score is when the watch is due: less 10^11 if it is urgent and 10^10 for each rank of its spike, or
//! plus 10^11 for the end of a lease.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::batching::{run_each, watches_per_call};
use super::scripts;
use crate::error::Result;
use crate::redis::Database;
use crate::redis::keys::Kind;
use crate::redis::reply::Fields;
use crate::redis::routing::Call;
use crate::support::sync::lock;

/// This is part of the stored format. Several spread the load over a cluster.
const QUEUES: usize = 16;
/// If a worker dies, its watches wait this long for another.
const LEASE_SECONDS: f64 = 10.0;
const ENTRIES_PER_CALL: usize = 256;
const NAMES_PER_QUEUE: usize = 1_000;
/// Past this many, a watch that could not be queued waits for its next increment.
const MOST_UNQUEUED: usize = 50_000;

/// A score in a queue, as `head.lua` describes it; 0 for never.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Due(pub(crate) i64);

impl Due {
    pub(crate) fn at(unix_seconds: f64) -> Self {
        Self((unix_seconds as i64).max(1))
    }
}

/// A worker's claim to a watch. Unless it is released, the watch comes due again when it runs out.
pub(crate) struct Lease {
    pub name: String,
    score: Vec<u8>,
}

pub(crate) struct Queues {
    db: Arc<Database>,
    /// The watches that this instance has failed to queue, and will try again.
    unqueued: Mutex<HashMap<String, Due>>,
}

/// What one look at the queues found.
#[derive(Default)]
pub(crate) struct Backlog {
    /// The watches that are queued, due or not.
    pub size: usize,
    /// How long the longest-waiting one has been due.
    pub lag_seconds: f64,
    /// The queues that have one due.
    pub due: Vec<usize>,
    /// Whether some queues could not be asked.
    pub is_partial: bool,
}

fn queue_of(name: &str) -> usize {
    xxh3_64(name.as_bytes()) as usize % QUEUES
}

impl Queues {
    pub(super) fn new(db: Arc<Database>) -> Self {
        let unqueued = Mutex::default();
        Self { db, unqueued }
    }

    fn queue_key(&self, number: usize) -> Vec<u8> {
        const TAGS: [&str; QUEUES] = [
            "0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12", "13", "14", "15",
        ];
        self.db.keys.of(Kind::WatchQueue, TAGS[number])
    }

    pub(crate) fn key_of(&self, name: &str) -> Vec<u8> {
        self.queue_key(queue_of(name))
    }

    pub(crate) async fn backlog(&self) -> Result<Backlog> {
        let numbers: Vec<usize> = (0..QUEUES).collect();
        let groups = numbers.chunks(watches_per_call(&self.db).await?);
        let call_for = |numbers: &[usize]| {
            let keys = numbers.iter().map(|&number| self.queue_key(number));
            keys.fold(self.db.call(&scripts::QUEUES), Call::key)
        };
        let calls: Vec<Call> = groups.clone().map(call_for).collect();
        let mut backlog = Backlog::default();
        let mut failures = Vec::new();
        for (numbers, reply) in groups.zip(run_each(&self.db, &calls).await) {
            let mut fields = match reply {
                Ok(reply) => Fields::of(reply)?,
                Err(error) => {
                    failures.push(error);
                    continue;
                }
            };
            for &number in numbers {
                backlog.size += fields.count()?;
                let waited_ms = fields.integer()?;
                backlog.lag_seconds = backlog.lag_seconds.max(waited_ms as f64 / 1e3);
                backlog.due.extend((waited_ms >= 0).then_some(number));
            }
        }
        backlog.is_partial = !failures.is_empty();
        if failures.len() == calls.len() {
            failures.pop().map_or(Ok(backlog), Err)
        } else {
            Ok(backlog)
        }
    }

    /// The names in the queues, or a fair sample of each, and whether there are more.
    pub(crate) async fn sample_names(&self) -> Result<(Vec<String>, bool)> {
        let call_for = |number| {
            let call = self.db.call(&scripts::QUEUED).key(self.queue_key(number));
            call.arg((NAMES_PER_QUEUE + 1).to_string())
        };
        let calls: Vec<Call> = (0..QUEUES).map(call_for).collect();
        let mut names = Vec::new();
        let mut has_more = false;
        for reply in run_each(&self.db, &calls).await {
            let entries = Fields::of(reply?)?.all_bytes()?;
            has_more |= entries.len() > NAMES_PER_QUEUE;
            let entries = entries.iter().take(NAMES_PER_QUEUE);
            names.extend(entries.filter_map(|entry| self.db.keys.name_in(Kind::Watch, entry)));
        }
        Ok((names, has_more))
    }

    /// Leases up to `each` of the watches that are due in each of these queues.
    pub(crate) async fn lease(&self, queues: &[usize], each: usize) -> Result<Vec<Lease>> {
        let calls: Vec<Call> = queues
            .iter()
            .map(|&queue| self.lease_call(queue, each))
            .collect();
        let mut leases = Vec::new();
        let mut failure = None;
        for reply in run_each(&self.db, &calls).await {
            match reply.and_then(|reply| self.leases_in(Fields::of(reply)?)) {
                Ok(more) => leases.extend(more),
                Err(error) => failure = Some(error),
            }
        }
        failure
            .filter(|_| leases.is_empty())
            .map_or(Ok(leases), Err)
    }

    /// Leases one watch, whether or not it is due.
    pub(crate) async fn lease_now(&self, name: &str) -> Result<Vec<Lease>> {
        let call = self.lease_call(queue_of(name), 0);
        let call = call.arg(self.db.keys.of(Kind::Watch, name));
        self.leases_in(Fields::of(self.db.redis.run(&call).await?)?)
    }

    fn lease_call(&self, queue: usize, most: usize) -> Call {
        let seconds = LEASE_SECONDS + rand::random::<f64>();
        let call = self.db.call(&scripts::LEASE).key(self.queue_key(queue));
        call.args([most.to_string(), seconds.to_string()])
    }

    fn leases_in(&self, mut fields: Fields) -> Result<Vec<Lease>> {
        let score = fields.bytes()?;
        let entries = fields.all_bytes()?.into_iter();
        let names = entries.filter_map(|entry| self.db.keys.name_in(Kind::Watch, &entry));
        let lease = |name| Lease {
            name,
            score: score.clone(),
        };
        Ok(names.map(lease).collect())
    }

    /// Gives leases back, each with when its watch is next due.
    pub(crate) async fn release(&self, leases: &[(Lease, Due)]) -> Result<()> {
        let entries = leases
            .iter()
            .map(|(lease, due)| (&*lease.name, &*lease.score, *due));
        self.schedule(entries.collect()).await
    }

    /// Queues watches that a script could not queue itself. If that fails, they are kept for
    /// [`Queues::retry_failed`].
    pub(crate) async fn add(&self, watches: Vec<(String, Due)>) {
        let entries = watches.iter().map(|(name, due)| (&**name, &[][..], *due));
        if self.schedule(entries.collect()).await.is_ok() {
            return;
        }
        let mut unqueued = lock(&self.unqueued);
        for (name, due) in watches {
            if unqueued.len() < MOST_UNQUEUED {
                let kept = unqueued.entry(name).or_insert(due);
                *kept = due.min(*kept);
            }
        }
    }

    pub(crate) async fn retry_failed(&self) {
        let watches: Vec<_> = lock(&self.unqueued).drain().collect();
        if !watches.is_empty() {
            self.add(watches).await;
        }
    }

    async fn schedule(&self, entries: Vec<(&str, &[u8], Due)>) -> Result<()> {
        let mut by_queue: BTreeMap<usize, Vec<[Vec<u8>; 3]>> = BTreeMap::new();
        for (name, lease, Due(score)) in entries {
            let entry = self.db.keys.of(Kind::Watch, name);
            let arguments = [entry, lease.to_vec(), score.to_string().into_bytes()];
            by_queue.entry(queue_of(name)).or_default().push(arguments);
        }
        let mut calls = Vec::new();
        for (&queue, entries) in &by_queue {
            calls.extend(entries.chunks(ENTRIES_PER_CALL).map(|entries| {
                let call = self.db.call(&scripts::SCHEDULE).key(self.queue_key(queue));
                call.args(entries.iter().flatten().map(Vec::as_slice))
            }));
        }
        run_each(&self.db, &calls)
            .await
            .try_for_each(|reply| reply.map(drop))
    }
}
