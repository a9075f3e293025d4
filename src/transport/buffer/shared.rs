//! What the callers and the sending thread share.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::listener::Listener;
use super::queue::{BufferSettings, Queue};

pub(super) struct Shared<L: Listener> {
    pub settings: BufferSettings,
    pub listener: L,
    pub queue: Mutex<Queue<L::Tag>>,
    /// Signals each change that the sending thread or a caller may be waiting for.
    pub changed: Condvar,
}

impl<L: Listener> Shared<L> {
    pub(super) fn wait_while<'a>(
        &self,
        queue: MutexGuard<'a, Queue<L::Tag>>,
        timeout: Duration,
        condition: impl FnMut(&mut Queue<L::Tag>) -> bool,
    ) -> MutexGuard<'a, Queue<L::Tag>> {
        let waited = self.changed.wait_timeout_while(queue, timeout, condition);
        waited.unwrap_or_else(PoisonError::into_inner).0
    }
}
