//! Taking in feedback.
//!
//! Events go in rounds. A round first changes each viewer's profile, and then counts in the catalog
//! what those changes teach. The two are in different slots of a cluster, so no script can do both.
//! With an idempotency key a round can be run again after a failure at any point: a profile knows
//! the clicks that it has from that request, and the catalog which rounds it has counted.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed, xxh3_128_with_seed};

use super::rules::CatalogRules;
use crate::api::receipt::Receipt;
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::feeds::model::Fingerprint;
use crate::feeds::model::learning::{Action, ClickUpdate, EventContext, Feedback};
use crate::feeds::service::Feeds;
use crate::feeds::store::learning::{FeedbackKey, no_catalog};
use crate::limits::{self, check_name};
use crate::support::coalescer::Coalescer;
use crate::support::sync::compute;

/// Counting this many clicks keeps Redis for a few milliseconds at most. A retry must cut its events
/// as the first try did, so a change of this number needs a new [`KEY_SEED`].
const ROUND_EVENTS: usize = 32;
/// Keeps the keys of feedback apart from those of a distribution with the catalog's name.
const KEY_SEED: u64 = 1;
/// How long a profile is tried again while other requests keep changing it.
const RETRY_FOR: Duration = Duration::from_secs(5);

/// By catalog, the updates that wait to be counted.
pub(crate) type UpdateQueues = Coalescer<String, Vec<ClickUpdate>, ()>;

/// Some events of a request.
struct Round<'a> {
    catalog: &'a str,
    generation: u64,
    context: EventContext<'a>,
    key: Option<FeedbackKey>,
    number: usize,
    events: &'a [Feedback],
}

impl Round<'_> {
    fn context_of(&self, place: usize) -> EventContext<'_> {
        let index = (self.number * ROUND_EVENTS + place) as u64;
        let tag = |key: FeedbackKey| (xxh3_64_with_seed(&key.0.to_le_bytes(), index) as u32).max(1);
        EventContext {
            tag: self.key.map_or(0, tag),
            ..self.context
        }
    }
}

impl Feeds {
    pub(crate) async fn feedback(
        self: &Arc<Self>,
        catalog: &str,
        events: Vec<Feedback>,
        idempotency_key: Option<&str>,
    ) -> Result<Receipt> {
        if events.len() > limits::REQUEST_EVENTS {
            return Err(Error::too_large(
                "feedback takes 100,000 events at once; split it",
            ));
        }
        idempotency_key.map_or(Ok(()), |key| check_name("the idempotency key", key))?;
        let key =
            idempotency_key.map(|key| FeedbackKey(xxh3_128_with_seed(key.as_bytes(), KEY_SEED)));
        let (service, name, now) = (self.clone(), catalog.to_owned(), self.now());
        let accepted = events.len();
        let (events, digest) = compute(accepted, move || {
            let (digest, mut events) = (digest_of(&events, now)?, events);
            // A click or a dislike of weight 0 did not happen. A mute has no weight.
            events.retain(|event| event.by > 0.0 || event.item().is_none());
            Ok::<_, Error>((events, digest))
        })
        .await??;
        let bytes = events.iter().map(bytes_of).sum();
        let write = async move {
            let outcome = service.take_in(&name, &events, key, digest).await;
            service.learned.cache.expire(&name);
            outcome
        };
        let receipt = self.memory.carry_through(bytes, write).await?;
        Ok(Receipt {
            accepted,
            ..receipt
        })
    }

    async fn take_in(
        self: &Arc<Self>,
        name: &str,
        events: &[Feedback],
        key: Option<FeedbackKey>,
        digest: u128,
    ) -> Result<Receipt> {
        let (store, catalog) = (&self.store, self.catalog(name).await?);
        if events.is_empty() {
            return Ok(Receipt {
                accepted: 0,
                repeated: 0,
                late: 0,
                deduplicated: 0,
            });
        }
        let (rules, generation) = self.rules_for_learning(name).await?;
        let context = EventContext {
            catalog: &catalog,
            policy: &rules.policy,
            now: self.now(),
            tag: 0,
        };
        let rounds_done = match key {
            Some(key) => store.claim_feedback_key(name, key, digest).await?,
            None => 0,
        };
        let (mut repeated, mut has_written) = (
            events.len().min(rounds_done.saturating_mul(ROUND_EVENTS)),
            false,
        );
        for (number, events) in events.chunks(ROUND_EVENTS).enumerate().skip(rounds_done) {
            let round = Round {
                catalog: name,
                generation,
                context,
                key,
                number,
                events,
            };
            match self.take_in_round(&round, &mut has_written).await {
                Ok(true) => _ = store.metrics.feedback.inc_by(events.len() as u64),
                Ok(false) => repeated += events.len(),
                Err(error) if has_written => return Err(error.after_partial_write()),
                Err(error) => return Err(error),
            }
        }
        Ok(Receipt {
            accepted: events.len(),
            repeated,
            late: 0,
            deduplicated: 0,
        })
    }

    /// The rules of a catalog that is marked as having had feedback, and the generation of its learning.
    pub(super) async fn rules_for_learning(
        self: &Arc<Self>,
        name: &str,
    ) -> Result<(Arc<CatalogRules>, u64)> {
        let mut rules = self.catalog_rules(name, Duration::MAX).await?;
        if !rules.has_feedback {
            // This adds no count, so it does no harm if it has run and the request still fails.
            let marked = self.store.learn(name, &[], None, 0).await;
            marked.map_err(Error::without_doubt)?;
            rules = self.catalog_rules(name, Duration::ZERO).await?;
        }
        let generation = rules.generation.ok_or_else(|| no_catalog(name))?;
        Ok((rules, generation))
    }

