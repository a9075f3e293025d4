//! The task that serves one destination: it takes a turn whenever the outbox needs one.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::config::Destination;
use super::courier::Courier;
use super::turn::Turn;
use crate::error::{ErrorKind, Result};
use crate::support::metrics::GaugePart;
use crate::watch::outbox::{Allowance, Lease, Outbox, Progress};
use crate::watch::service::Watches;

pub(super) const POLL: Duration = Duration::from_millis(500);
/// A third of the lease, which a slow receiver or a large incident could otherwise outlast.
const RENEWAL: Duration = Duration::from_secs(5);

pub(super) struct Sender {
    watches: Arc<Watches>,
    destination: Destination,
    outbox: Outbox,
    courier: Courier,
    waiting: GaugePart,
}

impl Sender {
    pub(super) fn new(
        watches: Arc<Watches>,
        destination: Destination,
        outbox: Outbox,
        public_url: Option<Arc<str>>,
    ) -> Self {
        Self {
            waiting: GaugePart::of(&watches.store.metrics.alerts_pending),
            watches,
            destination,
            outbox,
            courier: Courier::new(public_url),
        }
    }

    pub(super) async fn run(mut self, mut stopping: watch::Receiver<()>) {
        let mut has_warned = false;
        while stopping.has_changed().is_ok() {
            match self.poll().await {
                Ok(true) => continue,
                Ok(false) => {}
                Err(error) if error.kind() == ErrorKind::NewerFormat && !has_warned => {
                    has_warned = true;
                    tracing::error!(receiver = self.destination.shown, %error, "cannot send alerts");
                }
                // The probe reports an outage.
                Err(error) => tracing::debug!(%error, "alerts wait for the next poll"),
            }
            let _ = timeout(POLL, stopping.changed()).await;
        }
    }

    fn allowance(&self, progress: &Progress) -> Option<Allowance> {
        let Destination { manner, claim, .. } = &self.destination;
        let allowance =
            progress.allowance(manner.max_per_minute, claim.address, self.watches.now());
        allowance.filter(|_| !self.courier.is_stopped)
    }

    /// Returns whether it took a turn.
    async fn poll(&mut self) -> Result<bool> {
        let glance = self.outbox.glance().await?;
        self.waiting.set(glance.waiting);
        if !glance.is_free {
            return Ok(false);
        }
        if let Some(progress) = &glance.progress {
            let can_send = glance.has_ready && self.allowance(progress).is_some();
            if !(can_send || glance.has_woken || self.is_behind(progress).await?) {
                return Ok(false);
            }
        }
        let Some((lease, progress)) = self.outbox.lease().await? else {
            return Ok(false);
        };
        let progress = progress.unwrap_or_else(|| Progress::new(self.watches.now()));
        tokio::select! {
            done = self.take_turn(&lease, progress) => done.map(|()| true),
            () = keep_renewing(&lease) => Ok(false),
        }
    }

    async fn is_behind(&self, progress: &Progress) -> Result<bool> {
        if !progress.may_follow(self.watches.now()) {
            return Ok(false);
        }
        Ok(self.watches.incident_changes(progress.cursor).await?.cursor != progress.cursor)
    }

    async fn take_turn(&mut self, lease: &Lease, progress: Progress) -> Result<()> {
        let allowance = self.allowance(&progress);
        let mut turn = Turn {
            watches: &self.watches,
            destination: &self.destination,
            lease,
            waiting: &self.waiting,
            progress,
        };
        let working = async {
            turn.upgrade().await?;
            // What waits already is still sent if the changes cannot be followed.
            let followed = turn.follow().await;
            turn.wake().await?;
            if let Some(allowance) = allowance {
                self.courier.send(&mut turn, allowance).await?;
            }
            followed
        };
        let worked = working.await;
        worked.and(lease.release(&turn.progress).await)
    }
}

/// It never ends: a turn that has lost its lease finds that out when it next saves.
async fn keep_renewing(lease: &Lease) {
    loop {
        sleep(RENEWAL).await;
        let _ = lease.renew().await;
    }
}
