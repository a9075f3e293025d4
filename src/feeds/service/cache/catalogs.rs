//! The cache of catalogs.
//!
//! Twice a second a cached catalog applies its change log. A catalog is loaded whole only if the log
//! does not reach back far enough, or if the catalog was replaced.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use xxhash_rust::xxh3::xxh3_64;

use super::counted_catalog::CountedCatalog;
use super::counted_view::ViewTable;
use super::retire::retire;
use crate::error::{Error, Result};
use crate::feeds::model::ItemChange;
use crate::feeds::store::catalogs::{CatalogChanges, CatalogHead, CatalogVersion, ChangesSince};
use crate::feeds::store::{FeedStore, no_catalog};
use crate::limits::{MIB, check_name};
use crate::support::cache::LoadingCache;
use crate::support::memory::{Budget, Cacheable, Charge};
use crate::support::sync::{compute, uninterrupted};

/// How long a cached catalog is used before Redis is asked for its changes.
pub(super) const CHECK_INTERVAL: Duration = Duration::from_millis(500);
/// For each so many items or bytes of a replacement, the old catalog may be served for a second while
/// the new one loads. That is several times as long as the load should take.
const ITEMS_PER_SECOND: f64 = 50_000.0;
const BYTES_PER_SECOND: f64 = (10 * MIB) as f64;
/// Applying one change costs about as much as this many of the elements that `compute` counts.
const ELEMENTS_PER_CHANGE: usize = 20;
/// Going from an old catalog to its replacement takes three steps. Any more would mean chasing one
/// replacement after another, so the catalog is then simply loaded.
const MOST_STEPS: usize = 3;
const REPLACEMENT_COUNTERS: usize = 256;
/// Further loads wait, and hold no memory meanwhile, so a crowd of cold feeds fits the budget.
const LOADS_AT_ONCE: usize = 4;
const LONGEST_WAIT_TO_LOAD: Duration = Duration::from_secs(30);

pub(crate) struct CatalogCache {
    store: Arc<FeedStore>,
    budget: Budget,
    /// Views keep a catalog's items in memory, so they are dropped with it.
    views: Arc<ViewTable>,
    cache: LoadingCache<Arc<CachedCatalog>>,
    load_permits: Semaphore,
    /// How many replacements were made through this instance. Each counter is shared by the names
    /// that hash to it.
    replacements: [AtomicU64; REPLACEMENT_COUNTERS],
}

#[derive(Clone)]
struct CachedCatalog {
    catalog: Arc<CountedCatalog>,
    /// How far the log has been applied.
    version: CatalogVersion,
    /// The name's count of replacements, from before this entry was last known to be current.
    replacements: u64,
    /// Set if the catalog has been replaced, so that this entry is stale.
    successor: Option<PendingReplacement>,
}

type BackgroundLoad = Shared<BoxFuture<'static, Result<Option<Arc<CachedCatalog>>>>>;

#[derive(Clone)]
struct PendingReplacement {
    load: BackgroundLoad,
    /// The time from which feeds wait for the load.
    deadline: f64,
}

impl CachedCatalog {
    /// Waits for the replacement. Returns `None` if there is none, or its load failed.
    async fn loaded_successor(&self) -> Option<Arc<Self>> {
        self.successor.as_ref()?.load.clone().await.ok()?
    }
}

impl Cacheable for Arc<CachedCatalog> {
    fn charge(&self) -> Option<&Charge> {
        Some(self.catalog.charge())
    }
}

impl CatalogCache {
    pub(crate) fn new(store: &Arc<FeedStore>, budget: &Budget, views: Arc<ViewTable>) -> Arc<Self> {
        Arc::new(Self {
            store: store.clone(),
            budget: budget.clone(),
            views,
            cache: LoadingCache::new(budget, store.ticker()),
            load_permits: Semaphore::new(LOADS_AT_ONCE),
            replacements: [const { AtomicU64::new(0) }; REPLACEMENT_COUNTERS],
        })
    }

