//! Changing the anomalies in the index, and with them their incidents.
//!
//! Every change can be repeated, so whoever fails half way may begin again.

use std::collections::BTreeSet;

use super::Watches;
use crate::error::Result;
use crate::redis::routing::Effect;
use crate::watch::detector::{AnomalyBin, AnomalyEnd};
use crate::watch::incidents::{AnomalyKey, Entry, Member, Query, Verdict};
use crate::watch::store::{Draft, Due};

/// So many changes are one write.
pub(super) const CHANGES_AT_ONCE: usize = 100;

/// A revision is that of the anomaly's watch. A change is not made over one of a later revision.
pub(crate) enum AnomalyChange<'a> {
    /// Its watch has found it, or changed it.
    Seen { member: Member, revision: f64 },
    Withdrawn {
        key: AnomalyKey,
        why: AnomalyEnd,
        revision: f64,
    },
    /// A silence or a verdict has come, or it has no incident yet.
    Revisited(AnomalyKey),
    Erased {
        key: AnomalyKey,
        bin: &'a str,
        revision: f64,
    },
}

impl AnomalyChange<'_> {
    fn key(&self) -> AnomalyKey {
        match self {
            Self::Seen { member, .. } => member.key(),
            Self::Withdrawn { key, .. } | Self::Revisited(key) | Self::Erased { key, .. } => {
                key.clone()
            }
        }
    }

    /// Returns false if the index has a later revision.
    fn apply(&self, draft: &mut Draft, now: f64) -> bool {
        let key = self.key();
        let (known_revision, known) = draft.records.get(&key).cloned().unzip();
        let known_revision = known_revision.unwrap_or(0.0);
        let revision = match self {
            Self::Seen { revision, .. }
            | Self::Withdrawn { revision, .. }
            | Self::Erased { revision, .. } => *revision,
            Self::Revisited(_) => known_revision,
        };
        if revision < known_revision {
            return false;
        }
        let mut member = match (self, known) {
            (Self::Seen { member, .. }, known) => {
                let mut member = member.clone();
                match &known {
                    Some(known) => member.succeed(known),
                    None => draft.filing.place(&mut member),
                }
                member
            }
            // A watch takes back what was called expected, but people will want to see that it was.
            (
                Self::Withdrawn {
                    why: AnomalyEnd::Recovered,
                    ..
                },
                Some(known),
            ) if known.taught == Some(Verdict::Expected) => return true,
            (Self::Withdrawn { why, .. }, _) => {
                draft.remove(&key, *why);
                return true;
            }
            (_, None) => return true,
            (Self::Revisited(_), Some(known)) => known,
            (Self::Erased { bin, .. }, Some(mut known)) => {
                AnomalyBin::erase(&mut known.anomaly.bins, bin);
                known
            }
        };
        let ruling = member.settle(&draft.silences, draft.filing.judgement_of(&member), now);
        draft.rulings.extend(ruling.map(|ruling| (key.0, ruling)));
        draft.put(revision, member);
        true
    }
}

impl Watches {
    /// Returns for each change whether it was made, which it is unless the index has a later one.
    /// `effect` says whether they must reach the replicas, and whether a full Redis takes them.
    pub(crate) async fn file(
        &self,
        changes: &[AnomalyChange<'_>],
        effect: Effect,
    ) -> Result<Vec<bool>> {
        let mut made = Vec::with_capacity(changes.len());
        for changes in changes.chunks(CHANGES_AT_ONCE) {
            let attempt = || self.attempt_to_file(changes, effect);
            let (outcomes, taught) = self.store.in_turn(attempt).await?;
            made.extend(outcomes);
            if !taught.is_empty() {
                self.store.queues.add(taught).await;
            }
        }
        Ok(made)
    }

    /// Also returns the watches that have verdicts to take.
    async fn attempt_to_file(
        &self,
        changes: &[AnomalyChange<'_>],
        effect: Effect,
    ) -> Result<Option<(Vec<bool>, Vec<(String, Due)>)>> {
        let keys: Vec<_> = changes.iter().map(AnomalyChange::key).collect();
        let mut draft = self.store.draft(&keys).await?;
        let new = changes.iter().filter_map(|change| match change {
            AnomalyChange::Seen { member, .. } => Some(member),
            _ => None,
        });
        let new: Vec<_> = new
            .filter(|one| !draft.records.contains_key(&one.key()))
            .collect();
        self.read_incidents(&mut draft, &new).await?;
        self.read_siblings(&mut draft, changes, &new).await?;

        let now = self.now();
        let made = changes.iter().map(|change| change.apply(&mut draft, now));
        let made: Vec<bool> = made.collect();
        if !self.store.commit(&draft, effect, now).await? {
            return Ok(None);
        }
        self.store.metrics.anomalies.inc_by(new.len() as u64);
        let taught = draft
            .rulings
            .into_iter()
            .map(|(name, _)| (name, Due::at(now)));
        Ok(Some((made, taught.collect())))
    }

    /// Reads the incidents that the anomalies are in, and those that the new ones may join.
    async fn read_incidents(&self, draft: &mut Draft, new: &[&Member]) -> Result<()> {
        let kin = new.iter().flat_map(|member| Query::for_placing(member));
        let kin: BTreeSet<_> = kin.collect();
        let usual = new.iter().flat_map(|member| Query::for_usual(member));
        let queries = usual.chain(kin.iter().cloned()).collect();
        (draft.filing.entries).extend(self.store.entries(&queries).await?);

        let found = kin.iter().flat_map(|query| draft.filing.find(query));
        let known = draft.records.values().map(|(_, member)| member);
        let named = known
            .chain(new.iter().copied())
            .map(|one| &*one.anomaly.incident);
        let ids: BTreeSet<_> = found.filter_map(Entry::incident).chain(named).collect();
        let (_, summaries) = self.store.summaries(&Vec::from_iter(ids)).await?;
        draft.know(summaries);
        Ok(())
    }

    /// Reads which other anomalies a distribution has in an incident that it may enter or leave, so
    /// that it is counted once.
    async fn read_siblings(
        &self,
        draft: &mut Draft,
        changes: &[AnomalyChange<'_>],
        new: &[&Member],
    ) -> Result<()> {
        let mut queries = BTreeSet::new();
        for member in new {
            let leads = Query::for_placing(member).flat_map(|query| draft.filing.find(&query));
            let ids = leads
                .filter_map(Entry::incident)
                .chain([&*member.anomaly.incident]);
            let known = ids.filter(|id| draft.filing.summaries.contains_key(*id));
            queries.extend(known.map(|id| Query::siblings(id, &member.anomaly.distribution, 1)));
        }
        for change in changes {
            if let AnomalyChange::Withdrawn { key, .. } = change
                && let Some((_, member)) = draft.records.get(key)
            {
                // All but one of these may leave in this write.
                queries.insert(Query::siblings(
                    &member.anomaly.incident,
                    &key.0,
                    CHANGES_AT_ONCE + 1,
                ));
            }
        }
        (draft.filing.entries).extend(self.store.entries(&queries).await?);
        Ok(())
    }

    /// Applies the silences and verdicts of now to some anomalies.
    pub(super) async fn revisit(
        &self,
        members: impl Iterator<Item = Member>,
        effect: Effect,
    ) -> Result<()> {
        let changes: Vec<_> = members
            .map(|one| AnomalyChange::Revisited(one.key()))
            .collect();
        self.file(&changes, effect).await.map(drop)
    }
}
