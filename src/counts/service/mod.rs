//! Operations on distributions.

mod changes;
mod compare;
mod increments;
mod kept;
mod merge;
mod patterns;
mod policies;
mod readers;
mod reads;
mod samples;
mod shared;

use std::sync::{Arc, PoisonError, RwLock};

use compare::Comparisons;
pub use increments::Batch;
use kept::Keeper;
pub(crate) use merge::MergeSources;
pub use patterns::{MatchOptions, MatchPage, RefusedMatch};
pub(crate) use policies::Policies;
use readers::Readers;
pub(crate) use shared::SharedReading;

use super::model::{Policy, StoredDistribution};
use super::store::CountStore;
use crate::error::{Error, Result};
use crate::redis::keys::Kind;
use crate::redis::list_options::ListOptions;
use crate::redis::listing::NamePage;
use crate::support::memory::Budget;
use crate::support::seeds::Seeds;
use crate::watch::service::Watches;

/// [`Service`](crate::Service) documents the methods that it makes public.
pub(crate) struct Counts {
    pub store: Arc<CountStore>,
    pub memory: Budget,
    pub seeds: Arc<Seeds>,
    policies: RwLock<Policies>,
    /// Deleting a distribution or a bin changes its watch too.
    watches: Arc<Watches>,
    pub readers: Arc<Readers>,
    pub comparisons: Comparisons,
    /// The large distributions that were sampled whole.
    sampled: Arc<Keeper<StoredDistribution>>,
}

impl Counts {
    pub(crate) fn new(watches: Arc<Watches>, policies: Policies, seeds: Arc<Seeds>) -> Arc<Self> {
        let memory = watches.memory.clone();
        let store = CountStore::new(watches.store.db.clone(), watches.store.clone());
        Arc::new(Self {
            readers: Readers::new(store.clone(), &memory, seeds.clone()),
            comparisons: Comparisons::new(&store, &memory),
            sampled: Keeper::new(store.clone(), &memory, |source, [stored, _], _| {
                stored.ok_or_else(|| Error::no_distribution(&source.name))
            }),
            store,
            memory,
            seeds,
            policies: RwLock::new(policies),
            watches,
        })
    }

    /// The policy that a distribution of this name gets if it is new.
    pub(crate) fn policy_for_new(&self, name: &str) -> Policy {
        let policies = self.policies.read().unwrap_or_else(PoisonError::into_inner);
        policies.for_new(name)
    }

    #[cfg(feature = "cli")]
    pub(crate) fn replace_policies(&self, policies: Policies) {
        *self
            .policies
            .write()
            .unwrap_or_else(PoisonError::into_inner) = policies;
    }

    pub(crate) async fn list(&self, options: &ListOptions) -> Result<NamePage> {
        self.store.db.list_kind(Kind::Distribution, options).await
    }

    /// The time by Redis's clock, in Unix seconds.
    pub(crate) fn now(&self) -> f64 {
        self.store.db.clock.now()
    }
}
