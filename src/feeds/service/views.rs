//! This instance's views of catalogs: one for each set of rules that feeds have lately asked for.

use std::sync::{Arc, OnceLock};

use super::copies::retire;
use super::counted::CountedCatalog;
use crate::error::{ErrorKind, Result};
use crate::feeds::model::Key;
use crate::feeds::model::ranking::{Scope, ScopeKey, View, ViewInputs};
use crate::feeds::service::Feeds;
use crate::support::coalescer::Coalescer;
use crate::support::memory::{Budget, Cacheable, Charge, Lru, Reservation};
use crate::support::sync::{compute, stopping};

/// Putting an item in a view costs about as much as this many of the elements that `compute` counts.
const ELEMENTS_PER_ITEM: usize = 4;
/// What a base takes, however few items it has.
const BYTES_PER_BASE: usize = 1_024;

/// The catalog's name, and the scope.
type ViewKey = (Key, ScopeKey);

pub(crate) struct Views {
    cache: Lru<ViewKey, Arc<CountedView>>,
    builds: Coalescer<ViewKey, ViewRequest, Arc<CountedView>>,
}

struct ViewRequest {
    name: String,
    scope: Scope,
    inputs: ViewInputs,
    /// The copy that `inputs` has.
    catalog: Arc<CountedCatalog>,
}

/// A view that counts against the budget for as long as it lives, with all that it keeps alive.
pub(super) struct CountedView {
    pub view: Arc<View>,
    catalog: Arc<CountedCatalog>,
    base: Arc<CountedBase>,
    charge: Charge,
}

/// The accounting of a base, which successive views share.
struct CountedBase {
    /// The copy that it was made from, whose items it keeps.
    catalog: Arc<CountedCatalog>,
    charge: Arc<Charge>,
    /// Set by the one feed that starts to make the next base.
    successor: OnceLock<Arc<CountedBase>>,
}

impl Cacheable for Arc<CountedView> {
    fn charge(&self) -> Option<&Charge> {
        Some(&self.charge)
    }
}

impl Views {
    pub(crate) fn new(budget: &Budget) -> Self {
        Self {
            cache: Lru::new(budget),
            builds: Coalescer::default(),
        }
    }

    /// Drops the views of a catalog that was replaced or deleted, since they keep its items in memory.
    pub(super) fn forget(&self, name: &str) {
        let catalog = Key::of(name);
        for view in self.cache.remove_where(|key| key.0 == catalog) {
            retire(view.catalog.item_count(), view);
        }
    }
}

impl CountedBase {
    fn new(catalog: &Arc<CountedCatalog>, charge: Charge) -> Arc<Self> {
        charge.keep(catalog.charge().clone());
        Arc::new(Self {
            catalog: catalog.clone(),
            charge: Arc::new(charge),
            successor: OnceLock::new(),
        })
    }
}

impl CountedView {
    fn build(
        request: ViewRequest,
        earlier: Option<&Self>,
        now: f64,
        memory: Reservation,
    ) -> Result<Arc<Self>> {
        let kept = earlier.and_then(|earlier| earlier.view.base_for(&request.inputs, now));
        let earlier = earlier.filter(|_| kept.is_some());
        memory.grow(View::bytes_to_build(&request.inputs, kept.as_ref()))?;
        let view = View::with_base(request.scope, request.inputs, now, kept);
        let charge = memory.into_charge(view.overlay_bytes());

        let kept_base = earlier.and_then(|earlier| {
            if view.shares_base_with(&earlier.view) {
                return Some(&earlier.base);
            }
            earlier.base.successor.get()
        });
        let base = kept_base.cloned().unwrap_or_else(|| {
            let bytes = BYTES_PER_BASE + view.base_bytes();
            CountedBase::new(&request.catalog, charge.budget().charge(bytes))
        });
        charge.keep(base.charge.clone());
        Ok(Arc::new(Self {
            view: Arc::new(view),
            catalog: request.catalog,
            base,
            charge,
        }))
    }

