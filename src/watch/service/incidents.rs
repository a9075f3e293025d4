//! Listing incidents, each with only the names that the caller asks for and may see.

use std::collections::BTreeSet;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::Watches;
use super::options::{AnomalyOptions, Wanted};
use crate::error::{Error, Result, quoted};
use crate::limits::check_name;
use crate::support::glob::Scope;
use crate::support::memory::Reservation;
use crate::watch::incidents::{Incident, Outline, Selection, Summary};
use crate::watch::store::{IndexQuery, MemberQuery, PAGE};

/// The highest incidents, and how many there are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct IncidentList {
    /// All that fit, whatever the limit.
    pub total: usize,
    /// Those of them that are under way.
    pub under_way: usize,
    /// The highest score first.
    pub incidents: Vec<Incident>,
}

pub(crate) fn no_incident(id: &str) -> Error {
    Error::not_found(format!("there is no incident {}", quoted(id)))
}

/// What a walk has found so far.
#[derive(Default)]
struct Found {
    ids: HashSet<String>,
    list: IncidentList,
    highest: Vec<Outline>,
}

impl Watches {
    /// Its cost grows with the incidents since the time that is asked for, and not with their members.
    pub(crate) async fn incidents(
        &self,
        options: &AnomalyOptions,
        memory: &Reservation,
    ) -> Result<IncidentList> {
        let wanted = options.resolve(self.now())?;
        self.upgrade_index().await?;
        let mut found = Found::default();
        if let Some(ids) = self.few_ids(&wanted).await? {
            let ids: Vec<_> = ids.iter().map(String::as_str).collect();
            let (_, page) = self.store.summaries(&ids).await?;
            self.sift(page, &wanted, &mut found, memory).await?;
        } else {
            // A part of a routine incident may score more than the whole.
            let least = if wanted.selection.is_all() {
                options.min_score
            } else {
                0.0
            };
            let mut query = IndexQuery::new(wanted.since, least, &Selection::default());
            while let Some(page) = self.store.list_summaries(&mut query).await? {
                self.sift(page, &wanted, &mut found, memory).await?;
            }
        }
        while !found.highest.is_empty() {
            let page = found.highest.drain(..found.highest.len().min(PAGE));
            let incidents = self.complete(page.collect()).await?;
            memory.grow(incidents.iter().map(Incident::heap_bytes).sum())?;
            found.list.incidents.extend(incidents);
        }
        Ok(found.list)
    }

    pub(crate) async fn incident(&self, id: &str, scope: &Scope) -> Result<Incident> {
        check_name("id", id)?;
        self.upgrade_index().await?;
        let summary = self.store.summaries(&[id]).await?.1.pop();
        let summary = summary.ok_or_else(|| no_incident(id))?;
        let outline = self
            .outline(&summary, &Selection::new(None, scope), false)
            .await?;
        let incident = self.complete(Vec::from_iter(outline)).await?.pop();
        incident.ok_or_else(|| no_incident(id))
    }

    /// The only incidents that can be wanted, if they are few, as those of one customer are.
    async fn few_ids(&self, wanted: &Wanted<'_>) -> Result<Option<BTreeSet<String>>> {
        if let Some(id) = &wanted.options.incident {
            return Ok(Some([id.clone()].into()));
        }
        if wanted.selection.prefix().is_empty() {
            return Ok(None);
        }
        let members = self.store.few_anomalies(&wanted.selection).await?;
        Ok(members.map(|all| all.into_iter().map(|one| one.anomaly.incident).collect()))
    }

    async fn sift(
        &self,
        page: Vec<Summary>,
        wanted: &Wanted<'_>,
        found: &mut Found,
        memory: &Reservation,
    ) -> Result<()> {
        for summary in page.iter().filter(|one| one.lasted_until() >= wanted.since) {
            if let Some(outline) = self.outline(summary, &wanted.selection, false).await?
                && outline.lasted_until(wanted.since)
                && wanted.has_incident(&outline.incident)
                && found.ids.insert(summary.id.clone())
            {
                found.list.total += 1;
                found.list.under_way += usize::from(outline.is_under_way());
                found.highest.push(outline);
            }
        }
        found
            .highest
            .sort_by(|a, b| a.incident.by_rank(&b.incident));
        found.highest.truncate(wanted.options.limit);
        let outlines: usize = found.highest.iter().map(Outline::heap_bytes).sum();
        memory.resize(outlines + found.ids.len() * 64)
    }

    /// What an incident has in a selection. Only one that divides a family reads any members.
    pub(super) async fn outline(
        &self,
        summary: &Summary,
        selection: &Selection,
        for_alert: bool,
    ) -> Result<Option<Outline>> {
        let mut part = selection.families_of(summary);
        if selection.divides(summary) {
            part = summary.emptied();
            let mut query = MemberQuery::new(&summary.id, selection);
            let mut last_name = String::new();
            while let Some(page) = self.store.list_members(&mut query).await? {
                for member in page
                    .iter()
                    .filter(|one| selection.contains(&one.anomaly.distribution))
                {
                    part.add(member, member.anomaly.distribution != last_name);
                    last_name.clone_from(&member.anomaly.distribution);
                }
            }
        }
        let Some(mut outline) = part.outline(selection, for_alert) else {
            return Ok(None);
        };
        // A comment may speak of the names that the caller must not see.
        if selection.is_restricted() && part.anomalies() < summary.anomalies() {
            outline.incident.comment = None;
        }
        if outline.lacks_anomalies() {
            let mut query = MemberQuery::new(&summary.id, selection);
            for member in self
                .store
                .list_members(&mut query)
                .await?
                .unwrap_or_default()
            {
                let is_left_out = for_alert && member.anomaly.silenced != outline.incident.silenced;
                if selection.contains(&member.anomaly.distribution) && !is_left_out {
                    outline.offer(member.anomaly.score, member.key());
                }
            }
        }
        Ok(Some(outline))
    }

    /// Reads the highest anomalies of each.
    pub(super) async fn complete(&self, outlines: Vec<Outline>) -> Result<Vec<Incident>> {
        let keys: Vec<_> = outlines
            .iter()
            .flat_map(Outline::highest)
            .cloned()
            .collect();
        let members = self.store.anomalies_at(&keys).await?;
        let mut anomalies = members.into_iter().map(|one| one.anomaly).peekable();
        let complete = |outline: Outline| {
            let mut own = Vec::new();
            for (name, id) in outline.highest() {
                own.extend(anomalies.next_if(|next| (&next.distribution, &next.id) == (name, id)));
            }
            // None is left if they were withdrawn since the sums were read.
            (!own.is_empty()).then_some(Incident {
                anomalies: own,
                ..outline.incident
            })
        };
        Ok(outlines.into_iter().filter_map(complete).collect())
    }
}
