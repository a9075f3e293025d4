//! Freeing large values off the async threads.

use std::sync::Arc;
use std::time::Duration;

use crate::support::sync::{compute, is_small};

/// Frees a value of `size` items that has left its cache. Freeing a million takes too long for an
/// async thread, so this waits up to a second for the feeds that still use the value, and then
/// frees it elsewhere.
pub(super) fn retire<T: Send + Sync + 'static>(size: usize, value: Arc<T>) {
    if is_small(size) {
        return;
    }
    tokio::spawn(async move {
        for _ in 0..50 {
            if Arc::strong_count(&value) == 1 {
                break;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        compute(size, move || drop(value)).await
    });
}
