//! The budget's counters: admitting requests, and evicting from the caches to make room.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, Weak};

use prometheus_client::metrics::counter::Counter;
use prometheus_client::registry::Registry;

use super::system;
use crate::error::{Error, Result};
use crate::limits::MIB;
use crate::support::metrics::{encode, gauge};
use crate::support::sync::lock;

/// Requests are counted in blocks. A reservation within one block is not counted at all, so a small
/// request is never refused and does not contend for the shared counter.
pub(crate) const BLOCK_BYTES: usize = 64 * 1024;
const SETTING: &str = "--memory-mib (Config::memory_bytes)";

/// The memory of one service. Clones share it.
#[derive(Clone)]
pub(crate) struct Budget(Arc<Accounts>);

struct Accounts {
    limit: usize,
    /// The sum of all reservations and charges.
    used: AtomicUsize,
    /// The part of `used` that no cache entry holds.
    pinned: AtomicUsize,
    /// Counts the uses of cache entries, which puts those of all caches in one order.
    uses: AtomicU64,
    /// The lock is held throughout an eviction, so that two threads do not both evict for one shortage.
    caches: Mutex<Vec<Weak<dyn Evictable>>>,
    refusals: Counter,
    evictions: Counter,
}

/// A cache, as the budget sees it.
pub(super) trait Evictable: Send + Sync {
    /// When its least recently used entry was last used, by the budget's count of uses.
    fn oldest_use(&self) -> Option<u64>;
    fn evict_oldest(&self);
}

impl Budget {
    /// A budget of this many bytes, or the default one.
    pub(crate) fn new(limit: Option<usize>) -> Self {
        let limit = limit.unwrap_or_else(system::default_budget);
        Self(Arc::new(Accounts {
            // The cap keeps the sums below from overflowing.
            limit: limit.clamp(MIB, usize::MAX / 4),
            used: 0.into(),
            pinned: 0.into(),
            uses: 0.into(),
            caches: Mutex::default(),
            refusals: Counter::default(),
            evictions: Counter::default(),
        }))
    }

    pub(crate) fn limit(&self) -> usize {
        self.0.limit
    }

    pub(crate) fn metrics(&self) -> String {
        let mut registry = Registry::with_prefix("forgettable_memory");
        for (name, help, bytes) in [
            ("budget_bytes", "The memory budget", self.limit()),
            ("used_bytes", "Held by requests and caches", self.used()),
            ("cached_bytes", "The part that caches hold", self.cached()),
        ] {
            gauge(&mut registry, name, help).set(bytes as i64);
        }
        let refusals = self.0.refusals.clone();
        registry.register("refusals", "Refusals for want of memory", refusals);
        let evictions = self.0.evictions.clone();
        registry.register("evictions", "Cache entries evicted for room", evictions);
        encode(&registry)
    }

    pub(super) fn used(&self) -> usize {
        self.0.used.load(Relaxed)
    }

    pub(super) fn pinned(&self) -> usize {
        self.0.pinned.load(Relaxed)
    }

    #[cfg(test)]
    pub(super) fn evictions(&self) -> u64 {
        self.0.evictions.get()
    }

    pub(super) fn cached(&self) -> usize {
        self.used().saturating_sub(self.pinned())
    }

    pub(super) fn register_cache(&self, cache: Weak<dyn Evictable>) {
        lock(&self.0.caches).push(cache);
    }

    /// Returns a number that is higher than that of any earlier use of a cache entry.
    pub(super) fn next_use(&self) -> u64 {
        self.0.uses.fetch_add(1, Relaxed)
    }

    /// Notes that no cache entry holds these bytes any more.
    pub(super) fn pin(&self, bytes: usize) {
        self.0.pinned.fetch_add(bytes, Relaxed);
    }

    /// Notes that a cache entry now holds these bytes, so they can be evicted.
    pub(super) fn unpin(&self, bytes: usize) {
        self.0.pinned.fetch_sub(bytes, Relaxed);
    }

    /// Notes that something which took `before` bytes now takes `after`.
    pub(super) fn recount(&self, before: usize, after: usize, is_pinned: bool) {
        // An addition wraps around, so this one also serves to subtract.
        let change = after.wrapping_sub(before);
        self.0.used.fetch_add(change, Relaxed);
        if is_pinned {
            self.0.pinned.fetch_add(change, Relaxed);
        }
    }

    /// Counts `more` bytes for a reservation that has `held`, and evicts what that takes. A request
    /// that would not fit beside the other requests is refused before anything is evicted.
    pub(super) fn take(&self, held: usize, more: usize) -> Result<()> {
        self.check_size(held.saturating_add(more))?;
        let admit = |pinned| self.admits(pinned, held, more).then(|| pinned + more);
        self.refuse_unless(|| self.0.pinned.fetch_update(Relaxed, Relaxed, admit).is_ok())?;
        self.0.used.fetch_add(more, Relaxed);
        if !self.evict_to_fit() {
            // Requests are still using what was evicted.
            self.recount(more, 0, true);
            return Err(self.refusal());
        }
        Ok(())
    }

    pub(super) fn check_room(&self, held: usize, more: usize) -> Result<()> {
        self.check_size(held.saturating_add(more))?;
        self.refuse_unless(|| self.admits(self.pinned(), held, more))
    }

    /// Refuses a request unless it `is_admitted`. An evicted value is pinned while another thread
    /// frees it, so a request that fails is tried again after any eviction that is under way.
    fn refuse_unless(&self, is_admitted: impl Fn() -> bool) -> Result<()> {
        if is_admitted() {
            return Ok(());
        }
        let _no_eviction = lock(&self.0.caches);
        if is_admitted() {
            return Ok(());
        }
        Err(self.refusal())
    }

    pub(super) fn check_size(&self, bytes: usize) -> Result<()> {
        if bytes <= self.limit() {
            return Ok(());
        }
        self.0.refusals.inc();
        Err(Error::too_large(format!(
            "this needs over {} MiB of memory, which is all that one request may have; \
             send or ask for less at once, or raise {SETTING}",
            self.limit() / MIB
        )))
    }

    fn admits(&self, pinned: usize, held: usize, more: usize) -> bool {
        let limit = self.limit();
        // The last eighth is kept for modest requests, so that a few huge ones cannot stop them.
        let spare = limit / 8;
        let is_modest = held + more <= limit / 64;
        let is_alone = pinned.saturating_sub(held) <= spare;
        let most = if is_modest || is_alone {
            limit
        } else {
            limit - spare
        };
        pinned + more <= most
    }

    pub(super) fn refusal(&self) -> Error {
        self.0.refusals.inc();
        Error::over_budget(format!(
            "too many large requests are under way for the {} MiB of {SETTING}; try again shortly",
            self.limit() / MIB
        ))
    }

    /// Evicts one entry at a time, the least recently used of all caches first, until the budget
    /// holds. Returns whether it does. The caller must not hold the lock of a cache or a charge.
    ///
    /// Entries are freed on this thread, so that their memory is back before the caller allocates.
    pub(super) fn evict_to_fit(&self) -> bool {
        if self.used() <= self.limit() {
            return true;
        }
        let caches = lock(&self.0.caches);
        while self.used() > self.limit() {
            let live = caches.iter().filter_map(Weak::upgrade);
            let candidates = live.filter_map(|cache| Some((cache.oldest_use()?, cache)));
            let Some((_, cache)) = candidates.min_by_key(|(last_use, _)| *last_use) else {
                return false;
            };
            cache.evict_oldest();
            self.0.evictions.inc();
        }
        true
    }
}
