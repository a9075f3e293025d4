//! Caches of what was fetched by name, which know how fresh each value is.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64;

use super::coalescer::Coalescer;
use super::memory::{Budget, Cacheable, Charge, Lru};
use crate::error::Result;

const EPOCHS: usize = 256;

/// A cache that its owner fills.
pub(crate) struct Cache<V: Cacheable> {
    entries: Lru<String, Stamped<V>>,
    /// Counters of invalidations, each shared by the names that hash to it. Removing the entry
    /// alone would not do, because a fetch that began before the change could put it back.
    epochs: [AtomicU64; EPOCHS],
}

/// The time and the epoch at which a fetch began.
#[derive(Clone, Copy)]
pub(crate) struct Stamp {
    epoch: u64,
    ticks: f64,
}

#[derive(Clone)]
struct Stamped<V> {
    value: V,
    stamp: Stamp,
}

impl Stamp {
    fn is_within(self, max_age: f64, ticks: f64) -> bool {
        (0.0..=max_age).contains(&(ticks - self.ticks))
    }
}

impl<V: Cacheable> Cacheable for Stamped<V> {
    fn charge(&self) -> Option<&Charge> {
        self.value.charge()
    }
}

impl<V: Cacheable> Cache<V> {
    pub(crate) fn new(budget: &Budget) -> Self {
        Self {
            entries: Lru::new(budget),
            epochs: [const { AtomicU64::new(0) }; EPOCHS],
        }
    }

    fn epoch(&self, name: &str) -> &AtomicU64 {
        &self.epochs[xxh3_64(name.as_bytes()) as usize % EPOCHS]
    }

    /// A stamp for [`Cache::insert`]. It must be taken before the value is fetched.
    pub(crate) fn stamp(&self, name: &str, ticks: f64) -> Stamp {
        let epoch = self.epoch(name).load(Ordering::SeqCst);
        Stamp { epoch, ticks }
    }

    pub(crate) fn insert(&self, name: &str, value: V, stamp: Stamp) {
        let stamped = Stamped { value, stamp };
        self.entries.insert(name.to_owned(), stamped, name.len());
    }

    /// The value, if it is at most `max_age` seconds old and has not been invalidated.
    pub(crate) fn fresh(&self, name: &str, ticks: f64, max_age: f64) -> Option<V> {
        let Stamped { value, stamp } = self.entries.get(name)?;
        (self.is_valid(name, stamp) && stamp.is_within(max_age, ticks)).then_some(value)
    }

    /// Whether the name has not been invalidated since the stamp was taken.
    pub(crate) fn is_valid(&self, name: &str, stamp: Stamp) -> bool {
        stamp.epoch == self.epoch(name).load(Ordering::SeqCst)
    }

    /// The value, however old.
    pub(crate) fn any(&self, name: &str) -> Option<V> {
        Some(self.entries.get(name)?.value)
    }

    /// Stops the value from being fresh, but keeps it for [`Cache::any`].
    pub(crate) fn expire(&self, name: &str) {
        self.epoch(name).fetch_add(1, Ordering::SeqCst);
    }

    pub(crate) fn invalidate(&self, name: &str) {
        self.expire(name);
        self.remove(name);
    }

    pub(crate) fn remove(&self, name: &str) {
        self.entries.remove(name);
    }

    pub(crate) fn bytes(&self) -> usize {
        self.entries.bytes()
    }
}

/// A [`Cache`] that fills itself: it returns a fresh value, or else loads one.
///
/// Concurrent callers share a load, but never one that is in flight, so each sees its own writes.
pub(crate) struct LoadingCache<V: Cacheable> {
    shared: Arc<TimedCache<V>>,
    /// Each request is the caller's `max_age`.
    loads: Coalescer<String, Duration, V>,
}

struct TimedCache<V: Cacheable> {
    cache: Cache<V>,
    ticks: Box<dyn Fn() -> f64 + Send + Sync>,
}

impl<V: Cacheable> TimedCache<V> {
    fn fresh(&self, name: &str, max_age: Duration) -> Option<V> {
        if max_age.is_zero() {
            return None;
        }
        self.cache
            .fresh(name, (self.ticks)(), max_age.as_secs_f64())
    }
}

