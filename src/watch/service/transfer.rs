//! Exporting and importing incidents and silences.
//!
//! An export has them before the watches. So an imported watch finds its anomalies in their incidents
//! and goes on with them, where it would otherwise begin new ones.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::filing::{AnomalyChange, CHANGES_AT_ONCE};
use super::judging::Judged;
use super::publishing::IDS_AT_ONCE;
use super::{Replaced, Watches};
use crate::error::{Error, Result, quoted};
use crate::redis::routing::Effect;
use crate::support::glob::{Glob, Scope};
use crate::watch::detector::AnomalyEnd;
use crate::watch::incidents::{AnomalyKey, IncidentPart, Member, PART_ANOMALIES, Query, Silence};
use crate::watch::store::MemberQuery;

/// The revision of an imported anomaly, which any word from its watch overrules.
const IMPORTED: f64 = -1.0;

impl Watches {
    /// The silences that concern only names which are in `scope` and begin with `prefix`.
    pub(crate) async fn export_silences(
        &self,
        prefix: &str,
        scope: &Scope,
    ) -> Result<Vec<Silence>> {
        let mut silences = self.silences(scope).await?;
        silences.retain(|one| Glob::new(&one.glob).is_ok_and(|it| it.prefix().starts_with(prefix)));
        Ok(silences)
    }

    /// Sends the anomalies of those names, by incident. Their order in the index never changes, so
    /// none that is there throughout is missed.
    pub(crate) async fn export_incidents<Sending: Future<Output = Result<()>>>(
        &self,
        prefix: &str,
        scope: &Scope,
        send: impl Fn(IncidentPart) -> Sending,
    ) -> Result<()> {
        self.upgrade_index().await?;
        let mut query = MemberQuery::of_all_incidents();
        // A large incident goes on over many pages, and is looked through only once.
        let (mut last_id, mut is_whole) = (String::new(), true);
        while let Some(mut page) = self.store.list_members(&mut query).await? {
            page.retain(|one| {
                let name = &one.anomaly.distribution;
                name.starts_with(prefix) && scope.contains(name)
            });
            let groups = || page.chunk_by(|a, b| a.anomaly.incident == b.anomaly.incident);
            let ids: Vec<&str> = groups().map(|all| &*all[0].anomaly.incident).collect();
            let (_, summaries) = self.store.summaries(&ids).await?;
            for (id, members) in ids.iter().zip(Vec::from_iter(groups())) {
                let Some(summary) = summaries.iter().find(|summary| summary.id == *id) else {
                    continue;
                };
                if last_id != *id {
                    is_whole = self.lies_within(summary, scope).await? == Some(true);
                    last_id.clone_from(&summary.id);
                }
                for members in members.chunks(PART_ANOMALIES) {
                    send(IncidentPart::new(summary, members, is_whole)).await?;
                }
            }
        }
        Ok(())
    }

    /// The ids that a caller cannot use, since their silences reach beyond its scope.
    pub(crate) async fn foreign_silences(&self, scope: &Scope) -> Result<BTreeSet<String>> {
        let mut all = self.silences(&Scope::ALL).await?;
        all.retain(|silence| !scope.covers(&silence.glob));
        Ok(all.into_iter().map(|silence| silence.id).collect())
    }

    pub(crate) async fn import_silences(
        self: &Arc<Self>,
        silences: Vec<Silence>,
        scope: &Scope,
    ) -> Result<()> {
        if silences.is_empty() {
            return Ok(());
        }
        let known = self.silences(scope).await?;
        for silence in silences.into_iter().filter(|one| !known.contains(one)) {
            let id = silence.id.clone();
            if self.set_silence(&id, Some(silence), scope).await? == Replaced::Foreign {
                let id = quoted(&id);
                return Err(Error::invalid(format!(
                    "the id of the silence {id} is taken"
                )));
            }
        }
        Ok(())
    }

    /// The names of their anomalies are all in `scope`.
    pub(crate) async fn import_incidents(
        &self,
        parts: &[IncidentPart],
        scope: &Scope,
    ) -> Result<()> {
        let mut rest = parts;
        while !rest.is_empty() {
            self.upgrade_index().await?;
            let mut anomalies = 0;
            let fitting = rest.iter().take_while(|part| {
                anomalies += part.anomalies().len();
                anomalies <= CHANGES_AT_ONCE
            });
            let (some, later) = rest.split_at(fitting.count().max(1));
            let attempt = || self.attempt_to_import(some, scope);
            self.store.in_turn(attempt).await?;
            rest = later;
        }
        Ok(())
    }

