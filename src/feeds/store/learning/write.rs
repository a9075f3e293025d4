//! Counting updates.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::codec::{Field, pack_row};
use super::scripts;
use crate::error::Result;
use crate::feeds::model::learning::{ClickUpdate, ListId, StatsRow};
use crate::feeds::store::FeedStore;
use crate::redis::bytes::Packer;
use crate::redis::keys::Kind;

/// Counting this many clicks keeps Redis busy for a few milliseconds at most.
pub(crate) const CLICKS_PER_CALL: usize = 32;

/// Stands for the idempotency key of some feedback.
#[derive(Clone, Copy)]
pub(crate) struct FeedbackKey(pub u128);

impl FeedStore {
    /// Ties a key to the events with this digest. Returns how many of their rounds have been counted.
    pub(crate) async fn claim_feedback_key(
        &self,
        name: &str,
        key: FeedbackKey,
        digest: u128,
    ) -> Result<usize> {
        let record = self.feedback_record(name, key);
        let call = self.db.call(&scripts::CLAIM).key(record);
        let call = call.arg(digest.to_le_bytes());
        self.query(call, name).await?.count()
    }

    /// Counts the updates of one round, all or none. Returns false if the key had counted that round.
    pub(crate) async fn learn(
        &self,
        name: &str,
        updates: &[ClickUpdate],
        key: Option<FeedbackKey>,
        round: usize,
    ) -> Result<bool> {
        let (mut clicks, mut credits) = (Packer::default(), Packer::default());
        let mut lists = BTreeMap::new();
        for update in updates {
            if update.by > 0.0 {
                clicks
                    .fingerprint(update.item)
                    .float(update.by)
                    .float(update.at);
            }
            if let Some(stamp) = update.credit {
                let row = StatsRow {
                    hour: stamp.hour(self.now()),
                    tag: stamp.tag(),
                    clicked: 1,
                    ..StatsRow::default()
                };
                credits
                    .fingerprint(update.item)
                    .bytes(stamp.0)
                    .bytes(pack_row(&row));
            }
            for (list, id, amount) in &update.additions {
                let additions = lists.entry(*list).or_insert_with(|| heading(*list));
                additions.fingerprint(*id).float(*amount).float(update.at);
            }
        }
        let mut call = self.usual_learning_call(&scripts::LEARN, name);
        if let Some(key) = key {
            call = call.key(self.feedback_record(name, key));
        }
        let call = call
            .arg(round.to_string())
            .args([clicks.0, credits.0])
            .args(lists.into_values().map(|additions| additions.0));
        Ok(self.change_learning(call, name).await?.count()? > 0)
    }

    /// Counts updates together with those of other requests that have no key: a group commit. The
    /// lists that many of them touch are then rewritten once.
    pub(crate) async fn learn_in_group(
        self: &Arc<Self>,
        name: &str,
        updates: Vec<ClickUpdate>,
    ) -> Result<()> {
        let store = self.clone();
        let commit = move |name, group| store.clone().commit_group(name, group);
        self.click_updates
            .join(name.to_owned(), updates, commit)
            .await
    }

    async fn commit_group(
        self: Arc<Self>,
        name: String,
        group: Vec<Vec<ClickUpdate>>,
    ) -> Result<()> {
        let updates: Vec<_> = group.into_iter().flatten().collect();
        for (index, some) in updates.chunks(CLICKS_PER_CALL).enumerate() {
            match self.learn(&name, some, None, 0).await {
                Ok(_) => {}
                Err(error) if index > 0 => return Err(error.after_partial_write()),
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn feedback_record(&self, name: &str, key: FeedbackKey) -> Vec<u8> {
        self.db.keys.numbered(Kind::Idempotency, name, key.0)
    }
}

fn heading(list: ListId) -> Packer {
    let mut packed = Packer(Field::List(list).bytes());
    packed.bytes((list.capacity() as u16).to_le_bytes());
    packed.bytes([list.clock() as u8 + 1]);
    packed
}