impl<V: Cacheable> LoadingCache<V> {
    /// `ticks` is the clock by which values age, in seconds.
    pub(crate) fn new(budget: &Budget, ticks: impl Fn() -> f64 + Send + Sync + 'static) -> Self {
        let shared = TimedCache {
            cache: Cache::new(budget),
            ticks: Box::new(ticks),
        };
        Self {
            shared: Arc::new(shared),
            loads: Coalescer::default(),
        }
    }

    /// Returns a value that is at most `max_age` old. If there is none, it caches what `load` returns.
    /// `load` is given `owner`, the name, and the stale value if there is one.
    pub(crate) async fn get<Owner, Loading>(
        &self,
        name: &str,
        max_age: Duration,
        owner: &Arc<Owner>,
        load: fn(Arc<Owner>, String, Option<V>) -> Loading,
    ) -> Result<V>
    where
        Owner: Send + Sync + 'static,
        Loading: Future<Output = Result<V>> + Send + 'static,
    {
        if let Some(value) = self.fresh(name, max_age) {
            return Ok(value);
        }
        let shared = self.shared.clone();
        let owner = owner.clone();
        let round = move |name: String, max_ages: Vec<Duration>| {
            let shared = shared.clone();
            let owner = owner.clone();
            async move {
                // The round before this one may have left a value that suits every caller.
                let max_age = max_ages.into_iter().min().unwrap_or_default();
                if let Some(value) = shared.fresh(&name, max_age) {
                    return Ok(value);
                }
                let stamp = shared.cache.stamp(&name, (shared.ticks)());
                let value = load(owner, name.clone(), shared.cache.any(&name)).await?;
                shared.cache.insert(&name, value.clone(), stamp);
                Ok(value)
            }
        };
        // Boxed, so that the future of a cache hit stays small.
        Box::pin(self.loads.join(name.to_owned(), max_age, round)).await
    }

    /// The value, if it is at most `max_age` old and has not expired. None is fresh at an age of zero.
    pub(crate) fn fresh(&self, name: &str, max_age: Duration) -> Option<V> {
        self.shared.fresh(name, max_age)
    }

    /// As [`LoadingCache::fresh`], but the value may have expired.
    pub(crate) fn recent(&self, name: &str, max_age: Duration) -> Option<V> {
        let Stamped { value, stamp } = self.entries.get(name)?;
        let is_recent = stamp.is_within(max_age.as_secs_f64(), (self.shared.ticks)());
        (is_recent && !max_age.is_zero()).then_some(value)
    }
}

impl<V: Cacheable> Deref for LoadingCache<V> {
    type Target = Cache<V>;

    fn deref(&self) -> &Cache<V> {
        &self.shared.cache
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::Semaphore;

    use super::*;

    impl Cacheable for u64 {
        fn charge(&self) -> Option<&Charge> {
            None
        }
    }

    struct Source {
        value: AtomicU64,
        /// A load that has read the value waits for a permit.
        gate: Semaphore,
    }

    async fn load(source: Arc<Source>, _: String, _: Option<u64>) -> Result<u64> {
        let value = source.value.load(Ordering::SeqCst);
        drop(source.gate.acquire().await);
        Ok(value)
    }

    #[tokio::test]
    async fn a_caller_sees_a_write_that_a_load_in_flight_has_missed() {
        let cache = LoadingCache::new(&Budget::new(Some(0)), || 0.0);
        let source = Arc::new(Source {
            value: 1.into(),
            gate: Semaphore::new(0),
        });
        let get = || cache.get("name", Duration::MAX, &source, load);
        let writer = async {
            // The first caller's load runs up to the gate.
            tokio::task::yield_now().await;
            source.value.store(2, Ordering::SeqCst);
            cache.expire("name");
            let open = async { source.gate.add_permits(1) };
            tokio::join!(get(), open).0
        };
        assert_eq!(tokio::join!(get(), writer), (Ok(1), Ok(2)));

        source.value.store(3, Ordering::SeqCst);
        assert_eq!(get().await, Ok(2));
    }
}
