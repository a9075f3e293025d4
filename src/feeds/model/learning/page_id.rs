//! The id of a page. It says what was on the page, so that nothing has to be stored for a page that
//! is never clicked.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Error, Result, quoted};
use crate::feeds::model::Fingerprint;

/// An id lists this many of its page's items. A click on a longer page is taken at its word.
const LISTED_ITEMS: usize = 64;
/// A stamp has its hour modulo this, which is six weeks.
const HOURS: u32 = 1 << 10;

/// Tells a page from every other: ten bits of its hour, 22 of a hash of its variant, and 32 at random.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp(pub [u8; 8]);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PageId {
    pub stamp: Stamp,
    /// [`Fingerprint::prefix`] of its first items, in their order.
    pub items: Vec<u32>,
}

impl Stamp {
    pub(crate) fn new(variant: &str, now: f64) -> Self {
        let hour = (now / 3_600.0) as u32 % HOURS;
        let tag = (xxh3_64(variant.as_bytes()) as u32).wrapping_mul(HOURS) | hour;
        Self((u64::from(tag) << 32 | u64::from(rand::random::<u32>())).to_be_bytes())
    }

    /// The same for the pages of one variant in one hour.
    pub(crate) fn tag(self) -> u32 {
        (u64::from_be_bytes(self.0) >> 32) as u32
    }

    /// In hours since 1970. Another instance's clock may already be in the next hour.
    pub(crate) fn hour(self, now: f64) -> u32 {
        let latest = (now / 3_600.0) as u32 + 1;
        latest.saturating_sub(latest.wrapping_sub(self.tag()) % HOURS)
    }
}

impl PageId {
    pub(crate) fn new(stamp: Stamp, items: impl Iterator<Item = Fingerprint>) -> Self {
        let items = items.take(LISTED_ITEMS).map(Fingerprint::prefix).collect();
        Self { stamp, items }
    }

    pub(crate) fn may_hold(&self, item: Fingerprint) -> bool {
        self.items.len() == LISTED_ITEMS || self.items.contains(&item.prefix())
    }
}

impl fmt::Display for PageId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The first byte makes the text begin with a letter, so that it is no flag and no formula.
        let mut bytes = Vec::with_capacity(9 + 4 * self.items.len());
        bytes.push(self.items.len() as u8);
        bytes.extend(self.stamp.0);
        bytes.extend(self.items.iter().flat_map(|item| item.to_be_bytes()));
        out.write_str(&URL_SAFE_NO_PAD.encode(bytes))
    }
}

impl FromStr for PageId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let bytes = URL_SAFE_NO_PAD.decode(text).ok()?;
            let (&count, rest) = bytes.split_first()?;
            let (stamp, items) = rest.split_first_chunk()?;
            let is_whole =
                items.len() == 4 * usize::from(count) && usize::from(count) <= LISTED_ITEMS;
            let items = items.as_chunks().0.iter().copied().map(u32::from_be_bytes);
            is_whole.then(|| Self {
                stamp: Stamp(*stamp),
                items: items.collect(),
            })
        };
        parse().ok_or_else(|| {
            Error::invalid(format!(
                "page is {}, which is not the whole `page` of a feed's answer",
                quoted(text)
            ))
        })
    }
}
