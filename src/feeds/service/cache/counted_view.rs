//! Counting views against the memory budget.

use std::sync::{Arc, OnceLock};

use super::counted_catalog::CountedCatalog;
use super::retire::retire;
use crate::error::Result;
use crate::feeds::model::Key;
use crate::feeds::model::ranking::{Scope, ScopeKey, View, ViewInputs};
use crate::support::memory::{Budget, Cacheable, Charge, Lru, Reservation};
use crate::support::sync::compute;

/// What a base takes, however few items it has.
const BYTES_PER_BASE: usize = 1_024;

/// The catalog's name, and the scope.
pub(super) type ViewKey = (Key, ScopeKey);

/// The cached views. The view cache adds them, and the catalog cache removes those of an old catalog.
pub(crate) struct ViewTable(pub(super) Lru<ViewKey, Arc<CountedView>>);

pub(super) struct ViewRequest {
    pub name: String,
    pub scope: Scope,
    pub inputs: ViewInputs,
    /// The catalog in `inputs`.
    pub catalog: Arc<CountedCatalog>,
}

/// A view that counts against the budget for as long as it lives, with all that it keeps alive.
pub(crate) struct CountedView {
    pub view: Arc<View>,
    pub(super) catalog: Arc<CountedCatalog>,
    base: Arc<CountedBase>,
    charge: Charge,
}

/// The accounting of a base, which successive views share.
struct CountedBase {
    /// The snapshot that it was made from, whose items it keeps.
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

impl ViewTable {
    pub(crate) fn new(budget: &Budget) -> Arc<Self> {
        Arc::new(Self(Lru::new(budget)))
    }

    /// Drops the views of a catalog that was replaced or deleted, since they keep its items in memory.
    pub(super) fn remove_catalog(&self, name: &str) {
        let catalog = Key::of(name);
        for view in self.0.remove_where(|key| key.0 == catalog) {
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
    pub(super) fn build(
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
    pub(super) fn renew_if_stale(self: &Arc<Self>, now: f64) {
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
