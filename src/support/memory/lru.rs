//! The one kind of cache. It has no limit of its own: the budget evicts from it when room is needed.

use std::borrow::Borrow;
use std::hash::Hash;
use std::sync::{Arc, Mutex};

use foldhash::fast::RandomState;
use hashlink::LinkedHashMap;

use super::budget::{Budget, Evictable};
use super::charge::Charge;
use crate::support::sync::lock;

/// What the map takes for an entry besides its key and its value: two links, and a slot of the table.
const BYTES_PER_NODE: usize = 64;

/// A value that a cache can hold.
pub(crate) trait Cacheable: Clone + Send + Sync + 'static {
    /// The charge that the value owns, which must always be the same one. A value needs none if it is
    /// so small that it need not count once it is evicted.
    fn charge(&self) -> Option<&Charge>;
}

pub(crate) struct Lru<K, V: Cacheable> {
    entries: Arc<Entries<K, V>>,
    budget: Budget,
}

/// The least recently used comes first.
type Entries<K, V> = Mutex<LinkedHashMap<K, CacheEntry<V>, RandomState>>;

struct CacheEntry<V: Cacheable> {
    value: V,
    last_use: u64,
    /// What the entry takes beyond the value's charge.
    overhead: Charge,
}

impl<V: Cacheable> CacheEntry<V> {
    fn charges(&self) -> impl Iterator<Item = &Charge> {
        self.value.charge().into_iter().chain([&self.overhead])
    }
}

impl<V: Cacheable> Drop for CacheEntry<V> {
    fn drop(&mut self) {
        self.charges().for_each(Charge::remove_holder);
    }
}

impl<K: Eq + Hash + Send + Sync + 'static, V: Cacheable> Lru<K, V> {
    pub(crate) fn new(budget: &Budget) -> Self {
        let entries = Arc::<Entries<K, V>>::default();
        let evictable = Arc::downgrade(&entries);
        budget.register_cache(evictable);
        let budget = budget.clone();
        Self { entries, budget }
    }

    /// Returns a value, and marks it as just used.
    pub(crate) fn get<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        let mut entries = lock(&self.entries);
        let entry = entries.to_back(key)?;
        entry.last_use = self.budget.next_use();
        Some(entry.value.clone())
    }

    /// Adds or replaces a value. `bytes` is what it and its key hold on the heap beyond its charge.
    pub(crate) fn insert(&self, key: K, value: V, bytes: usize) {
        let mut entries = lock(&self.entries);
        let replaced = entries.insert(key, self.entry(value, bytes));
        // Freeing a large value must not hold up the readers of the cache.
        drop(entries);
        drop(replaced);
        self.budget.evict_to_fit();
    }

    /// As [`Lru::get`], but inserts a new value if there is none. Concurrent callers get the same one.
    pub(crate) fn get_or_insert(&self, key: K, bytes: usize, new: impl FnOnce() -> V) -> V {
        if let Some(value) = self.get(&key) {
            return value;
        }
        let value = new();
        let mut entries = lock(&self.entries);
        let entry = entries
            .entry(key)
            .or_insert_with(|| self.entry(value, bytes));
        entry.last_use = self.budget.next_use();
        let value = entry.value.clone();
        drop(entries);
        self.budget.evict_to_fit();
        value
    }

    pub(crate) fn remove<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        let entry = lock(&self.entries).remove(key)?;
        Some(entry.value.clone())
    }

    /// Removes the entries whose keys are unwanted, and returns their values.
    pub(crate) fn remove_where(&self, is_unwanted: impl Fn(&K) -> bool) -> Vec<V> {
        let mut removed = Vec::new();
        lock(&self.entries).retain(|key, entry| {
            let is_kept = !is_unwanted(key);
            if !is_kept {
                removed.push(entry.value.clone());
            }
            is_kept
        });
        removed
    }

    /// The size of all entries. It goes through them, so it is for metrics.
    pub(crate) fn bytes(&self) -> usize {
        let entries = lock(&self.entries);
        let charges = entries.values().flat_map(CacheEntry::charges);
        charges.map(Charge::bytes).sum()
    }

    fn entry(&self, value: V, bytes: usize) -> CacheEntry<V> {
        let overhead = Charge::new(self.budget.clone());
        overhead.set(BYTES_PER_NODE + size_of::<(K, CacheEntry<V>)>() + bytes);
        let entry = CacheEntry {
            value,
            last_use: self.budget.next_use(),
            overhead,
        };
        entry.charges().for_each(Charge::add_holder);
        entry
    }
}

impl<K: Eq + Hash + Send + Sync, V: Cacheable> Evictable for Entries<K, V> {
    fn oldest_use(&self) -> Option<u64> {
        lock(self).front().map(|(_, entry)| entry.last_use)
    }

    fn evict_oldest(&self) {
        let mut entries = lock(self);
        let evicted = entries.pop_front();
        // The map keeps its table and its spare nodes, which nothing counts once the entries are gone.
        if entries.len() < entries.capacity() / 3 {
            entries.shrink_to_fit();
        }
        drop(entries);
        drop(evicted);
    }
}
