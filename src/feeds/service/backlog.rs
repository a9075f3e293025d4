//! What an instance holds back for about a second, so that a feed never waits to be counted.

use std::sync::Mutex;

use foldhash::HashMap;
use tokio::sync::{Mutex as Turns, MutexGuard as Turn};

use crate::feeds::model::Fingerprint;
use crate::feeds::model::learning::Impressions;
use crate::support::memory::{Budget, Charge};
use crate::support::sync::lock;

pub(super) struct Backlog {
    budget: Budget,
    by_catalog: Mutex<HashMap<String, Pending>>,
    /// Catalogs share these by the hashes of their names.
    turns: [Turns<()>; 64],
}

pub(super) struct Pending {
    /// The tick at which it began.
    pub since: f64,
    pub impressions: Impressions,
    /// How many events of feedback have come since.
    pub events: usize,
    charge: Charge,
}

impl Backlog {
    pub(super) fn new(budget: &Budget) -> Self {
        Self {
            budget: budget.clone(),
            by_catalog: Mutex::default(),
            turns: std::array::from_fn(|_| Turns::default()),
        }
    }

    pub(super) fn change<T>(
        &self,
        name: &str,
        now: f64,
        change: impl FnOnce(&mut Pending) -> T,
    ) -> T {
        let mut all = lock(&self.by_catalog);
        let pending = match all.get_mut(name) {
            Some(pending) => pending,
            None => all.entry(name.to_owned()).or_insert(Pending {
                since: now,
                impressions: Impressions::default(),
                events: 0,
                charge: self.budget.charge(size_of::<Pending>() + name.len()),
            }),
        };
        let before = pending.impressions.heap_bytes();
        let outcome = change(pending);
        let after = pending.impressions.heap_bytes();
        if after > before {
            pending.charge.add(after - before);
        }
        outcome
    }

    pub(super) fn catalogs_from_before(&self, tick: f64) -> Vec<String> {
        let all = lock(&self.by_catalog);
        all.iter()
            .filter(|(_, pending)| pending.since <= tick)
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// Waits until nobody else is writing a catalog's backlog.
    pub(super) async fn turn(&self, name: &str) -> Turn<'_, ()> {
        self.turns[Fingerprint::of(name).0 as usize % self.turns.len()]
            .lock()
            .await
    }

    pub(super) fn take(&self, name: &str) -> Option<Pending> {
        lock(&self.by_catalog).remove(name)
    }
}
