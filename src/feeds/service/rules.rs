//! A catalog's policy and its blocks: changing them, and this instance's copy of them.

use std::sync::Arc;
use std::time::Duration;

use super::copies::CHECK_SECONDS;
use crate::error::Result;
use crate::feeds::model::Fingerprint;
use crate::feeds::model::learning::{CatalogPolicy, CatalogPolicyChange};
use crate::feeds::model::ranking::Blocks;
use crate::feeds::service::Feeds;
use crate::feeds::store::learning::no_catalog;
use crate::limits::check_name;
use crate::redis::list_options::ListOptions;
use crate::redis::listing::NamePage;
use crate::support::cache::Cache;
use crate::support::coalescer::Coalescer;
use crate::support::memory::{Budget, Cacheable, Charge, Reservation};
use crate::support::sync::uninterrupted;

/// What rules take with no block and no policy, what a block adds, and what a byte of the policy's JSON can.
const BYTES_PER_RULES: usize = 1_024;
const BYTES_PER_BLOCK: usize = 11;
const BYTES_PER_POLICY_BYTE: usize = 40;
/// Blocks are read this many at a time, so that their ids need not all be in memory.
const BLOCKS_PER_PAGE: usize = 1_000;

pub(crate) struct RulesCache {
    pub(super) cache: Cache<Arc<CatalogRules>>,
    refreshes: Coalescer<String, (), Arc<CatalogRules>>,
}

#[derive(Clone)]
pub(super) struct CatalogRules {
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
    pub(crate) fn new(budget: &Budget) -> Self {
        Self {
            cache: Cache::new(budget),
            refreshes: Coalescer::default(),
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.cache.bytes()
    }
}

impl Feeds {
    pub(crate) async fn catalog_policy(&self, catalog: &str) -> Result<CatalogPolicy> {
        self.require_catalog(catalog).await?;
        CatalogPolicy::of(&self.store.policy_fields(catalog).await?)
    }

    pub(crate) async fn set_catalog_policy(
        self: &Arc<Self>,
        catalog: &str,
        change: &CatalogPolicyChange,
    ) -> Result<CatalogPolicy> {
        CatalogPolicy::of(change)?.defaults.check_at(self.now())?;
        let change = change.clone();
        let changing = self.change_rules(catalog, |service, name| async move {
            service.store.change_catalog_policy(&name, &change).await
        });
        CatalogPolicy::of(&changing.await?)
    }

    pub(crate) async fn block(self: &Arc<Self>, catalog: &str, id: &str) -> Result<bool> {
        self.set_blocked(catalog, id, true).await
    }

    pub(crate) async fn unblock(self: &Arc<Self>, catalog: &str, id: &str) -> Result<bool> {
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

    async fn set_blocked(self: &Arc<Self>, catalog: &str, id: &str, blocked: bool) -> Result<bool> {
        check_name("id", id)?;
        let ids = [id.to_owned()];
        let changing = self.change_rules(catalog, move |service, name| async move {
            service.store.set_blocked(&name, &ids, blocked).await
        });
        Ok(changing.await? > 0)
    }

    /// Makes a change, which then shows at once on this instance.
    pub(super) async fn change_rules<T: Send + 'static, Changing>(
        self: &Arc<Self>,
        catalog: &str,
        change: impl FnOnce(Arc<Self>, String) -> Changing,
    ) -> Result<T>
    where
        Changing: Future<Output = Result<T>> + Send + 'static,
    {
        check_name("catalog", catalog)?;
        let (service, name) = (self.clone(), catalog.to_owned());
        let changing = change(service.clone(), name.clone());
        uninterrupted(async move {
            let outcome = changing.await;
            service.rules.cache.expire(&name);
            outcome
        })
        .await
    }

    async fn require_catalog(&self, name: &str) -> Result<()> {
        check_name("catalog", name)?;
        let version = self.store.catalog_version(name).await?;
        version.map(drop).ok_or_else(|| no_catalog(name))
    }

    /// The copy of the rules. It is never older than a copy of the catalog would be.
    pub(super) async fn catalog_rules(
        self: &Arc<Self>,
        name: &str,
        max_age: Duration,
    ) -> Result<Arc<CatalogRules>> {
        let (rules, ticks) = (&self.rules, self.store.db.clock.ticks());
        if !max_age.is_zero()
            && let Some(copy) =
                (rules.cache).fresh(name, ticks, max_age.as_secs_f64().min(CHECK_SECONDS))
        {
            return Ok(copy);
        }
        let service = self.clone();
        let round = move |name, _| service.clone().refresh_rules(name);
        Box::pin(rules.refreshes.join(name.to_owned(), (), round)).await
    }

    async fn refresh_rules(self: Arc<Self>, name: String) -> Result<Arc<CatalogRules>> {
        let (store, cache) = (&self.store, &self.rules.cache);
        let began = cache.stamp(&name, store.db.clock.ticks());
        let state = store.learning_state(&name).await?;
        let mut rules = match cache.any(&name) {
            Some(known) => CatalogRules::clone(&known),
            None => CatalogRules::none(&self.memory),
        };
        rules.has_feedback = state.is_some_and(|state| state.has_feedback);
        rules.generation = state.map(|state| state.generation);
        let stamp = state.map(|state| state.rules_stamp);
        if rules.stamp != stamp {
            let fields = store.policy_fields(&name).await?;
            let json_bytes: usize = fields.0.values().map(|json| json.to_string().len()).sum();
            let policy_bytes = BYTES_PER_RULES + json_bytes * BYTES_PER_POLICY_BYTE;
            let memory = self.memory.reserve(policy_bytes)?;
            rules.policy = CatalogPolicy::of(&fields)?;
            rules.blocks = Arc::new(self.all_blocks(&name, &memory).await?);
            rules.stamp = stamp;
            let bytes = policy_bytes + rules.blocks.capacity() * BYTES_PER_BLOCK;
            rules.charge = Arc::new(memory.into_charge(bytes));
        }
        let rules = Arc::new(rules);
        cache.insert(&name, rules.clone(), began);
        Ok(rules)
    }

    async fn all_blocks(&self, name: &str, memory: &Reservation) -> Result<Blocks> {
        let (mut blocks, mut after) = (Blocks::default(), String::new());
        loop {
            let page_memory = self.memory.reservation();
            let fetching = self
                .store
                .blocks(name, &after, BLOCKS_PER_PAGE, &page_memory);
            let mut page = fetching.await?;
            // The set may be half empty.
            memory.grow(2 * page.len() * BYTES_PER_BLOCK)?;
            blocks.extend(page.iter().map(|id| Fingerprint::of(id)));
            let is_full = page.len() == BLOCKS_PER_PAGE;
            match page.pop().filter(|_| is_full) {
                Some(last) => after = last,
                None => return Ok(blocks),
            }
        }
    }
}