    /// Starts to make the next base in the background, if this one is slow to draw from or keeps many
    /// items that the catalog no longer has. Without room for that, a later feed tries again.
    fn renew_if_stale(self: &Arc<Self>, now: f64) {
        let base = &self.base;
        let is_stale = self.view.has_stale_base(now) || base.catalog.is_far_behind(&self.catalog);
        if !is_stale || base.successor.get().is_some() {
            return;
        }
        let bytes = View::bytes_to_build(self.view.inputs(), None);
        let Ok(memory) = self.charge.budget().reserve(bytes) else {
            return;
        };
        let next = CountedBase::new(&self.catalog, memory.into_charge(bytes));
        if base.successor.set(next.clone()).is_ok() {
            base.charge.keep(next.charge.clone());
            let counted = self.clone();
            let renew = move || {
                let bytes = counted.view.renew_base(now);
                next.charge.set(BYTES_PER_BASE + bytes);
            };
            tokio::spawn(compute(usize::MAX, renew));
        }
    }
}

impl Feeds {
    /// A view of `inputs`, whose catalog is `catalog`, or of later ones.
    pub(super) async fn view(
        self: &Arc<Self>,
        name: &str,
        scope: &Scope,
        catalog: &Arc<CountedCatalog>,
        inputs: ViewInputs,
    ) -> Result<Arc<CountedView>> {
        let (views, key, now) = (&self.views, (Key::of(name), scope.key()), self.now());
        let cached = views.cache.get(&key);
        let counted = match cached.filter(|counted| counted.view.is_current(&inputs, now)) {
            Some(counted) => counted,
            None => {
                let service = self.clone();
                let round = move |key, requests| service.clone().build_view(key, requests);
                let request = ViewRequest {
                    name: name.to_owned(),
                    scope: scope.clone(),
                    inputs,
                    catalog: catalog.clone(),
                };
                Box::pin(views.builds.join(key, request, round)).await?
            }
        };
        counted.renew_if_stale(now);
        Ok(counted)
    }

    async fn build_view(
        self: Arc<Self>,
        key: ViewKey,
        mut requests: Vec<ViewRequest>,
    ) -> Result<Arc<CountedView>> {
        let request = requests.pop();
        let mut request = request.ok_or_else(|| stopping(ErrorKind::Unavailable))?;
        self.take_latest_inputs(&mut request);
        let (cache, now) = (&self.views.cache, self.now());
        let size = ELEMENTS_PER_ITEM * request.catalog.item_count();

        let mut earlier = cache.get(&key);
        // A view of a catalog that has since been loaded again shares nothing with the new copy.
        if let Some(old) = earlier.take_if(|old| !old.catalog.is_related_to(&request.catalog)) {
            cache.remove(&key);
            retire(size, old);
        }
        match &earlier {
            Some(same) if same.view.is_current(&request.inputs, now) => return Ok(same.clone()),
            Some(_) => {}
            None => _ = self.store.metrics.view_builds.inc(),
        }
        let popularity = request.inputs.popularity.as_ref();
        let popular = popularity.map_or(0, |popularity| popularity.items.len());
        self.learned.spend(popular);

        let (kept, memory) = (earlier.clone(), self.memory.reservation());
        let build = move || CountedView::build(request, kept.as_deref(), now, memory);
        let counted = compute(size + popular, build).await??;
        cache.insert(key, counted.clone(), 0);
        if let Some(earlier) = earlier {
            retire(size + popular, earlier);
        }
        Ok(counted)
    }

    /// Feeds that wait for one view may have come with different copies. The latest suit them all.
    fn take_latest_inputs(&self, request: &mut ViewRequest) {
        let (name, inputs) = (&request.name, &mut request.inputs);
        if let Some(catalog) = self.catalogs.latest(name) {
            inputs.catalog = catalog.contents().clone();
            request.catalog = catalog;
        }
        if let Some(rules) = self.rules.cache.any(name) {
            inputs.blocks = rules.blocks.clone();
        }
        if let Some(popularity) = &mut inputs.popularity
            && let Some(learned) = self.learned.cache.any(name)
        {
            *popularity = learned.popularity.clone();
        }
    }
}
