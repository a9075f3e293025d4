//! What the scripts that fetch return, and reading that from their replies.

use std::sync::Arc;

use redis::Value;

use super::header::{self, StoredHeader};
use super::luck;
use super::upkeep::Upkeep;
use crate::counts::model::{Luck, PartialDistribution, StoredDistribution};
use crate::error::{Error, Result};
use crate::limits::MIB;
use crate::redis::RESERVED_BYTE;
use crate::redis::reply::{self, Fields};

/// A distribution with up to this many bins is fetched, drawn and stored whole, unless their names
/// come to over a MiB.
pub(crate) const LARGEST_SMALL: usize = 4_096;

/// What to fetch of a distribution that turns out to be large.
#[derive(Default)]
pub(crate) struct WantedBins {
    pub top: usize,
    pub named: Vec<String>,
}

impl WantedBins {
    // A reader who wants more than one of these is served by a scan.
    pub(crate) const MOST_TOP: usize = LARGEST_SMALL;
    pub(crate) const MOST_NAMED: usize = 2_000;
    pub(crate) const MOST_NAMED_BYTES: usize = MIB;
}

/// What a draw of a whole distribution goes on from, and is stored over.
pub(crate) struct DrawBasis {
    pub header: StoredHeader,
    pub luck: Luck,
}

#[expect(
    clippy::large_enum_variant,
    reason = "the largest is the usual one, and a box would cost every read"
)]
pub(crate) enum Fetched {
    Missing,
    Whole(StoredDistribution, DrawBasis),
    Part(PartialDistribution),
    /// It is large, and must be scanned.
    Header(StoredHeader),
}

impl Fetched {
    fn whole(header: StoredHeader, now: f64, scores: Vec<(String, f64)>, luck: &[u8]) -> Self {
        let stored = StoredDistribution {
            header: header.header,
            now,
            scores,
        };
        let luck = luck::decode(luck);
        Self::Whole(stored, DrawBasis { header, luck })
    }
}

/// Reads one set of the reply of `fetch.lua`. Any paged work that the set has left is taken up.
pub(super) fn parse_fetched(
    upkeep: &Arc<Upkeep>,
    reply: Value,
    name: &str,
    want: Option<WantedBins>,
) -> Result<Fetched> {
    let Some(mut fields) = reply::found(reply, name)? else {
        return Ok(Fetched::Missing);
    };
    let (now, stored) = parse_header(&mut fields, name)?;
    if stored.has_unfinished_work() {
        upkeep.finish_later(name);
    }
    let scores_in = |mut pages: Fields| {
        let mut scores = Vec::new();
        while pages.remaining() > 0 {
            let parsed = parse_page(&pages.bytes()?, &stored, &mut scores);
            parsed.ok_or_else(|| reply::refusal(b"foreign", name))?;
        }
        Ok::<_, Error>(scores)
    };
    let header = stored.header;
    Ok(match (fields.bytes()?.as_slice(), want) {
        (b"whole", _) => {
            let scores = scores_in(fields.list()?)?;
            Fetched::whole(stored, now, scores, &fields.bytes()?)
        }
        (b"part", Some(WantedBins { top, named })) => {
            // During a rewrite there are two runs of bins, and so twice as many as were wanted.
            let mut largest = scores_in(fields.list()?)?;
            largest.sort_by(|a, b| b.1.total_cmp(&a.1));
            largest.truncate(top);
            let mut scores = fields.list()?;
            let mut next_score = || stored.score_of(scores.float().ok()?);
            Fetched::Part(PartialDistribution {
                named: named.into_iter().map(|bin| (bin, next_score())).collect(),
                bins: fields.count()?,
                sum: fields.float()?,
                small_bins: fields.count()?,
                small_sum: fields.float()?,
                header,
                now,
                top,
                largest,
            })
        }
        _ => Fetched::Header(stored),
    })
}

/// Reads the reply of `fetch_many.lua`. Anything out of the ordinary becomes `None`, so that a fetch of
/// that key alone can deal with it or say what is wrong.
pub(super) fn parse_many(reply: Value) -> Result<Vec<Option<Fetched>>> {
    let mut fields = Fields::of(reply)?;
    let now = fields.float()?;
    let parse_one = |mut members: Fields| {
        if members.remaining() == 0 {
            return Some(Fetched::Missing);
        }
        let stored = header::parse([members.bytes().ok()?, members.bytes().ok()?])?;
        if stored.has_unfinished_work() || stored.header.expires_at() <= now {
            return None;
        }
        let mut scores = Vec::new();
        parse_page(&members.bytes().ok()?, &stored, &mut scores)?;
        Some(Fetched::whole(stored, now, scores, &members.bytes().ok()?))
    };
    Ok((0..fields.remaining())
        .map(|_| fields.list().ok().and_then(parse_one))
        .collect())
}

/// The memory that fetched bins take, with the list's spare capacity and the allocator's rounding.
pub(super) fn heap_bytes(scores: &[(String, f64)]) -> usize {
    scores.iter().map(|(bin, _)| bin.len() * 9 / 8 + 72).sum()
}

/// Takes the time and the header from a reply.
pub(super) fn parse_header(fields: &mut Fields, name: &str) -> Result<(f64, StoredHeader)> {
    let now = fields.float()?;
    let header = header::parse([fields.bytes()?, fields.bytes()?]);
    Ok((now, header.ok_or_else(|| reply::refusal(b"foreign", name))?))
}

/// Adds the bins of a page, in which members and stored scores are parted by the reserved byte.
/// `None` if we could not have stored one of them.
pub(super) fn parse_page(
    page: &[u8],
    header: &StoredHeader,
    scores: &mut Vec<(String, f64)>,
) -> Option<()> {
    let mut texts = page
        .split(|&byte| byte == RESERVED_BYTE)
        .map(str::from_utf8);
    while let (Some(bin), Some(stored)) = (texts.next(), texts.next()) {
        let score = header.score_of(stored.ok()?.parse().ok()?)?;
        scores.push((bin.ok()?.to_owned(), score));
    }
    Some(())
}
