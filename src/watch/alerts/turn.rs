//! One turn at an outbox: bringing its records up to date with the incidents, and with the time.

use std::time::{Duration, Instant};

use super::config::Destination;
use crate::error::Result;
use crate::support::metrics::GaugePart;
use crate::watch::outbox::{Entry, Lease, Progress, Queue, Record, Report, Sighting};
use crate::watch::service::Watches;

/// A long list of changes is followed in parts of this length, with sending in between.
const LONGEST_FOLLOWING: Duration = Duration::from_secs(2);
/// The most incidents that are held with their bins while they are only being followed.
pub(super) const INCIDENTS_AT_ONCE: usize = 50;

pub(super) struct Turn<'a> {
    pub watches: &'a Watches,
    pub destination: &'a Destination,
    pub lease: &'a Lease,
    pub waiting: &'a GaugePart,
    pub progress: Progress,
}

impl Turn<'_> {
    pub(super) async fn save(&self, entries: &[Entry]) -> Result<()> {
        let saved = self
            .lease
            .save(entries, &self.progress, self.watches.now())
            .await?;
        self.waiting.set(saved.waiting);
        self.count_dropped(
            saved.without_room,
            "dropped alerts, because the outbox is full",
        );
        Ok(())
    }

    pub(super) fn count_dropped(&self, alerts: usize, what_happened: &str) {
        if alerts > 0 {
            self.watches
                .store
                .metrics
                .alerts_dropped
                .inc_by(alerts as u64);
            tracing::error!(receiver = self.destination.shown, alerts, "{what_happened}");
        }
    }

    /// The incidents as the destination sees them now.
    pub(super) async fn look_at(&self, ids: &[&str]) -> Result<Vec<Sighting>> {
        let memory = self.watches.memory.reservation();
        let found = self
            .watches
            .incidents_for(ids, &self.destination.filters, &memory)
            .await?;
        let sightings = found.into_iter().map(|found| {
            let seen = found.and_then(|found| {
                Some(Sighting::Seen {
                    is_news: found.is_news,
                    is_silenced: found.incident.silenced,
                    report: Box::new(Report::of(found.incident)?),
                })
            });
            seen.unwrap_or(Sighting::Missing)
        });
        Ok(sightings.collect())
    }

    /// Stores the records of version 1 anew, which also takes their bins out of Redis.
    pub(super) async fn upgrade(&self) -> Result<()> {
        loop {
            let entries = self.lease.first_in(Queue::Old, usize::MAX).await?;
            if entries.is_empty() {
                return Ok(());
            }
            self.save(&entries).await?;
        }
    }

    /// Takes in the incidents that have changed since the cursor.
    pub(super) async fn follow(&mut self) -> Result<()> {
        let began = Instant::now();
        if !self.progress.may_follow(self.watches.now()) {
            return Ok(());
        }
        loop {
            let asked_at = self.watches.now();
            let changes = self.watches.incident_changes(self.progress.cursor).await?;
            for part in changes.changed.chunks(INCIDENTS_AT_ONCE) {
                let ids: Vec<_> = part.iter().map(|change| change.id.as_str()).collect();
                let (entries, sightings) =
                    tokio::try_join!(self.lease.records_of(&ids), self.look_at(&ids))?;
                let mut changed = Vec::new();
                for ((entry, sighting), change) in entries.into_iter().zip(sightings).zip(part) {
                    let sighting = match (sighting, change.withdrawn) {
                        (Sighting::Missing, Some(why)) => Sighting::Withdrawn(why),
                        (sighting, _) => sighting,
                    };
                    changed.extend(self.after(entry, sighting));
                }
                if !changed.is_empty() {
                    self.save(&changed).await?;
                }
            }
            // A part that is taken in twice changes nothing, so the cursor may lag behind the records.
            self.progress.cursor = changes.cursor;
            if changes.is_complete {
                self.progress.catch_up(asked_at);
            }
            if changes.is_complete || began.elapsed() > LONGEST_FOLLOWING {
                return Ok(());
            }
        }
    }

    /// The entry after a change of its incident, unless there is nothing to keep.
    fn after(&self, (id, record): Entry, sighting: Sighting) -> Option<Entry> {
        let (rules, now) = (self.destination.manner.rules, self.watches.now());
        let record = match record {
            Some(mut record) => {
                record.observe(sighting, rules, now);
                record
            }
            None => Record::begin(sighting, self.progress.horizon, rules, now)?,
        };
        Some((id, Some(record)))
    }

    /// Makes ready, gives up or forgets every record whose time has come. It goes through them all,
    /// since the last may be the highest.
    pub(super) async fn wake(&self) -> Result<()> {
        let (rules, now) = (self.destination.manner.rules, self.watches.now());
        loop {
            let mut entries = self.lease.first_in(Queue::Woken(now), usize::MAX).await?;
            if entries.is_empty() {
                return Ok(());
            }
            let mut given_up = 0;
            for (_, record) in &mut entries {
                if let Some(record) = record {
                    given_up += usize::from(record.expire(rules, now));
                }
                record.take_if(|record| record.can_be_forgotten(self.progress.horizon));
            }
            self.save(&entries).await?;
            self.count_dropped(
                given_up,
                "gave up on alerts that were not delivered within retry_for",
            );
        }
    }
}
