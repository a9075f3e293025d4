//! Changes to a distribution other than increments: policy, deletion and restoring.

use super::header::{self, POLICY_SCORE, STATE_SCORE, policy_member};
use super::sets::with_both_sets;
use super::{CountStore, scripts};
use crate::counts::model::{Policy, PolicyChange, StoredDistribution};
use crate::error::{Error, Result, quoted};
use crate::redis::keys::Kind;
use crate::redis::routing::Call;
use crate::redis::staging::KeyType;
use crate::watch::live::{PageWrite, WatchState};
use crate::watch::store::{Due, imported_fields};

/// A change is worked out again if another one got in first. Each such retry means that some
/// change succeeded, so this bounds the concurrent changes to one policy.
const POLICY_ATTEMPTS: usize = 50;

impl CountStore {
    fn with_all_keys(&self, call: Call, name: &str) -> Call {
        let call = with_both_sets(&self.db, call, name);
        let call = call.key(self.db.keys.of(Kind::Watch, name));
        let call = call.key(self.db.keys.of(Kind::Actors, name));
        call.key(self.db.keys.of(Kind::Luck, name))
    }

    /// Has a worker look at a watch that was changed, replaced or removed.
    async fn queue_watch(&self, name: &str) {
        let due = Due::at(self.db.clock.now());
        self.watches.queues.add(vec![(name.to_owned(), due)]).await;
    }

    /// Applies a change to the stored policy, or to `if_new` if there is none. It returns once the
    /// paged work that the change calls for is done, such as filling a baseline.
    pub(crate) async fn change_policy(
        &self,
        name: &str,
        change: &PolicyChange,
        if_new: Policy,
    ) -> Result<Policy> {
        let changed = self.replace_policy(name, change, Some(if_new)).await?;
        Ok(changed.unwrap_or(if_new))
    }

    /// The same, but it creates nothing and pins nothing. Returns whether the distribution exists.
    pub(crate) async fn change_existing_policy(
        &self,
        name: &str,
        change: &PolicyChange,
    ) -> Result<bool> {
        Ok(self.replace_policy(name, change, None).await?.is_some())
    }

    async fn replace_policy(
        &self,
        name: &str,
        change: &PolicyChange,
        if_new: Option<Policy>,
    ) -> Result<Option<Policy>> {
        for _ in 0..POLICY_ATTEMPTS {
            let header = self.header(name).await?;
            let Some(old) = header.map(|header| header.policy).or(if_new) else {
                return Ok(None);
            };
            let policy = old.with(change)?;
            // A change by pattern that is run again writes only where it has not yet been.
            if if_new.is_none() && policy == old {
                return Ok(Some(policy));
            }
            let expected = header.map(|header| policy_member(&header.policy));
            let call = self.with_all_keys(self.db.call(&scripts::SET_POLICY), name);
            let call = call.args([expected.unwrap_or_default(), policy_member(&policy)]);
            let Some(mut fields) = self.db.run(call, name).await? else {
                // Either the policy has changed meanwhile, or paged work must be finished first.
                self.upkeep.finish(name).await?;
                continue;
            };
            // The policy is already stored, so a failure of the paged work does not fail the change.
            if self.upkeep.has_work_left(&mut fields)? && self.upkeep.finish(name).await.is_err() {
                self.upkeep.finish_later(name);
            }
            if policy.watch.is_some() {
                self.watches.known.insert(name);
            }
            if fields.count()? > 0 {
                self.queue_watch(name).await;
            }
            return Ok(Some(policy));
        }
        let name = quoted(name);
        Err(Error::unavailable(format!(
            "others keep changing the policy of {name}; try again"
        )))
    }

    /// Deletes one bin, or without one the distribution. Returns whether there was any, and
    /// whether the distribution had a watch.
    pub(crate) async fn delete(&self, name: &str, bin: Option<&str>) -> Result<(bool, bool)> {
        let call = self.with_all_keys(self.db.call(&scripts::DELETE), name);
        let Some(mut fields) = self.db.run(call.args(bin), name).await? else {
            return Ok((false, false));
        };
        if self.upkeep.has_work_left(&mut fields)? {
            self.upkeep.finish_later(name);
        }
        Ok((fields.count()? > 0, fields.count()? > 0))
    }

    /// Replaces a distribution, its baseline and its watch, atomically. No bin may come twice.
    pub(crate) async fn restore(
        &self,
        name: &str,
        counts: &StoredDistribution,
        baseline: Option<&StoredDistribution>,
        watch: Option<&(WatchState, Vec<PageWrite>)>,
    ) -> Result<()> {
        let keys = [(); 3].map(|()| self.db.staging_key(name));
        let restoring = async {
            let mut call = self.with_all_keys(self.db.call(&scripts::RESTORE), name);
            for (key, stored) in keys.iter().zip([Some(counts), baseline]) {
                let members = stored.into_iter().flat_map(members);
                let staged = self.db.stage(key, KeyType::SortedSet, members).await?;
                call = call.key(key.clone()).arg(staged.to_string());
            }
            let fields = watch.into_iter().flat_map(imported_fields);
            let staged = self.db.stage(&keys[2], KeyType::Hash, fields).await?;
            call = call.key(keys[2].clone()).arg(staged.to_string());
            if let Some(mut fields) = self.db.run(self.db.only_at_rest(call, name), name).await?
                && fields.count()? > 0
            {
                self.queue_watch(name).await;
            }
            Ok(())
        };
        self.db.discarding_on_failure(&keys, restoring).await
    }
}

/// Each score with its member, in the order that ZADD takes.
fn members(stored: &StoredDistribution) -> impl Iterator<Item = [Vec<u8>; 2]> {
    let scale = header::usual_scale(&stored.header.policy);
    let reserved = header::members(&stored.header)
        .into_iter()
        .zip([POLICY_SCORE, STATE_SCORE]);
    let bins = stored.scores.iter();
    let members =
        reserved.chain(bins.map(move |(bin, score)| (bin.clone().into_bytes(), score * scale)));
    members.map(|(member, score)| [format!("{score:?}").into_bytes(), member])
}
