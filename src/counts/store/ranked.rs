//! Fetching a few bins of a large distribution by their ranks, for merges and samples.

use super::fetched::{parse_header, parse_page};
use super::header::StoredHeader;
use super::{CountStore, scripts};
use crate::counts::model::{LargestBins, Probes};
use crate::error::Result;
use crate::redis::keys::Kind;
use crate::redis::reply::{self, Fields};
use crate::redis::routing::Call;

impl CountStore {
    /// The most bins to ask for by rank at once. With the longest names, this many come to a MiB.
    pub(crate) const MOST_RANKED: usize = 500;

    /// The `top` largest bins and the named ones. `None` if the distribution must be read whole.
    pub(crate) async fn largest_bins(
        &self,
        name: &str,
        top: usize,
        named: Vec<String>,
    ) -> Result<Option<LargestBins>> {
        let call = self.db.call(&scripts::LARGEST).arg(top.to_string());
        let call = call.args(named.iter().map(String::as_str));
        let Some((now, stored, mut fields)) = self.fetch_ranked(call, name).await? else {
            return Ok(None);
        };
        let (bins, sum) = (fields.count()?, fields.float()?);
        let mut scores = page(&mut fields, &stored, name)?;
        let mut found = fields.list()?;
        let with_score = |bin| Some((bin, stored.score_of(found.float().ok()?)?));
        scores.extend(named.into_iter().filter_map(with_score));
        Ok(Some(LargestBins {
            header: stored.header,
            now,
            bins,
            sum,
            scores,
        }))
    }

    /// The `top` largest bins, and another for each of `chances`, which are from 0 to 1. `None` if the
    /// distribution must be read whole.
    pub(crate) async fn probe(
        &self,
        name: &str,
        top: usize,
        chances: &[f64],
    ) -> Result<Option<Probes>> {
        let chances: Vec<u8> = chances
            .iter()
            .flat_map(|chance| chance.to_le_bytes())
            .collect();
        let call = self
            .db
            .call(&scripts::PROBE)
            .arg(top.to_string())
            .arg(chances);
        let Some((now, stored, mut fields)) = self.fetch_ranked(call, name).await? else {
            return Ok(None);
        };
        let largest = page(&mut fields, &stored, name)?;
        let picks = page(&mut fields, &stored, name)?;
        let bounds = fields.bytes()?;
        let bounds = bounds.as_chunks().0.iter().copied().map(f64::from_le_bytes);
        Ok(Some(Probes {
            header: stored.header,
            now,
            largest,
            picks: picks.into_iter().zip(bounds).collect(),
            sum_of_bounds: fields.float()?,
        }))
    }

    /// The time, the header and the rest of the reply.
    async fn fetch_ranked(
        &self,
        call: Call,
        name: &str,
    ) -> Result<Option<(f64, StoredHeader, Fields)>> {
        self.metrics.fetches.inc();
        let call = call.key(self.db.keys.of(Kind::Distribution, name));
        let reply = self.db.run(call, name).await?;
        let Some(mut fields) = reply.filter(|fields| fields.remaining() > 0) else {
            return Ok(None);
        };
        let (now, stored) = parse_header(&mut fields, name)?;
        Ok(Some((now, stored, fields)))
    }
}

fn page(fields: &mut Fields, header: &StoredHeader, name: &str) -> Result<Vec<(String, f64)>> {
    let mut scores = Vec::new();
    let parsed = parse_page(&fields.bytes()?, header, &mut scores);
    parsed
        .map(|()| scores)
        .ok_or_else(|| reply::refusal(b"foreign", name))
}
