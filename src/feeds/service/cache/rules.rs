//! The cache of catalogs' policies and blocks.

use std::sync::Arc;
use std::time::Duration;

use super::catalogs::CHECK_INTERVAL;
use crate::error::{Error, Result};
use crate::feeds::model::Fingerprint;
use crate::feeds::model::learning::CatalogPolicy;
use crate::feeds::model::ranking::Blocks;
use crate::feeds::store::{FeedStore, no_catalog};
use crate::support::cache::LoadingCache;
use crate::support::memory::{Budget, Cacheable, Charge, Reservation};

/// What rules take with no block and no policy, what a block adds, and what a byte of the policy's JSON can.
const BYTES_PER_RULES: usize = 1_024;
const BYTES_PER_BLOCK: usize = 11;
const BYTES_PER_POLICY_BYTE: usize = 40;
/// Blocks are read this many at a time, so that their ids need not all be in memory.
const BLOCKS_PER_PAGE: usize = 1_000;

pub(crate) struct RulesCache {
    store: Arc<FeedStore>,
    budget: Budget,
    pub cache: LoadingCache<Arc<CatalogRules>>,
}

#[derive(Clone)]
pub(crate) struct CatalogRules {
    pub policy: CatalogPolicy,
    pub blocks: Arc<Blocks>,
    pub has_feedback: bool,
    /// The generation of the catalog's learning, if it has begun any.
    pub generation: Option<u64>,
    /// It changes with the policy or the blocks.
    stamp: Option<u64>,
    charge: Arc<Charge>,
}

impl CatalogRules {
    /// The rules of a catalog that has no policy, no blocks and no feedback.
    fn none(budget: &Budget) -> Self {
        Self {
            policy: CatalogPolicy::default(),
            blocks: Arc::default(),
            has_feedback: false,
            generation: None,
            stamp: None,
            charge: Arc::new(budget.charge(BYTES_PER_RULES)),
        }
    }
}

impl Cacheable for Arc<CatalogRules> {
    fn charge(&self) -> Option<&Charge> {
        Some(&self.charge)
    }
}

impl RulesCache {
    pub(crate) fn new(store: &Arc<FeedStore>, budget: &Budget) -> Arc<Self> {
        Arc::new(Self {
            store: store.clone(),
            budget: budget.clone(),
            cache: LoadingCache::new(budget, store.ticker()),
        })
    }

    /// Returns rules that are at most `max_age` old, and never older than a cached catalog may be.
    pub(crate) async fn get(
        self: &Arc<Self>,
        name: &str,
        max_age: Duration,
    ) -> Result<Arc<CatalogRules>> {
        let max_age = max_age.min(CHECK_INTERVAL);
        self.cache.get(name, max_age, self, Self::refresh).await
    }

    /// Marks a catalog as having had feedback. Returns its rules, and the generation of its learning.
    pub(crate) async fn get_for_learning(
        self: &Arc<Self>,
        name: &str,
    ) -> Result<(Arc<CatalogRules>, u64)> {
        let mut rules = self.get(name, Duration::MAX).await?;
        if !rules.has_feedback {
            // This adds no count, so it does no harm if it has run and the request still fails.
            let marked = self.store.learn(name, &[], None, 0).await;
            marked.map_err(Error::without_doubt)?;
            rules = self.get(name, Duration::ZERO).await?;
        }
        let generation = rules.generation.ok_or_else(|| no_catalog(name))?;
        Ok((rules, generation))
    }

    async fn refresh(
        self: Arc<Self>,
        name: String,
        stale: Option<Arc<CatalogRules>>,
    ) -> Result<Arc<CatalogRules>> {
        let state = self.store.learning_state(&name).await?;
        let mut rules = match stale {
            Some(stale) => Arc::unwrap_or_clone(stale),
            None => CatalogRules::none(&self.budget),
        };
        rules.has_feedback = state.is_some_and(|state| state.has_feedback);
        rules.generation = state.map(|state| state.generation);
        let stamp = state.map(|state| state.rules_stamp);
        if rules.stamp != stamp {
            let fields = self.store.policy_fields(&name).await?;
            let json_bytes: usize = fields.0.values().map(|json| json.to_string().len()).sum();
            let policy_bytes = BYTES_PER_RULES + json_bytes * BYTES_PER_POLICY_BYTE;
            let memory = self.budget.reserve(policy_bytes)?;
            rules.policy = CatalogPolicy::of(&fields)?;
            rules.blocks = Arc::new(self.load_blocks(&name, &memory).await?);
            rules.stamp = stamp;
            let bytes = policy_bytes + rules.blocks.capacity() * BYTES_PER_BLOCK;
            rules.charge = Arc::new(memory.into_charge(bytes));
        }
        Ok(Arc::new(rules))
    }

    async fn load_blocks(&self, name: &str, memory: &Reservation) -> Result<Blocks> {
        let mut blocks = Blocks::default();
        let mut after = String::new();
        loop {
            let page_memory = self.budget.reservation();
            let mut page = self
                .store
                .blocks(name, &after, BLOCKS_PER_PAGE, &page_memory)
                .await?;
            // The set may be half empty.
            memory.grow(2 * page.len() * BYTES_PER_BLOCK)?;
            blocks.extend(page.iter().map(|id| Fingerprint::of(id)));
            if page.len() < BLOCKS_PER_PAGE {
                return Ok(blocks);
            }
            after = page.pop().unwrap_or_default();
        }
    }
}
