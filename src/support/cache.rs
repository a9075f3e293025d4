//! A cache of what was fetched by name, which knows how fresh each value is.

use std::sync::atomic::{AtomicU64, Ordering};

use xxhash_rust::xxh3::xxh3_64;

use super::memory::{Budget, Cacheable, Charge, Lru};

const EPOCHS: usize = 256;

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
        let current = stamp.epoch == self.epoch(name).load(Ordering::SeqCst);
        (current && (0.0..=max_age).contains(&(ticks - stamp.ticks))).then_some(value)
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
