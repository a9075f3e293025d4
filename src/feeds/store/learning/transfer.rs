//! Reading all that a catalog has learned, page by page, and putting it back.

use super::codec::{list_field, list_of_field, pack_tally};
use super::read::{next_tally, scored_items};
use super::{LearningState, scripts};
use crate::error::Result;
use crate::feeds::model::Fingerprint;
use crate::feeds::model::learning::{ExportedList, ListId, Tally};
use crate::feeds::store::FeedStore;
use crate::redis::routing::Call;

const ITEMS_AT_ONCE: usize = 1_000;
const LISTS_AT_ONCE: usize = 100;

pub(crate) const FIRST_CURSOR: &[u8] = b"0";

/// Where a scan goes on; `None` once it is over. A scan may repeat an entry.
pub(crate) type ScanCursor = Option<Vec<u8>>;

fn next_cursor(cursor: Vec<u8>) -> ScanCursor {
    (cursor != FIRST_CURSOR).then_some(cursor)
}

impl FeedStore {
    pub(crate) async fn scan_top_list(
        &self,
        name: &str,
        index: usize,
        cursor: Vec<u8>,
    ) -> Result<(Vec<(Fingerprint, f64)>, ScanCursor)> {
        let number = (index + 1).to_string();
        let ask = |call: Call| call.arg("scan_top_list").arg(number).arg(cursor);
        let (_, mut page) = self.read_learning(name, ask).await?;
        let cursor = next_cursor(page.bytes()?);
        Ok((scored_items(page.list()?)?, cursor))
    }

    pub(crate) async fn scan_lists(
        &self,
        name: &str,
        cursor: Vec<u8>,
    ) -> Result<(Vec<(ListId, Tally)>, ScanCursor)> {
        let ask = |call: Call| call.arg("scan_lists").arg(cursor);
        let (_, mut page) = self.read_learning(name, ask).await?;
        let cursor = next_cursor(page.bytes()?);
        let mut fields = page.list()?;
        let mut lists = Vec::new();
        while fields.remaining() > 0 {
            if let Some(list) = list_of_field(&fields.bytes()?) {
                lists.push((list, next_tally(&mut fields, name)?));
            } else {
                let _state = fields.value()?;
            }
        }
        Ok((lists, cursor))
    }

    /// Forgets all that was learned, and starts again from a state.
    pub(crate) async fn restore_state(&self, name: &str, state: &LearningState) -> Result<()> {
        let call = self.learning_call(&scripts::RESTORE, name, state);
        self.change_learning(call.arg("start"), name).await?;
        Ok(())
    }

    pub(crate) async fn restore_top_list(
        &self,
        name: &str,
        index: usize,
        counts: &[(Fingerprint, f64)],
    ) -> Result<()> {
        for some in counts.chunks(ITEMS_AT_ONCE) {
            let mut call = self.usual_learning_call(&scripts::RESTORE, name);
            call = call.arg((index + 1).to_string());
            for (id, count) in some {
                call = call.arg(count.ln().to_string()).arg(id.to_bytes());
            }
            self.change_learning(call, name).await?;
        }
        Ok(())
    }

    pub(crate) async fn restore_lists(&self, name: &str, lists: &[ExportedList]) -> Result<()> {
        for some in lists.chunks(LISTS_AT_ONCE) {
            let mut call = self.usual_learning_call(&scripts::RESTORE, name);
            call = call.arg("lists");
            for list in some {
                call = call.arg(list_field(list.id)).arg(pack_tally(&list.tally()));
            }
            self.change_learning(call, name).await?;
        }
        Ok(())
    }
}
