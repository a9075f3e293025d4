//! Reading distributions: one at a time, or many small ones in one call.

use std::sync::Arc;

use redis::Value;

use super::header::{self, StoredHeader};
use super::{luck, scripts};
use crate::counts::model::{Header, Luck, PartialDistribution, StoredDistribution};
use crate::counts::store::CountStore;
use crate::error::Result;
use crate::redis::RESERVED_BYTE;
use crate::redis::keys::Kind;
use crate::redis::reply::{self, Fields};
use crate::redis::routing::{Call, Script, Watch};
use crate::support::memory::Reservation;

/// A distribution with up to this many bins is fetched, drawn and stored whole, unless their names
/// come to over a MiB.
const LARGEST_SMALL: usize = 4_096;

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
    pub(crate) const MOST_NAMED_BYTES: usize = crate::limits::MIB;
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

impl CountStore {
    /// Fetches a distribution. With `drawing` its luck comes too, and both keys are watched, so that
    /// a draw can be stored.
    pub(crate) async fn fetch(
        self: &Arc<Self>,
        name: &str,
        want: Option<WantedBins>,
        drawing: bool,
    ) -> Result<(Fetched, Option<Watch>)> {
        self.metrics.fetches.inc();
        let call = |luck| {
            let call = self.call_on_sets(&scripts::FETCH, [name], luck);
            let call = call.arg(LARGEST_SMALL.to_string());
            match &want {
                Some(WantedBins { top, named }) => call
                    .arg(top.to_string())
                    .args(named.iter().map(|bin| &**bin)),
                None => call.arg(""),
            }
        };
        let (reply, watch) = self.run_read(call, drawing).await?;
        Ok((
            self.parse_fetched(Fields::of(reply)?.value()?, name, want)?,
            watch,
        ))
    }

