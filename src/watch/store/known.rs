//! The names that this instance has found to be watched.
//!
//! Only Redis knows a distribution's policy, but a call must name its keys beforehand. An increment
//! to a name that is listed here brings the keys of a watch. Any other goes without them, at no
//! extra cost, and is sent again if the distribution turns out to be watched.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use xxhash_rust::xxh3::xxh3_64;

/// This is 1 MiB. With a million names in it, one other name in nine brings keys that it does not need.
const WORDS: usize = 1 << 17;

/// A Bloom filter with one hash function. It takes no memory until the first bit is set.
#[derive(Default)]
pub(crate) struct KnownWatches(OnceLock<Box<[AtomicU64]>>);

fn bit_of(name: &str) -> (usize, u64) {
    let hash = xxh3_64(name.as_bytes());
    ((hash >> 6) as usize % WORDS, 1 << (hash % 64))
}

impl KnownWatches {
    pub(crate) fn insert(&self, name: &str) {
        let empty = || (0..WORDS).map(|_| AtomicU64::new(0)).collect();
        let (word, bit) = bit_of(name);
        self.0.get_or_init(empty)[word].fetch_or(bit, Ordering::Relaxed);
    }

    pub(crate) fn may_hold(&self, name: &str) -> bool {
        self.0.get().is_some_and(|words| {
            let (word, bit) = bit_of(name);
            words[word].load(Ordering::Relaxed) & bit != 0
        })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.get().is_none()
    }
}
