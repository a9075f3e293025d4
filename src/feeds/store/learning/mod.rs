//! What a catalog has learned, with its policy and its blocks. All of it is in the catalog's slot, so
//! one script counts a click everywhere at once, and in keys of its own, so it outlives a replacement.
//!
//! # Stored layout
//!
//! Items, segments and categories are named by a **fingerprint** of 8 bytes, big-endian, so sizes
//! do not depend on the length of ids. For an item or a segment it is the upper half of the name's
//! 128-bit XXH3; for a category, its 64-bit XXH3 with the seed 1.
//!
//! There are two clocks, for popularity and for related items. A clock's exponent at time `t` is
//! `exponent + rate · (t − since)`, and an event in a list is stored as its count times e to that power, so
//! nothing is rewritten as time passes.
//!
//! | Key | Holds |
//! |---|---|
//! | `:learned`, field 0xFF | the state: the format (2); flags for having had feedback (1) and clicks (2); 8 random bytes that an import renews; 8 that each change of policy or blocks renews; then floats for the revision, the latest click, the logarithms of the two totals of format 1, `since`, both exponents and both rates |
//! | `:learned`, `i` and an item | its counts: 11 floats in the order of `item_counts.rs`, then the exponents at which they hold, of its first click and of its last. The sums over all items are under 8 zeros |
//! | `:learned`, field `w` | the ranker: its format (1), 8 bytes for its steps, then its latest and its served weights as 32-bit floats |
//! | `:learned`, other fields | lists, named by `r` and an item, `s` and a segment, or `c` and 8 zeros for the categories. Each has floats for the exponent at which it holds and for its total. Each entry has a fingerprint, and 32-bit floats for its count and for the part that it inherited under Space-Saving. A wide list has the byte 1 after its total, which makes its length odd, and 64-bit floats in its entries. A list becomes wide when a count is over 1,024 times an amount added to it, or when an import has a count that 32 bits cannot hold |
//! | `:index` | the fields of lists and of items, scored by the revision of their last change. A revision is the time in microseconds, or higher |
//! | `:ranks` | the fields of items, scored by how much is known of them. An instance loads the highest |
//! | `:shown` | the fields of items, scored by when they were last shown |
//! | `:stats` | rows, scored by their hour: 4 bytes each for the hour and the tag of a page's stamp; floats for the pages, the items shown and those clicked; the variant |
//! | `:credits` | an item and a page's stamp for each of the last 20,000 credited clicks |
//! | `:policy` | the JSON of each field that was set |
//! | `:blocks` | the blocked ids, all with the score 0 |
//!
//! Format 1 had no counts of items. In their place `:popular` and `:rising` held the logarithm of each
//! item's stored clicks, the second with 8 times the exponent. The first read moves those over.

mod codec;
mod read;
mod rules;
mod scripts;
mod transfer;
mod upkeep;
mod write;

pub(crate) use codec::LearningState;
pub(crate) use read::{EvidenceCursor, EvidencePage, FIELDS_PER_PAGE};
pub(crate) use transfer::FIRST_CURSOR;
pub(crate) use write::{CLICKS_PER_CALL, FeedbackKey};

use crate::error::Result;
use crate::feeds::model::learning::CatalogPolicy;
use crate::feeds::store::{FeedStore, no_catalog};
use crate::redis::keys::Kind;
use crate::redis::reply::{self, Fields};
use crate::redis::routing::{Call, Script};

/// In the order of `state.lua`.
const KEY_SUFFIXES: [&str; 10] = [
    "learned", "popular", "rising", "index", "policy", "blocks", "ranks", "shown", "stats",
    "credits",
];

impl FeedStore {
    pub(super) fn with_learning_keys(&self, call: Call, name: &str) -> Call {
        let keys = KEY_SUFFIXES.map(|part| self.db.keys.part(Kind::Catalog, name, part));
        keys.into_iter().fold(call, Call::key)
    }

    /// Returns the state, and the list that `ask` asked `read.lua` for.
    async fn read_learning(
        &self,
        name: &str,
        ask: impl FnOnce(Call) -> Call,
    ) -> Result<(Option<LearningState>, Fields)> {
        let call = ask(self.with_learning_keys(self.db.call(&scripts::READ), name));
        let mut fields = self.query(call, name).await?;
        Ok((parse_state(&fields.bytes()?, name)?, fields.list()?))
    }

    /// A call that changes the state, and starts from `if_none` if there is none.
    fn learning_call(&self, script: &'static Script, name: &str, if_none: &LearningState) -> Call {
        let call = self.with_learning_keys(self.db.call(script), name);
        call.key(self.db.keys.of(Kind::Catalog, name))
            .arg(if_none.pack())
    }

    fn usual_learning_call(&self, script: &'static Script, name: &str) -> Call {
        self.learning_call(script, name, &LearningState::new(&CatalogPolicy::default()))
    }

    async fn change_learning(&self, call: Call, name: &str) -> Result<Fields> {
        let fields = self.db.run(call, name).await?;
        fields.ok_or_else(|| no_catalog(name))
    }
}

fn parse_state(bytes: &[u8], name: &str) -> Result<Option<LearningState>> {
    let parse = || LearningState::unpack(bytes).ok_or_else(|| reply::refusal(b"foreign", name));
    (!bytes.is_empty()).then(parse).transpose()
}