    pub(crate) async fn get(self: &Arc<Self>, name: &str) -> Result<Arc<CountedCatalog>> {
        check_name("catalog", name)?;
        let cached = self
            .cache
            .get(name, CHECK_INTERVAL, self, Self::refresh)
            .await?;
        Ok(cached.catalog.clone())
    }

    /// The cached catalog, however old.
    pub(crate) fn latest(&self, name: &str) -> Option<Arc<CountedCatalog>> {
        Some(self.cache.any(name)?.catalog.clone())
    }

    /// Makes the next feed ask Redis for changes, so that one made through this instance shows at once.
    pub(crate) fn note_change(&self, name: &str) {
        self.cache.expire(name);
    }

    /// The same for a replacement or a deletion, after which the old catalog must not be served.
    pub(crate) fn note_replacement(&self, name: &str) {
        self.replacement_counter(name)
            .fetch_add(1, Ordering::SeqCst);
        self.cache.expire(name);
        self.views.remove_catalog(name);
    }

    pub(crate) fn bytes(&self) -> usize {
        self.cache.bytes()
    }

    fn replacement_counter(&self, name: &str) -> &AtomicU64 {
        &self.replacements[xxh3_64(name.as_bytes()) as usize % REPLACEMENT_COUNTERS]
    }

    fn replacement_count(&self, name: &str) -> u64 {
        self.replacement_counter(name).load(Ordering::SeqCst)
    }

    async fn refresh(
        self: Arc<Self>,
        name: String,
        stale: Option<Arc<CachedCatalog>>,
    ) -> Result<Arc<CachedCatalog>> {
        let old = stale.as_ref().map(|stale| stale.catalog.clone());
        let current = self.bring_up_to_date(&name, stale).await?;
        if let Some(old) = old {
            let new = current.as_ref().map(|current| &current.catalog);
            if new.is_none_or(|new| !new.is_related_to(&old)) {
                self.views.remove_catalog(&name);
            }
            if new.is_none_or(|new| !Arc::ptr_eq(new, &old)) {
                retire(old.item_count(), old);
            }
        }
        let Some(current) = current else {
            self.cache.remove(&name);
            return Err(no_catalog(&name));
        };
        Ok(Arc::new(current))
    }

    /// Returns an entry that feeds may use, or `None` if the catalog does not exist.
    async fn bring_up_to_date(
        self: &Arc<Self>,
        name: &str,
        mut candidate: Option<Arc<CachedCatalog>>,
    ) -> Result<Option<CachedCatalog>> {
        for _ in 0..MOST_STEPS {
            let Some(cached) = candidate.take() else {
                break;
            };
            if let Some(successor) = &cached.successor
                && (successor.load.peek().is_some() || !self.may_serve_stale(name, &cached))
            {
                candidate = cached.loaded_successor().await;
                continue;
            }
            let replacements = self.replacement_count(name);
            let memory = self.budget.reservation();
            let next = match self
                .store
                .catalog_changes(name, &cached.version, &memory)
                .await?
            {
                ChangesSince::Deleted => return Ok(None),
                ChangesSince::Unknown => {
                    candidate = cached.loaded_successor().await;
                    continue;
                }
                ChangesSince::Unchanged => CachedCatalog::clone(&cached),
                ChangesSince::Changed(changes) => self.apply(name, &cached, changes).await?,
            };
            if next.successor.is_none() {
                return Ok(Some(CachedCatalog {
                    replacements,
                    ..next
                }));
            }
            if self.may_serve_stale(name, &next) {
                return Ok(Some(next));
            }
            candidate = Some(Arc::new(next));
        }
        self.load_and_catch_up(name).await
    }

    /// Whether feeds may still be drawn from a catalog whose replacement is loading.
    fn may_serve_stale(&self, name: &str, cached: &CachedCatalog) -> bool {
        let in_time = |successor: &PendingReplacement| self.store.now() < successor.deadline;
        cached.replacements == self.replacement_count(name)
            && cached.successor.as_ref().is_some_and(in_time)
    }

