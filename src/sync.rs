//! Small helpers for locks and tasks.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::error::{Error, ErrorKind, Result};

/// Work on fewer bins, items or events than this is done in place; more would stall other
/// requests on the same thread.
const LARGEST_INLINE_WORK: usize = 5_000;

/// Every lock here guards data that is valid between any two statements, so poison means nothing.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs a computation over `size` elements, off the async threads if it is large.
pub(crate) async fn compute<T: Send + 'static>(
    size: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    if size <= LARGEST_INLINE_WORK {
        return Ok(work());
    }
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|_| stopping(ErrorKind::Unavailable))
}

/// Runs a write of several steps to its end, even if the caller stops waiting.
pub(crate) async fn uninterrupted<T: Send + 'static>(
    write: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    let done = tokio::spawn(write).await;
    done.unwrap_or_else(|_| Err(stopping(ErrorKind::OutcomeUnknown)))
}

/// The error for a task that ended without an answer.
pub(crate) fn stopping(kind: ErrorKind) -> Error {
    Error::new(kind, "the service is stopping")
}
