//! Changing, summarizing and listing catalogs.

use std::sync::Arc;

use super::reports::no_item;
use crate::error::{Error, Result, quoted};
use crate::feeds::model::{CatalogSummary, CategorySummary, Item, distinct};
use crate::feeds::service::Feeds;
use crate::limits::check_name;
use crate::redis::keys::Kind;
use crate::redis::list_options::ListOptions;
use crate::redis::listing::NamePage;
use crate::support::sync::{compute, uninterrupted};

/// How often an item is read and changed again while others keep changing it.
const CHANGE_ATTEMPTS: usize = 50;

/// Valid items with distinct ids, and the memory that they take.
struct Checked {
    items: Vec<Item>,
    bytes: usize,
}

enum Change {
    Replace(Checked),
    Update(Checked),
    /// The deletion of one item, or of the whole catalog.
    Delete(Option<String>),
}

impl Feeds {
    pub(crate) async fn replace_catalog(
        self: &Arc<Self>,
        name: &str,
        items: Vec<Item>,
    ) -> Result<usize> {
        let batch = checked(items).await?;
        let count = batch.items.len();
        self.change_catalog(name, Change::Replace(batch)).await?;
        Ok(count)
    }

    pub(crate) async fn update_items(
        self: &Arc<Self>,
        name: &str,
        items: Vec<Item>,
    ) -> Result<usize> {
        let batch = checked(items).await?;
        let count = batch.items.len();
        self.change_catalog(name, Change::Update(batch)).await?;
        Ok(count)
    }

    pub(crate) async fn change_item(
        self: &Arc<Self>,
        name: &str,
        id: &str,
        change: impl Fn(&mut Item) -> Result<()>,
    ) -> Result<Item> {
        check_name("catalog", name)?;
        check_name("id", id)?;
        for _ in 0..CHANGE_ATTEMPTS {
            let memory = self.memory.reservation();
            let found = self.store.load_item(name, id, &memory).await?;
            let (mut item, version) = found.ok_or_else(|| no_item(name, id))?;
            change(&mut item)?;
            item.check()?;
            if item.id != id {
                return Err(Error::invalid("an item's id cannot be changed"));
            }
            let (feeds, name) = (self.clone(), name.to_owned());
            let storing = uninterrupted(async move {
                let _memory = memory;
                let stored = feeds
                    .store
                    .update_if_unchanged(&name, &version, &item)
                    .await;
                feeds.catalogs.note_change(&name);
                Ok(stored?.then_some(item))
            });
            if let Some(item) = storing.await? {
                return Ok(item);
            }
        }
        let message = format!(
            "the item {} has too many changes under way at once",
            quoted(id)
        );
        Err(Error::unavailable(message))
    }

    pub(crate) async fn delete_item(self: &Arc<Self>, name: &str, id: &str) -> Result<bool> {
        check_name("id", id)?;
        self.change_catalog(name, Change::Delete(Some(id.to_owned())))
            .await
    }

    pub(crate) async fn delete_catalog(self: &Arc<Self>, name: &str) -> Result<bool> {
        self.change_catalog(name, Change::Delete(None)).await
    }

    pub(crate) async fn catalog_summary(self: &Arc<Self>, name: &str) -> Result<CatalogSummary> {
        let (catalog, name) = (self.catalog(name).await?, name.to_owned());
        let names = catalog.categories.named.iter();
        let bytes = names.map(|name| name.len() + size_of::<CategorySummary>());
        let _memory = self.memory.reserve(bytes.sum())?;
        compute(catalog.group_count(), move || catalog.summary(&name)).await
    }

    pub(crate) async fn list_catalogs(&self, options: &ListOptions) -> Result<NamePage> {
        self.store.db.list_kind(Kind::Catalog, options).await
    }

    /// Gives false if there was nothing to delete.
    async fn change_catalog(self: &Arc<Self>, name: &str, change: Change) -> Result<bool> {
        check_name("catalog", name)?;
        let (feeds, name) = (self.clone(), name.to_owned());
        let bytes = match &change {
            Change::Replace(batch) | Change::Update(batch) => batch.bytes,
            Change::Delete(_) => 0,
        };
        let write = async move {
            let store = &feeds.store;
            let outcome = match &change {
                Change::Replace(batch) => store
                    .replace_catalog(&name, &batch.items)
                    .await
                    .map(|()| true),
                Change::Update(batch) => store
                    .update_catalog(&name, &batch.items)
                    .await
                    .map(|()| true),
                Change::Delete(id) => store.delete_from_catalog(&name, id.as_deref()).await,
            };
            match change {
                Change::Replace(_) | Change::Delete(None) => {
                    feeds.catalogs.note_replacement(&name);
                    feeds.views.forget(&name);
                }
                Change::Update(_) | Change::Delete(Some(_)) => feeds.catalogs.note_change(&name),
            }
            if matches!(change, Change::Delete(None)) {
                feeds.rules.cache.invalidate(&name);
                feeds.learned.cache.invalidate(&name);
            }
            // Freeing a million items would hold up the feeds on this thread.
            if let Change::Replace(batch) | Change::Update(batch) = change {
                let _ = compute(batch.items.len(), move || drop(batch)).await;
            }
            outcome
        };
        self.memory.carry_through(bytes, write).await
    }
}

async fn checked(items: Vec<Item>) -> Result<Checked> {
    compute(items.len(), move || {
        for (index, item) in items.iter().enumerate() {
            item.check()
                .map_err(|error| error.at(format_args!("item {index}")))?;
        }
        let items = distinct(items);
        let heap_bytes: usize = items.iter().map(Item::heap_bytes).sum();
        let bytes = items.capacity() * size_of::<Item>() + heap_bytes;
        Ok(Checked { items, bytes })
    })
    .await?
}
