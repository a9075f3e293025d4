//! Short hashes that stand for ids, categories, segments and the values of attributes.

use foldhash::fast::FixedState;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Key;

/// A map whose order is the same in every run, as a service with a seed needs.
pub(super) type IdMap<Value> = std::collections::HashMap<Fingerprint, Value, FixedState>;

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

    pub(crate) fn to_bytes(self) -> [u8; 8] {
        self.0.to_be_bytes()
    }

    pub(crate) fn from_bytes(bytes: [u8; 8]) -> Self {
        Self(u64::from_be_bytes(bytes))
    }
}