    /// Gives false if another try of the same request has counted the round.
    async fn take_in_round(
        self: &Arc<Self>,
        round: &Round<'_>,
        has_written: &mut bool,
    ) -> Result<bool> {
        let updates = self.change_profiles(round, has_written).await?;
        let counted = match round.key {
            Some(_) => {
                (self
                    .store
                    .learn(round.catalog, &updates, round.key, round.number))
                .await
            }
            None if updates.is_empty() => return Ok(true),
            None => self
                .learn_with_others(round.catalog, updates)
                .await
                .map(|()| true),
        };
        *has_written |= counted.is_ok();
        counted
    }

    /// Counts updates together with those of other requests that have no key: a group commit. The
    /// lists that many of them touch are then rewritten once.
    async fn learn_with_others(&self, catalog: &str, updates: Vec<ClickUpdate>) -> Result<()> {
        let store = self.store.clone();
        let commit = move |name: String, waiting: Vec<Vec<ClickUpdate>>| {
            let (store, updates) = (store.clone(), Vec::from_iter(waiting.into_iter().flatten()));
            async move {
                for (call, some) in updates.chunks(ROUND_EVENTS).enumerate() {
                    match store.learn(&name, some, None, 0).await {
                        Err(error) if call > 0 => return Err(error.after_partial_write()),
                        outcome => _ = outcome?,
                    }
                }
                Ok(())
            }
        };
        (self.updates.join(catalog.to_owned(), updates, commit)).await
    }

    /// Applies a round to the profiles of its viewers, and gives its updates in order.
    async fn change_profiles(
        self: &Arc<Self>,
        round: &Round<'_>,
        has_written: &mut bool,
    ) -> Result<Vec<ClickUpdate>> {
        let (store, began) = (&self.store, Instant::now());
        let mut updates = vec![None; round.events.len()];
        let mut places: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for (place, event) in round.events.iter().enumerate() {
            match &event.viewer {
                Some(viewer) => places.entry(viewer).or_default().push(place),
                None => updates[place] = round.context.anonymous_update(event),
            }
        }
        let viewers: Vec<&str> = places.keys().copied().collect();
        let profiles = store
            .profiles_in(Fingerprint::of(round.catalog), &viewers)
            .await?;
        let mut generation = round.generation;
        // A profile of another generation is emptied, so it must not be this instance that is behind.
        if (profiles.iter())
            .any(|stored| !stored.catalog.is_empty() && stored.generation != generation)
        {
            self.rules.cache.expire(round.catalog);
            (_, generation) = self.rules_for_learning(round.catalog).await?;
        }
        let mut pending: Vec<_> = viewers.into_iter().zip(profiles).collect();
        while let Some(&(first, _)) = pending.first() {
            if began.elapsed() > RETRY_FOR {
                let message = format!(
                    "viewer {} has too much feedback under way at once",
                    quoted(first)
                );
                return Err(Error::unavailable(message));
            }
            pending.retain_mut(|(viewer, stored)| {
                // With a key the profile is always written, so that a WAIT covers an earlier try.
                let mut must_write = round.key.is_some();
                for &place in places.get(viewer).into_iter().flatten() {
                    let event = &round.events[place];
                    updates[place] = stored
                        .for_generation(generation)
                        .apply(event, round.context_of(place));
                    must_write |=
                        updates[place].is_some() || !matches!(event.action, Action::Click(_));
                }
                must_write
            });
            let life = round.context.policy.forget_viewers_after;
            let outcomes = store.write_profiles(round.catalog, &pending, life).await;
            *has_written |= outcomes.iter().any(|outcome| matches!(outcome, Ok(None)));
            let viewers = std::mem::take(&mut pending)
                .into_iter()
                .map(|(viewer, _)| viewer);
            // An error that leaves a doubt must not hide behind one that does not.
            let mut failures: Vec<_> = outcomes
                .iter()
                .filter_map(|outcome| outcome.as_ref().err())
                .collect();
            failures.sort_by_key(|error| error.kind() == ErrorKind::OutcomeUnknown);
            failures.pop().map_or(Ok(()), |error| Err(error.clone()))?;
            let present = outcomes.into_iter().flatten();
            pending.extend(
                viewers
                    .zip(present)
                    .filter_map(|(viewer, stored)| Some((viewer, stored?))),
            );
        }
        Ok(updates.into_iter().flatten().collect())
    }
}

fn bytes_of(event: &Feedback) -> usize {
    let action = match &event.action {
        Action::Click(item) | Action::Dislike(item) => item.len(),
        Action::Mute(name, value) | Action::Unmute(name, value) => name.len() + value.len(),
    };
    let names = event.viewer.iter().chain(&event.segment);
    size_of::<Feedback>() + action + names.map(String::len).sum::<usize>()
}

/// Checks the events, and gives a hash of all that they say.
fn digest_of(events: &[Feedback], now: f64) -> Result<u128> {
    let mut digest = Xxh3::new();
    for (index, event) in events.iter().enumerate() {
        event
            .check(now)
            .map_err(|error| error.at(format_args!("event {index}")))?;
        let (kind, first, second) = match &event.action {
            Action::Click(item) => ("click", item, None),
            Action::Dislike(item) => ("dislike", item, None),
            Action::Mute(name, value) => ("mute", name, Some(value)),
            Action::Unmute(name, value) => ("unmute", name, Some(value)),
        };
        digest.update(kind.as_bytes());
        for text in [
            Some(first),
            second,
            event.viewer.as_ref(),
            event.segment.as_ref(),
        ] {
            digest.update(text.map_or(&[], String::as_bytes));
            // This byte is in no text.
            digest.update(&[0xFF]);
        }
        digest.update(&event.by.to_le_bytes());
        digest.update(&event.at.unwrap_or(0.0).to_le_bytes());
    }
    Ok(digest.digest128())
}
