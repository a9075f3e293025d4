//! Passing draws to other threads while many feeds wait.
//!
//! A ranked draw is most of the work of a feed, and the server may have fewer threads than there are
//! cores. Passing one on takes time, though, so a server that keeps up does not.

use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::{Semaphore, SemaphorePermit};

/// The server counts as busy from this many feeds under way.
const BUSY_FEEDS: usize = 16;
/// With fewer, a spare core idles while its thread is woken. More would keep long computations waiting.
const HELPERS: usize = 4;

pub(super) struct Helpers {
    feeds: AtomicUsize,
    free: Semaphore,
}

/// Counts one feed as under way until it is dropped.
pub(super) struct UnderWay<'a>(&'a Helpers);

impl Helpers {
    pub(super) fn new() -> Self {
        Self {
            feeds: AtomicUsize::new(0),
            free: Semaphore::new(HELPERS),
        }
    }

    pub(super) fn count_feed(&self) -> UnderWay<'_> {
        self.feeds.fetch_add(1, Ordering::Relaxed);
        UnderWay(self)
    }

    /// The right to pass one draw on, if the server is busy and a helper is free.
    pub(super) fn claim(&self) -> Option<SemaphorePermit<'_>> {
        let is_busy = self.feeds.load(Ordering::Relaxed) >= BUSY_FEEDS;
        is_busy.then(|| self.free.try_acquire().ok()).flatten()
    }
}

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        self.0.feeds.fetch_sub(1, Ordering::Relaxed);
    }
}