    /// A call of one of the scripts that fetch. With `luck`, each set's key is followed by its luck's.
    fn call_on_sets<'a>(
        &self,
        script: &'static Script,
        names: impl IntoIterator<Item = &'a str>,
        luck: bool,
    ) -> Call {
        let mut call = self
            .db
            .call(script)
            .arg(if luck { luck::FIELD } else { "" });
        for name in names {
            call = call.key(self.db.keys.of(Kind::Distribution, name));
            if luck {
                call = call.key(self.db.keys.of(Kind::Luck, name));
            }
        }
        call
    }

    /// Whether small distributions can be fetched together. On a cluster they cannot, since a
    /// transaction must keep to one slot.
    pub(crate) async fn can_fetch_together(&self) -> Result<bool> {
        Ok(!self.db.redis.keys_must_share_slot().await?)
    }

    /// Fetches small distributions in one call. One that must be fetched alone gives `None`.
    pub(crate) async fn fetch_together(
        &self,
        names: &[String],
        drawing: bool,
    ) -> Result<(Vec<Option<Fetched>>, Option<Watch>)> {
        let names = names.iter().map(String::as_str);
        let call = |luck| self.call_on_sets(&scripts::FETCH_MANY, names.clone(), luck);
        let (reply, watch) = self.run_read(call, drawing).await?;
        let fetched = parse_many(reply)?;
        self.metrics
            .fetches
            .inc_by(fetched.iter().flatten().count() as u64);
        Ok((fetched, watch))
    }

    /// For each name, its distribution and its baseline; `None` if they must be fetched alone.
    pub(crate) async fn fetch_small_copies(
        &self,
        names: &[String],
    ) -> Result<Vec<Option<[Option<StoredDistribution>; 2]>>> {
        let kinds = [Kind::Distribution, Kind::Baseline];
        let mut fetched = Vec::with_capacity(2 * names.len());
        for reply in self
            .db
            .run_for_each(&scripts::FETCH_MANY, names, &kinds)
            .await?
        {
            fetched.extend(parse_many(reply)?);
        }
        let mut copies = fetched.into_iter().map(|fetched| match fetched? {
            Fetched::Whole(stored, _) => Some(Some(stored)),
            _ => Some(None),
        });
        let mut next_pair = || {
            let (counts, baseline) = (copies.next()?, copies.next()?);
            Some([counts?, baseline?])
        };
        Ok(names.iter().map(|_| next_pair()).collect())
    }

    /// `call` makes the call with or without luck. A draw that cannot be stored goes without, since a
    /// cluster refuses a call on two keys while it moves their slot.
    async fn run_read(
        &self,
        call: impl Fn(bool) -> Call,
        drawing: bool,
    ) -> Result<(Value, Option<Watch>)> {
        if drawing && let Some((reply, watch)) = self.db.redis.run_watching(&call(true)).await? {
            return Ok((reply, Some(watch)));
        }
        Ok((Box::pin(self.db.redis.run(&call(false))).await?, None))
    }

    pub(crate) async fn header(self: &Arc<Self>, name: &str) -> Result<Option<Header>> {
        let call = self.call_on_sets(&scripts::FETCH, [name], false);
        let call = call.args(["-1", ""]);
        let reply = Fields::of(self.db.redis.run(&call).await?)?.value()?;
        Ok(match self.parse_fetched(reply, name, None)? {
            Fetched::Header(stored) => Some(stored.header),
            _ => None,
        })
    }

    /// Every bin of the copies of the given kinds. Small ones are from one instant.
    pub(crate) async fn fetch_copies<const N: usize>(
        self: &Arc<Self>,
        name: &str,
        kinds: [Kind; N],
        memory: &Reservation,
    ) -> Result<[Option<StoredDistribution>; N]> {
        self.metrics.fetches.inc();
        let call = (kinds.iter()).fold(self.db.call(&scripts::FETCH), |call, &kind| {
            call.key(self.db.keys.of(kind, name))
        });
        let call = call.arg("").arg((LARGEST_SMALL / N).to_string()).arg("");
        let fetched = loop {
            let mut replies = Fields::of(self.db.redis.run(&call).await?)?;
            let fetched = kinds
                .iter()
                .map(|_| self.parse_fetched(replies.value()?, name, None));
            let fetched = fetched.collect::<Result<Vec<_>>>()?;
            // A baseline that is still being filled lacks some of its bins.
            match fetched.first() {
                Some(Fetched::Whole(_, DrawBasis { header, .. }) | Fetched::Header(header))
                    if header.is_filling_baseline() && kinds.contains(&Kind::Baseline) =>
                {
                    self.finish_work(name).await?
                }
                _ => break fetched,
            }
        };
        let mut copies = [const { None }; N];
        for ((copy, kind), fetched) in copies.iter_mut().zip(kinds).zip(fetched) {
            *copy = match fetched {
                Fetched::Missing => None,
                Fetched::Whole(stored, _) => {
                    memory.set(memory.bytes() + heap_bytes(&stored.scores));
                    Some(stored)
                }
                Fetched::Part(_) | Fetched::Header(_) => self.scan(kind, name, memory).await?,
            };
        }
        Ok(copies)
    }

    fn parse_fetched(
        self: &Arc<Self>,
        reply: Value,
        name: &str,
        want: Option<WantedBins>,
    ) -> Result<Fetched> {
        let Some(mut fields) = reply::found(reply, name)? else {
            return Ok(Fetched::Missing);
        };
        let (now, stored) = parse_header(&mut fields, name)?;
        if stored.has_unfinished_work() {
            self.finish_work_later(name);
        }
        let scores_in = |mut pages: Fields| {
            let mut scores = Vec::new();
            while pages.remaining() > 0 {
                let parsed = parse_page(&pages.bytes()?, &stored, &mut scores);
                parsed.ok_or_else(|| reply::refusal(b"foreign", name))?;
            }
            Ok::<_, crate::error::Error>(scores)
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
}

/// Reads the reply of `fetch_many.lua`. Anything out of the ordinary gives `None`, so that a fetch of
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
fn parse_page(page: &[u8], header: &StoredHeader, scores: &mut Vec<(String, f64)>) -> Option<()> {
    let mut texts = page
        .split(|&byte| byte == RESERVED_BYTE)
        .map(str::from_utf8);
    while let (Some(bin), Some(stored)) = (texts.next(), texts.next()) {
        let score = header.score_of(stored.ok()?.parse().ok()?)?;
        scores.push((bin.ok()?.to_owned(), score));
    }
    Some(())
}
