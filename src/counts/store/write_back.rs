//! Storing draws, under the WATCH with which their distributions were fetched.

use redis::Pipeline;

use super::header::{self, STATE_SCORE, StoredHeader};
use super::{CountStore, luck};
use crate::counts::model::{DrawUpdate, LinearCounts, Luck};
use crate::redis::keys::Kind;
use crate::redis::routing::{Watch, WriteBack};

/// Some hosted services refuse a command with over 3,999 arguments.
const MEMBERS_PER_COMMAND: usize = 1_000;

/// A draw that is to be stored over what it was drawn from.
pub(crate) struct DrawToStore<'a> {
    pub name: &'a str,
    pub fetched: StoredHeader,
    pub update: DrawUpdate,
}

impl CountStore {
    /// Stores the draws in one transaction. Returns false if a watched key has changed since it was
    /// fetched. A draw that is not stored does no harm: the next read draws from the same start.
    pub(crate) async fn write_back(&self, watch: Watch, draws: &[DrawToStore<'_>]) -> bool {
        if draws.is_empty() {
            tokio::spawn(watch.release());
            return true;
        }
        let outcome = watch.commit(|commands| {
            for draw in draws {
                match &draw.update {
                    DrawUpdate::Luck(luck) => {
                        store_luck(commands, &self.db.keys.of(Kind::Luck, draw.name), luck);
                    }
                    DrawUpdate::Counts(counts) => {
                        let key = self.db.keys.of(Kind::Distribution, draw.name);
                        store_counts(commands, &key, &draw.fetched, counts);
                    }
                }
            }
        });
        let (counter, is_conflict) = match outcome.await {
            WriteBack::Committed => (&self.metrics.write_back_commits, false),
            WriteBack::Aborted => (&self.metrics.write_back_aborts, true),
            WriteBack::Refused => (&self.metrics.write_back_refusals, false),
        };
        counter.inc_by(draws.len() as u64);
        !is_conflict
    }
}

fn store_luck(commands: &mut Pipeline, key: &[u8], luck: &Luck) {
    commands
        .cmd("HSET")
        .arg(key)
        .arg(luck::FIELD)
        .arg(luck::encode(luck));
    if luck.expires_at.is_finite() {
        expire_in(commands, key, luck.expires_at - luck.drawn_at);
    }
}

/// Linear counts are never scaled, and a draw leaves the policy as it is.
fn store_counts(
    commands: &mut Pipeline,
    key: &[u8],
    fetched: &StoredHeader,
    counts: &LinearCounts,
) {
    if counts.is_gone {
        commands.cmd("UNLINK").arg(key);
        return;
    }
    // Removals come first, or a set at the limit of Redis's compact encoding would pass it for good.
    commands.cmd("ZREM").arg(key).arg(&fetched.members[1]);
    for bins in counts.removed.chunks(MEMBERS_PER_COMMAND) {
        commands.cmd("ZREM").arg(key).arg(bins);
    }
    let [_, state] = header::members(&counts.header);
    commands.cmd("ZADD").arg(key).arg(STATE_SCORE).arg(state);
    for bins in counts.changed.chunks(MEMBERS_PER_COMMAND) {
        let members: Vec<_> = bins.iter().map(|(bin, count)| (count, bin)).collect();
        commands.cmd("ZADD").arg(key).arg(members);
    }
    if let Some(seconds) = counts.lifetime {
        expire_in(commands, key, seconds);
    }
}

fn expire_in(commands: &mut Pipeline, key: &[u8], seconds: f64) {
    let milliseconds = (seconds * 1e3).ceil() as i64;
    commands.cmd("PEXPIRE").arg(key).arg(milliseconds);
}
