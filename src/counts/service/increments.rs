//! Counting events.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_128;

use super::Counts;
use crate::api::receipt::Receipt;
use crate::counts::model::Policy;
use crate::counts::store::{Counted, Delta, Events};
use crate::error::{Error, Result};
use crate::limits;
use crate::support::memory::BLOCK_BYTES;
use crate::time::check_event_time;

/// Up to 100,000 events, checked as they are added, to be counted by [`Service::submit`](crate::Service::submit).
#[derive(Clone, Debug)]
#[must_use]
pub struct Batch {
    now: f64,
    distributions: HashMap<String, HashMap<String, Delta>>,
    events: usize,
    /// An estimate of the memory that it takes until it is counted, with the store's copies of it.
    pub(crate) heap_bytes: usize,
    idempotency_id: Option<u128>,
    keeps_dead_bins: bool,
}

impl Batch {
    /// Adds an event that happens when the batch is submitted.
    ///
    /// # Errors
    /// If a name is empty or too long, `by` is neither 0 nor from 0.001 to 1e15, or the batch is full.
    /// The batch is then unchanged.
    pub fn add(&mut self, distribution: &str, bin: &str, by: f64) -> Result<()> {
        self.push(None, distribution, bin, by, None)
    }

    /// Adds an event that happened at `unix_seconds`, and has been fading since.
    ///
    /// # Errors
    /// As [`Batch::add`], or if the time is before 1970 or over five minutes ahead.
    pub fn add_at(
        &mut self,
        distribution: &str,
        bin: &str,
        by: f64,
        unix_seconds: f64,
    ) -> Result<()> {
        self.push(None, distribution, bin, by, Some(unix_seconds))
    }

    /// Adds an event that an actor did, at `unix_seconds` or else when the batch is submitted. Under
    /// [`Policy::once_per`], an actor counts once for each bin in that time.
    ///
    /// # Errors
    /// As [`Batch::add_at`], or if the actor is empty or over 512 bytes.
    pub fn add_from(
        &mut self,
        actor: &str,
        distribution: &str,
        bin: &str,
        by: f64,
        unix_seconds: Option<f64>,
    ) -> Result<()> {
        self.push(Some(actor), distribution, bin, by, unix_seconds)
    }

    /// Makes the batch safe to submit again for ten minutes, through any service on the same
    /// Redis: only what was not yet counted will be.
    ///
    /// # Errors
    /// If the key is empty or over 512 bytes.
    pub fn idempotency_key(&mut self, key: &str) -> Result<()> {
        limits::check_name("the idempotency key", key)?;
        self.idempotency_id = Some(xxh3_128(key.as_bytes()));
        Ok(())
    }

    pub(crate) fn push(
        &mut self,
        actor: Option<&str>,
        name: &str,
        bin: &str,
        by: f64,
        at: Option<f64>,
    ) -> Result<()> {
        if let Some(actor) = actor {
            limits::check_name("actor", actor)?;
        }
        limits::check_name("distribution", name)?;
        limits::check_bin(bin)?;
        limits::check_by(by)?;
        if let Some(at) = at {
            check_event_time(at, self.now)?;
        }
        if self.events == limits::REQUEST_EVENTS {
            return Err(Error::too_large("a batch takes 100,000 events; split it"));
        }
        self.push_unchecked(actor, name, bin, by, at);
        Ok(())
    }

    fn push_unchecked(
        &mut self,
        actor: Option<&str>,
        name: &str,
        bin: &str,
        by: f64,
        at: Option<f64>,
    ) {
        self.events += 1;
        self.heap_bytes += actor.map_or(at.map_or(0, |_| 64), |_| 160);
        // A count of 0 must not use up its actor's one event.
        let add = |delta: &mut Delta| match actor.filter(|_| by > 0.0) {
            Some(actor) => delta.add_from([name, bin, actor], by, at),
            None => delta.add(by, at),
        };
        // Looked up first, so that a name is copied only the first time.
        let bins = match self.distributions.get_mut(name) {
            Some(bins) => bins,
            None => {
                self.heap_bytes += 2 * name.len() + 1_024;
                self.distributions.entry(name.to_owned()).or_default()
            }
        };
        match bins.get_mut(bin) {
            Some(delta) => add(delta),
            None => {
                self.heap_bytes += bin.len() * 9 / 8 + 256;
                add(bins.entry(bin.to_owned()).or_default());
            }
        }
    }
}

impl Counts {
    pub(crate) fn batch(&self) -> Batch {
        Batch {
            now: self.now(),
            distributions: HashMap::default(),
            events: 0,
            heap_bytes: 0,
            idempotency_id: None,
            keeps_dead_bins: false,
        }
    }

    pub(crate) async fn submit(&self, batch: Batch) -> Result<Receipt> {
        self.submit_with(batch, |name| self.policy_for_new(name))
            .await
    }

    /// Counts with fewer checks than [`Service::increment`](crate::Service::increment): a bin may have an empty name, and `by`
    /// may be negative. A new distribution gets the policy `if_new`, and long-dead bins stay. The
    /// drop-in routes need this.
    pub(crate) async fn increment_as(
        &self,
        if_new: Policy,
        name: &str,
        bins: &[&str],
        by: f64,
    ) -> Result<()> {
        limits::check_name("distribution", name)?;
        let mut batch = self.batch();
        batch.keeps_dead_bins = true;
        for bin in bins {
            if !bin.is_empty() {
                limits::check_bin(bin)?;
            }
            batch.push_unchecked(None, name, bin, by, None);
        }
        self.submit_with(batch, |_| if_new).await.map(drop)
    }

    async fn submit_with(&self, batch: Batch, if_new: impl Fn(&str) -> Policy) -> Result<Receipt> {
        let request = batch.distributions.into_iter().map(|(name, bins)| Events {
            policy: if_new(&name),
            bins: bins.into_iter().collect(),
            keeps_dead_bins: batch.keeps_dead_bins,
            name,
        });
        let store = &self.store;
        let request = request.collect();
        let counted = if batch.heap_bytes <= BLOCK_BYTES {
            store.increment(request, batch.idempotency_id).await
        } else {
            let store = store.clone();
            let write = async move { store.increment(request, batch.idempotency_id).await };
            Box::pin(self.memory.carry_through(batch.heap_bytes, write)).await
        };
        let Counted {
            repeated,
            late,
            deduplicated,
        } = counted?;
        Ok(Receipt {
            accepted: batch.events,
            repeated,
            late,
            deduplicated,
        })
    }
}
