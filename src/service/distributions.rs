//! Policies, deletion and listing.

use super::Service;
use super::reads::no_distribution;
use crate::error::Result;
use crate::limits;
use crate::policy::{Policy, PolicyChange};
use crate::store::{Kind, NamePage};
use crate::sync::uninterrupted;

/// Which names to list. By default: the first 1,000 of all.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ListOptions {
    prefix: String,
    limit: Option<usize>,
    cursor: Option<String>,
}

impl ListOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lists only names that begin with this.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.prefix = prefix.into();
        self
    }

    /// The most names on a page, from 1 to 10,000.
    pub fn limit(mut self, limit: usize) -> Self {
        self.limit = Some(limit);
        self
    }

    /// Goes on from an earlier page's [`NamePage::cursor`].
    pub fn cursor(mut self, cursor: impl Into<String>) -> Self {
        self.cursor = Some(cursor.into());
        self
    }
}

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

    /// Changes a distribution's policy, creating the distribution if need be. From then on it
    /// stays, even with no bins, until it is deleted or expires.
    ///
    /// # Errors
    /// If a value is out of range, or the baseline would not be the slower copy.
    pub async fn set_policy(&self, name: &str, change: PolicyChange) -> Result<Policy> {
        let if_new = self.0.policies.for_new(name);
        self.change_distribution(name, move |service, name| async move {
            service.0.store.change_policy(&name, &change, if_new).await
        })
        .await
    }

    /// Deletes a distribution with its baseline. Gives whether there was one.
    ///
    /// # Errors
    /// If the name is invalid.
    pub async fn delete(&self, name: &str) -> Result<bool> {
        self.change_distribution(name, |service, name| async move {
            service.0.store.delete(&name, None).await
        })
        .await
    }

    /// Deletes a bin from a distribution and its baseline. Gives whether there was one.
    ///
    /// # Errors
    /// If a name is invalid.
    pub async fn delete_bin(&self, name: &str, bin: &str) -> Result<bool> {
        limits::check_bin(bin)?;
        let bin = bin.to_owned();
        self.change_distribution(name, |service, name| async move {
            service.0.store.delete(&name, Some(&bin)).await
        })
        .await
    }

    /// A page of the names of distributions.
    ///
    /// # Errors
    /// If the limit or the cursor is invalid.
    pub async fn list(&self, options: &ListOptions) -> Result<NamePage> {
        self.list_kind(Kind::Distribution, options).await
    }

    pub(super) async fn list_kind(&self, kind: Kind, options: &ListOptions) -> Result<NamePage> {
        let limit = options.limit.unwrap_or(1_000);
        limits::check_count("limit", limit, limits::PAGE_NAMES)?;
        if !options.prefix.is_empty() {
            limits::check_name("prefix", &options.prefix)?;
        }
        let cursor = options.cursor.as_deref();
        self.0
            .store
            .list(kind, &options.prefix, limit, cursor)
            .await
    }

    /// Runs a change after which cached readings must not be shown, whatever came of it.
    pub(super) async fn change_distribution<T: Send + 'static, Change>(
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
            service.0.readers.outdate(&name);
            outcome
        })
        .await
    }
}
