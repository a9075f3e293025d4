//! Changing and deleting distributions.

use std::sync::Arc;

use super::Counts;
use crate::counts::model::{Policy, PolicyChange};
use crate::error::{Error, Result};
use crate::limits;
use crate::support::sync::uninterrupted;

impl Counts {
    pub(crate) async fn policy(&self, name: &str) -> Result<Policy> {
        limits::check_name("distribution", name)?;
        let header = self.store.header(name).await?;
        Ok(header.ok_or_else(|| Error::no_distribution(name))?.policy)
    }

    pub(crate) async fn policy_or_default(&self, name: &str) -> Result<Policy> {
        limits::check_name("distribution", name)?;
        let header = self.store.header(name).await?;
        Ok(header.map_or_else(|| self.policy_for_new(name), |header| header.policy))
    }

    pub(crate) async fn set_policy(
        self: &Arc<Self>,
        name: &str,
        change: PolicyChange,
    ) -> Result<Policy> {
        let if_new = self.policy_for_new(name);
        let change = change.pinned(change.pinned.unwrap_or(true));
        self.change_distribution(name, move |counts, name| async move {
            counts.store.change_policy(&name, &change, if_new).await
        })
        .await
    }

    pub(crate) async fn delete(self: &Arc<Self>, name: &str) -> Result<bool> {
        self.change_distribution(name, |counts, name| async move {
            let (found, was_watched) = counts.store.delete(&name, None).await?;
            if was_watched {
                counts.watches.visit_now(&name).await;
            }
            Ok(found)
        })
        .await
    }

    pub(crate) async fn delete_bin(self: &Arc<Self>, name: &str, bin: &str) -> Result<bool> {
        limits::check_bin(bin)?;
        let bin = bin.to_owned();
        self.change_distribution(name, |counts, name| async move {
            let (was_counted, is_watched) = counts.store.delete(&name, Some(&bin)).await?;
            let was_in_watch = is_watched && counts.watches.erase_from_watch(&name, &bin).await?;
            Ok(was_counted || was_in_watch)
        })
        .await
    }

    async fn change_distribution<T: Send + 'static, Change>(
        self: &Arc<Self>,
        name: &str,
        change: impl FnOnce(Arc<Self>, String) -> Change,
    ) -> Result<T>
    where
        Change: Future<Output = Result<T>> + Send + 'static,
    {
        limits::check_name("distribution", name)?;
        let change = change(self.clone(), name.to_owned());
        self.change_distributions(vec![name.to_owned()], change)
            .await
    }

    /// Runs a change to its end, then drops what is cached of these names. That goes even if the
    /// change failed, since part of it may have been stored.
    pub(crate) async fn change_distributions<T: Send + 'static>(
        self: &Arc<Self>,
        names: Vec<String>,
        change: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let counts = self.clone();
        uninterrupted(async move {
            let outcome = change.await;
            for name in &names {
                counts.readers.invalidate(name);
                counts.comparisons.invalidate(name);
                counts.sampled.invalidate(name);
            }
            outcome
        })
        .await
    }
}
