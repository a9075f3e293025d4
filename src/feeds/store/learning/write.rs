//! Counting updates.

use std::collections::BTreeMap;

use super::codec::list_field;
use super::scripts;
use crate::error::Result;
use crate::feeds::model::learning::{ClickUpdate, ListId, Popularity};
use crate::feeds::store::FeedStore;
use crate::redis::bytes::Packer;
use crate::redis::keys::Kind;
use crate::redis::reply::malformed;

/// Stands for the idempotency key of some feedback.
#[derive(Clone, Copy)]
pub(crate) struct FeedbackKey(pub u128);

impl FeedStore {
    /// Ties a key to the events with this digest. Gives how many of their rounds have been counted.
    pub(crate) async fn claim_feedback_key(
        &self,
        name: &str,
        key: FeedbackKey,
        digest: u128,
    ) -> Result<usize> {
        let call = self
            .db
            .call(&scripts::CLAIM)
            .key(self.feedback_record(name, key));
        let fields = self.db.run(call.arg(digest.to_le_bytes()), name).await?;
        fields.ok_or_else(malformed)?.count()
    }

    /// Counts the updates of one round, all or none. Gives false if the key had counted that round.
    pub(crate) async fn learn(
        &self,
        name: &str,
        updates: &[ClickUpdate],
        key: Option<FeedbackKey>,
        round: usize,
    ) -> Result<bool> {
        let (mut clicks, mut lists) = (Packer::default(), BTreeMap::new());
        for update in updates {
            clicks
                .fingerprint(update.item)
                .float(update.by)
                .float(update.at);
            for (list, id, amount) in &update.additions {
                let additions = lists.entry(*list).or_insert_with(|| heading(*list));
                additions.fingerprint(*id).float(*amount).float(update.at);
            }
        }
        let mut call = self.usual_learning_call(&scripts::LEARN, name);
        if let Some(key) = key {
            call = call.key(self.feedback_record(name, key));
        }
        let call = (call.args([round.to_string(), Popularity::PACES[1].to_string()]))
            .arg(clicks.0)
            .args(lists.into_values().map(|additions| additions.0));
        Ok(self.change_learning(call, name).await?.count()? > 0)
    }

    fn feedback_record(&self, name: &str, key: FeedbackKey) -> Vec<u8> {
        self.db.keys.numbered(Kind::Idempotency, name, key.0)
    }
}

fn heading(list: ListId) -> Packer {
    let mut packed = Packer(list_field(list));
    (packed.bytes((list.capacity() as u16).to_le_bytes())).bytes([list.clock() as u8 + 1]);
    packed
}
