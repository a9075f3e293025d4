//! The library's operations on catalogs, feeds and viewers.

use std::time::Duration;

use super::Service;
use crate::api::receipt::Receipt;
use crate::error::Result;
use crate::feeds::model::learning::{CatalogPolicy, CatalogPolicyChange, Feedback};
use crate::feeds::model::{CatalogSummary, Feed, FeedOptions, Item};
use crate::feeds::service::{CatalogStats, ItemReport, ViewerReport};
use crate::redis::list_options::ListOptions;
use crate::redis::listing::NamePage;
use crate::time::Since;

impl Service {
    /// Replaces a catalog, or creates it, atomically. Returns its number of items: of several with
    /// one id, that with the highest score is kept.
    ///
    /// # Errors
    /// If an item is invalid, or there are over 1,000,000 or 256 MiB of them.
    pub async fn replace_catalog(&self, name: &str, items: Vec<Item>) -> Result<usize> {
        self.feeds.replace_catalog(name, items).await
    }

    /// Adds items, or replaces those with the same ids, creating the catalog if need be. Returns
    /// how many distinct ids there were.
    ///
    /// # Errors
    /// If an item is invalid, or the catalog would pass its limits.
    pub async fn update_items(&self, name: &str, items: Vec<Item>) -> Result<usize> {
        self.feeds.update_items(name, items).await
    }

    /// Changes some fields of an item, and returns it as it then is. `change` is called again if
    /// somebody else has changed the item meanwhile.
    ///
    /// # Errors
    /// If there is no such item, `change` fails or alters the id, or the item would be invalid.
    pub async fn change_item(
        &self,
        name: &str,
        id: &str,
        change: impl Fn(&mut Item) -> Result<()>,
    ) -> Result<Item> {
        self.feeds.change_item(name, id, change).await
    }

    /// Takes an item down. Returns whether there was one.
    ///
    /// # Errors
    /// If a name is invalid.
    pub async fn delete_item(&self, name: &str, id: &str) -> Result<bool> {
        self.feeds.delete_item(name, id).await
    }

    /// Deletes a catalog, with its policy, its blocks and what it has learned. Returns whether there was one.
    ///
    /// # Errors
    /// If the name is invalid.
    pub async fn delete_catalog(&self, name: &str) -> Result<bool> {
        self.feeds.delete_catalog(name).await
    }

    /// What a catalog holds.
    ///
    /// # Errors
    /// If there is no such catalog.
    pub async fn catalog_summary(&self, name: &str) -> Result<CatalogSummary> {
        self.feeds.catalog_summary(name).await
    }

    /// A page of the names of catalogs.
    ///
    /// # Errors
    /// If the limit or the cursor is invalid.
    pub async fn list_catalogs(&self, options: &ListOptions) -> Result<NamePage> {
        self.feeds.list_catalogs(options).await
    }

    /// Draws a feed. No item comes twice, so it is short when few qualify.
    ///
    /// # Errors
    /// If an option is out of range, or there is no such catalog.
    pub async fn feed(&self, catalog_name: &str, options: &FeedOptions) -> Result<Feed> {
        self.feeds.feed(catalog_name, options).await
    }

    /// Takes in up to 100,000 events, in their order. Once begun, it is carried through even if the
    /// future is dropped.
    ///
    /// With an idempotency key, the same events can be sent again for ten minutes, through any
    /// service on the same Redis, and only what was not yet counted will be.
    ///
    /// # Errors
    /// If an event is invalid, there is no such catalog, or the key was used for other events.
    /// Nothing is changed then.
    pub async fn feedback(
        &self,
        catalog: &str,
        events: Vec<Feedback>,
        idempotency_key: Option<&str>,
    ) -> Result<Receipt> {
        self.feeds.feedback(catalog, events, idempotency_key).await
    }

    /// One item, with what has been learned of it.
    ///
    /// # Errors
    /// If there is no such catalog or item.
    pub async fn item(&self, catalog: &str, id: &str) -> Result<ItemReport> {
        self.feeds.item(catalog, id).await
    }

    /// All that is held on a viewer, in order of catalog.
    ///
    /// # Errors
    /// If nothing is.
    pub async fn viewer(&self, viewer: &str) -> Result<Vec<ViewerReport>> {
        self.feeds.viewer(viewer).await
    }

    /// How a catalog learns, and the defaults of its feeds.
    ///
    /// # Errors
    /// If there is no such catalog.
    pub async fn catalog_policy(&self, catalog: &str) -> Result<CatalogPolicy> {
        self.feeds.catalog_policy(catalog).await
    }

    /// Changes the fields that `change` names, and returns the whole policy. What has been learned is
    /// kept, and fades at a new half-life from the latest click on.
    ///
    /// # Errors
    /// If a field is unknown or invalid, or there is no such catalog.
    pub async fn set_catalog_policy(
        &self,
        catalog: &str,
        change: &CatalogPolicyChange,
    ) -> Result<CatalogPolicy> {
        self.feeds.set_catalog_policy(catalog, change).await
    }

    /// Keeps an item out of every feed, even if the catalog does not hold it yet or is replaced.
    /// Returns false if it was blocked already.
    ///
    /// # Errors
    /// If there is no such catalog, or it has 100,000 blocks.
    pub async fn block(&self, catalog: &str, id: &str) -> Result<bool> {
        self.feeds.block(catalog, id).await
    }

    /// Lifts a block. Returns whether there was one.
    ///
    /// # Errors
    /// If there is no such catalog.
    pub async fn unblock(&self, catalog: &str, id: &str) -> Result<bool> {
        self.feeds.unblock(catalog, id).await
    }

    /// A page of the blocked ids. The pages come in order.
    ///
    /// # Errors
    /// If there is no such catalog, or the options are invalid.
    pub async fn list_blocks(&self, catalog: &str, options: &ListOptions) -> Result<NamePage> {
        self.feeds.list_blocks(catalog, options).await
    }

    /// The click rate of a catalog's feeds, from the start of the hour that was this long ago. Pages
    /// that other instances drew in the last second may be missing.
    ///
    /// # Errors
    /// If there is no such catalog.
    pub async fn catalog_stats(&self, catalog: &str, span: Duration) -> Result<CatalogStats> {
        self.feeds.stats(catalog, Since::Ago(span)).await
    }

    /// Gives a viewer all that is held on `from`, and erases that. Nothing counts twice, so it is safe
    /// to repeat. Returns whether anything was held.
    ///
    /// # Errors
    /// If an id is invalid, or the two are the same.
    pub async fn merge_viewers(&self, viewer: &str, from: &str) -> Result<bool> {
        self.feeds.merge_viewers(viewer, from).await
    }

    /// Erases all that is held on a viewer, in every catalog. Returns whether there was anything.
    ///
    /// # Errors
    /// If the id is invalid.
    pub async fn forget_viewer(&self, viewer: &str) -> Result<bool> {
        self.feeds.forget_viewer(viewer).await
    }
}
