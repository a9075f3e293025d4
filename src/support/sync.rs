//! Small helpers for locks and tasks.

use std::num::NonZero;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::Semaphore;

use crate::error::{Error, ErrorKind, Result};

/// Work on fewer bins, items or events than this is done inline; more would stall other
/// requests on the same thread.
pub(crate) const LARGEST_INLINE_WORK: usize = 5_000;

/// Limits the large computations that run at once. Tokio would start up to 512 threads for them, each
/// with a stack and working memory. A few more than the cores keep short ones from waiting for long ones.
static COMPUTATIONS: LazyLock<Semaphore> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    Semaphore::new(cores + 6)
});

/// Locks a mutex even if a panic has poisoned it. Every lock in this crate guards data that is
/// valid between any two statements, so there is no half-made state to protect.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether work on `size` elements is quick enough for an async thread.
pub(crate) fn is_small(size: usize) -> bool {
    size <= LARGEST_INLINE_WORK
}

/// Runs a computation over `size` elements, off the async threads if it is large.
pub(crate) async fn compute<T: Send + 'static>(
    size: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    if is_small(size) {
        return Ok(work());
    }
    let permit = COMPUTATIONS.acquire().await;
    let running = tokio::task::spawn_blocking(move || {
        let _permit = permit;
        work()
    });
    running.await.map_err(|_| stopping(ErrorKind::Unavailable))
}

/// Runs a write of several steps to its end, even if the caller stops waiting.
pub(crate) async fn uninterrupted<T: Send + 'static>(
    write: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    let done = tokio::spawn(write).await;
    done.unwrap_or_else(|_| Err(stopping(ErrorKind::OutcomeUnknown)))
}

/// Spawns a task that sleeps for `interval` and then runs `work`, until `owner` is dropped.
/// The task holds `owner` only while it works, so it does not keep it alive.
pub(crate) fn every<T, Work>(
    interval: Duration,
    owner: &Arc<T>,
    mut work: impl FnMut(Arc<T>) -> Work + Send + 'static,
) where
    T: Send + Sync + 'static,
    Work: Future<Output = ()> + Send,
{
    let owner = Arc::downgrade(owner);
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(interval).await;
            let Some(owner) = owner.upgrade() else {
                return;
            };
            work(owner).await;
        }
    });
}

/// The error for a task that ended without an answer.
pub(crate) fn stopping(kind: ErrorKind) -> Error {
    Error::new(kind, "the service is stopping")
}

/// Runs a cleanup if its task panics or is dropped before calling [`OnAbort::finish`].
pub(crate) struct OnAbort<Cleanup: FnOnce()>(Option<Cleanup>);

impl<Cleanup: FnOnce()> OnAbort<Cleanup> {
    pub(crate) fn new(cleanup: Cleanup) -> Self {
        Self(Some(cleanup))
    }

    /// Says that the task ended normally, so the cleanup must not run.
    pub(crate) fn finish(mut self) {
        self.0 = None;
    }
}

impl<Cleanup: FnOnce()> Drop for OnAbort<Cleanup> {
    fn drop(&mut self) {
        if let Some(cleanup) = self.0.take() {
            cleanup();
        }
    }
}
