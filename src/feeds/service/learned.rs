//! This instance's copies of what catalogs have learned.
//!
//! Popularity is fetched again once it is older than a feed allows. A list is kept until Redis's
//! index says that it has changed, which is looked at together with popularity.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::error::Result;
use crate::feeds::model::learning::{CatalogPolicy, Chart, ListId, Popularity, Tally};
use crate::feeds::service::Feeds;
use crate::feeds::store::learning::LearningState;
use crate::support::cache::Cache;
use crate::support::coalescer::Coalescer;
use crate::support::memory::{Budget, Cacheable, Charge, Lru};
use crate::support::sync::{compute, lock};

/// What an item of a chart takes while popularity is worked out.
const BYTES_PER_CHART_ITEM: usize = 96;
/// What popularity takes besides its items, and a list besides its entries.
const BYTES_PER_POPULARITY: usize = 512;
const BYTES_PER_LIST: usize = 32;
/// Lists share this many records of when they last changed.
const CHANGE_SLOTS: usize = 4_096;
/// If this many lists have changed, it is quicker to take it that all have.
const MOST_CHANGES: usize = 2_048;
/// After a click, popularity is fetched before it is due, as long as that handles no more than this
/// many items a second. A small or a quiet catalog then shows every click at once.
const EARLY_ITEMS_PER_SECOND: f64 = 40_000.0;
const MOST_EARLY_ITEMS: f64 = 200_000.0;
/// What a fetch costs besides its items, in items.
const FETCH_ITEMS: usize = 200;

/// The generation of a catalog's learning, and one of its lists.
type ListKey = (u64, ListId);
/// The revision at which a list was read, and the list.
type ReadList = (f64, Arc<Tally>);

pub(crate) struct LearnedCache {
    pub(super) cache: Cache<Arc<Learned>>,
    refreshes: Coalescer<String, (), Arc<Learned>>,
    lists: Lru<ListKey, ReadList>,
    /// How many items early fetches may still handle, as of when.
    allowance: Mutex<(f64, Instant)>,
}

#[derive(Clone)]
pub(super) struct Learned {
    pub popularity: Arc<Popularity>,
    generation: u64,
    revision: f64,
    /// For each slot, a list that was read before this revision may be out of date.
    changed_at: Arc<[f64]>,
    fetched_at: f64,
    charge: Arc<Charge>,
}

impl Cacheable for Arc<Learned> {
    fn charge(&self) -> Option<&Charge> {
        Some(&self.charge)
    }
}

/// A list has a few kilobytes at most, and a feed holds only a few lists.
impl Cacheable for ReadList {
    fn charge(&self) -> Option<&Charge> {
        None
    }
}

impl LearnedCache {
    pub(crate) fn new(budget: &Budget) -> Self {
        Self {
            cache: Cache::new(budget),
            refreshes: Coalescer::default(),
            lists: Lru::new(budget),
            allowance: Mutex::new((MOST_EARLY_ITEMS, Instant::now())),
        }
    }

    /// Takes the handling of some items off the allowance. Gives whether any of that is left.
    pub(super) fn spend(&self, items: usize) -> bool {
        let (mut allowance, now) = (lock(&self.allowance), Instant::now());
        let earned = EARLY_ITEMS_PER_SECOND * (now - allowance.1).as_secs_f64();
        let left = (allowance.0 + earned).min(MOST_EARLY_ITEMS) - items as f64;
        *allowance = (left.max(-MOST_EARLY_ITEMS), now);
        left > 0.0
    }
}

fn slot_of(list: ListId) -> usize {
    match list {
        ListId::Related(id) | ListId::Segment(id) => id.0 as usize % CHANGE_SLOTS,
        ListId::Categories => 0,
    }
}

impl Feeds {
    /// What a catalog has learned, at most `max_age` ago. `last_click` is the time of a click that
    /// the caller knows of.
    pub(super) async fn learned(
        self: &Arc<Self>,
        name: &str,
        max_age: Duration,
        last_click: Option<f64>,
    ) -> Result<Arc<Learned>> {
        let (learned, ticks, max_age) = (
            &self.learned,
            self.store.db.clock.ticks(),
            max_age.as_secs_f64(),
        );
        if max_age > 0.0 {
            let has_the_click =
                |copy: &Arc<Learned>| last_click.is_none_or(|at| at <= copy.popularity.as_of);
            if let Some(copy) = learned
                .cache
                .fresh(name, ticks, max_age)
                .filter(has_the_click)
            {
                return Ok(copy);
            }
            if let Some(copy) = learned.cache.any(name)
                && ticks - copy.fetched_at <= max_age
                && !learned.spend(0)
            {
                return Ok(copy);
            }
        }
        let service = self.clone();
        let round = move |name, _| service.clone().refresh_learned(name);
        Box::pin(learned.refreshes.join(name.to_owned(), (), round)).await
    }

