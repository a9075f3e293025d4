//! Changing the policies of distributions.

use redis::Value;

use super::header::policy_member;
use super::sets::all_keys;
use super::{CountStore, scripts};
use crate::counts::model::{Policy, PolicyChange};
use crate::error::{Error, Result, quoted};
use crate::redis::many::Operands;
use crate::redis::reply;

/// This many small distributions take Redis about a millisecond.
pub(crate) const POLICIES_PER_CALL: usize = 25;
/// A change is worked out again if another one got in first. Each such retry means that some
/// change succeeded, so this bounds the concurrent changes to one policy.
const POLICY_ATTEMPTS: usize = 50;

/// What came of trying to store one policy.
enum Attempt {
    Stored {
        had_watch: bool,
    },
    /// Either the policy has changed meanwhile, or paged work had to be finished first.
    Again,
}

impl CountStore {
    /// Applies a change to the stored policy, or to `if_new` if there is none. It returns once the
    /// paged work that the change calls for is done, such as filling a baseline.
    pub(crate) async fn change_policy(
        &self,
        name: &str,
        change: &PolicyChange,
        if_new: Policy,
    ) -> Result<Policy> {
        let names = [name.to_owned()];
        let mut changed = self.change_policies(&names, change, Some(if_new)).await;
        Ok(changed.pop().transpose()?.flatten().unwrap_or(if_new))
    }

    /// The same for up to [`POLICIES_PER_CALL`] names. Without `if_new`, one that does not exist is
    /// not created, and gives `None`.
    pub(crate) async fn change_policies(
        &self,
        names: &[String],
        change: &PolicyChange,
        if_new: Option<Policy>,
    ) -> Vec<Result<Option<Policy>>> {
        let mut outcomes = vec![Ok(None); names.len()];
        let mut pending: Vec<usize> = (0..names.len()).collect();
        for _ in 0..POLICY_ATTEMPTS {
            let asked: Vec<String> = pending.iter().map(|&index| names[index].clone()).collect();
            let headers = self.headers(&asked).await;
            let headers = headers.unwrap_or_else(|error| vec![Err(error); asked.len()]);
            let (mut sent, mut writes) = (Vec::new(), Vec::new());
            for (index, header) in std::mem::take(&mut pending).into_iter().zip(headers) {
                outcomes[index] = header.and_then(|header| {
                    let stored = header.map(|header| header.policy);
                    let Some(old) = stored.or(if_new) else {
                        return Ok(None);
                    };
                    let policy = old.with(change)?;
                    // A change by pattern that is run again writes only where it has not yet been.
                    if if_new.is_some() || policy != old {
                        let expected = stored.as_ref().map(policy_member).unwrap_or_default();
                        sent.push((index, policy));
                        writes.push(Operands {
                            keys: all_keys(&self.db, &names[index]).into(),
                            arguments: vec![expected, policy_member(&policy)],
                        });
                    }
                    Ok(Some(policy))
                });
            }

            let replies = self.db.write_for_each(&scripts::SET_POLICY, &writes).await;
            let mut watched = Vec::new();
            for ((index, policy), reply) in sent.into_iter().zip(replies) {
                let name = names[index].as_str();
                match self.follow_up(name, &policy, reply).await {
                    Ok(Attempt::Stored { had_watch }) => watched.extend(had_watch.then_some(name)),
                    Ok(Attempt::Again) => pending.push(index),
                    Err(error) => outcomes[index] = Err(error),
                }
            }
            self.queue_watches(watched).await;
            if pending.is_empty() {
                break;
            }
        }
        for index in pending {
            let name = quoted(&names[index]);
            let message = format!("others keep changing the policy of {name}; try again");
            outcomes[index] = Err(Error::unavailable(message));
        }
        outcomes
    }

    /// Reads one name's reply, and does the paged work that it calls for.
    async fn follow_up(
        &self,
        name: &str,
        policy: &Policy,
        reply: Result<Value>,
    ) -> Result<Attempt> {
        let Some(mut fields) = reply::found(reply?, name)? else {
            return self.upkeep.finish(name).await.map(|()| Attempt::Again);
        };
        // The policy is already stored, so a failure of the paged work does not fail the change.
        if self.upkeep.has_work_left(&mut fields)? && self.upkeep.finish(name).await.is_err() {
            self.upkeep.finish_later(name);
        }
        if policy.watch.is_some() {
            self.watches.known.insert(name);
        }
        let had_watch = fields.count()? > 0;
        Ok(Attempt::Stored { had_watch })
    }
}
