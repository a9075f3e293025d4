//! Catalogs in Redis: one hash each, from id to item, with a log of the latest changes.
//!
//! # Stored layout
//!
//! Each id is a field. Its value is the score, two bytes for the length of the category, the
//! category, and the JSON of `data`. If the length has the bit 0x4000, details come before `data`:
//! floats for `published` and `expires` (NaN for none), the list of categories, and four bytes of
//! length before the JSON of the attributes. With the bit 0x2000 as well, the item's text follows those.
//! A list has four bytes for its number of entries, and a
//! text two for its length. The other fields begin with 0xFF:
//!
//! | Field | Value |
//! |---|---|
//! | 0xFF | the head, four words: the format, a random generation that each replacement renews, a revision that each write raises, and the size in bytes |
//! | 0xFF `s` | the state, as JSON. A catalog gets one when it reaches 1,000 items or 256 KiB |
//! | 0xFF `l` POSITION | an entry of the change log: the mark before the write, the mark after it, the time if it was a replacement or else 0, and the ids. Spaces part the four, and 0xFF the ids |
//! | 0xFF `p` TOKEN NUMBER | a piece of a large item, up to 128 KiB |
//!
//! | In the state | Meaning |
//! |---|---|
//! | `mark`, `revision` | a random word that names the present contents, and the revision that it belongs to. If the head has another revision, the mark is `GENERATION:REVISION` |
//! | `log_start`, `log_end`, `log_bytes` | the positions and the size of the log. A replacement carries over its last 256 entries, up to 128 KiB |
//! | `replaced_at` | the time of the last replacement |
//! | `pieces`, `loose` | how many pieces there are; and by token, the `count` of those that no item points to, with the time at which they are `due` for removal by the next write |
//!
//! A value of over 256 KiB is cut into pieces. The item's field then holds the score, 0x8000 in
//! place of the category's length, a token of 16 characters, and four bytes each for the size and
//! the number of the pieces. The format is 2. One in format 1 has neither pieces nor details, and
//! is read in the same way.

mod changes;
mod directory;
mod load;
mod packing;
mod scripts;
mod write;

pub(crate) use changes::{CatalogChanges, ChangesSince};

use crate::error::Result;
use crate::feeds::store::FeedStore;
use crate::redis::keys::Kind;
use crate::redis::reply::Fields;
use crate::redis::routing::{Call, Script};

/// The most ids that one call asks about.
const IDS_AT_ONCE: usize = 500;

/// Changes with every write to a catalog, and never comes back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CatalogVersion {
    /// Renewed by each replacement.
    generation: Vec<u8>,
    /// Renewed by each write.
    mark: Vec<u8>,
    /// The position that the next entry of the change log will have.
    log_end: usize,
}

/// What every read of a catalog returns.
pub(crate) struct CatalogHead {
    pub version: CatalogVersion,
    pub items: usize,
    pub bytes: usize,
}

impl FeedStore {
    pub(crate) async fn catalog_head(&self, name: &str) -> Result<Option<CatalogHead>> {
        let found = self.read_catalog(name, |call| call).await?;
        Ok(found.map(|(head, _)| head))
    }

    /// Returns the head, and the list that `ask` asked `read.lua` for.
    async fn read_catalog(
        &self,
        name: &str,
        ask: impl FnOnce(Call) -> Call,
    ) -> Result<Option<(CatalogHead, Fields)>> {
        let call = ask(self.catalog_call(&scripts::READ, name));
        let Some(mut fields) = self.db.run(call, name).await? else {
            return Ok(None);
        };
        let head = CatalogHead {
            version: CatalogVersion {
                generation: fields.bytes()?,
                mark: fields.bytes()?,
                log_end: fields.count()?,
            },
            items: fields.count()?,
            bytes: fields.count()?,
        };
        Ok(Some((head, fields.list()?)))
    }

    fn catalog_call(&self, script: &'static Script, name: &str) -> Call {
        self.db
            .call(script)
            .key(self.db.keys.of(Kind::Catalog, name))
    }
}

/// Sixteen hexadecimal digits, for a generation, a mark or the token of a large item.
fn random_word() -> String {
    format!("{:016x}", rand::random::<u64>())
}