    async fn refresh_learned(self: Arc<Self>, name: String) -> Result<Arc<Learned>> {
        let (store, cache) = (&self.store, &self.learned.cache);
        let fetched_at = store.db.clock.ticks();
        let began = cache.stamp(&name, fetched_at);
        let state = store.learning_state(&name).await?;
        // A catalog that was deleted a moment ago has learned nothing.
        let state = state.unwrap_or_else(|| LearningState::new(&CatalogPolicy::default()));
        let known = cache.any(&name);
        // A lower revision means that a failover lost some writes.
        let known = known.filter(|known| {
            known.generation == state.generation && known.revision <= state.revision
        });
        let learned = Arc::new(match known {
            Some(known) if known.revision == state.revision => Learned {
                fetched_at,
                ..(*known).clone()
            },
            known => {
                let popularity = self.fetch_popularity(&name, state).await?;
                let bytes = BYTES_PER_POPULARITY
                    + popularity.heap_bytes()
                    + CHANGE_SLOTS * size_of::<f64>();
                Learned {
                    charge: Arc::new(self.memory.charge(bytes)),
                    popularity,
                    generation: state.generation,
                    revision: state.revision,
                    changed_at: self.fetch_changes(&name, known, state.revision).await?,
                    fetched_at,
                }
            }
        });
        self.learned.spend(FETCH_ITEMS);
        cache.insert(&name, learned.clone(), began);
        Ok(learned)
    }

    async fn fetch_popularity(
        &self,
        name: &str,
        mut state: LearningState,
    ) -> Result<Arc<Popularity>> {
        let (store, mut charts) = (&self.store, <[Chart; 2]>::default());
        let categories = store
            .lists(name, &[ListId::Categories])
            .await?
            .1
            .pop()
            .unwrap_or_default();
        let memory = self.memory.reservation();
        // The last state is the one to go by, since nothing that was read can be later than it.
        for (place, chart) in charts.iter_mut().enumerate() {
            if let Some(found) = store.chart(name, place).await? {
                (state, *chart) = found;
                memory.grow(chart.log_counts.len() * BYTES_PER_CHART_ITEM)?;
            }
        }
        let items = charts.iter().map(|chart| chart.log_counts.len()).sum();
        self.learned.spend(items);
        compute(items, move || {
            Arc::new(Popularity::new(
                (state.latest, state.clocks),
                charts,
                &categories,
            ))
        })
        .await
    }

    async fn fetch_changes(
        &self,
        name: &str,
        known: Option<Arc<Learned>>,
        revision: f64,
    ) -> Result<Arc<[f64]>> {
        let mut changed_at = vec![revision; CHANGE_SLOTS];
        if let Some(known) = known
            && let Some(lists) =
                (self.store.changed_lists(name, known.revision, MOST_CHANGES)).await?
        {
            changed_at.copy_from_slice(&known.changed_at);
            lists
                .into_iter()
                .for_each(|list| changed_at[slot_of(list)] = revision);
        }
        Ok(changed_at.into())
    }

    /// Some lists, in their order, none of them older than `learned`.
    pub(super) async fn learned_lists(
        &self,
        name: &str,
        learned: &Learned,
        wanted: Vec<ListId>,
    ) -> Result<Vec<(ListId, Arc<Tally>)>> {
        let cache = &self.learned.lists;
        let cached = |list: ListId| {
            let (revision, tally) = cache.get(&(learned.generation, list))?;
            (revision >= learned.changed_at[slot_of(list)]).then_some(tally)
        };
        let mut found: Vec<_> = wanted
            .into_iter()
            .map(|list| (list, cached(list)))
            .collect();
        let missing: Vec<_> = (found.iter().filter(|(_, tally)| tally.is_none()))
            .map(|(list, _)| *list)
            .collect();
        if !missing.is_empty() {
            let (revision, tallies) = Box::pin(self.store.lists(name, &missing)).await?;
            let gaps = found.iter_mut().filter(|(_, tally)| tally.is_none());
            for ((list, gap), tally) in gaps.zip(tallies) {
                let tally = gap.insert(Arc::new(tally));
                let bytes = BYTES_PER_LIST + tally.heap_bytes();
                cache.insert(
                    (learned.generation, *list),
                    (revision, tally.clone()),
                    bytes,
                );
            }
        }
        Ok((found
            .into_iter()
            .map(|(list, tally)| (list, tally.unwrap_or_default())))
        .collect())
    }
}
