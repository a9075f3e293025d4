//! This instance's copies of catalogs, and how they are kept up with Redis.
//!
//! Twice a second a copy takes in what the catalog's change log says. A catalog is fetched whole
//! only if the log does not tell, or if it was replaced.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use xxhash_rust::xxh3::xxh3_64;

use super::counted::CountedCatalog;
use crate::error::{Error, Result};
use crate::feeds::model::ItemChange;
use crate::feeds::service::Feeds;
use crate::feeds::store::catalogs::{
    CatalogChanges, CatalogHead, CatalogVersion, ChangesSince, StoredCatalog,
};
use crate::feeds::store::learning::no_catalog;
use crate::limits::{MIB, check_name};
use crate::support::cache::{Cache, Stamp};
use crate::support::coalescer::Coalescer;
use crate::support::memory::{Budget, Cacheable, Charge};
use crate::support::sync::{compute, is_small, uninterrupted};

/// How long a copy is used before Redis is asked for news of it.
pub(super) const CHECK_SECONDS: f64 = 0.5;
/// For each so many items or bytes of a replacement, the old copy may be used for a second while
/// the new one loads. That is several times as long as the load should take.
const ITEMS_PER_SECOND: f64 = 50_000.0;
const BYTES_PER_SECOND: f64 = (10 * MIB) as f64;
/// Making a change to a copy costs about as much as this many of the elements that `compute` counts.
const ELEMENTS_PER_CHANGE: usize = 20;
/// Going from an old copy to its replacement takes three steps. Any more would mean chasing one
/// replacement after another, so the catalog is then simply loaded.
const MOST_STEPS: usize = 3;
const COUNTERS: usize = 256;
/// Further loads wait their turn and hold no memory meanwhile, so a crowd of cold feeds fits the budget.
const LOADS_AT_ONCE: usize = 4;
const LONGEST_WAIT_TO_LOAD: Duration = Duration::from_secs(30);

/// The catalogs that this instance holds in memory.
pub(crate) struct CatalogCache {
    cache: Cache<Arc<CatalogCopy>>,
    refreshes: Coalescer<String, (), Option<Arc<CountedCatalog>>>,
    loads: Semaphore,
    /// How many replacements were made through this instance. Each counter is shared by the names
    /// that hash to it.
    replacements: [AtomicU64; COUNTERS],
}

/// A copy of a catalog.
#[derive(Clone)]
struct CatalogCopy {
    catalog: Arc<CountedCatalog>,
    /// How far the log has been followed.
    version: CatalogVersion,
    /// The name's count of replacements, from before the copy was last known to be current.
    replacements: u64,
    /// Set if the catalog has been replaced, so that this copy is only standing in.
    successor: Option<PendingReplacement>,
}

/// The loading of a replacement.
#[derive(Clone)]
struct PendingReplacement {
    load: Shared<BoxFuture<'static, Result<Option<Arc<CatalogCopy>>>>>,
    /// The time from which feeds wait for it.
    deadline: f64,
}

impl Cacheable for Arc<CatalogCopy> {
    fn charge(&self) -> Option<&Charge> {
        Some(self.catalog.charge())
    }
}

impl CatalogCache {
    pub(crate) fn new(budget: &Budget) -> Self {
        Self {
            cache: Cache::new(budget),
            loads: Semaphore::new(LOADS_AT_ONCE),
            refreshes: Coalescer::default(),
            replacements: [const { AtomicU64::new(0) }; COUNTERS],
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.cache.bytes()
    }

    /// Makes the next feed ask Redis for news, so that a change made here shows at once.
    pub(super) fn note_change(&self, name: &str) {
        self.cache.expire(name);
    }

    /// The same for a replacement or a deletion, after which no old copy may stand in.
    pub(super) fn note_replacement(&self, name: &str) {
        self.replacements(name).fetch_add(1, Ordering::SeqCst);
        self.cache.expire(name);
    }

    /// Swaps a copy for the latest one, if that has the same groups.
    pub(super) fn advance(&self, name: &str, catalog: &mut Arc<CountedCatalog>) {
        if let Some(latest) = self.latest(name)
            && Arc::ptr_eq(&latest.categories, &catalog.categories)
        {
            *catalog = latest;
        }
    }

    pub(super) fn latest(&self, name: &str) -> Option<Arc<CountedCatalog>> {
        Some(self.cache.any(name)?.catalog.clone())
    }

    fn replacements(&self, name: &str) -> &AtomicU64 {
        &self.replacements[xxh3_64(name.as_bytes()) as usize % COUNTERS]
    }
}

impl Feeds {
    pub(super) async fn catalog(self: &Arc<Self>, name: &str) -> Result<Arc<CountedCatalog>> {
        check_name("catalog", name)?;
        if let Some(catalog) = self.fresh_catalog(name) {
            return Ok(catalog);
        }
        let found = self.join_refresh(name.to_owned()).await?;
        found.ok_or_else(|| no_catalog(name))
    }

