//! Delivering alerts. Each destination has a task of its own, so a slow one delays no other, and
//! no request waits for any.

mod config;
mod messages;
mod text;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use config::{Destination, merge};
use futures_util::future::join_all;
use tokio::sync::watch;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{sleep, timeout};

use super::outbox::{Alert, AlertLease};
use super::service::Watches;
use crate::error::Result;
use crate::support::memory::Reservation;

const POLL: Duration = Duration::from_millis(500);
/// A receiver has this long to answer. The outbox's lease is longer.
const ANSWER_TIME: Duration = Duration::from_secs(10);
/// Were a delivery not recorded, it would be repeated. So that is tried through a short outage.
const SETTLE_TRIES: usize = 8;
/// What an alert takes beyond its names while its message is written.
const BYTES_PER_ALERT: usize = 4 * 1024;
/// The buffers of the connection that carries a message, and its thread.
const BYTES_PER_POST: usize = 384 * 1024;
const SHARE_AGAIN: Duration = Duration::from_secs(60);
/// At a stop, deliveries under way have this long to end and be recorded.
const DRAIN: Duration = Duration::from_secs(2);

pub(crate) struct Deliveries {
    stop: watch::Sender<()>,
    tasks: Vec<JoinHandle<()>>,
}

impl Deliveries {
    pub(crate) fn start(watches: &Arc<Watches>, destinations: &[Destination]) -> Self {
        let (stop, stopping) = watch::channel(());
        let start = |destination: &Destination| {
            tracing::info!("alerts go to {}", destination.receiver.shown);
            let sender = AlertSender {
                watches: watches.clone(),
                destination: destination.clone(),
                pending: 0,
                is_failing: false,
            };
            tokio::spawn(sender.run(stopping.clone()))
        };
        let mut tasks: Vec<_> = destinations.iter().map(start).collect();
        if !destinations.is_empty() {
            tasks.push(tokio::spawn(keep_sharing(watches.clone(), stopping)));
        }
        Self { stop, tasks }
    }

    pub(crate) async fn stop(self) {
        drop(self.stop);
        let _ = timeout(DRAIN, join_all(self.tasks)).await;
    }
}

/// Renews the copy of the routes in Redis, which expires and may be lost with Redis's data.
async fn keep_sharing(watches: Arc<Watches>, mut stopping: watch::Receiver<()>) {
    while stopping.has_changed().is_ok() {
        let shared = watches.share_alert_routes().await;
        let pause = if shared.is_ok() { SHARE_AGAIN } else { POLL };
        let _ = timeout(pause, stopping.changed()).await;
    }
}

fn bytes_of(alert: &Alert) -> usize {
    let bins = alert.anomaly.bins.iter().map(|bin| bin.bin.len());
    BYTES_PER_ALERT + alert.anomaly.distribution.len() + bins.sum::<usize>()
}

struct AlertSender {
    watches: Arc<Watches>,
    destination: Destination,
    pending: usize,
    is_failing: bool,
}

impl AlertSender {
    async fn run(mut self, mut stopping: watch::Receiver<()>) {
        while stopping.has_changed().is_ok() {
            match self.round().await {
                Ok(true) => continue,
                Ok(false) => {}
                // The probe reports an outage.
                Err(error) => tracing::debug!(%error, "alerts wait for the next poll"),
            }
            let _ = timeout(POLL, stopping.changed()).await;
        }
    }

    /// Sends the alerts that are due, and returns whether there were any.
    async fn round(&mut self) -> Result<bool> {
        let outbox = self.destination.route.outbox.clone();
        let lease = self
            .watches
            .lease_alerts(&outbox, &mut self.pending)
            .await?;
        if lease.given_up > 0 {
            let receiver = &self.destination.receiver.shown;
            let alerts = lease.given_up;
            tracing::error!(
                receiver,
                alerts,
                "gave up on alerts that were not delivered within retry_for"
            );
        }
        if lease.alerts.is_empty() {
            return Ok(false);
        }
        // A lease has a bounded size, and cannot be refused: requests that fill the budget must not
        // silence the alerts about them.
        let memory = self.watches.memory.reservation();
        memory.set(lease.alerts.iter().map(bytes_of).sum());
        let delivered = self.send(&lease, &memory).await;
        let settle = || self.watches.settle_alerts(&outbox, &lease, &delivered);
        for _ in 1..SETTLE_TRIES {
            if settle().await.is_ok() {
                return Ok(true);
            }
            sleep(POLL).await;
        }
        settle().await.map(|()| true)
    }

    /// Returns, for each alert, whether the receiver took it.
    async fn send(&mut self, lease: &AlertLease, memory: &Reservation) -> Vec<bool> {
        let Destination {
            protocol, receiver, ..
        } = &self.destination;
        let messages =
            messages::for_alerts(protocol, &lease.alerts, lease.is_group, self.watches.now());
        let message_bytes = messages
            .iter()
            .map(|message| BYTES_PER_POST + message.body.capacity());
        memory.set(memory.bytes() + message_bytes.sum::<usize>());
        let posts = messages.into_iter().map(|message| {
            let receiver = receiver.clone();
            spawn_blocking(move || {
                (
                    receiver.post(&message.headers, &message.body, ANSWER_TIME),
                    message.carries,
                )
            })
        });
        let (mut delivered, mut failure) = (vec![false; lease.alerts.len()], None);
        for (outcome, carried) in join_all(posts).await.into_iter().flatten() {
            carried
                .into_iter()
                .for_each(|index| delivered[index] = outcome.is_ok());
            failure = failure.or(outcome.err());
        }
        let receiver = &receiver.shown;
        match (
            std::mem::replace(&mut self.is_failing, failure.is_some()),
            failure,
        ) {
            (false, Some(cause)) => tracing::warn!(
                receiver,
                cause,
                "cannot deliver alerts; they are kept and tried again"
            ),
            (true, None) => tracing::info!(receiver, "alerts are delivered again"),
            _ => {}
        }
        delivered
    }
}
