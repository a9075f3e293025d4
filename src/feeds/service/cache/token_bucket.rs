//! Limiting how much optional work is done in a second.

use std::sync::Mutex;
use std::time::Instant;

use crate::support::sync::lock;

pub(crate) struct TokenBucket {
    per_second: f64,
    capacity: f64,
    /// The tokens, and when they were counted.
    level: Mutex<(f64, Instant)>,
}

impl TokenBucket {
    pub(crate) fn new(per_second: f64, capacity: f64) -> Self {
        Self {
            per_second,
            capacity,
            level: Mutex::new((capacity, Instant::now())),
        }
    }

    /// Takes tokens, even if that leaves a debt. Returns whether any are left.
    pub(crate) fn take(&self, count: usize) -> bool {
        let (tokens, counted_at) = &mut *lock(&self.level);
        let now = Instant::now();
        let earned = self.per_second * (now - *counted_at).as_secs_f64();
        let left = (*tokens + earned).min(self.capacity) - count as f64;
        *tokens = left.max(-self.capacity);
        *counted_at = now;
        left > 0.0
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.take(0)
    }
}
