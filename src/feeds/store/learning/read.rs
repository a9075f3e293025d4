//! Reading what a catalog has learned.

use super::codec::{list_field, list_of_field, unpack_tally};
use super::{LearningState, PARTS, parse_state, scripts};
use crate::error::Result;
use crate::feeds::model::Fingerprint;
use crate::feeds::model::learning::{Chart, ListId, Popularity, Tally};
use crate::feeds::store::FeedStore;
use crate::redis::keys::Kind;
use crate::redis::reply::{self, Fields, malformed};
use crate::redis::routing::Call;

impl FeedStore {
    /// This call has one key, so that feeds go on while a cluster moves the catalog's slot.
    pub(crate) async fn learning_state(&self, name: &str) -> Result<Option<LearningState>> {
        let call =
            (self.db.call(&scripts::STATE)).key(self.db.keys.part(Kind::Catalog, name, PARTS[0]));
        let mut fields = self.db.run(call, name).await?.ok_or_else(malformed)?;
        parse_state(&fields.bytes()?, name)
    }

    /// The top of one of the two charts, and the state that goes with it.
    pub(crate) async fn chart(
        &self,
        name: &str,
        place: usize,
    ) -> Result<Option<(LearningState, Chart)>> {
        let numbers = [place + 1, Popularity::CHART_ITEMS].map(|number| number.to_string());
        let (state, fields) = self
            .read_learning(name, |call| call.arg("chart").args(numbers))
            .await?;
        let log_counts = scored_items(fields)?;
        Ok(state.map(|state| {
            let log_total = state.log_totals[place];
            (
                state,
                Chart {
                    log_total,
                    log_counts,
                },
            )
        }))
    }

    /// A few lists, in their order, and the revision at which they were read.
    pub(crate) async fn lists(&self, name: &str, lists: &[ListId]) -> Result<(f64, Vec<Tally>)> {
        let ask = |call: Call| {
            call.arg("lists")
                .args(lists.iter().copied().map(list_field))
        };
        let (state, mut fields) = self.read_learning(name, ask).await?;
        let tallies = lists.iter().map(|_| next_tally(&mut fields, name));
        Ok((
            state.map_or(0.0, |state| state.revision),
            tallies.collect::<Result<_>>()?,
        ))
    }

    /// The lists that have changed since a revision, unless there are `most` or more.
    pub(crate) async fn changed_lists(
        &self,
        name: &str,
        since: f64,
        most: usize,
    ) -> Result<Option<Vec<ListId>>> {
        let ask = |call: Call| {
            call.arg("changes")
                .args([since.to_string(), most.to_string()])
        };
        let (_, mut fields) = self.read_learning(name, ask).await?;
        let names = (0..fields.remaining()).map(|_| fields.bytes());
        let names: Vec<_> = names.collect::<Result<_>>()?;
        Ok((names.len() < most).then(|| {
            names
                .iter()
                .filter_map(|name| list_of_field(name))
                .collect()
        }))
    }

    /// One item's entry in the first chart, and its related items.
    pub(crate) async fn learned_of(
        &self,
        name: &str,
        item: Fingerprint,
    ) -> Result<Option<(LearningState, f64, Tally)>> {
        let ask = |call: Call| {
            call.arg("item")
                .arg(item.to_bytes())
                .arg(list_field(ListId::Related(item)))
        };
        let (state, mut fields) = self.read_learning(name, ask).await?;
        let log_count = reply::float(&fields.value()?).unwrap_or(f64::NEG_INFINITY);
        let related = next_tally(&mut fields, name)?;
        Ok(state.map(|state| (state, log_count, related)))
    }
}

pub(super) fn next_tally(fields: &mut Fields, name: &str) -> Result<Tally> {
    unpack_tally(&fields.bytes_or_nil()?).ok_or_else(|| reply::refusal(b"foreign", name))
}

pub(super) fn scored_items(mut fields: Fields) -> Result<Vec<(Fingerprint, f64)>> {
    let count = fields.remaining() / 2;
    let item = |_| {
        let id = fields.bytes()?.try_into().map_err(|_| malformed())?;
        Ok((Fingerprint::from_bytes(id), fields.float()?))
    };
    (0..count).map(item).collect()
}
