//! The index of anomalies: one for all distributions, by score, by time and by name.
//!
//! A member is the distribution's name, 0xFF and the id. A hash holds under each member a float for
//! the revision, a version byte and the anomaly. Four sorted sets order the members by score, by end
//! (infinite while under way), by last change and by name.

use super::{WatchStore, scripts};
use crate::error::Result;
use crate::redis::RESERVED_BYTE;
use crate::redis::keys::Kind;
use crate::redis::reply::{self, Fields};
use crate::redis::routing::{Call, Script};
use crate::support::glob::{Glob, Scope};
use crate::watch::detector::Anomaly;
use crate::watch::live::{decode_anomaly, encode_anomaly};

const ANOMALIES_PER_CALL: usize = 100;

/// A walk over the index, which chooses its order at the first page.
pub(crate) struct IndexQuery {
    since: f64,
    min_score: f64,
    limit: usize,
    /// What the members of all matches begin with.
    prefix: Vec<u8>,
    order: Vec<u8>,
    /// `None` after the last page.
    rank: Option<usize>,
}

impl IndexQuery {
    pub(crate) fn new(
        since: f64,
        min_score: f64,
        limit: usize,
        glob: Option<&Glob>,
        scope: &Scope,
    ) -> Self {
        let prefix = match glob {
            // One name must not cost a walk over all the longer names that begin with it.
            Some(glob) if glob.is_literal() => member(glob.prefix(), ""),
            _ => glob.map_or("", Glob::prefix).into(),
        };
        let prefix = std::cmp::max_by_key(prefix, scope.prefix().into(), Vec::len);
        Self {
            since,
            min_score,
            limit,
            prefix,
            order: Vec::new(),
            rank: Some(0),
        }
    }

    /// Whether no later page can have a higher score than an earlier one.
    pub(crate) fn is_by_score(&self) -> bool {
        self.order == b"score"
    }
}

/// With an empty id, this is what all the members of a distribution begin with.
fn member(name: &str, id: &str) -> Vec<u8> {
    [name.as_bytes(), &[RESERVED_BYTE], id.as_bytes()].concat()
}

/// Takes each member, its end in the index, and its record. One that a later release wrote is left out.
fn parse_records(fields: Fields) -> Result<Vec<Anomaly>> {
    let all = fields.all_bytes()?;
    let parse = |[member, until, record]: &[Vec<u8>; 3]| {
        let name = member.split(|&byte| byte == RESERVED_BYTE).next()?;
        let mut anomaly = decode_anomaly(str::from_utf8(name).ok()?, record)?;
        // A record of version 1 does not say this itself.
        anomaly.unfinished = anomaly.ended_at.is_none() && until != b"inf";
        Some(anomaly)
    };
    Ok(all.as_chunks().0.iter().filter_map(parse).collect())
}

impl WatchStore {
    fn index_call(&self, script: &'static Script) -> Call {
        let records = self.db.keys.of(Kind::Anomalies, "anomalies");
        let keys =
            ["", ":score", ":time", ":name", ":age"].map(|end| [&records, end.as_bytes()].concat());
        keys.into_iter().fold(self.db.call(script), Call::key)
    }

    /// Adds or updates anomalies. Those under way are listed as lasting `until`. Returns false if a
    /// later revision of one is there already.
    pub(crate) async fn publish(
        &self,
        anomalies: &[Anomaly],
        until: f64,
        revision: f64,
    ) -> Result<bool> {
        for anomalies in anomalies.chunks(ANOMALIES_PER_CALL) {
            let arguments = anomalies.iter().flat_map(|anomaly| {
                [
                    member(&anomaly.distribution, &anomaly.id),
                    format!("{:?}", anomaly.score).into_bytes(),
                    format!("{:?}", anomaly.ended_at.unwrap_or(until)).into_bytes(),
                    encode_anomaly(anomaly),
                ]
            });
            let call = self.index_call(&scripts::PUBLISH).arg(revision.to_string());
            let Some(mut fields) = self.db.run(call.args(arguments), "anomalies").await? else {
                return Ok(false);
            };
            self.metrics.anomalies.inc_by(fields.count()? as u64);
        }
        Ok(true)
    }

    /// Removes up to 100 anomalies, except those of a later revision. Returns how many it removed.
    pub(crate) async fn withdraw(&self, anomalies: &[Anomaly], revision: f64) -> Result<usize> {
        let members = anomalies
            .iter()
            .map(|one| member(&one.distribution, &one.id));
        let call = self
            .index_call(&scripts::WITHDRAW)
            .arg(revision.to_string());
        Fields::of(self.db.redis.run(&call.args(members)).await?)?.count()
    }

    /// Up to 100 of the anomalies with these names and ids. An empty id stands for all of a name's.
    pub(crate) async fn look_up_anomalies(&self, wanted: &[(&str, &str)]) -> Result<Vec<Anomaly>> {
        let members = wanted.iter().map(|(name, id)| member(name, id));
        let call = self.index_call(&scripts::LOOK_UP).args(members);
        parse_records(Fields::of(self.db.redis.run(&call).await?)?)
    }

    /// The next page of a walk, or `None` after the last. An anomaly may come twice.
    pub(crate) async fn list_anomalies(
        &self,
        query: &mut IndexQuery,
    ) -> Result<Option<Vec<Anomaly>>> {
        let Some(rank) = query.rank else {
            return Ok(None);
        };
        let call = self.index_call(&scripts::LIST);
        let call = call.args([query.since, query.min_score].map(|bound| format!("{bound:?}")));
        let call = call.arg(query.limit.to_string()).arg(&*query.prefix);
        let call = call.arg(&*query.order).arg(rank.to_string());
        let mut fields = (self.db.run(call, "anomalies").await?).ok_or_else(reply::malformed)?;
        query.order = fields.bytes()?;
        query.rank = Some(fields.count()?).filter(|&rank| rank > 0);
        parse_records(fields).map(Some)
    }
}
