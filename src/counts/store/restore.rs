//! Replacing distributions with those of an export. Each is replaced atomically.
//!
//! Small ones come with the call that stores them, several at a time. A large one, or one with a
//! watch, is first uploaded to staging keys.

use redis::Value;

use super::header::{self, POLICY_SCORE, STATE_SCORE};
use super::sets::all_keys;
use super::{CountStore, scripts};
use crate::counts::model::StoredDistribution;
use crate::error::Result;
use crate::redis::many::Operands;
use crate::redis::reply;
use crate::redis::routing::Call;
use crate::redis::staging::KeyType;
use crate::watch::live::{PageWrite, WatchState};
use crate::watch::store::imported_fields;

/// The work that one call may ask of Redis, in bins. It comes to a millisecond or two.
const CALL_COST: usize = 1_000;
/// Checking and removing a name's keys costs about as much as this many bins.
const NAME_COST: usize = 16;
/// Each this many bytes of a bin's name cost as much as another bin.
const BYTES_PER_COST: usize = 256;

/// A distribution that is to replace whatever has its name. No bin may come twice.
pub(crate) struct Restored {
    pub name: String,
    pub counts: Box<StoredDistribution>,
    pub baseline: Option<Box<StoredDistribution>>,
    pub watch: Option<(WatchState, Vec<PageWrite>)>,
}

impl Restored {
    fn sets(&self) -> [Option<&StoredDistribution>; 2] {
        [Some(&self.counts), self.baseline.as_deref()]
    }

    /// What it adds to a call; more than a call can take if it must be staged.
    fn cost(&self) -> usize {
        let bins = self
            .sets()
            .into_iter()
            .flatten()
            .flat_map(|set| &set.scores);
        let costs = bins
            .take(CALL_COST)
            .map(|(bin, _)| 1 + bin.len() / BYTES_PER_COST);
        NAME_COST + costs.sum::<usize>() + self.watch.as_ref().map_or(0, |_| CALL_COST)
    }

    /// Cuts distributions into the groups that [`CountStore::restore`] takes.
    pub(crate) fn groups(all: Vec<Self>) -> Vec<Vec<Self>> {
        super::write::pack_by_cost(all, CALL_COST, Self::cost)
    }
}

impl CountStore {
    /// Restores one of the [`Restored::groups`].
    pub(crate) async fn restore(&self, group: &[Restored]) -> Result<()> {
        if let [only] = group
            && only.cost() > CALL_COST
        {
            return self.restore_staged(only).await;
        }
        let writes: Vec<Operands> = group.iter().map(|one| self.operands(one)).collect();
        let replies = self
            .db
            .write_for_each(&scripts::RESTORE_SMALL, &writes)
            .await;
        let (mut watched, mut outcome) = (Vec::new(), Ok(()));
        for (Restored { name, .. }, reply) in group.iter().zip(replies) {
            match reply.and_then(|reply| concerns_a_watch(reply, name)) {
                Ok(concerns) => watched.extend(concerns.then_some(name.as_str())),
                Err(error) => outcome = outcome.and(Err(error)),
            }
        }
        self.queue_watches(watched).await;
        outcome
    }

    fn operands(&self, restored: &Restored) -> Operands {
        let sets = restored.sets().map(|set| {
            let mut members: Vec<_> = set.into_iter().flat_map(members).collect();
            // Redis looks for a member's place in a compact set from the smallest score up.
            members.sort_by(|a, b| b.0.total_cmp(&a.0));
            members
        });
        let lengths = sets
            .iter()
            .map(|set| (2 * set.len()).to_string().into_bytes());
        let mut arguments: Vec<_> = lengths.collect();
        arguments.extend(sets.into_iter().flatten().flat_map(as_arguments));
        let mut keys = Vec::from(all_keys(&self.db, &restored.name));
        // This does what `Database::only_at_rest` does for a call.
        keys.push(self.db.staging_key(&restored.name));
        Operands { keys, arguments }
    }

    async fn restore_staged(&self, restored: &Restored) -> Result<()> {
        let name = restored.name.as_str();
        let keys = [(); 3].map(|()| self.db.staging_key(name));
        let restoring = async {
            let own_keys = all_keys(&self.db, name).into_iter();
            let mut call = own_keys.fold(self.db.call(&scripts::RESTORE), Call::key);
            for (key, stored) in keys.iter().zip(restored.sets()) {
                let members = stored.into_iter().flat_map(staged_members);
                let staged = self.db.stage(key, KeyType::SortedSet, members).await?;
                call = call.key(key.clone()).arg(staged.to_string());
            }
            let fields = restored
                .watch
                .as_ref()
                .into_iter()
                .flat_map(imported_fields);
            let staged = self.db.stage(&keys[2], KeyType::Hash, fields).await?;
            call = call.key(keys[2].clone()).arg(staged.to_string());
            let call = self.db.only_at_rest(call, name);
            if concerns_a_watch(self.db.redis.run(&call).await?, name)? {
                self.queue_watches(vec![name]).await;
            }
            Ok(())
        };
        self.db.discarding_on_failure(&keys, restoring).await
    }
}

/// Reads what `replace` returned.
fn concerns_a_watch(reply: Value, name: &str) -> Result<bool> {
    reply::found(reply, name)?.map_or(Ok(false), |mut fields| Ok(fields.count()? > 0))
}

/// Each score with its member.
fn members(stored: &StoredDistribution) -> impl Iterator<Item = (f64, Vec<u8>)> {
    let scale = header::usual_scale(&stored.header.policy);
    // Two exports can have the same header and other bins, and their versions must differ.
    let first_score = POLICY_SCORE - f64::from(rand::random::<u32>() >> 2);
    let reserved = [first_score, STATE_SCORE].into_iter();
    let bins = stored.scores.iter();
    let bins = bins.map(move |(bin, score)| (score * scale, bin.clone().into_bytes()));
    reserved.zip(header::members(&stored.header)).chain(bins)
}

fn staged_members(stored: &StoredDistribution) -> impl Iterator<Item = [Vec<u8>; 2]> {
    members(stored).map(as_arguments)
}

fn as_arguments((score, member): (f64, Vec<u8>)) -> [Vec<u8>; 2] {
    [format!("{score:?}").into_bytes(), member]
}
