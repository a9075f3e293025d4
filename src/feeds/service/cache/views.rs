//! The cache of views: one for each catalog and set of rules that feeds have lately asked for.
//!
//! A view does not age. It is current for as long as the catalog and the blocks that it
//! was built from are the cached ones.

use std::sync::Arc;

use super::catalogs::CatalogCache;
use super::counted_catalog::CountedCatalog;
use super::counted_view::{CountedView, ViewKey, ViewRequest, ViewTable};
use super::retire::retire;
use super::rules::RulesCache;
use crate::error::{ErrorKind, Result};
use crate::feeds::model::Key;
use crate::feeds::model::ranking::{Scope, ViewInputs};
use crate::feeds::store::FeedStore;
use crate::support::coalescer::Coalescer;
use crate::support::memory::Budget;
use crate::support::sync::{compute, stopping};

/// Putting an item in a view costs about as much as this many of the elements that `compute` counts.
const ELEMENTS_PER_ITEM: usize = 4;

pub(crate) struct ViewCache {
    store: Arc<FeedStore>,
    budget: Budget,
    table: Arc<ViewTable>,
    catalogs: Arc<CatalogCache>,
    rules: Arc<RulesCache>,
    builds: Coalescer<ViewKey, ViewRequest, Arc<CountedView>>,
}

impl ViewCache {
    pub(crate) fn new(
        store: &Arc<FeedStore>,
        budget: &Budget,
        table: Arc<ViewTable>,
        catalogs: &Arc<CatalogCache>,
        rules: &Arc<RulesCache>,
    ) -> Arc<Self> {
        Arc::new(Self {
            store: store.clone(),
            budget: budget.clone(),
            table,
            catalogs: catalogs.clone(),
            rules: rules.clone(),
            builds: Coalescer::default(),
        })
    }

    /// Returns a view of `inputs`, whose catalog is `catalog`, or of later inputs.
    pub(crate) async fn get(
        self: &Arc<Self>,
        name: &str,
        scope: &Scope,
        catalog: &Arc<CountedCatalog>,
        inputs: ViewInputs,
    ) -> Result<Arc<CountedView>> {
        let key = (Key::of(name), scope.key());
        let now = self.store.now();
        let cached = self.table.0.get(&key);
        let counted = match cached.filter(|counted| counted.view.is_current(&inputs, now)) {
            Some(counted) => counted,
            None => {
                let request = ViewRequest {
                    name: name.to_owned(),
                    scope: scope.clone(),
                    inputs,
                    catalog: catalog.clone(),
                };
                let views = self.clone();
                let round = move |key, requests| views.clone().build(key, requests);
                Box::pin(self.builds.join(key, request, round)).await?
            }
        };
        counted.renew_if_stale(now);
        Ok(counted)
    }

    async fn build(
        self: Arc<Self>,
        key: ViewKey,
        mut requests: Vec<ViewRequest>,
    ) -> Result<Arc<CountedView>> {
        let request = requests.pop();
        let mut request = request.ok_or_else(|| stopping(ErrorKind::Unavailable))?;
        self.use_latest_inputs(&mut request);
        let now = self.store.now();
        let size = ELEMENTS_PER_ITEM * request.catalog.item_count();

        let mut earlier = self.table.0.get(&key);
        // A view of a catalog that has since been loaded again shares nothing with the new one.
        if let Some(old) = earlier.take_if(|old| !old.catalog.is_related_to(&request.catalog)) {
            self.table.0.remove(&key);
            retire(size, old);
        }
        if let Some(current) =
            earlier.take_if(|earlier| earlier.view.is_current(&request.inputs, now))
        {
            return Ok(current);
        }
        if earlier.is_none() {
            self.store.metrics.view_builds.inc();
        }
        let reused = earlier.clone();
        let memory = self.budget.reservation();
        let build = move || CountedView::build(request, reused.as_deref(), now, memory);
        let counted = compute(size, build).await??;
        self.table.0.insert(key, counted.clone(), 0);
        if let Some(earlier) = earlier {
            retire(size, earlier);
        }
        Ok(counted)
    }

    /// Feeds that wait for one view may have come with different inputs. The latest suit them all.
    fn use_latest_inputs(&self, request: &mut ViewRequest) {
        if let Some(catalog) = self.catalogs.latest(&request.name) {
            request.inputs.catalog = catalog.contents().clone();
            request.catalog = catalog;
        }
        if let Some(rules) = self.rules.cache.any(&request.name) {
            request.inputs.blocks = rules.blocks.clone();
        }
    }
}
