//! Redis's time as this instance knows it, or a test's.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use crate::time::{ManualClock, system_now};

/// A reading that took longer than this to arrive is too vague to use.
const LONGEST_ROUND_TRIP_SECONDS: f64 = 1.0;

pub(crate) struct Clock {
    manual: Option<ManualClock>,
    started: Instant,
    /// Redis's time at `started`, as the bits of an `f64`.
    offset: AtomicU64,
}

impl Clock {
    pub(crate) fn new(manual: Option<ManualClock>) -> Self {
        Self {
            manual,
            started: Instant::now(),
            offset: AtomicU64::new(system_now().to_bits()),
        }
    }

    /// An estimate, for checking requests. What is stored uses the time inside Redis.
    pub(crate) fn now(&self) -> f64 {
        match &self.manual {
            Some(clock) => clock.now(),
            None => self.ticks() + f64::from_bits(self.offset.load(Ordering::Relaxed)),
        }
    }

    pub(crate) fn is_manual(&self) -> bool {
        self.manual.is_some()
    }

    /// Seconds that never step, for the ages of cached answers.
    pub(crate) fn ticks(&self) -> f64 {
        let real = || self.started.elapsed().as_secs_f64();
        self.manual.as_ref().map_or_else(real, ManualClock::now)
    }

    /// Sets the clock by a time that Redis gave. `asked` is the tick at which it was asked.
    pub(crate) fn observe(&self, redis_time: f64, asked: f64) {
        let answered = self.ticks();
        if answered - asked <= LONGEST_ROUND_TRIP_SECONDS {
            let offset = redis_time - (asked + answered) / 2.0;
            self.offset.store(offset.to_bits(), Ordering::Relaxed);
        }
    }

    /// The first argument of every script.
    pub(crate) fn argument(&self) -> String {
        let manual = self.manual.as_ref();
        manual.map_or_else(String::new, |clock| clock.now().to_string())
    }
}
