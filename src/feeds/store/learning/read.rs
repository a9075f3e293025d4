//! Reading what a catalog has learned.

use super::codec::{list_field, list_of_field, unpack_tally};
use super::{KEY_SUFFIXES, LearningState, parse_state, scripts};
use crate::error::Result;
use crate::feeds::model::Fingerprint;
use crate::feeds::model::learning::{ListId, Popularity, Tally, TopList};
use crate::feeds::store::FeedStore;
use crate::redis::keys::Kind;
use crate::redis::reply::{self, Fields, malformed};
use crate::redis::routing::Call;

impl FeedStore {
    /// This call has one key, so that feeds go on while a cluster moves the catalog's slot.
    pub(crate) async fn learning_state(&self, name: &str) -> Result<Option<LearningState>> {
        let key = self.db.keys.part(Kind::Catalog, name, KEY_SUFFIXES[0]);
        let call = self.db.call(&scripts::STATE).key(key);
        let mut fields = self.query(call, name).await?;
        parse_state(&fields.bytes()?, name)
    }

    /// The head of one of the two top lists, and the state that goes with it.
    pub(crate) async fn top_list(
        &self,
        name: &str,
        index: usize,
    ) -> Result<Option<(LearningState, TopList)>> {
        let numbers = [index + 1, Popularity::TOP_ITEMS].map(|number| number.to_string());
        let ask = |call: Call| call.arg("top_list").args(numbers);
        let (Some(state), fields) = self.read_learning(name, ask).await? else {
            return Ok(None);
        };
        let top_list = TopList {
            log_total: state.log_totals[index],
            log_counts: scored_items(fields)?,
        };
        Ok(Some((state, top_list)))
    }

    /// A few lists, in their order, and the revision at which they were read.
    pub(crate) async fn lists(&self, name: &str, lists: &[ListId]) -> Result<(f64, Vec<Tally>)> {
        let list_fields = lists.iter().copied().map(list_field);
        let ask = |call: Call| call.arg("lists").args(list_fields);
        let (state, mut fields) = self.read_learning(name, ask).await?;
        let tallies = lists.iter().map(|_| next_tally(&mut fields, name));
        let revision = state.map_or(0.0, |state| state.revision);
        Ok((revision, tallies.collect::<Result<_>>()?))
    }

    /// The lists that have changed since a revision, unless there are `most` or more.
    pub(crate) async fn changed_lists(
        &self,
        name: &str,
        since: f64,
        most: usize,
    ) -> Result<Option<Vec<ListId>>> {
        let numbers = [since.to_string(), most.to_string()];
        let ask = |call: Call| call.arg("changes").args(numbers);
        let (_, fields) = self.read_learning(name, ask).await?;
        let names = fields.all_bytes()?;
        let lists = names.iter().filter_map(|name| list_of_field(name));
        Ok((names.len() < most).then(|| lists.collect()))
    }

    /// One item's entry in the first top list, and its related items.
    pub(crate) async fn learned_of(
        &self,
        name: &str,
        item: Fingerprint,
    ) -> Result<Option<(LearningState, f64, Tally)>> {
        let related = list_field(ListId::Related(item));
        let ask = |call: Call| call.arg("item").arg(item.to_bytes()).arg(related);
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
