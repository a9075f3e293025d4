//! Delivering alerts. Each destination has a task of its own, so a slow one delays no other, and
//! no request waits for any.
//!
//! A `sender` polls its outbox. In a `turn` it follows the incidents' changes, and then its
//! `courier` sends the highest alerts, as `messages` in one of the `formats`.

mod config;
mod courier;
mod formats;
mod messages;
mod posting;
mod sender;
mod text;
mod turn;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use config::{Destination, merge};
use futures_util::future::join_all;
use sender::{POLL, Sender};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::outbox::{Claim, Directory, Outbox};
use super::service::Watches;
use crate::error::Result;

const CLAIM_AGAIN: Duration = Duration::from_secs(5);
/// An outbox is abandoned if nobody has claimed it while this instance claimed its own this many
/// times in a row. An outage of Redis therefore abandons none.
const CLAIMS_MISSED: u32 = 4;
/// At a stop, deliveries under way have this long to end and be recorded.
const DRAIN: Duration = Duration::from_secs(2);

pub(crate) struct Deliveries {
    watches: Arc<Watches>,
    public_url: Option<Arc<str>>,
    /// Dropping it tells the tasks to end after their turn.
    stop: watch::Sender<()>,
    tasks: Vec<JoinHandle<()>>,
}

impl Deliveries {
    /// `public_url` has no slash at its end.
    pub(crate) fn start(
        watches: &Arc<Watches>,
        destinations: &[Destination],
        public_url: Option<&str>,
    ) -> Self {
        let mut deliveries = Self {
            watches: watches.clone(),
            public_url: public_url.map(Arc::from),
            stop: watch::Sender::new(()),
            tasks: Vec::new(),
        };
        deliveries.replace(destinations);
        deliveries
    }

    /// A delivery under way ends as it began. Its lease keeps the new sender waiting until then.
    pub(crate) fn replace(&mut self, destinations: &[Destination]) {
        self.stop = watch::Sender::new(());
        self.tasks.retain(|task| !task.is_finished());
        for destination in destinations {
            tracing::info!("alerts go to {}", destination.shown);
        }
        if !destinations.is_empty() {
            self.tasks.push(tokio::spawn(serve(
                self.watches.clone(),
                destinations.to_vec(),
                self.public_url.clone(),
                self.stop.subscribe(),
            )));
        }
    }

    pub(crate) async fn stop(self) {
        drop(self.stop);
        let _ = timeout(DRAIN, join_all(self.tasks)).await;
    }
}

/// Finds each destination's outbox, starts its sender, and keeps claiming the outboxes.
async fn serve(
    watches: Arc<Watches>,
    destinations: Vec<Destination>,
    public_url: Option<Arc<str>>,
    mut stopping: watch::Receiver<()>,
) {
    let db = &watches.store.db;
    let claims: Vec<_> = destinations.iter().map(|one| one.claim).collect();
    let ids = loop {
        if let Ok(directory) = Directory::read(db).await {
            break directory.ids_for(&claims);
        }
        if timeout(POLL, stopping.changed()).await.is_ok() {
            return;
        }
    };
    let mut senders = Vec::new();
    for (destination, id) in destinations.into_iter().zip(&ids) {
        let outbox = Outbox::new(db.clone(), id.clone());
        let sender = Sender::new(watches.clone(), destination, outbox, public_url.clone());
        senders.push(tokio::spawn(sender.run(stopping.clone())));
    }
    let mut in_a_row: u32 = 0;
    while stopping.has_changed().is_ok() {
        let claimed = claim(&watches, &ids, &claims, in_a_row >= CLAIMS_MISSED).await;
        in_a_row = claimed.map_or(0, |()| in_a_row.saturating_add(1));
        let _ = timeout(CLAIM_AGAIN, stopping.changed()).await;
    }
    join_all(senders).await;
}

/// Claims the outboxes, and counts what waits in abandoned ones as dropped. It is left there, in
/// case their table comes back.
async fn claim(
    watches: &Watches,
    ids: &[String],
    claims: &[Claim],
    may_abandon: bool,
) -> Result<()> {
    let db = &watches.store.db;
    let directory = Directory::read(db).await?;
    let now = watches.now();
    directory.claim(ids, claims, now).await?;
    if !may_abandon {
        return Ok(());
    }
    for id in directory.unclaimed_since(now - (CLAIMS_MISSED * CLAIM_AGAIN).as_secs_f64()) {
        let alerts = Outbox::new(db.clone(), id.clone()).glance().await?.waiting;
        if directory.abandon(&id).await? && alerts > 0 {
            watches.store.metrics.alerts_dropped.inc_by(alerts as u64);
            tracing::error!(
                alerts,
                "dropped alerts that waited for a receiver that no instance has any longer; \
                 a table with a name keeps them through a change of URL"
            );
        }
    }
    Ok(())
}