    fn fresh_catalog(&self, name: &str) -> Option<Arc<CountedCatalog>> {
        let ticks = self.store.db.clock.ticks();
        let held = self.catalogs.cache.fresh(name, ticks, CHECK_SECONDS)?;
        Some(held.catalog.clone())
    }

    /// The future is boxed because a refresh can start a load, which ends in another refresh.
    fn join_refresh(
        self: &Arc<Self>,
        name: String,
    ) -> BoxFuture<'_, Result<Option<Arc<CountedCatalog>>>> {
        let service = self.clone();
        let round = move |name, _| service.clone().refresh(name);
        self.catalogs.refreshes.join(name, (), round).boxed()
    }

    async fn refresh(self: Arc<Self>, name: String) -> Result<Option<Arc<CountedCatalog>>> {
        if let Some(catalog) = self.fresh_catalog(&name) {
            return Ok(Some(catalog));
        }
        let cache = &self.catalogs.cache;
        let before = cache.any(&name);
        let current = self.current_copy(&name, before.clone()).await?;
        let catalog = current.as_ref().map(|(held, _)| held.catalog.clone());
        let before = before.map(|held| held.catalog.clone());
        if let Some(before) = &before
            && !catalog
                .as_ref()
                .is_some_and(|now| now.is_related_to(before))
        {
            self.views.forget(&name);
        }
        match current {
            Some((held, stamp)) => cache.insert(&name, Arc::new(held), stamp),
            None => cache.remove(&name),
        }
        if let Some(before) = before
            && !catalog
                .as_ref()
                .is_some_and(|now| Arc::ptr_eq(now, &before))
        {
            retire(before.item_count(), before);
        }
        Ok(catalog)
    }

    /// A copy that feeds may use, and when it was last known to be current.
    async fn current_copy(
        self: &Arc<Self>,
        name: &str,
        mut held: Option<Arc<CatalogCopy>>,
    ) -> Result<Option<(CatalogCopy, Stamp)>> {
        for _ in 0..MOST_STEPS {
            let Some(copy) = held.take() else { break };
            if let Some(successor) = &copy.successor
                && (successor.load.peek().is_some() || !self.may_stand_in(name, &copy))
            {
                // If that load failed or found nothing, another is made below.
                held = successor.load.clone().await.ok().flatten();
                continue;
            }
            let stamp = self.catalog_stamp(name);
            let replacements = self.replacements_of(name);
            let memory = self.memory.reservation();
            let next = match self
                .store
                .catalog_news(name, &copy.version, &memory)
                .await?
            {
                ChangesSince::Deleted => return Ok(None),
                ChangesSince::Unknown => {
                    held = self.successor_of(&copy).await;
                    continue;
                }
                ChangesSince::Unchanged => CatalogCopy::clone(&copy),
                ChangesSince::Changed(changes) => self.follow(name, &copy, changes).await?,
            };
            match next.successor {
                None => {
                    return Ok(Some((
                        CatalogCopy {
                            replacements,
                            ..next
                        },
                        stamp,
                    )));
                }
                Some(_) if self.may_stand_in(name, &next) => return Ok(Some((next, stamp))),
                Some(_) => held = Some(Arc::new(next)),
            }
        }
        self.load_and_catch_up(name).await
    }

    async fn successor_of(&self, held: &CatalogCopy) -> Option<Arc<CatalogCopy>> {
        held.successor.as_ref()?.load.clone().await.ok()?
    }

    /// Whether feeds may go on from a copy whose replacement is loading.
    fn may_stand_in(&self, name: &str, held: &CatalogCopy) -> bool {
        let in_time = |successor: &PendingReplacement| self.now() < successor.deadline;
        held.replacements == self.replacements_of(name)
            && held.successor.as_ref().is_some_and(in_time)
    }

