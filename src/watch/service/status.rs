//! Whether watching is going on, without which an empty list of anomalies means nothing.

use super::{MEMORY_PER_JOURNAL_BYTE, Watches, state_of};
use crate::error::{Error, Result};
use crate::support::glob::Glob;
use crate::support::memory::Reservation;
use crate::support::sync::compute;
use crate::watch::detector::Report;
use crate::watch::live::Outage;
use crate::watch::store::FetchedWatch;

const SAMPLE_SIZE: usize = 32;
/// Judging one watch is as much work as this many events.
const WATCH_COST: usize = 200;

/// A watch is active while it is queued: from an event until the clock alone can change nothing.
pub(crate) struct WatchStatus {
    pub active: usize,
    /// How long the longest-waiting one has been due.
    pub lag_seconds: f64,
    /// Some of those that match, by name, each with whether it is learning.
    pub sample: Vec<(String, bool)>,
    /// Whether the sample has all that match.
    pub is_complete: bool,
}

impl Watches {
    /// Reads the heads of the queues and a few watches, so its cost has a bound however many there are.
    pub(crate) async fn watch_status(
        &self,
        glob: Option<&str>,
        memory: &Reservation,
    ) -> Result<WatchStatus> {
        let store = &self.store;
        let glob = glob.map(Glob::new).transpose()?;
        let (backlog, (mut names, has_more)) =
            tokio::try_join!(store.queues.backlog(), store.queues.first_names())?;
        if backlog.is_partial {
            return Err(Error::unavailable(
                "some queues of watches cannot be read; try again shortly",
            ));
        }
        names.retain(|name| glob.as_ref().is_none_or(|glob| glob.matches(name)));
        let is_complete = !has_more && names.len() <= SAMPLE_SIZE;
        names.sort_unstable();
        names.truncate(SAMPLE_SIZE);

        let wanted: Vec<&str> = names.iter().map(String::as_str).collect();
        let fetched = store.fetch_watches(&wanted).await?;
        let fetched = fetched.into_iter().collect::<Result<Vec<_>>>()?;
        let watches = fetched.iter().flat_map(|one| &one.watch);
        let journal_bytes: usize = watches.map(|watch| watch.journal_bytes()).sum();
        memory.grow(journal_bytes * MEMORY_PER_JOURNAL_BYTE)?;
        let outages = store.heartbeat.outages().await;
        let sample = compute(journal_bytes / 16 + WATCH_COST * names.len(), move || {
            let judge = |(name, fetched): (String, _)| {
                is_learning(&name, fetched, &outages).map(|learning| (name, learning))
            };
            names.into_iter().zip(fetched).filter_map(judge).collect()
        });
        Ok(WatchStatus {
            active: backlog.size,
            lag_seconds: backlog.lag_seconds,
            sample: sample.await?,
            is_complete,
        })
    }
}

/// `None` for a watch that is still queued but gone or waiting after a backfill, or that
/// a later release stored.
fn is_learning(name: &str, fetched: FetchedWatch, outages: &[Outage]) -> Option<bool> {
    let watch = fetched.watch?;
    let mut timeline = state_of(name, &watch).ok()?.timeline;
    timeline.add(watch.events());
    let outlook = timeline.outlook(name, fetched.now, outages, Report::without_rows());
    (!timeline.is_waiting(fetched.now)).then_some(outlook.learning)
}
