//! Passing draws to other threads while many feeds wait.
//!
//! A ranked draw is most of the work of a feed, and the server may have fewer threads than there are
//! cores. Passing one on takes time, though, so a server that keeps up does not.

use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::support::sync::OnAbort;

/// The server counts as busy from this many feeds under way.
const BUSY_FEEDS: usize = 16;
/// With fewer, a spare core idles while its thread is woken. More would keep long computations waiting.
const HELPERS: usize = 4;

pub(super) struct Helpers {
    feeds: AtomicUsize,
    free: Semaphore,
}

impl Helpers {
    pub(super) fn new() -> Self {
        Self {
            feeds: AtomicUsize::new(0),
            free: Semaphore::new(HELPERS),
        }
    }

    /// Counts one feed as under way until the guard is dropped.
    pub(super) fn count_feed(&self) -> OnAbort<impl FnOnce()> {
        self.feeds.fetch_add(1, Ordering::Relaxed);
        OnAbort::new(|| {
            self.feeds.fetch_sub(1, Ordering::Relaxed);
        })
    }

    /// The right to pass one draw on, if the server is busy and a helper is free.
    pub(super) fn claim(&self) -> Option<SemaphorePermit<'_>> {
        let is_busy = self.feeds.load(Ordering::Relaxed) >= BUSY_FEEDS;
        is_busy.then(|| self.free.try_acquire().ok()).flatten()
    }
}
