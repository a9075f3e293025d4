//! This instance's views of catalogs: one for each set of rules that feeds have lately asked for.

use std::sync::Arc;

use quick_cache::Weighter;

use super::copies::retire;
use crate::error::{ErrorKind, Result};
use crate::feed::ranking::{Scope, ScopeKey, View, ViewInputs};
use crate::feed::{Catalog, Key};
use crate::service::Service;
use crate::service::cache::bounded_map;
use crate::service::coalescer::Coalescer;
use crate::support::memory::Budget;
use crate::support::sync::{compute, is_small, stopping};

/// The most that an item with one category takes while a view is made.
const BYTES_PER_ITEM: usize = 160;
/// Putting an item in a view costs about as much as this many of the elements that `compute` counts.
const ELEMENTS_PER_ITEM: usize = 4;

const IDLE_SECONDS: f64 = 600.0;

/// The catalog's name, and the scope.
type ViewKey = (Key, ScopeKey);

pub(in crate::service) struct Views {
    cache: Arc<quick_cache::sync::Cache<ViewKey, Arc<View>, BySize>>,
    builds: Coalescer<ViewKey, (String, Scope, ViewInputs), Arc<View>>,
}

#[derive(Clone)]
struct BySize;

impl Weighter<ViewKey, Arc<View>> for BySize {
    fn weight(&self, _: &ViewKey, view: &Arc<View>) -> u64 {
        (1_024 + view.heap_bytes()) as u64
    }
}

impl Views {
    pub(in crate::service) fn new(cache_bytes: usize, budget: &Budget) -> Self {
        Self {
            cache: bounded_map(cache_bytes, BySize, budget),
            builds: Coalescer::default(),
        }
    }

    /// Drops the views of a catalog that was replaced or deleted, since they keep its items in memory.
    pub(super) fn forget(&self, name: &str) {
        self.forget_if(name, |_| true);
    }

    /// Drops the views that no feed has brought up to the copy `last` for a good while. Each keeps the
    /// items of its own copy in memory, and more of those are out of date with every change.
    pub(super) fn forget_idle(&self, name: &str, last: &Arc<Catalog>, now: f64) {
        self.forget_if(name, |view| view.is_idle(last, now - IDLE_SECONDS));
    }

    fn forget_if(&self, name: &str, is_unwanted: impl Fn(&View) -> bool) {
        let catalog = Key::of(name);
        let old: Vec<_> = self
            .cache
            .iter()
            .filter(|(key, view)| key.0 == catalog && is_unwanted(view))
            .collect();
        for (key, view) in old {
            self.cache.remove(&key);
            tokio::spawn(retire(view));
        }
    }
}

impl Service {
    /// A view of `inputs`, or of a later one.
    pub(super) async fn view(
        &self,
        name: &str,
        scope: &Scope,
        inputs: ViewInputs,
    ) -> Result<Arc<View>> {
        let (views, key, now) = (&self.0.views, (Key::of(name), scope.key()), self.now());
        let view = match views.cache.get(&key) {
            Some(view) if view.is_current(&inputs, now) => view,
            _ => {
                let service = self.clone();
                let round = move |key, requests| service.clone().build_view(key, requests);
                let request = (name.to_owned(), scope.clone(), inputs);
                Box::pin(views.builds.join(key, request, round)).await?
            }
        };
        if let Some(renew) = view.renewal(now) {
            let memory = self.memory().reservation();
            memory.set(view.heap_bytes());
            tokio::task::spawn_blocking(move || (renew(), memory).0);
        }
        Ok(view)
    }

    async fn build_view(
        self,
        key: ViewKey,
        mut requests: Vec<(String, Scope, ViewInputs)>,
    ) -> Result<Arc<View>> {
        let (name, scope, inputs) = requests
            .pop()
            .ok_or_else(|| stopping(ErrorKind::Unavailable))?;
        let (inputs, now) = (self.latest_inputs(&name, inputs), self.now());
        let (items, earlier) = (inputs.catalog.item_count(), self.0.views.cache.get(&key));
        let _memory = match &earlier {
            Some(view) if view.is_current(&inputs, now) => return Ok(view.clone()),
            Some(_) => None,
            None => {
                self.0.store.metrics.view_builds.inc();
                Some(self.memory().reserve(items * BYTES_PER_ITEM)?)
            }
        };
        let popular = inputs
            .popularity
            .as_ref()
            .map_or(0, |popularity| popularity.items.len());
        self.0.learned.spend(popular);
        let (size, kept) = (ELEMENTS_PER_ITEM * items + popular, earlier.clone());
        let view = compute(size, move || {
            Arc::new(View::new(scope, inputs, now, kept.as_deref()))
        })
        .await?;
        self.0.views.cache.insert(key, view.clone());
        if let Some(earlier) = earlier.filter(|_| !is_small(size)) {
            tokio::spawn(retire(earlier));
        }
        Ok(view)
    }

    /// Feeds that wait for one view may have come with different copies. The latest suit them all.
    fn latest_inputs(&self, name: &str, inputs: ViewInputs) -> ViewInputs {
        let rules = self.0.rules.cache.any(name);
        let latest = |own| {
            (self.0.learned.cache.any(name)).map_or(own, |(learned, _)| learned.popularity.clone())
        };
        ViewInputs {
            catalog: self.0.catalogs.latest(name).unwrap_or(inputs.catalog),
            blocks: rules.map_or(inputs.blocks, |(rules, _)| rules.blocks.clone()),
            popularity: inputs.popularity.map(latest),
        }
    }
}
