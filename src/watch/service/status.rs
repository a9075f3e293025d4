//! Whether watching is going on, without which an empty list of incidents means nothing.
//!
//! Only a watch's own model knows whether it is learning, and a running count would cost every
//! increment something. So the active watches are counted on demand: all of them up to a bound,
//! and past that a random sample, which the answer admits.

use rand::seq::SliceRandom;

use super::{MEMORY_PER_JOURNAL_BYTE, Watches, state_of};
use crate::error::{Error, ErrorKind, Result};
use crate::limits;
use crate::support::glob::{Glob, Scope};
use crate::support::memory::Reservation;
use crate::support::sync::compute;
use crate::watch::detector::{AnomalyKind, Report};
use crate::watch::live::Outage;
use crate::watch::store::FetchedWatch;

/// The most watches that one request reads.
const MOST_READ: usize = 1_000;
const READ_AT_ONCE: usize = 64;
/// Judging one watch is as much work as this many events.
const WATCH_COST: usize = 200;

/// A watch is active while it is queued: from an event until the clock alone can change nothing.
pub(crate) struct Census {
    /// The active watches that match, and how many of those are learning.
    pub active: usize,
    pub learning: usize,
    /// Whether `active` is a count. It is an estimate if there were too many names to match them all.
    pub is_counted: bool,
    /// Whether every one was read, so that `learning` is a count too.
    pub is_complete: bool,
    /// How long the longest-waiting watch of all has been due.
    pub lag_seconds: f64,
    /// Those that were read.
    pub watches: Vec<WatchStatus>,
}

pub(crate) struct WatchStatus {
    pub name: String,
    pub is_learning: bool,
    /// The kind of its highest anomaly that is under way.
    pub anomaly: Option<AnomalyKind>,
}

impl Watches {
    /// Counts the active watches that match. Its cost has a bound, however many there are.
    pub(crate) async fn census(
        &self,
        glob: Option<&Glob>,
        scope: &Scope,
        memory: &Reservation,
    ) -> Result<Census> {
        let ((queued, lag_seconds), (mut names, has_more)) =
            tokio::try_join!(self.queued(), self.store.queues.sample_names())?;
        let drawn = names.len();
        names.retain(|name| scope.contains(name) && glob.is_none_or(|glob| glob.matches(name)));
        let matching = if has_more {
            scaled(queued, names.len(), drawn)
        } else {
            names.len()
        };
        let is_complete = !has_more && names.len() <= MOST_READ;
        names.shuffle(&mut rand::rng());
        names.truncate(MOST_READ);

        let watches = self.statuses(&names, memory).await?;
        let active = if is_complete { watches.len() } else { matching };
        Ok(Census {
            active,
            learning: scaled(active, learners(&watches), watches.len()),
            is_counted: !has_more || glob.is_none() && scope.globs().is_none(),
            is_complete,
            lag_seconds,
            watches,
        })
    }

    /// The same for some watches by name, whether or not they are queued.
    pub(crate) async fn census_of(&self, names: &[String], memory: &Reservation) -> Result<Census> {
        limits::check_repeats("name", names.len(), MOST_READ)?;
        for name in names {
            limits::check_name("distribution", name)?;
        }
        let ((_, lag_seconds), watches) =
            tokio::try_join!(self.queued(), self.statuses(names, memory))?;
        Ok(Census {
            active: watches.len(),
            learning: learners(&watches),
            is_counted: true,
            is_complete: true,
            lag_seconds,
            watches,
        })
    }

    /// How many watches are queued, and the lag in seconds.
    async fn queued(&self) -> Result<(usize, f64)> {
        let backlog = self.store.queues.backlog().await?;
        if backlog.is_partial {
            return Err(Error::unavailable(
                "some queues of watches cannot be read; try again shortly",
            ));
        }
        Ok((backlog.size, backlog.lag_seconds))
    }

    async fn statuses(&self, names: &[String], memory: &Reservation) -> Result<Vec<WatchStatus>> {
        let outages = self.store.heartbeat.outages().await;
        let mut statuses = Vec::new();
        for names in names.chunks(READ_AT_ONCE) {
            let wanted: Vec<&str> = names.iter().map(String::as_str).collect();
            let fetched = self.store.fetch_watches(&wanted).await?;
            let mut errors = fetched.iter().filter_map(|one| one.as_ref().err());
            // One key that cannot be read is no reason to say nothing of the others.
            if let Some(error) = errors.find(|error| error.kind() == ErrorKind::Unavailable) {
                return Err(error.clone());
            }
            let watches = fetched.iter().flatten().flat_map(|one| &one.watch);
            let journal_bytes: usize = watches.map(|watch| watch.journal_bytes()).sum();
            memory.resize(journal_bytes * MEMORY_PER_JOURNAL_BYTE)?;
            let names = names.to_vec();
            let outages = outages.clone();
            let judging = compute(journal_bytes / 16 + WATCH_COST * names.len(), move || {
                let judge =
                    |(name, fetched): (_, Result<_>)| status_of(name, fetched.ok()?, &outages);
                Vec::from_iter(names.into_iter().zip(fetched).filter_map(judge))
            });
            statuses.extend(judging.await?);
        }
        Ok(statuses)
    }
}

fn learners(watches: &[WatchStatus]) -> usize {
    watches.iter().filter(|watch| watch.is_learning).count()
}

/// The share of `total` that `part` is of `whole`.
fn scaled(total: usize, part: usize, whole: usize) -> usize {
    (total as f64 * part as f64 / whole.max(1) as f64).round() as usize
}

/// `None` for a watch that is gone or waiting after a backfill, or that a later release stored.
fn status_of(name: String, fetched: FetchedWatch, outages: &[Outage]) -> Option<WatchStatus> {
    let watch = fetched.watch?;
    let mut timeline = state_of(&name, &watch).ok()?.timeline;
    timeline.add(watch.events());
    if timeline.is_waiting(fetched.now) {
        return None;
    }
    let outlook = timeline.outlook(&name, fetched.now, outages, Report::without_rows());
    let anomalies = outlook.report.anomalies.iter();
    let under_way = anomalies.filter(|anomaly| anomaly.is_under_way());
    let highest = under_way.max_by(|a, b| a.score.total_cmp(&b.score));
    Some(WatchStatus {
        name,
        is_learning: outlook.learning,
        anomaly: highest.map(|anomaly| anomaly.kind),
    })
}
