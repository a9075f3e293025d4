//! The cache of what catalogs have learned.
//!
//! Popularity is fetched again once it is older than a feed allows. A list is kept until Redis's
//! index says that it has changed, which is checked whenever popularity is fetched.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::error::Result;
use crate::feeds::model::learning::{CatalogPolicy, ListId, Popularity, Tally, TopList};
use crate::feeds::store::FeedStore;
use crate::feeds::store::learning::LearningState;
use crate::support::cache::LoadingCache;
use crate::support::memory::{Budget, Cacheable, Charge, Lru};
use crate::support::sync::{compute, lock};

/// What an item of a top list takes while popularity is worked out.
const BYTES_PER_TOP_ITEM: usize = 96;
/// What popularity takes besides its items, and a list besides its entries.
const BYTES_PER_POPULARITY: usize = 512;
const BYTES_PER_LIST: usize = 32;
/// Lists share this many records of when they last changed.
const CHANGE_SLOTS: usize = 4_096;
/// If this many lists have changed, it is quicker to assume that all have.
const MOST_CHANGES: usize = 2_048;
/// The rate and the capacity of the token bucket, in items.
const TOKENS_PER_SECOND: f64 = 40_000.0;
const MOST_TOKENS: f64 = 200_000.0;
/// What a refresh costs besides its items.
const TOKENS_PER_REFRESH: usize = 200;

pub(crate) struct LearnedCache {
    store: Arc<FeedStore>,
    budget: Budget,
    pub cache: LoadingCache<Arc<Learned>>,
    /// By the generation of a catalog's learning, and the list.
    lists: Lru<(u64, ListId), CachedList>,
    /// After a click, popularity is refreshed before it is due while there are tokens. A small or a
    /// quiet catalog then shows every click at once.
    pub(super) early_refreshes: TokenBucket,
}

pub(crate) struct Learned {
    pub popularity: Arc<Popularity>,
    generation: u64,
    revision: f64,
    /// For each slot, a list that was read before this revision may be out of date.
    changed_at: Vec<f64>,
    charge: Charge,
}

#[derive(Clone)]
struct CachedList {
    tally: Arc<Tally>,
    /// The revision at which it was read.
    revision: f64,
}

impl Cacheable for Arc<Learned> {
    fn charge(&self) -> Option<&Charge> {
        Some(&self.charge)
    }
}

/// A list has a few kilobytes at most, and a feed holds only a few lists.
impl Cacheable for CachedList {
    fn charge(&self) -> Option<&Charge> {
        None
    }
}

/// Limits how many items a second are handled. It holds its tokens, and when they were counted.
pub(super) struct TokenBucket(Mutex<(f64, Instant)>);

impl TokenBucket {
    /// Takes tokens, even if that leaves a debt. Returns whether any are left.
    pub(super) fn take(&self, count: usize) -> bool {
        let (tokens, counted_at) = &mut *lock(&self.0);
        let now = Instant::now();
        let earned = TOKENS_PER_SECOND * (now - *counted_at).as_secs_f64();
        let left = (*tokens + earned).min(MOST_TOKENS) - count as f64;
        *tokens = left.max(-MOST_TOKENS);
        *counted_at = now;
        left > 0.0
    }

    fn is_empty(&self) -> bool {
        !self.take(0)
    }
}

impl LearnedCache {
    pub(crate) fn new(store: &Arc<FeedStore>, budget: &Budget) -> Arc<Self> {
        Arc::new(Self {
            store: store.clone(),
            budget: budget.clone(),
            cache: LoadingCache::new(budget, store.ticker()),
            lists: Lru::new(budget),
            early_refreshes: TokenBucket(Mutex::new((MOST_TOKENS, Instant::now()))),
        })
    }

    /// Returns what a catalog had learned at most `max_age` ago. `last_click` is the time of a click
    /// that the caller knows of.
    pub(crate) async fn get(
        self: &Arc<Self>,
        name: &str,
        max_age: Duration,
        last_click: Option<f64>,
    ) -> Result<Arc<Learned>> {
        if let Some(fresh) = self.cache.fresh(name, max_age)
            && last_click.is_none_or(|at| at <= fresh.popularity.as_of)
        {
            return Ok(fresh);
        }
        if let Some(recent) = self.cache.recent(name, max_age)
            && self.early_refreshes.is_empty()
        {
            return Ok(recent);
        }
        self.cache
            .get(name, Duration::ZERO, self, Self::refresh)
            .await
    }

