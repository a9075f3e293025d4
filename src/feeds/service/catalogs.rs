//! Changing, summarizing and listing catalogs.

use std::sync::Arc;

use super::Feeds;
use crate::error::{Error, Result, quoted};
use crate::feeds::model::{CatalogSummary, CategorySummary, Item, distinct};
use crate::feeds::store::no_item;
use crate::limits::check_name;
use crate::redis::list_options::ListOptions;
use crate::redis::listing::NamePage;
use crate::support::sync::{compute, uninterrupted};

/// How often an item is read and changed again while others keep changing it.
const CHANGE_ATTEMPTS: usize = 50;

enum CatalogWrite {
    Replace,
    Update,
}

impl Feeds {
    pub(crate) async fn replace_catalog(
        self: &Arc<Self>,
        name: &str,
        items: Vec<Item>,
    ) -> Result<usize> {
        self.write_items(name, items, CatalogWrite::Replace).await
    }

    pub(crate) async fn update_items(
        self: &Arc<Self>,
        name: &str,
        items: Vec<Item>,
    ) -> Result<usize> {
        self.write_items(name, items, CatalogWrite::Update).await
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
            let feeds = self.clone();
            let name = name.to_owned();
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
        let id = quoted(id);
        let message = format!("the item {id} has too many changes under way at once");
        Err(Error::unavailable(message))
    }

    pub(crate) async fn delete_item(self: &Arc<Self>, name: &str, id: &str) -> Result<bool> {
        check_name("id", id)?;
        check_name("catalog", name)?;
        let feeds = self.clone();
        let name = name.to_owned();
        let id = id.to_owned();
        uninterrupted(async move {
            let deleted = feeds.store.delete_from_catalog(&name, Some(&id)).await;
            feeds.catalogs.note_change(&name);
            deleted
        })
        .await
    }

    pub(crate) async fn delete_catalog(self: &Arc<Self>, name: &str) -> Result<bool> {
        check_name("catalog", name)?;
        let feeds = self.clone();
        let name = name.to_owned();
        uninterrupted(async move {
            // Its pages must not count in a later catalog of the same name.
            feeds.backlog.take(&name);
            let deleted = feeds.store.delete_from_catalog(&name, None).await;
            feeds.catalogs.note_replacement(&name);
            feeds.rules.cache.invalidate(&name);
            feeds.learned.cache.invalidate(&name);
            deleted
        })
        .await
    }

    pub(crate) async fn catalog_summary(&self, name: &str) -> Result<CatalogSummary> {
        let catalog = self.catalogs.get(name).await?;
        let name = name.to_owned();
        let names = catalog.categories.named.iter();
        let bytes = names.map(|name| name.len() + size_of::<CategorySummary>());
        let _memory = self.memory.reserve(bytes.sum())?;
        compute(catalog.group_count(), move || catalog.summary(&name)).await
    }

    pub(crate) async fn list_catalogs(&self, options: &ListOptions) -> Result<NamePage> {
        self.store.list_catalogs(options).await
    }

    /// Returns the number of distinct ids.
    async fn write_items(
        self: &Arc<Self>,
        name: &str,
        items: Vec<Item>,
        write: CatalogWrite,
    ) -> Result<usize> {
        let (items, bytes) = compute(items.len(), || checked(items)).await??;
        check_name("catalog", name)?;
        let count = items.len();
        let feeds = self.clone();
        let name = name.to_owned();
        let writing = async move {
            let outcome = match write {
                CatalogWrite::Replace => feeds.store.replace_catalog(&name, &items).await,
                CatalogWrite::Update => feeds.store.update_catalog(&name, &items).await,
            };
            match write {
                CatalogWrite::Replace => feeds.catalogs.note_replacement(&name),
                CatalogWrite::Update => feeds.catalogs.note_change(&name),
            }
            // Freeing a million items would hold up the feeds on this thread.
            let _ = compute(count, move || drop(items)).await;
            outcome
        };
        self.memory.carry_through(bytes, writing).await?;
        Ok(count)
    }
}

/// Checks items. Returns one for each id, and the memory that they take.
fn checked(items: Vec<Item>) -> Result<(Vec<Item>, usize)> {
    for (index, item) in items.iter().enumerate() {
        item.check()
            .map_err(|error| error.at(format_args!("item {index}")))?;
    }
    let items = distinct(items);
    let heap_bytes: usize = items.iter().map(Item::heap_bytes).sum();
    let bytes = items.capacity() * size_of::<Item>() + heap_bytes;
    Ok((items, bytes))
}
