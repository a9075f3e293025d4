//! Waiting for something that sends no notice.

use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_millis(20);

/// Repeats `attempt` until it returns a value. Returns `None` once `timeout` has passed.
pub(super) async fn poll<T>(timeout: Duration, attempt: impl AsyncFn() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    loop {
        let found = attempt().await;
        if found.is_some() || started.elapsed() >= timeout {
            return found;
        }
        tokio::time::sleep(INTERVAL).await;
    }
}
