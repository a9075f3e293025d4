//! Reading all that a catalog has learned, page by page, and putting it back.

use super::codec::{list_field, list_of_field, pack_tally};
use super::read::{next_tally, scored_items};
use super::{LearningState, scripts};
use crate::error::Result;
use crate::feeds::model::Fingerprint;
use crate::feeds::model::learning::{ListId, Tally};
use crate::feeds::store::FeedStore;
use crate::redis::routing::Call;

const ITEMS_AT_ONCE: usize = 1_000;
const LISTS_AT_ONCE: usize = 100;

/// Where a scan goes on; `None` once it is over. A scan starts at `0`, and may repeat an entry.
pub(crate) type ScanCursor = Option<Vec<u8>>;

fn next_cursor(cursor: Vec<u8>) -> ScanCursor {
    (cursor != b"0").then_some(cursor)
}

impl FeedStore {
    pub(crate) async fn scan_chart(
        &self,
        name: &str,
        place: usize,
        cursor: Vec<u8>,
    ) -> Result<(Vec<(Fingerprint, f64)>, ScanCursor)> {
        let ask = |call: Call| {
            call.arg("scan_chart")
                .arg((place + 1).to_string())
                .arg(cursor)
        };
        let (_, mut page) = self.read_learning(name, ask).await?;
        let cursor = next_cursor(page.bytes()?);
        Ok((scored_items(page.list()?)?, cursor))
    }

    pub(crate) async fn scan_lists(
        &self,
        name: &str,
        cursor: Vec<u8>,
    ) -> Result<(Vec<(ListId, Tally)>, ScanCursor)> {
        let (_, mut page) =
            (self.read_learning(name, |call| call.arg("scan_lists").arg(cursor))).await?;
        let (cursor, mut fields, mut lists) =
            (next_cursor(page.bytes()?), page.list()?, Vec::new());
        while fields.remaining() > 0 {
            match list_of_field(&fields.bytes()?) {
                Some(list) => lists.push((list, next_tally(&mut fields, name)?)),
                None => _ = fields.value()?,
            }
        }
        Ok((lists, cursor))
    }

    /// Forgets all that was learned, and starts again from a state.
    pub(crate) async fn restore_state(&self, name: &str, state: &LearningState) -> Result<()> {
        let call = self
            .learning_call(&scripts::RESTORE, name, state)
            .arg("start");
        self.change_learning(call, name).await.map(drop)
    }

    pub(crate) async fn restore_chart(
        &self,
        name: &str,
        place: usize,
        items: &[(Fingerprint, f64)],
    ) -> Result<()> {
        for some in items.chunks(ITEMS_AT_ONCE) {
            let pairs = some
                .iter()
                .flat_map(|(id, log)| [log.to_string().into_bytes(), id.to_bytes().into()]);
            let call = self
                .usual_learning_call(&scripts::RESTORE, name)
                .arg((place + 1).to_string());
            self.change_learning(call.args(pairs), name).await?;
        }
        Ok(())
    }

    pub(crate) async fn restore_lists(&self, name: &str, lists: &[(ListId, Tally)]) -> Result<()> {
        for some in lists.chunks(LISTS_AT_ONCE) {
            let pairs = some
                .iter()
                .flat_map(|(list, tally)| [list_field(*list), pack_tally(tally)]);
            let call = self
                .usual_learning_call(&scripts::RESTORE, name)
                .arg("lists");
            self.change_learning(call.args(pairs), name).await?;
        }
        Ok(())
    }
}
