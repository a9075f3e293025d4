//! Short hashes that stand for ids, categories, segments and the values of attributes.

use foldhash::fast::FixedState;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128};

/// A map whose order is the same in every run, as a service with a seed needs.
pub(crate) type IdMap<Value> = std::collections::HashMap<Fingerprint, Value, FixedState>;

/// A 128-bit hash of an id, which stands for the id in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key(u64, u64);

impl Key {
    pub(crate) fn of(id: impl AsRef<[u8]>) -> Self {
        let hash = xxh3_128(id.as_ref());
        Self((hash >> 64) as u64, hash as u64)
    }

    pub(super) fn lowest_with(fingerprint: Fingerprint) -> Self {
        Self(fingerprint.0, 0)
    }

    pub(crate) fn fingerprint(self) -> Fingerprint {
        Fingerprint(self.0)
    }

    /// One of its hexadecimal digits, from the highest. Keys sort in the order of these.
    pub(super) fn digit(self, index: usize) -> usize {
        let half = if index < 16 { self.0 } else { self.1 };
        (half >> (60 - 4 * (index % 16))) as usize % 16
    }
}

/// 64 bits of a hash of a text. What a catalog has learned is stored by these, so that its size
/// does not depend on the length of ids. Two of a million ids clash once in 37 million catalogs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Fingerprint(pub u64);

impl Fingerprint {
    /// Stands for the lack of a category.
    pub(crate) const NONE: Self = Self(0);
    /// Filters, caps and mutes can name an item's categories as the attribute `category`.
    pub(super) const CATEGORY: Self = Self(1);

    pub(crate) fn of(text: &str) -> Self {
        Key::of(text).fingerprint()
    }

    pub(super) fn of_attribute(name: &str) -> Self {
        match name {
            "category" => Self::CATEGORY,
            _ => Self::of(name),
        }
    }

    pub(super) fn of_category(name: &str) -> Self {
        Self::CATEGORY.with_value(name)
    }

    /// The fingerprint of a value of the attribute whose name this stands for.
    ///
    /// `90.0` stands for the same as `90`, as in JSON, since many programs write whole numbers so.
    /// Categories are names, and are told apart as they are written.
    pub(super) fn with_value(self, text: &str) -> Self {
        let is_whole = |digits: &&str| self != Self::CATEGORY && digits.parse::<i64>().is_ok();
        let text = text.strip_suffix(".0").filter(is_whole).unwrap_or(text);
        Self(xxh3_64_with_seed(text.as_bytes(), self.0))
    }

    /// Its upper half, which nearly always tells an item from the others of its catalog.
    pub(crate) fn prefix(self) -> u32 {
        (self.0 >> 32) as u32
    }

    pub(crate) fn to_bytes(self) -> [u8; 8] {
        self.0.to_be_bytes()
    }

    pub(crate) fn from_bytes(bytes: [u8; 8]) -> Self {
        Self(u64::from_be_bytes(bytes))
    }
}

/// An export has a fingerprint in hexadecimal.
impl Serialize for Fingerprint {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        hex::serialize(self.to_bytes(), out)
    }
}

impl<'de> Deserialize<'de> for Fingerprint {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        hex::deserialize(input).map(Self::from_bytes)
    }
}
