//! The cache of what catalogs have learned.
//!
//! Redis's index says what has changed. Once the evidence is older than a feed allows, the counts
//! that have are fetched again, and the lists that have are marked as out of date.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::token_bucket::TokenBucket;
use crate::error::Result;
use crate::feeds::model::learning::{
    CatalogPolicy, Evidence, ListId, SharedEvidence, Tally, Trainer,
};
use crate::feeds::store::FeedStore;
use crate::feeds::store::learning::{EvidenceCursor, EvidencePage, FIELDS_PER_PAGE, LearningState};
use crate::support::cache::LoadingCache;
use crate::support::memory::{Budget, Cacheable, Charge, Lru};
use crate::support::sync::compute;

/// What a list takes besides its entries.
const BYTES_PER_LIST: usize = 32;
/// Lists share this many records of when they last changed.
const CHANGE_SLOTS: usize = 4_096;
/// More pages than this would not be kept. With more changes, it is quicker to start afresh.
const MOST_PAGES: usize = Evidence::MOST_ITEMS.div_ceil(FIELDS_PER_PAGE);
/// What a refresh costs besides its items.
const TOKENS_PER_REFRESH: usize = 200;

pub(crate) struct LearnedCache {
    store: Arc<FeedStore>,
    budget: Budget,
    pub cache: LoadingCache<Arc<Learned>>,
    /// By the generation of a catalog's learning, and the list.
    lists: Lru<(u64, ListId), CachedList>,
    /// After a click, the evidence is refreshed before it is due while there are tokens. A small or a
    /// quiet catalog then shows every click at once.
    pub early_refreshes: TokenBucket,
}

pub(crate) struct Learned {
    /// Successive entries of one generation share these.
    pub evidence: Arc<SharedEvidence>,
    pub trainer: Arc<Mutex<Option<Box<Trainer>>>>,
    charge: Arc<Charge>,
    pub generation: u64,
    revision: f64,
    /// The time of the latest click.
    as_of: f64,
    /// For each slot, a list that was read before this revision may be out of date.
    changed_at: Vec<f64>,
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

impl Learned {
    fn empty(state: &LearningState, budget: &Budget) -> Self {
        let learned = Self {
            evidence: SharedEvidence::new(Evidence::new(state.latest, state.clocks)),
            trainer: Arc::default(),
            charge: Arc::new(budget.charge(0)),
            generation: state.generation,
            revision: state.revision,
            as_of: state.latest,
            changed_at: vec![state.revision; CHANGE_SLOTS],
        };
        learned.recount();
        learned
    }

    fn recount(&self) {
        let own = size_of::<Trainer>() + size_of_val(&*self.changed_at);
        self.charge.set(own + self.evidence.read().heap_bytes());
    }

    fn successor(&self) -> Self {
        Self {
            evidence: self.evidence.clone(),
            trainer: self.trainer.clone(),
            charge: self.charge.clone(),
            changed_at: self.changed_at.clone(),
            ..*self
        }
    }

    fn apply(&mut self, page: EvidencePage) {
        let state = page.state;
        self.as_of = state.latest;
        for list in page.changed_lists {
            self.changed_at[slot_of(list)] = state.revision;
        }
        self.evidence.change(|evidence| {
            evidence.advance(state.latest, state.clocks, page.totals, &page.categories);
            evidence.ranker = Arc::new(page.ranker);
            for (id, counts) in page.items {
                evidence.put(id, counts);
            }
        });
        self.recount();
    }
}

impl LearnedCache {
    pub(crate) fn new(store: &Arc<FeedStore>, budget: &Budget) -> Arc<Self> {
        Arc::new(Self {
            store: store.clone(),
            budget: budget.clone(),
            cache: LoadingCache::new(budget, store.ticker()),
            lists: Lru::new(budget),
            early_refreshes: TokenBucket::new(40_000.0, 200_000.0),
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
            && last_click.is_none_or(|at| at <= fresh.as_of)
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
        self.early_refreshes.take(TOKENS_PER_REFRESH);
        let state = self.store.learning_state(&name).await?;
        // A catalog that was deleted a moment ago has learned nothing.
        let state = state.unwrap_or_else(|| LearningState::new(&CatalogPolicy::default()));
        // A lower revision means that a failover lost some writes.
        let stale = stale.filter(|stale| {
            stale.generation == state.generation && stale.revision <= state.revision
        });
        if let Some(stale) = stale {
            if stale.revision == state.revision {
                return Ok(stale);
            }
            let changes = EvidenceCursor::Changed(stale.revision);
            if let (learned, true) = self.read(&name, stale.successor(), changes).await? {
                return Ok(Arc::new(learned));
            }
        }
        // What changes during this is read by the next refresh, since the revision is from before it.
        let empty = Learned::empty(&state, &self.budget);
        let (learned, _) = self.read(&name, empty, EvidenceCursor::Ranked(0)).await?;
        Ok(Arc::new(learned))
    }

    /// Applies pages from a cursor on. Also returns whether that was all of them.
    async fn read(
        &self,
        name: &str,
        mut learned: Learned,
        mut cursor: EvidenceCursor,
    ) -> Result<(Learned, bool)> {
        for _ in 0..MOST_PAGES {
            let page = self.store.evidence(name, cursor).await?;
            let Some(page) = page.filter(|page| page.state.generation == learned.generation) else {
                break;
            };
            if page.needs_upgrade {
                self.store.upgrade_learning(name).await?;
                continue;
            }
            let (next, revision, items) = (page.next, page.state.revision, page.items.len());
            self.early_refreshes.take(items);
            learned = compute(4 * items, move || {
                learned.apply(page);
                learned
            })
            .await?;
            match (next, cursor) {
                (Some(next), _) => cursor = next,
                (None, EvidenceCursor::Changed(_)) => {
                    return Ok((
                        Learned {
                            revision,
                            ..learned
                        },
                        true,
                    ));
                }
                (None, EvidenceCursor::Ranked(_)) => return Ok((learned, true)),
            }
        }
        Ok((learned, false))
    }
}

fn slot_of(list: ListId) -> usize {
    match list {
        ListId::Related(id) | ListId::Segment(id) => id.0 as usize % CHANGE_SLOTS,
        ListId::Categories => 0,
    }
}
