//! Listing anomalies, over all watched distributions.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::Watches;
use super::options::{AnomalyOptions, Wanted};
use crate::error::Result;
use crate::support::memory::Reservation;
use crate::watch::detector::Anomaly;
use crate::watch::incidents::Member;
use crate::watch::store::{IndexQuery, MemberQuery};

/// The highest anomalies of a larger incident are found sooner among the highest of all.
const FEW_MEMBERS: usize = 3_000;

/// The highest anomalies, and how many there are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct AnomalyList {
    /// All that fit, whatever the limit.
    #[serde(default)]
    #[cfg_attr(feature = "server", schema(required))]
    pub total: usize,
    /// The highest score first.
    pub anomalies: Vec<Anomaly>,
}

/// What a walk has found so far. An anomaly whose rank changes meanwhile may come twice.
#[derive(Default)]
struct Found {
    ids: HashSet<u64>,
    highest: Vec<Anomaly>,
}

impl Found {
    fn take(&mut self, page: Vec<Member>, wanted: &Wanted, memory: &Reservation) -> Result<()> {
        let recent = page
            .into_iter()
            .filter(|one| one.lasted_until() >= wanted.since);
        for anomaly in recent.map(|one| one.anomaly) {
            if wanted.has_anomaly(&anomaly)
                && (self.ids).insert(xxhash_rust::xxh3::xxh3_64(anomaly.id.as_bytes()))
            {
                self.highest.push(anomaly);
            }
        }
        // Ties go by name and id, as they do in the index.
        self.highest.sort_by(|a, b| {
            let names = || (&b.distribution, &b.id).cmp(&(&a.distribution, &a.id));
            b.score.total_cmp(&a.score).then_with(names)
        });
        self.highest.truncate(wanted.options.limit);
        let anomalies: usize = self.highest.iter().map(Anomaly::heap_bytes).sum();
        memory.resize(anomalies + 16 * self.ids.len())
    }
}

impl Watches {
    /// With a filter, the total takes a walk over all that are recent enough.
    pub(crate) async fn anomalies(
        &self,
        options: &AnomalyOptions,
        memory: &Reservation,
    ) -> Result<AnomalyList> {
        let wanted = options.resolve(self.now())?;
        let store = &self.store;
        let mut found = Found::default();
        let total = match &options.incident {
            None if wanted.is_plain() => Some(store.count_anomalies(wanted.since).await?),
            None => None,
            Some(id) => {
                self.upgrade_index().await?;
                let summary = store.summaries(&[id]).await?.1.pop();
                let members = summary.map_or(0, |summary| summary.anomalies());
                let is_whole = wanted.is_plain() && wanted.since <= 0.0;
                (is_whole && members > FEW_MEMBERS).then_some(members)
            }
        };
        if let (Some(id), None) = (&options.incident, total) {
            let mut query = MemberQuery::new(id, &wanted.selection);
            while let Some(page) = store.list_members(&mut query).await? {
                found.take(page, &wanted, memory)?;
            }
        } else {
            let mut query = IndexQuery::new(wanted.since, options.min_score, &wanted.selection);
            if total.is_some() {
                query = query.for_highest(options.limit);
            }
            while let Some(page) = store.list_anomalies(&mut query).await? {
                found.take(page, &wanted, memory)?;
                if total.is_some() && query.is_by_score() && found.highest.len() == options.limit {
                    break;
                }
            }
        }
        // A walk that found fewer than the limit has seen all, and is the more recent.
        let total = total.filter(|_| found.highest.len() == options.limit);
        Ok(AnomalyList {
            total: total.unwrap_or(0).max(found.ids.len()),
            anomalies: found.highest,
        })
    }
}
