//! The things in a distribution that can depart from their normal.

use super::codec::stored;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Source {
    key: u32,
}
stored!(Source: key);

impl Source {
    pub(super) const TOTAL: Self = Self { key: 0 };
    /// The total, against its normal before a lasting fall.
    pub(super) const FORMER_TOTAL: Self = Self { key: 1 };
    pub(super) const JOB: Self = Self { key: 2 };

    pub(super) fn bin(name: &str) -> Self {
        Self::bin_by_hash(xxhash_rust::xxh3::xxh3_64(name.as_bytes()) as u32)
    }

    pub(super) fn bin_by_hash(hash: u32) -> Self {
        Self { key: hash.max(3) }
    }

    pub(super) fn is_bin(self) -> bool {
        self.key > Self::JOB.key
    }
}
