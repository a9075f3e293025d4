//! Changing and deleting distributions.

use super::no_distribution;
use crate::counts::model::{Policy, PolicyChange};
use crate::error::Result;
use crate::limits;
use crate::service::Service;
use crate::support::sync::uninterrupted;

impl Service {
    /// A distribution's policy.
    ///
    /// # Errors
    /// If there is no such distribution.
    pub async fn policy(&self, name: &str) -> Result<Policy> {
        limits::check_name("distribution", name)?;
        let header = self.0.store.header(name).await?;
        Ok(header.ok_or_else(|| no_distribution(name))?.policy)
    }

    /// A distribution's policy or, if there is none of that name, the policy that it would get.
    ///
    /// # Errors
    /// If the name is empty or too long.
    pub async fn policy_or_default(&self, name: &str) -> Result<Policy> {
        limits::check_name("distribution", name)?;
        let header = self.0.store.header(name).await?;
        Ok(header.map_or_else(|| self.0.policies.for_new(name), |header| header.policy))
    }

    /// Changes a distribution's policy, creating the distribution if need be. From then on it
    /// stays, even with no bins, until it is deleted or expires, unless the change sets
    /// [`PolicyChange::pinned`] to false.
    ///
    /// # Errors
    /// If a value is out of range, or the baseline would not be the slower copy.
    pub async fn set_policy(&self, name: &str, change: PolicyChange) -> Result<Policy> {
        let if_new = self.0.policies.for_new(name);
        let change = change.pinned(change.pinned.unwrap_or(true));
        self.change_distribution(name, move |service, name| async move {
            service.0.store.change_policy(&name, &change, if_new).await
        })
        .await
    }

    /// Deletes a distribution with its baseline, its watch and its anomalies. Gives whether there was one.
    ///
    /// # Errors
    /// If the name is invalid.
    pub async fn delete(&self, name: &str) -> Result<bool> {
        self.change_distribution(name, |service, name| async move {
            let (found, was_watched) = service.0.store.delete(&name, None).await?;
            if was_watched {
                service.visit_now(&name).await;
            }
            Ok(found)
        })
        .await
    }

    /// Deletes a bin from a distribution and its baseline, and erases its name from the history and
    /// the anomalies of a watch. Returns whether any of them had it.
    ///
    /// # Errors
    /// If a name is invalid.
    pub async fn delete_bin(&self, name: &str, bin: &str) -> Result<bool> {
        limits::check_bin(bin)?;
        let bin = bin.to_owned();
        self.change_distribution(name, |service, name| async move {
            let (was_counted, is_watched) = service.0.store.delete(&name, Some(&bin)).await?;
            let was_in_watch = is_watched && service.erase_from_watch(&name, &bin).await?;
            Ok(was_counted || was_in_watch)
        })
        .await
    }

    /// Runs a change to its end, then drops the cached readings. They go even if the change
    /// failed, since part of it may have been stored.
    pub(crate) async fn change_distribution<T: Send + 'static, Change>(
        &self,
        name: &str,
        change: impl FnOnce(Self, String) -> Change,
    ) -> Result<T>
    where
        Change: Future<Output = Result<T>> + Send + 'static,
    {
        limits::check_name("distribution", name)?;
        let (service, name) = (self.clone(), name.to_owned());
        let change = change(service.clone(), name.clone());
        uninterrupted(async move {
            let outcome = change.await;
            service.0.readers.invalidate(&name);
            outcome
        })
        .await
    }
}
