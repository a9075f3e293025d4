//! Reading what a catalog has learned.

use super::codec::{Field, unpack_counts, unpack_ranker, unpack_tally};
use super::{KEY_SUFFIXES, LearningState, parse_state, scripts};
use crate::error::Result;
use crate::feeds::model::Fingerprint;
use crate::feeds::model::learning::{ItemCounts, ListId, Ranker, Tally};
use crate::feeds::store::FeedStore;
use crate::redis::keys::Kind;
use crate::redis::reply::{self, Fields};
use crate::redis::routing::Call;

/// About how many fields one call reads.
pub(crate) const FIELDS_PER_PAGE: usize = 1_000;

/// Which of a catalog's counts to read.
#[derive(Clone, Copy)]
pub(crate) enum EvidenceCursor {
    /// Those of the items of which most is known, from a rank on.
    Ranked(usize),
    /// Those that have changed since a revision.
    Changed(f64),
}

/// Some of a catalog's counts, with all that is not about one item.
pub(crate) struct EvidencePage {
    pub state: LearningState,
    pub ranker: Ranker,
    pub totals: ItemCounts,
    pub categories: Tally,
    /// Whether some counts are still in format 1, or in an import's copy of that.
    pub needs_upgrade: bool,
    pub next: Option<EvidenceCursor>,
    pub items: Vec<(Fingerprint, ItemCounts)>,
    pub changed_lists: Vec<ListId>,
}

impl FeedStore {
    /// This call has one key, so that feeds go on while a cluster moves the catalog's slot.
    pub(crate) async fn learning_state(&self, name: &str) -> Result<Option<LearningState>> {
        let key = self.db.keys.part(Kind::Catalog, name, KEY_SUFFIXES[0]);
        let call = self.db.call(&scripts::STATE).key(key);
        let mut fields = self.query(call, name).await?;
        parse_state(&fields.bytes()?, name)
    }

    pub(crate) async fn evidence(
        &self,
        name: &str,
        cursor: EvidenceCursor,
    ) -> Result<Option<EvidencePage>> {
        let (reader, from) = match cursor {
            EvidenceCursor::Ranked(rank) => ("ranked", rank.to_string()),
            EvidenceCursor::Changed(revision) => ("changes", revision.to_string()),
        };
        let ask = |call: Call| call.arg(reader).args([from, FIELDS_PER_PAGE.to_string()]);
        let (Some(state), mut fields) = self.read_learning(name, ask).await? else {
            return Ok(None);
        };
        let mut page = EvidencePage {
            state,
            ranker: next(&mut fields, name, unpack_ranker)?,
            totals: next(&mut fields, name, unpack_counts)?,
            categories: next(&mut fields, name, unpack_tally)?,
            needs_upgrade: fields.count()? > 0,
            next: fields.text()?.parse().ok().map(|from: f64| match cursor {
                EvidenceCursor::Ranked(_) => EvidenceCursor::Ranked(from as usize),
                EvidenceCursor::Changed(_) => EvidenceCursor::Changed(from),
            }),
            items: Vec::new(),
            changed_lists: Vec::new(),
        };
        while fields.remaining() > 0 {
            match (
                Field::parse(&fields.bytes()?),
                next(&mut fields, name, unpack_counts)?,
            ) {
                (Some(Field::Item(id)), counts) => page.items.push((id, counts)),
                (Some(Field::List(list)), _) => page.changed_lists.push(list),
                _ => {}
            }
        }
        Ok(Some(page))
    }

    /// Some lists, in their order, and the revision at which they were read.
    pub(crate) async fn lists(&self, name: &str, lists: &[ListId]) -> Result<(f64, Vec<Tally>)> {
        let list_fields = lists.iter().map(|list| Field::List(*list).bytes());
        let ask = |call: Call| call.arg("fields").args(list_fields);
        let (state, mut fields) = self.read_learning(name, ask).await?;
        let tallies = lists.iter().map(|_| next(&mut fields, name, unpack_tally));
        let revision = state.map_or(0.0, |state| state.revision);
        Ok((revision, tallies.collect::<Result<_>>()?))
    }

    /// One item's counts, the totals, and its related items.
    pub(crate) async fn learned_of(
        &self,
        name: &str,
        item: Fingerprint,
    ) -> Result<Option<(LearningState, [ItemCounts; 2], Tally)>> {
        let wanted = [
            Field::Item(item),
            Field::Item(Fingerprint::NONE),
            Field::List(ListId::Related(item)),
        ];
        let ask = |call: Call| call.arg("fields").args(wanted.map(Field::bytes));
        let (state, mut fields) = self.read_learning(name, ask).await?;
        let counts = [
            next(&mut fields, name, unpack_counts)?,
            next(&mut fields, name, unpack_counts)?,
        ];
        let related = next(&mut fields, name, unpack_tally)?;
        Ok(state.map(|state| (state, counts, related)))
    }
}

/// The next value of a reply. One that is missing is empty.
pub(super) fn next<T: Default>(
    fields: &mut Fields,
    name: &str,
    unpack: fn(&[u8]) -> Option<T>,
) -> Result<T> {
    match &fields.bytes_or_nil()?[..] {
        [] => Ok(T::default()),
        bytes => unpack(bytes).ok_or_else(|| reply::refusal(b"foreign", name)),
    }
}
