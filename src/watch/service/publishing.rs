//! Carrying the changes of anomalies to the index and to the alerts.
//!
//! Both steps can be repeated, and the watch keeps its changes until both are done.

use std::time::Duration;

use super::Watches;
use super::judging::Judged;
use crate::error::Result;
use crate::watch::detector::{Anomaly, AnomalyEnd};

/// A look-up returns at most this many anomalies.
pub(super) const IDS_AT_ONCE: usize = 100;

impl Watches {
    /// Makes a saved watch's changes, and clears them from its state. Returns false if the index has
    /// later ones already.
    pub(super) async fn publish(&self, one: &mut Judged) -> Result<bool> {
        let store = &self.store;
        let listing = &mut one.state.listing;
        // Where a backfill ends, nothing is known to go on.
        let is_backfill = one.state.timeline.is_backfill();
        let until = if is_backfill {
            one.as_of
        } else {
            f64::INFINITY
        };
        if !store
            .publish(&listing.to_publish, until, one.revision)
            .await?
        {
            return Ok(false);
        }
        self.queue_alerts(&listing.to_publish, one.as_of, one.watch.step, is_backfill)
            .await?;
        for ids in listing.to_withdraw.chunks(IDS_AT_ONCE) {
            let wanted: Vec<_> = ids.iter().map(|id| (&*one.lease.name, &**id)).collect();
            let found = store.look_up_anomalies(&wanted).await?;
            self.withdraw(found, AnomalyEnd::Recovered, one.revision)
                .await?;
        }
        listing.clear_changes();
        Ok(true)
    }

    /// Withdraws the anomalies of watches that are gone, each name's up to a revision.
    pub(super) async fn withdraw_all(&self, mut names: Vec<(&str, f64)>) -> Result<()> {
        while !names.is_empty() {
            let wanted: Vec<_> = names.iter().map(|(name, _)| (*name, "")).collect();
            let mut found = self.store.look_up_anomalies(&wanted).await?;
            // They come in the order of the names, so those before the first that came have none.
            let is_first = |name| {
                found
                    .first()
                    .is_some_and(|first| first.distribution == name)
            };
            let Some(index) = names.iter().position(|(name, _)| is_first(*name)) else {
                break;
            };
            let (name, revision) = names[index];
            found.retain(|anomaly| anomaly.distribution == name);
            let withdrawn = self
                .withdraw(found, AnomalyEnd::Unwatched, revision)
                .await?;
            let may_have_more = withdrawn == IDS_AT_ONCE;
            names.drain(..index + usize::from(!may_have_more));
        }
        Ok(())
    }

    /// Ends the alerts of anomalies that no longer stand, and then takes them out of the index.
    async fn withdraw(
        &self,
        anomalies: Vec<Anomaly>,
        why: AnomalyEnd,
        revision: f64,
    ) -> Result<usize> {
        let now = self.now();
        let under_way = anomalies.iter().filter(|one| one.ended_at.is_none());
        let ended = under_way.map(|one| Anomaly {
            ended_at: Some(now.max(one.detected_at)),
            ended: Some(why),
            unfinished: false,
            ..one.clone()
        });
        self.queue_alerts(&ended.collect::<Vec<_>>(), now, Duration::ZERO, false)
            .await?;
        self.store.withdraw(&anomalies, revision).await
    }
}