    /// Applies what the log says. If the catalog was replaced, this starts to load the new one.
    async fn follow(
        self: &Arc<Self>,
        name: &str,
        held: &CatalogCopy,
        changes: CatalogChanges,
    ) -> Result<CatalogCopy> {
        let (head, mut items) = (changes.head, changes.items);
        let successor = held.successor.clone().or_else(|| {
            let deadline = changes.replaced_at? + standing_in_seconds(&head);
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
        Ok(CatalogCopy {
            catalog: changed(&held.catalog, items).await?,
            version: head.version,
            replacements: held.replacements,
            successor,
        })
    }

    fn load_in_background(
        self: &Arc<Self>,
        name: &str,
    ) -> Shared<BoxFuture<'static, Result<Option<Arc<CatalogCopy>>>>> {
        let (service, owned) = (self.clone(), name.to_owned());
        let loading = async move { Ok(service.load(&owned).await?.map(Arc::new)) };
        let load = uninterrupted(loading).boxed().shared();
        let (service, name, done) = (self.clone(), name.to_owned(), load.clone());
        tokio::spawn(async move {
            // The new copy takes its place now, even if no feed comes, so that the old one is freed.
            if done.await.is_ok() {
                service.catalogs.cache.expire(&name);
                let _ = service.join_refresh(name).await;
            }
        });
        load
    }

    /// Loads a catalog, and takes in the updates that were made during the load. If the log does not
    /// have them, the copy is still as fresh as the feeds that have waited for it.
    async fn load_and_catch_up(
        self: &Arc<Self>,
        name: &str,
    ) -> Result<Option<(CatalogCopy, Stamp)>> {
        let began = self.catalog_stamp(name);
        let Some(held) = self.load(name).await? else {
            return Ok(None);
        };
        let loaded = self.catalog_stamp(name);
        let memory = self.memory.reservation();
        let news = self
            .store
            .catalog_news(name, &held.version, &memory)
            .await?;
        Ok(Some(match news {
            ChangesSince::Unchanged => (held, loaded),
            ChangesSince::Changed(changes) if changes.replaced_at.is_none() => {
                (self.follow(name, &held, changes).await?, loaded)
            }
            _ => (held, began),
        }))
    }

    async fn load(&self, name: &str) -> Result<Option<CatalogCopy>> {
        let turn = timeout(LONGEST_WAIT_TO_LOAD, self.catalogs.loads.acquire()).await;
        let _turn = turn.map_err(|_| {
            Error::unavailable("too many catalogs are waiting to be loaded; try again shortly")
        })?;
        let replacements = self.replacements_of(name);
        let memory = self.memory.reservation();
        let Some(StoredCatalog { version, items }) = self.store.load_catalog(name, &memory).await?
        else {
            return Ok(None);
        };
        Ok(Some(CatalogCopy {
            catalog: compute(items.len(), || CountedCatalog::build(items, memory)).await??,
            version,
            replacements,
            successor: None,
        }))
    }

    fn catalog_stamp(&self, name: &str) -> Stamp {
        (self.catalogs.cache).stamp(name, self.store.db.clock.ticks())
    }

    fn replacements_of(&self, name: &str) -> u64 {
        self.catalogs.replacements(name).load(Ordering::SeqCst)
    }
}

/// For how long after a replacement the old catalog may be used.
fn standing_in_seconds(new: &CatalogHead) -> f64 {
    let by_size = f64::max(
        new.items as f64 / ITEMS_PER_SECOND,
        new.bytes as f64 / BYTES_PER_SECOND,
    );
    by_size.max(CHECK_SECONDS)
}

async fn changed(
    catalog: &Arc<CountedCatalog>,
    changes: Vec<ItemChange>,
) -> Result<Arc<CountedCatalog>> {
    let catalog = catalog.clone();
    if changes.is_empty() {
        return Ok(catalog);
    }
    let size = ELEMENTS_PER_CHANGE * changes.len() + catalog.group_count();
    compute(size, move || catalog.changed(changes)).await
}

/// Frees a value of `size` items that is no longer in the cache. Freeing a million takes too long for an
/// async thread, so this waits a little for the feeds that still use the value, and then does it elsewhere.
pub(super) fn retire<T: Send + Sync + 'static>(size: usize, value: Arc<T>) {
    if is_small(size) {
        return;
    }
    tokio::spawn(async move {
        for _ in 0..50 {
            if Arc::strong_count(&value) == 1 {
                break;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        compute(size, move || drop(value)).await
    });
}
