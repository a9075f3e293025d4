//! Reading all that a catalog has learned, page by page, and putting it back.

use super::codec::{
    Field, pack_counts, pack_ranker, pack_row, pack_tally, unpack_counts, unpack_ranker,
    unpack_tally,
};
use super::read::next;
use super::{LearningState, scripts};
use crate::error::Result;
use crate::feeds::model::Fingerprint;
use crate::feeds::model::learning::{Clock, ExportedList, LearnedPart};
use crate::feeds::store::FeedStore;

const ARGUMENTS_AT_ONCE: usize = 200;

pub(crate) const FIRST_CURSOR: &[u8] = b"0";

impl FeedStore {
    /// Some parts of an export, with their counts as of the latest click in `state`, and the cursor
    /// from which to go on, if any. A scan may repeat an entry.
    pub(crate) async fn scan_learned(
        &self,
        name: &str,
        state: &LearningState,
        cursor: Vec<u8>,
    ) -> Result<(Vec<LearnedPart>, Option<Vec<u8>>)> {
        let exponent = |clock| state.clocks.exponent(clock, state.latest);
        let (_, mut page) = self
            .read_learning(name, |call| call.arg("scan").arg(cursor))
            .await?;
        let cursor = Some(page.bytes()?).filter(|cursor| cursor != FIRST_CURSOR);
        let mut fields = page.list()?;
        let (mut items, mut lists, mut parts) = (Vec::new(), Vec::new(), Vec::new());
        while fields.remaining() > 0 {
            match Field::parse(&fields.bytes()?) {
                Some(Field::Item(id)) => {
                    let counts = next(&mut fields, name, unpack_counts)?;
                    items.push((id, counts.relative_to(exponent(Clock::Popularity))));
                }
                Some(Field::List(id)) => {
                    let mut tally = next(&mut fields, name, unpack_tally)?;
                    tally.move_to(exponent(id.clock()));
                    lists.push(ExportedList::new(id, &tally));
                }
                Some(Field::Ranker) => parts.push(LearnedPart::Ranker(
                    next(&mut fields, name, unpack_ranker)?.into(),
                )),
                None => drop(fields.value()?),
            }
        }
        parts.extend([LearnedPart::Items(items), LearnedPart::Lists(lists)]);
        parts.retain(|part| part.size() > 0);
        Ok((parts, cursor))
    }

    /// Forgets all that was learned, and starts again from a state.
    pub(crate) async fn restore_state(&self, name: &str, state: &LearningState) -> Result<()> {
        let call = self.learning_call(&scripts::RESTORE, name, state);
        self.change_learning(call.arg("start"), name).await?;
        Ok(())
    }

    /// Stores a part that is neither a start nor a viewer.
    pub(crate) async fn restore_part(&self, name: &str, part: &LearnedPart) -> Result<()> {
        // The top lists go where format 1 had them, to be converted as those are.
        let top_list = |counts: &[(Fingerprint, f64)]| -> Vec<Vec<u8>> {
            let entry = |(id, count): &(Fingerprint, f64)| {
                [count.ln().to_string().into(), id.to_bytes().into()]
            };
            counts.iter().flat_map(entry).collect()
        };
        let (kind, arguments) = match part {
            LearnedPart::Items(items) => (
                "items",
                items
                    .iter()
                    .flat_map(|(id, counts)| [id.to_bytes().into(), pack_counts(counts)])
                    .collect(),
            ),
            LearnedPart::Lists(lists) => (
                "lists",
                lists
                    .iter()
                    .flat_map(|list| [Field::List(list.id).bytes(), pack_tally(&list.tally())])
                    .collect(),
            ),
            LearnedPart::Stats(rows) => (
                "stats",
                rows.iter()
                    .flat_map(|row| [row.hour.to_string().into(), pack_row(row)])
                    .collect(),
            ),
            LearnedPart::Ranker(ranker) => ("ranker", vec![pack_ranker(ranker)]),
            LearnedPart::Popular(counts) => ("1", top_list(counts)),
            LearnedPart::Rising(counts) => ("2", top_list(counts)),
            LearnedPart::Start(_) | LearnedPart::Viewer(_) => return Ok(()),
        };
        for some in arguments.chunks(ARGUMENTS_AT_ONCE) {
            let call = self.usual_learning_call(&scripts::RESTORE, name);
            self.change_learning(call.arg(kind).args(some.iter().cloned()), name)
                .await?;
        }
        Ok(())
    }
}