    /// Returns the wanted lists, in their order, none of them older than `learned`.
    pub(crate) async fn lists(
        &self,
        name: &str,
        learned: &Learned,
        wanted: Vec<ListId>,
    ) -> Result<Vec<(ListId, Arc<Tally>)>> {
        let mut found = Vec::with_capacity(wanted.len());
        let mut missing = Vec::new();
        for &list in &wanted {
            let cached = self.lists.get(&(learned.generation, list));
            let cached =
                cached.filter(|cached| cached.revision >= learned.changed_at[slot_of(list)]);
            if cached.is_none() {
                missing.push(list);
            }
            found.push(cached);
        }
        if !missing.is_empty() {
            let (revision, tallies) = Box::pin(self.store.lists(name, &missing)).await?;
            let gaps = found.iter_mut().filter(|cached| cached.is_none());
            for ((gap, list), tally) in gaps.zip(missing).zip(tallies) {
                let bytes = BYTES_PER_LIST + tally.heap_bytes();
                let cached = gap.insert(CachedList {
                    tally: Arc::new(tally),
                    revision,
                });
                self.lists
                    .insert((learned.generation, list), cached.clone(), bytes);
            }
        }
        let tallies = found.into_iter().flatten().map(|cached| cached.tally);
        Ok(wanted.into_iter().zip(tallies).collect())
    }

    async fn refresh(
        self: Arc<Self>,
        name: String,
        stale: Option<Arc<Learned>>,
    ) -> Result<Arc<Learned>> {
        let state = self.store.learning_state(&name).await?;
        // A catalog that was deleted a moment ago has learned nothing.
        let state = state.unwrap_or_else(|| LearningState::new(&CatalogPolicy::default()));
        // A lower revision means that a failover lost some writes.
        let stale = stale.filter(|stale| {
            stale.generation == state.generation && stale.revision <= state.revision
        });
        let learned = match stale {
            Some(unchanged) if unchanged.revision == state.revision => unchanged,
            stale => {
                let popularity = self.fetch_popularity(&name, state).await?;
                let bytes = BYTES_PER_POPULARITY
                    + popularity.heap_bytes()
                    + CHANGE_SLOTS * size_of::<f64>();
                Arc::new(Learned {
                    charge: self.budget.charge(bytes),
                    popularity: Arc::new(popularity),
                    generation: state.generation,
                    revision: state.revision,
                    changed_at: self.fetch_changes(&name, stale, state.revision).await?,
                })
            }
        };
        self.early_refreshes.take(TOKENS_PER_REFRESH);
        Ok(learned)
    }

    async fn fetch_popularity(&self, name: &str, mut state: LearningState) -> Result<Popularity> {
        let (_, mut tallies) = self.store.lists(name, &[ListId::Categories]).await?;
        let categories = tallies.pop().unwrap_or_default();
        let memory = self.budget.reservation();
        let mut top_lists = <[TopList; 2]>::default();
        // The last state is the one to go by, since nothing that was read can be later than it.
        for (index, top_list) in top_lists.iter_mut().enumerate() {
            if let Some(found) = self.store.top_list(name, index).await? {
                (state, *top_list) = found;
                memory.grow(top_list.log_counts.len() * BYTES_PER_TOP_ITEM)?;
            }
        }
        let items = top_lists
            .iter()
            .map(|top_list| top_list.log_counts.len())
            .sum();
        self.early_refreshes.take(items);
        let build = move || Popularity::new(state.latest, state.clocks, top_lists, &categories);
        compute(items, build).await
    }

    /// Returns the new [`Learned::changed_at`].
    async fn fetch_changes(
        &self,
        name: &str,
        stale: Option<Arc<Learned>>,
        revision: f64,
    ) -> Result<Vec<f64>> {
        let mut changed_at = vec![revision; CHANGE_SLOTS];
        if let Some(stale) = stale
            && let Some(lists) = self
                .store
                .changed_lists(name, stale.revision, MOST_CHANGES)
                .await?
        {
            changed_at.copy_from_slice(&stale.changed_at);
            for list in lists {
                changed_at[slot_of(list)] = revision;
            }
        }
        Ok(changed_at)
    }
}

fn slot_of(list: ListId) -> usize {
    match list {
        ListId::Related(id) | ListId::Segment(id) => id.0 as usize % CHANGE_SLOTS,
        ListId::Categories => 0,
    }
}
