//! Counting the snapshots of a catalog against the memory budget.
//!
//! A change makes a new snapshot that shares most of its memory with the last one. Views and
//! requests keep older snapshots alive, so all the snapshots that come from one load have one
//! charge. It covers the newest of them in full, and of each older one what the next no longer
//! shares.

use std::ops::Deref;
use std::sync::{Arc, Mutex};

use crate::error::Result;
use crate::feeds::model::{Catalog, Item, ItemChange};
use crate::support::memory::{Charge, Reservation};
use crate::support::sync::lock;

/// A catalog keeps no encoded items if it would then take more than one of this many parts of the
/// budget.
const BUDGET_PARTS: usize = 4;

/// A snapshot of a catalog that counts against the budget for as long as it lives.
pub(crate) struct CountedCatalog {
    catalog: Arc<Catalog>,
    /// It comes last, so that the catalog is freed before it stops counting.
    membership: Membership,
}

/// The live snapshots that come from one load.
struct Lineage {
    /// Oldest first.
    snapshots: Mutex<Vec<Footprint>>,
    charge: Arc<Charge>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Footprint {
    superseded_bytes: u64,
    unshared_bytes: usize,
    heap_bytes: usize,
}

struct Membership {
    lineage: Arc<Lineage>,
    footprint: Footprint,
}

impl CountedCatalog {
    /// Builds a catalog from items that `memory` covers.
    pub(super) fn build(items: Vec<Item>, memory: Reservation) -> Result<Arc<Self>> {
        memory.grow(Catalog::bytes_to_build(&items))?;
        let mut catalog = Catalog::new(items);
        if catalog.heap_bytes() > memory.budget().limit() / BUDGET_PARTS {
            catalog.forgo_encodings();
        }
        let lineage = Lineage {
            snapshots: Mutex::default(),
            charge: Arc::new(memory.into_charge(catalog.heap_bytes())),
        };
        Ok(Self::join(Arc::new(lineage), catalog))
    }

    pub(super) fn changed(&self, changes: Vec<ItemChange>) -> Arc<Self> {
        let lineage = self.membership.lineage.clone();
        Self::join(lineage, self.catalog.changed(changes))
    }

    fn join(lineage: Arc<Lineage>, catalog: Catalog) -> Arc<Self> {
        let footprint = Footprint {
            superseded_bytes: catalog.superseded_bytes(),
            unshared_bytes: catalog.unshared_bytes(),
            heap_bytes: catalog.heap_bytes(),
        };
        lineage.edit(|snapshots| {
            let index = snapshots.partition_point(|snapshot| *snapshot < footprint);
            snapshots.insert(index, footprint);
        });
        Arc::new(Self {
            catalog: Arc::new(catalog),
            membership: Membership { lineage, footprint },
        })
    }

    /// The catalog alone. The caller must keep `self` for as long, or it is no longer counted.
    pub(crate) fn contents(&self) -> &Arc<Catalog> {
        &self.catalog
    }

    pub(super) fn charge(&self) -> &Arc<Charge> {
        &self.membership.lineage.charge
    }

    /// Whether both come from one load, and so share memory.
    pub(super) fn is_related_to(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.membership.lineage, &other.membership.lineage)
    }

    /// Whether keeping this snapshot beside a later one adds a quarter or more to the charge.
    pub(super) fn is_far_behind(&self, later: &Self) -> bool {
        let own = self.membership.footprint;
        own.superseded_by(later.membership.footprint) > own.heap_bytes / 4
    }
}

impl Deref for CountedCatalog {
    type Target = Catalog;

    fn deref(&self) -> &Catalog {
        &self.catalog
    }
}

impl Footprint {
    fn superseded_by(self, later: Self) -> usize {
        let bytes = later.superseded_bytes.saturating_sub(self.superseded_bytes);
        bytes.min(self.heap_bytes as u64) as usize
    }
}

impl Lineage {
    fn edit(&self, change: impl FnOnce(&mut Vec<Footprint>)) {
        let mut snapshots = lock(&self.snapshots);
        change(&mut snapshots);
        let newest = snapshots.last().map_or(0, |snapshot| snapshot.heap_bytes);
        let older = snapshots.windows(2).map(|pair| {
            let bytes = pair[0].unshared_bytes + pair[0].superseded_by(pair[1]);
            bytes.min(pair[0].heap_bytes)
        });
        self.charge.set(newest + older.sum::<usize>());
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        self.lineage.edit(|snapshots| {
            if let Ok(index) = snapshots.binary_search(&self.footprint) {
                snapshots.remove(index);
            }
        });
    }
}
