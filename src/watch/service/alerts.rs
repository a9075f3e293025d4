//! Which anomalies become alerts, and for which destinations. `watch/alerts` delivers them.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;

use super::Watches;
use crate::error::Result;
use crate::watch::detector::{Anomaly, AnomalyKind};
use crate::watch::outbox::{AlertChange, AlertLease, AlertRoute, Outbox};

/// Events that are delayed by more than this and two steps may come from a file. Its end would look
/// like a fall in traffic, so drops and silences begin no alert then.
const LONGEST_LIVE_DELAY: Duration = Duration::from_secs(15 * 60);
/// Events that are older than this may be a backfill, whose next batch could end the anomaly.
const UNHELD_DELAY: Duration = Duration::from_secs(10);
/// How long an alert on such events is held back.
const BACKFILL_HOLD: Duration = Duration::from_secs(5);
/// A watch renews its anomalies several times in this long. An alert that hears nothing for this
/// time plus this many steps has lost its watch, and is forgotten.
const LONGEST_FIRING: (Duration, u32) = (Duration::from_secs(24 * 3_600), 16);

fn count(counter: &Counter, number: usize) {
    counter.inc_by(number as u64);
}

impl Watches {
    /// Hands the latest state of anomalies to the outboxes. It may be repeated. `as_of` is the
    /// event time up to which their watch, whose step is `step`, has judged.
    pub(crate) async fn queue_alerts(
        &self,
        anomalies: &[Anomaly],
        as_of: f64,
        step: Duration,
        is_backfill: bool,
    ) -> Result<()> {
        let behind = self.now() - as_of;
        let is_prompt = behind <= (LONGEST_LIVE_DELAY + 2 * step).as_secs_f64();
        let is_news = |kind| {
            !is_backfill && (is_prompt || matches!(kind, AnomalyKind::Spike | AnomalyKind::Mix))
        };
        let hold = if behind <= UNHELD_DELAY.as_secs_f64() {
            Duration::ZERO
        } else {
            BACKFILL_HOLD
        };
        let life = LONGEST_FIRING.0 + LONGEST_FIRING.1 * step;
        let routes = match &self.alert_routes[..] {
            [] if !anomalies.is_empty() => &self.store.shared_alert_routes().await?,
            own => own,
        };
        for AlertRoute { outbox, filters } in routes {
            // An alert that has begun follows its anomaly, even to a kind that is not wanted.
            let changes: Vec<_> = anomalies
                .iter()
                .filter(|anomaly| {
                    filters
                        .iter()
                        .any(|filter| filter.glob.matches(&anomaly.distribution))
                })
                .map(|anomaly| AlertChange {
                    anomaly,
                    may_begin: is_news(anomaly.kind)
                        && anomaly.ended_at.is_none()
                        && filters.iter().any(|filter| filter.wants(anomaly)),
                })
                .collect();
            let refused = self
                .store
                .queue_alerts(outbox, &changes, hold, life)
                .await?;
            count(&self.store.metrics.alerts_dropped, refused);
        }
        Ok(())
    }

    /// Lets the instances that have no routes of their own queue alerts by those of this one.
    pub(crate) async fn share_alert_routes(&self) -> Result<()> {
        self.store.share_alert_routes(&self.alert_routes).await
    }

    /// Takes the alerts that are due. `pending` is how many waited at the caller's last look.
    pub(crate) async fn lease_alerts(
        &self,
        outbox: &Outbox,
        pending: &mut usize,
    ) -> Result<AlertLease> {
        let lease = self.store.lease_alerts(outbox).await?;
        let metrics = &self.store.metrics;
        metrics
            .alerts_pending
            .inc_by(lease.pending as i64 - *pending as i64);
        *pending = lease.pending;
        count(&metrics.alerts_dropped, lease.given_up);
        Ok(lease)
    }

    /// Records which of a lease's alerts were delivered. The others are tried again.
    pub(crate) async fn settle_alerts(
        &self,
        outbox: &Outbox,
        lease: &AlertLease,
        delivered: &[bool],
    ) -> Result<()> {
        self.store.settle_alerts(outbox, lease, delivered).await?;
        let metrics = &self.store.metrics;
        for (alert, &delivered) in lease.alerts.iter().zip(delivered) {
            let counter = if delivered {
                &metrics.alerts_delivered
            } else {
                &metrics.alert_failures
            };
            count(counter, usize::from(!(delivered && alert.is_refresh)));
        }
        Ok(())
    }
}
