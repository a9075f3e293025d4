//! Carrying what watches have found to the index.
//!
//! It can be repeated, and a watch keeps its changes until it is done.

use super::Watches;
use super::filing::AnomalyChange;
use super::judging::Judged;
use crate::error::Result;
use crate::redis::routing::Effect;
use crate::watch::detector::AnomalyEnd;
use crate::watch::incidents::{AnomalyKey, Member};

/// A look-up returns at most this many anomalies.
pub(super) const IDS_AT_ONCE: usize = 100;

impl Judged {
    fn changes(&self, now: f64) -> impl Iterator<Item = AnomalyChange<'static>> {
        let (listing, revision) = (&self.state.listing, self.revision);
        let seen = listing.to_publish.iter().map(move |anomaly| {
            let step = self.watch.step.as_secs_f64();
            let mut member = Member::past(anomaly.clone(), step, self.judged_until);
            if !self.state.timeline.is_backfill() {
                member = member.live(now - self.as_of);
            }
            AnomalyChange::Seen { member, revision }
        });
        let withdrawn = listing
            .to_withdraw
            .iter()
            .map(move |id| AnomalyChange::Withdrawn {
                key: (self.lease.name.clone(), id.clone()),
                why: AnomalyEnd::Recovered,
                revision,
            });
        seen.chain(withdrawn)
    }
}

impl Watches {
    /// Makes the changes of saved watches, and clears them from their states. Returns false for each
    /// watch of which the index has later ones already.
    pub(super) async fn publish(&self, all: &mut [Judged]) -> Result<Vec<bool>> {
        let now = self.now();
        let mut changes = Vec::new();
        for (watch, one) in all.iter().enumerate() {
            changes.extend(one.changes(now).map(|change| (watch, change)));
        }
        // An incident begins with its first anomaly, as it does in a backtest.
        let detected_at = |change: &AnomalyChange| match change {
            AnomalyChange::Seen { member, .. } => member.anomaly.detected_at,
            _ => f64::INFINITY,
        };
        changes.sort_by(|a, b| detected_at(&a.1).total_cmp(&detected_at(&b.1)));
        let (watches, changes): (Vec<_>, Vec<_>) = changes.into_iter().unzip();
        let mut is_current = vec![true; all.len()];
        // Replicas must have this, since the watch, on another node, will record that it was published.
        for (watch, was_made) in watches
            .into_iter()
            .zip(self.file(&changes, Effect::Writes).await?)
        {
            is_current[watch] &= was_made;
        }
        all.iter_mut()
            .for_each(|one| one.state.listing.clear_changes());
        let overdue = self.store.overdue_anomalies(now).await?;
        self.withdraw(overdue.into_iter(), f64::INFINITY).await?;
        Ok(is_current)
    }

    /// Withdraws the anomalies of watches that are gone, each name's up to a revision.
    pub(super) async fn withdraw_all(&self, mut names: Vec<(&str, f64)>) -> Result<()> {
        while !names.is_empty() {
            let wanted: Vec<_> = names.iter().map(|(name, _)| (*name, "")).collect();
            let found = self.store.look_up_anomalies(&wanted).await?;
            let mut keys: Vec<_> = found.iter().map(Member::key).collect();
            // They come in the order of the names, so those before the first that came have none.
            let is_first = |name| keys.first().is_some_and(|first| first.0 == name);
            let Some(index) = names.iter().position(|(name, _)| is_first(*name)) else {
                break;
            };
            let (name, revision) = names[index];
            keys.retain(|key| key.0 == name);
            let may_have_more = self.withdraw(keys.into_iter(), revision).await? == IDS_AT_ONCE;
            names.drain(..index + usize::from(!may_have_more));
        }
        Ok(())
    }

    /// Takes out anomalies of which nothing more will be heard, and returns how many.
    async fn withdraw(
        &self,
        keys: impl Iterator<Item = AnomalyKey>,
        revision: f64,
    ) -> Result<usize> {
        let why = AnomalyEnd::Unwatched;
        let changes: Vec<_> = keys
            .map(|key| AnomalyChange::Withdrawn { key, why, revision })
            .collect();
        let made = self.file(&changes, Effect::Deletes).await?;
        Ok(made.into_iter().filter(|was_made| *was_made).count())
    }
}
