//! Keeping what was made of all the bins of large distributions, for as long as those are not written.
//!
//! Scores do not change with time, so a reader needs only to ask Redis whether the sets still have
//! the same version. That costs the same for any size, and the reader sees every write.

use std::sync::Arc;
use std::time::Duration;

use crate::counts::model::StoredDistribution;
use crate::counts::store::{CountStore, LARGEST_SMALL, Version};
use crate::error::Result;
use crate::redis::keys::Kind;
use crate::support::cache::{Cache, Stamp};
use crate::support::coalescer::Coalescer;
use crate::support::memory::{Budget, Cacheable, Charge, Reservation};
use crate::support::sync::compute;

/// After this long the bins are read again in any case, since a version cannot show an edit by hand.
const LONGEST_KEPT_SECONDS: f64 = 600.0;

/// The sets that a value is made of.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Source {
    pub name: String,
    pub second: Option<SecondSet>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum SecondSet {
    Baseline,
    Of(String),
}

impl Source {
    fn names(&self) -> Vec<String> {
        match &self.second {
            Some(SecondSet::Of(other)) => vec![self.name.clone(), other.clone()],
            _ => vec![self.name.clone()],
        }
    }

    fn kinds(&self) -> &'static [Kind] {
        match self.second {
            Some(SecondSet::Baseline) => &[Kind::Distribution, Kind::Baseline],
            _ => &[Kind::Distribution],
        }
    }
}

/// The first set and the second. `None` stands for a missing one.
pub(super) type Sets = [Option<StoredDistribution>; 2];
/// Makes the value, and leaves the reservation, which holds the sets, at the size of that.
type Make<V> = fn(&Source, Sets, &Reservation) -> Result<V>;

pub(super) struct Kept<V> {
    pub value: V,
    pub charge: Charge,
    source: Source,
    /// As it was before the bins were read.
    version: Option<Version>,
    /// For each of the names, from the same moment.
    stamps: Vec<Stamp>,
    read_at_ticks: f64,
}

impl<V: Send + Sync + 'static> Cacheable for Arc<Kept<V>> {
    fn charge(&self) -> Option<&Charge> {
        Some(&self.charge)
    }
}

/// A value, and the present time by Redis's clock.
pub(super) type Current<V> = (Arc<Kept<V>>, f64);

pub(super) struct Keeper<V: Send + Sync + 'static> {
    store: Arc<CountStore>,
    memory: Budget,
    make: Make<V>,
    /// By the first name. An entry's age is the time since it was last found to be current.
    cache: Cache<Arc<Kept<V>>>,
    /// Each request is the caller's `max_age`.
    rounds: Coalescer<Source, Duration, Current<V>>,
}

impl<V: Send + Sync + 'static> Keeper<V> {
    pub(super) fn new(store: Arc<CountStore>, memory: &Budget, make: Make<V>) -> Arc<Self> {
        Arc::new(Self {
            store,
            memory: memory.clone(),
            make,
            cache: Cache::new(memory),
            rounds: Coalescer::default(),
        })
    }

    pub(super) fn invalidate(&self, name: &str) {
        self.cache.invalidate(name);
    }

    /// A value that lacks no write from before `max_age` ago.
    pub(super) async fn get(
        self: &Arc<Self>,
        source: Source,
        max_age: Duration,
    ) -> Result<Current<V>> {
        if let Some(current) = self.recent(&source, max_age) {
            return Ok(current);
        }
        let keeper = self.clone();
        let round = move |source, max_ages| keeper.clone().renew(source, max_ages);
        self.rounds.join(source, max_age, round).await
    }

    fn recent(&self, source: &Source, max_age: Duration) -> Option<Current<V>> {
        if max_age.is_zero() {
            return None;
        }
        let kept = self.cached(source, max_age.as_secs_f64())?;
        Some((kept, self.store.db.clock.now()))
    }

    fn cached(&self, source: &Source, max_age: f64) -> Option<Arc<Kept<V>>> {
        let kept = self
            .cache
            .fresh(&source.name, self.store.db.clock.ticks(), max_age)?;
        let is_valid = |(name, stamp): (&String, &Stamp)| self.cache.is_valid(name, *stamp);
        (kept.source == *source && source.names().iter().zip(&kept.stamps).all(is_valid))
            .then_some(kept)
    }

    async fn renew(self: Arc<Self>, source: Source, max_ages: Vec<Duration>) -> Result<Current<V>> {
        // The round before this one may have left a value that suits every caller.
        let strictest = max_ages.iter().copied().min().unwrap_or_default();
        if let Some(current) = self.recent(&source, strictest) {
            return Ok(current);
        }
        let (clock, names) = (&self.store.db.clock, source.names());
        let ticks = clock.ticks();
        let stamp = self.cache.stamp(&source.name, ticks);
        let stamps = names
            .iter()
            .map(|name| self.cache.stamp(name, ticks))
            .collect();
        let version = self.store.version(&names, source.kinds()).await?;
        if let Some(kept) = self.cached(&source, LONGEST_KEPT_SECONDS)
            && version.is_some()
            && kept.version == version
            && ticks - kept.read_at_ticks <= LONGEST_KEPT_SECONDS
        {
            self.cache.insert(&source.name, kept.clone(), stamp);
            return Ok((kept, clock.now()));
        }

        let memory = self.memory.reservation();
        let sets = self.fetch(&source, &memory).await?;
        let bins = sets.iter().flatten().map(|set| set.scores.len()).sum();
        let now = sets[0].as_ref().map_or_else(|| clock.now(), |set| set.now);
        let make = self.make;
        let making = compute(bins, move || {
            let value = make(&source, sets, &memory)?;
            let bytes = memory.bytes() + size_of::<Kept<V>>() + names.concat().len();
            Ok(Arc::new(Kept {
                value,
                charge: memory.into_charge(bytes),
                source,
                version,
                stamps,
                read_at_ticks: ticks,
            }))
        });
        let kept = making.await.flatten()?;
        if bins > LARGEST_SMALL || max_ages.iter().any(|age| !age.is_zero()) {
            self.cache.insert(&kept.source.name, kept.clone(), stamp);
        }
        Ok((kept, now))
    }

    async fn fetch(&self, source: &Source, memory: &Reservation) -> Result<Sets> {
        let store = &self.store;
        let alone = |name| store.fetch_sets(name, [Kind::Distribution], memory);
        match &source.second {
            None => alone(&source.name).await.map(|[own]| [own, None]),
            Some(SecondSet::Of(other)) => {
                let ([own], [other]) = tokio::try_join!(alone(&source.name), alone(other))?;
                Ok([own, other])
            }
            Some(SecondSet::Baseline) => {
                let kinds = [Kind::Distribution, Kind::Baseline];
                store.fetch_sets(&source.name, kinds, memory).await
            }
        }
    }
}
