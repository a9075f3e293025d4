//! Reading and changing a catalog's policy and its blocks.

use std::sync::Arc;

use super::Feeds;
use crate::error::Result;
use crate::feeds::model::learning::{CatalogPolicy, CatalogPolicyChange};
use crate::feeds::store::{FeedStore, no_catalog};
use crate::limits::check_name;
use crate::redis::list_options::ListOptions;
use crate::redis::listing::NamePage;
use crate::support::sync::uninterrupted;

impl Feeds {
    pub(crate) async fn catalog_policy(&self, catalog: &str) -> Result<CatalogPolicy> {
        self.require_catalog(catalog).await?;
        CatalogPolicy::of(&self.store.policy_fields(catalog).await?)
    }

    pub(crate) async fn set_catalog_policy(
        &self,
        catalog: &str,
        change: &CatalogPolicyChange,
    ) -> Result<CatalogPolicy> {
        CatalogPolicy::of(change)?.defaults.check_at(self.now())?;
        let change = change.clone();
        let changing = self.change_rules(catalog, |store, name| async move {
            store.change_catalog_policy(&name, &change).await
        });
        CatalogPolicy::of(&changing.await?)
    }

    pub(crate) async fn block(&self, catalog: &str, id: &str) -> Result<bool> {
        self.set_blocked(catalog, id, true).await
    }

    pub(crate) async fn unblock(&self, catalog: &str, id: &str) -> Result<bool> {
        self.set_blocked(catalog, id, false).await
    }

    pub(crate) async fn list_blocks(
        &self,
        catalog: &str,
        options: &ListOptions,
    ) -> Result<NamePage> {
        let (limit, glob) = options.checked()?;
        self.require_catalog(catalog).await?;
        let after = options.cursor.as_deref().unwrap_or_default();
        let memory = self.memory.reservation();
        let mut names = self
            .store
            .blocks(catalog, after, limit + 1, &memory)
            .await?;
        let is_last = names.len() <= limit;
        names.truncate(limit);
        let cursor = names.last().filter(|_| !is_last).cloned();
        names.retain(|id| {
            id.starts_with(&options.prefix) && glob.as_ref().is_none_or(|glob| glob.matches(id))
        });
        Ok(NamePage { names, cursor })
    }

    async fn set_blocked(&self, catalog: &str, id: &str, blocked: bool) -> Result<bool> {
        check_name("id", id)?;
        let ids = [id.to_owned()];
        let changing = self.change_rules(catalog, move |store, name| async move {
            store.set_blocked(&name, &ids, blocked).await
        });
        Ok(changing.await? > 0)
    }

    /// Makes a change, which then shows at once on this instance.
    async fn change_rules<T: Send + 'static, Changing>(
        &self,
        catalog: &str,
        change: impl FnOnce(Arc<FeedStore>, String) -> Changing,
    ) -> Result<T>
    where
        Changing: Future<Output = Result<T>> + Send + 'static,
    {
        check_name("catalog", catalog)?;
        let rules = self.rules.clone();
        let name = catalog.to_owned();
        let changing = change(self.store.clone(), name.clone());
        uninterrupted(async move {
            let outcome = changing.await;
            rules.cache.expire(&name);
            outcome
        })
        .await
    }

    pub(super) async fn require_catalog(&self, name: &str) -> Result<()> {
        check_name("catalog", name)?;
        let head = self.store.catalog_head(name).await?;
        head.map(drop).ok_or_else(|| no_catalog(name))
    }
}
