//! The writes that go on beside feedback: pages shown, the ranker, and dropping what has departed.

use super::codec::{Field, RANKER_HEADER_BYTES, pack_ranker, pack_row, unpack_ranker, unpack_row};
use super::read::{EvidenceCursor, next};
use super::scripts;
use crate::error::Result;
use crate::feeds::model::Catalog;
use crate::feeds::model::learning::{Impressions, ListId, Ranker, StatsRow};
use crate::feeds::store::FeedStore;
use crate::redis::bytes::Packer;
use crate::redis::reply::malformed;
use crate::redis::routing::Call;

/// Counting or looking over this many items keeps Redis busy for a few milliseconds at most.
const ITEMS_PER_CALL: usize = 256;
/// An item has two fields. Until a catalog has this many more, clicks on items that it has yet to
/// get are safe, and so are those on items that are away for a while.
const FIELDS_PER_ITEM: usize = 3;
const SPARE_FIELDS: usize = 4_096;
/// A sweep makes this many passes at most, which keeps ahead of a second's new fields. It gives up
/// sooner if they find nothing.
const MOST_SWEEPS: usize = 32;
const MOST_MISSES: usize = 4;

impl FeedStore {
    pub(crate) async fn count_impressions(
        &self,
        name: &str,
        impressions: Impressions,
    ) -> Result<()> {
        let mut rows: Vec<_> = impressions.rows.values().map(pack_row).collect();
        let mut items = impressions.items.into_iter();
        while items.len() > 0 || !rows.is_empty() {
            let mut packed = Packer::default();
            for (id, [shown, seen]) in items.by_ref().take(ITEMS_PER_CALL) {
                packed.fingerprint(id).float(shown).float(seen);
            }
            let call = self.usual_learning_call(&scripts::SHOW, name);
            self.change_learning(call.arg(packed.0).args(std::mem::take(&mut rows)), name)
                .await?;
        }
        Ok(())
    }

    /// How many items were shown from an hour on, and the statistics from then.
    pub(crate) async fn stats(&self, name: &str, hour: u32) -> Result<(usize, Vec<StatsRow>)> {
        let ask = |call: Call| call.arg("stats").arg(hour.to_string());
        let (_, mut fields) = self.read_learning(name, ask).await?;
        let items = fields.count()?;
        let rows = fields.list()?.all_bytes()?;
        let rows = rows.iter().map(|row| unpack_row(row).ok_or_else(malformed));
        Ok((items, rows.collect::<Result<_>>()?))
    }

    /// Stores a ranker in place of `known`. If another is stored by now, it returns that instead.
    pub(crate) async fn replace_ranker(
        &self,
        (name, generation): (&str, u64),
        known: &Ranker,
        new: &Ranker,
    ) -> Result<Option<Ranker>> {
        let call = self.usual_learning_call(&scripts::SET_RANKER, name);
        let call = call
            .arg(&pack_ranker(known)[..RANKER_HEADER_BYTES])
            .arg(pack_ranker(new));
        let mut fields = self
            .change_learning(call.arg(generation.to_le_bytes()), name)
            .await?;
        (fields.remaining() > 0)
            .then(|| next(&mut fields, name, unpack_ranker))
            .transpose()
    }

    /// While far more is held than the catalog's items account for, drops what is about departed items.
    pub(crate) async fn sweep(&self, name: &str, catalog: &Catalog) -> Result<()> {
        let allowed = FIELDS_PER_ITEM * catalog.item_count() + SPARE_FIELDS;
        let mut misses = 0;
        for _ in 0..MOST_SWEEPS {
            let numbers = [allowed as f64, ITEMS_PER_CALL as f64, rand::random()];
            let ask = |call: Call| {
                call.arg("surplus")
                    .args(numbers.map(|number| number.to_string()))
            };
            let mut fields = self.read_learning(name, ask).await?.1.all_bytes()?;
            if fields.is_empty() || misses == MOST_MISSES {
                break;
            }
            fields.retain(|field| match Field::parse(field) {
                Some(Field::Item(id) | Field::List(ListId::Related(id))) => {
                    catalog.find(id).is_none()
                }
                _ => false,
            });
            if fields.is_empty() {
                misses += 1;
            } else {
                let call = self.usual_learning_call(&scripts::SWEEP, name);
                self.change_learning(call.args(fields), name).await?;
            }
        }
        Ok(())
    }

    pub(crate) async fn has_old_counts(&self, name: &str) -> Result<bool> {
        let page = self
            .evidence(name, EvidenceCursor::Changed(f64::INFINITY))
            .await?;
        Ok(page.is_some_and(|page| page.needs_upgrade))
    }

    /// Converts what is left of the counts of format 1.
    pub(crate) async fn upgrade_learning(&self, name: &str) -> Result<()> {
        let call = || self.usual_learning_call(&scripts::UPGRADE, name);
        while self.change_learning(call(), name).await?.count()? > 0 {}
        Ok(())
    }
}
