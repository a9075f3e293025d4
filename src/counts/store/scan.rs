//! Reading all of a large distribution, page by page, so that Redis serves others in between.

use super::fetched::{heap_bytes, parse_header};
use super::header::StoredHeader;
use super::{CountStore, scripts};
use crate::counts::model::StoredDistribution;
use crate::error::{Error, Result, quoted};
use crate::redis::RESERVED_BYTE;
use crate::redis::keys::Kind;
use crate::redis::reply::{self, Fields};
use crate::support::memory::Reservation;
use crate::support::sync::compute;

/// With the longest names that bins can have, this many come to a MiB.
const PAGE_BINS: usize = 500;
/// A scan starts again when scores change their meaning: at a rescale, or a new half-life.
const ATTEMPTS: usize = 3;

impl CountStore {
    /// Each score is at least as fresh as the start of the scan. `memory` grows with each page.
    pub(crate) async fn scan(
        &self,
        kind: Kind,
        name: &str,
        memory: &Reservation,
    ) -> Result<Option<StoredDistribution>> {
        let _permit = self.db.scan_permit().await?;
        'attempts: for _ in 0..ATTEMPTS {
            let mut scores = Vec::new();
            let mut cursor = b"0".to_vec();
            let mut first_meaning = None;
            loop {
                let call = self
                    .db
                    .call(&scripts::SCAN)
                    .key(self.db.keys.of(kind, name));
                let call = call.arg(cursor).arg(PAGE_BINS.to_string());
                let Some(mut fields) = self.db.run(call, name).await? else {
                    return Ok(None);
                };
                let (now, stored) = parse_header(&mut fields, name)?;
                let header = stored.header;
                let meaning = (header.state.origin, header.policy.half_life);
                if *first_meaning.get_or_insert(meaning) != meaning {
                    memory.shrink(heap_bytes(&scores));
                    continue 'attempts;
                }
                cursor = fields.bytes()?;
                let page = parse_scores(fields.list()?, &stored, name)?;
                let page_bytes = heap_bytes(&page);
                let members = fields.count()?;
                // The first page shows about how large the whole is. If that has no room, the scan
                // is refused now, and not after Redis has sent most of it.
                if scores.is_empty() && !page.is_empty() {
                    let whole_bytes = (page_bytes / page.len()).saturating_mul(members);
                    memory.check_room(whole_bytes / 10 * 9)?;
                }
                memory.grow(page_bytes)?;
                scores.extend(page);
                if cursor == b"0" {
                    let scores = compute(scores.len(), || without_repeats(scores)).await?;
                    return Ok(Some(StoredDistribution {
                        header,
                        now,
                        scores,
                    }));
                }
            }
        }
        let name = quoted(name);
        Err(Error::unavailable(format!(
            "{name} kept changing while it was read; try again"
        )))
    }
}

/// A scan returns a member twice if the table is resized under it.
fn without_repeats(mut scores: Vec<(String, f64)>) -> Vec<(String, f64)> {
    scores.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    scores.dedup_by(|a, b| a.0 == b.0);
    scores
}

/// Reads members that alternate with their stored scores, leaving out those of the header.
fn parse_scores(
    mut entries: Fields,
    header: &StoredHeader,
    name: &str,
) -> Result<Vec<(String, f64)>> {
    let mut scores = Vec::with_capacity(entries.remaining() / 2);
    while entries.remaining() > 0 {
        let member = entries.bytes()?;
        let stored = entries.float()?;
        if member.first() == Some(&RESERVED_BYTE) {
            continue;
        }
        match (String::from_utf8(member), header.score_of(stored)) {
            (Ok(bin), Some(score)) => scores.push((bin, score)),
            _ => return Err(reply::refusal(b"foreign", name)),
        }
    }
    Ok(scores)
}