    /// Applies changes from the log. If the catalog was replaced, this starts to load the new one.
    async fn apply(
        self: &Arc<Self>,
        name: &str,
        cached: &CachedCatalog,
        changes: CatalogChanges,
    ) -> Result<CachedCatalog> {
        let CatalogChanges {
            head,
            mut items,
            replaced_at,
        } = changes;
        let successor = cached.successor.clone().or_else(|| {
            let deadline = replaced_at? + grace_seconds(&head);
            let load = self.load_in_background(name);
            Some(PendingReplacement { load, deadline })
        });
        if successor.is_some() {
            // Every feed is wholly from the old catalog or the new, so the old takes only takedowns.
            items.retain_mut(|(_, item)| {
                item.take_if(|item| item.score == 0.0);
                item.is_none()
            });
        }
        Ok(CachedCatalog {
            catalog: changed(cached.catalog.clone(), items).await?,
            version: head.version,
            replacements: cached.replacements,
            successor,
        })
    }

    fn load_in_background(self: &Arc<Self>, name: &str) -> BackgroundLoad {
        let load = {
            let catalogs = self.clone();
            let name = name.to_owned();
            uninterrupted(async move { Ok(catalogs.load(&name).await?.map(Arc::new)) })
        };
        let load = load.boxed().shared();
        tokio::spawn(self.clone().install(name.to_owned(), load.clone()));
        load
    }

    /// Caches a replacement once it has loaded, even if no feed comes, so that the old catalog is freed.
    async fn install(self: Arc<Self>, name: String, load: BackgroundLoad) {
        if load.await.is_ok() {
            self.cache.expire(&name);
            // After a failure the next feed tries again.
            let _ = self.get(&name).await;
        }
    }

    /// Loads a catalog, and applies the updates that were made during the load. If the log does not
    /// have them, the catalog is still as fresh as the feeds that have waited for it.
    async fn load_and_catch_up(self: &Arc<Self>, name: &str) -> Result<Option<CachedCatalog>> {
        let Some(loaded) = self.load(name).await? else {
            return Ok(None);
        };
        let memory = self.budget.reservation();
        match self
            .store
            .catalog_changes(name, &loaded.version, &memory)
            .await?
        {
            ChangesSince::Changed(changes) if changes.replaced_at.is_none() => {
                self.apply(name, &loaded, changes).await.map(Some)
            }
            _ => Ok(Some(loaded)),
        }
    }

    async fn load(&self, name: &str) -> Result<Option<CachedCatalog>> {
        let Ok(_permit) = timeout(LONGEST_WAIT_TO_LOAD, self.load_permits.acquire()).await else {
            return Err(Error::unavailable(
                "too many catalogs are waiting to be loaded; try again shortly",
            ));
        };
        let replacements = self.replacement_count(name);
        let memory = self.budget.reservation();
        let Some(stored) = self.store.load_catalog(name, &memory).await? else {
            return Ok(None);
        };
        let items = stored.items;
        Ok(Some(CachedCatalog {
            catalog: compute(items.len(), || CountedCatalog::build(items, memory)).await??,
            version: stored.version,
            replacements,
            successor: None,
        }))
    }
}

/// For how long after a replacement the old catalog may be served.
fn grace_seconds(new: &CatalogHead) -> f64 {
    let by_items = new.items as f64 / ITEMS_PER_SECOND;
    let by_bytes = new.bytes as f64 / BYTES_PER_SECOND;
    by_items.max(by_bytes).max(CHECK_INTERVAL.as_secs_f64())
}

async fn changed(
    catalog: Arc<CountedCatalog>,
    changes: Vec<ItemChange>,
) -> Result<Arc<CountedCatalog>> {
    if changes.is_empty() {
        return Ok(catalog);
    }
    let size = ELEMENTS_PER_CHANGE * changes.len() + catalog.group_count();
    compute(size, move || catalog.changed(changes)).await
}
