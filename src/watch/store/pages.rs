//! The pages of a watch's history, which are fields of its hash.

use std::ops::RangeInclusive;

use super::fetch::StoredWatch;
use super::{WatchStore, scripts};
use crate::error::Result;
use crate::redis::keys::Kind;
use crate::redis::reply::{self, Fields};
use crate::watch::live::{PageWrite, WatchState};

/// With ordinary names for bins, this many pages come to about 100 KiB.
const PAGES_PER_CALL: usize = 32;
/// The field of a state that is not cut into pieces: `piece_field(1)` in `head.lua`.
const STATE_FIELD: &str = "A";

fn page_field(number: i64) -> Vec<u8> {
    format!("p{number}").into_bytes()
}

impl WatchStore {
    /// Writes pages ahead of the save that will point to them. That renews the watch's token. Returns
    /// false if the watch has changed.
    pub(crate) async fn write_pages(
        &self,
        name: &str,
        watch: &mut StoredWatch,
        pages: &[PageWrite],
    ) -> Result<bool> {
        for pages in pages.chunks(PAGES_PER_CALL) {
            let new_token: [u8; 6] = rand::random();
            let call = self.db.call(&scripts::WRITE_PAGES);
            let call = call
                .key(self.db.keys.of(Kind::Watch, name))
                .arg(&*watch.token)
                .arg(new_token);
            let arguments = pages.iter().flat_map(|page| {
                let kept = page.kept_bytes.to_string().into_bytes();
                [page_field(page.number), kept, page.bytes.clone()]
            });
            if self.db.run(call.args(arguments), name).await?.is_none() {
                return Ok(false);
            }
            watch.token = new_token.to_vec();
        }
        Ok(true)
    }

    /// The first of these pages and some that follow it. One that is missing is empty.
    pub(crate) async fn read_pages(
        &self,
        name: &str,
        numbers: RangeInclusive<i64>,
    ) -> Result<Vec<Vec<u8>>> {
        let call = self.db.call(&scripts::READ_PAGES);
        let bounds = [numbers.start(), numbers.end()].map(i64::to_string);
        let call = call.key(self.db.keys.of(Kind::Watch, name)).args(bounds);
        let pages = Fields::of(self.db.redis.run(&call).await?)?.all_bytes()?;
        (!pages.is_empty())
            .then_some(pages)
            .ok_or_else(reply::malformed)
    }
}

/// The fields of an imported watch's hash, all but its head.
pub(crate) fn imported_fields(
    (state, pages): &(WatchState, Vec<PageWrite>),
) -> impl Iterator<Item = [Vec<u8>; 2]> {
    let pages = pages
        .iter()
        .map(|page| [page_field(page.number), page.bytes.clone()]);
    pages.chain([[STATE_FIELD.into(), state.encode()]])
}