    async fn attempt_to_import(&self, parts: &[IncidentPart], scope: &Scope) -> Result<Option<()>> {
        let members: Vec<Member> = parts.iter().flat_map(IncidentPart::members).collect();
        let keys: Vec<AnomalyKey> = members.iter().map(Member::key).collect();
        let mut draft = self.store.draft(&keys).await?;
        let known = draft.records.values().map(|(_, member)| member);
        let (mut ids, mut siblings) = (BTreeSet::new(), BTreeSet::new());
        for Member { anomaly, .. } in known.chain(&members) {
            ids.insert(&*anomaly.incident);
            let most = CHANGES_AT_ONCE + 1;
            siblings.insert(Query::siblings(
                &anomaly.incident,
                &anomaly.distribution,
                most,
            ));
        }
        let (_, summaries) = self.store.summaries(&Vec::from_iter(ids)).await?;
        (draft.filing.entries).extend(self.store.entries(&siblings).await?);

        // As with a verdict, a caller has no say over an incident that reaches beyond its scope.
        let mut is_own = BTreeMap::new();
        for summary in &summaries {
            let is_within = self.lies_within(summary, scope).await?;
            is_own.insert(summary.id.clone(), is_within == Some(true));
        }
        draft.know(summaries);
        for part in parts {
            let summaries = &mut draft.filing.summaries;
            (summaries.entry(part.id.clone())).or_insert_with(|| part.empty_summary());
            if is_own.get(&part.id) != Some(&false) {
                draft.filing.edit(&part.id, |summary| {
                    let before = summary.judgement.clone();
                    part.fill_in(summary);
                    summary.is_closed |= summary.judgement != before && !scope.covers("*");
                });
            }
        }
        for mut member in members {
            match draft.records.get(&member.key()) {
                Some((_, known)) if known.anomaly.incident == member.anomaly.incident => {
                    // An alert that is out already must still get its end.
                    let taught = member.taught;
                    member.succeed(known);
                    member.taught = taught;
                }
                Some(_) => draft.remove(&member.key(), AnomalyEnd::Unwatched),
                None => {}
            }
            draft.put_back(IMPORTED, member);
        }
        let is_made = self
            .store
            .commit(&draft, Effect::Writes, self.now())
            .await?;
        Ok(is_made.then_some(()))
    }

    /// Has imported watches, at their first visit, take over the anomalies under their names. They
    /// keep those that they find themselves, and those that had ended in the export.
    pub(super) async fn adopt_anomalies(&self, mut rest: &mut [&mut Judged]) -> Result<()> {
        while !rest.is_empty() {
            let wanted: Vec<_> = rest.iter().map(|one| (&*one.lease.name, "")).collect();
            let found = self.store.look_up_anomalies(&wanted).await?;
            // They come in the order of the names, so those before the first that came have none.
            let name = found.first().map(|first| &first.anomaly.distribution);
            let Some(index) = rest.iter().position(|one| Some(&one.lease.name) == name) else {
                break;
            };
            self.adopt(rest[index]).await?;
            rest = &mut rest[index + 1..];
        }
        Ok(())
    }

    async fn adopt(&self, watch: &mut Judged) -> Result<()> {
        let (name, listing) = (&*watch.lease.name, &mut watch.state.listing);
        listing.note_anomalies();
        // A look-up is by the start of the id, which is hexadecimal. One that is full is divided.
        let mut starts = vec![String::new()];
        while let Some(start) = starts.pop() {
            let found = self.store.look_up_anomalies(&[(name, &start)]).await?;
            if found.len() == IDS_AT_ONCE {
                starts.extend((0..16).map(|digit| format!("{start}{digit:x}")));
                continue;
            }
            let keys: Vec<AnomalyKey> = found.iter().map(Member::key).collect();
            let records = self.store.draft(&keys).await?.records.into_iter();
            let mut changes = Vec::new();
            for (key, (revision, member)) in records {
                let has_ended = revision == IMPORTED && member.anomaly.ended_at.is_some();
                if !has_ended && listing.to_publish.iter().all(|own| own.id != key.1) {
                    let (why, revision) = (AnomalyEnd::Unwatched, watch.revision);
                    changes.push(AnomalyChange::Withdrawn { key, why, revision });
                }
            }
            self.file(&changes, Effect::Deletes).await?;
        }
        Ok(())
    }
}
