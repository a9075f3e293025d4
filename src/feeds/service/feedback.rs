//! Applying feedback.
//!
//! Events go in rounds. A round first changes each viewer's profile, then trains the ranker, and then
//! counts in the catalog what those changes teach. Profiles and catalogs are in different slots of a cluster, so no script can do both.
//! With an idempotency key a round can be run again after a failure at any point: a profile knows
//! the clicks that it has from that request, and the catalog which rounds it has counted.

use std::collections::BTreeMap;
use std::sync::Arc;

use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed, xxh3_128_with_seed};

use super::Feeds;
use super::cache::{CatalogRules, CountedCatalog};
use super::training::Choice;
use crate::api::receipt::Receipt;
use crate::error::{Error, Result};
use crate::feeds::model::Fingerprint;
use crate::feeds::model::learning::{
    Action, ClickUpdate, EventContext, Feedback, PageId, Preferences,
};
use crate::feeds::store::learning::{CLICKS_PER_CALL, FeedbackKey};
use crate::feeds::store::viewers::{RecentPage, StoredProfile};
use crate::limits::{self, check_name};
use crate::support::sync::compute;

/// One call counts a round. A retry must cut its events as the first try did, so a change of this
/// number needs a new [`KEY_SEED`].
const ROUND_EVENTS: usize = CLICKS_PER_CALL;
/// Keeps the keys of feedback apart from those of a distribution with the catalog's name.
const KEY_SEED: u64 = 1;

/// A click that is older than this is not looked for on the viewer's recent pages.
const LONGEST_CREDIT_SECONDS: f64 = 86_400.0;
/// A click's time may be this much before its page's, by another clock.
const CLOCK_SKEW_SECONDS: f64 = 60.0;

/// Some events of a request.
struct Round<'a> {
    catalog: &'a str,
    items: &'a Arc<CountedCatalog>,
    rules: &'a CatalogRules,
    generation: u64,
    context: EventContext<'a>,
    key: Option<FeedbackKey>,
    number: usize,
    events: &'a [Feedback],
}

/// What came of one event.
#[derive(Default)]
struct Applied {
    update: Option<ClickUpdate>,
    /// The viewer as they were before it, if the round trains the ranker.
    viewer: Preferences,
    page: Option<PageId>,
}

impl Round<'_> {
    /// The page that an event is a click on: the one that it names, or else the latest that had the item.
    fn clicked_page(&self, event: &Feedback, recent: &[RecentPage]) -> Option<PageId> {
        let Action::Click(item) = &event.action else {
            return None;
        };
        let item = Fingerprint::of(item);
        if let Some(page) = &event.page {
            return page
                .parse()
                .ok()
                .filter(|page: &PageId| page.may_hold(item));
        }
        let clicked_at = self.context.time_of(event) + CLOCK_SKEW_SECONDS;
        let had_it =
            |page: &&RecentPage| page.at <= clicked_at && page.id.items.contains(&item.prefix());
        recent.iter().find(had_it).map(|page| page.id.clone())
    }

    fn context_of(&self, index: usize) -> EventContext<'_> {
        let in_request = (self.number * ROUND_EVENTS + index) as u64;
        let tag =
            |key: FeedbackKey| (xxh3_64_with_seed(&key.0.to_le_bytes(), in_request) as u32).max(1);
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
        mut events: Vec<Feedback>,
        idempotency_key: Option<&str>,
    ) -> Result<Receipt> {
        if events.len() > limits::REQUEST_EVENTS {
            return Err(Error::too_large(
                "feedback takes 100,000 events at once; split it",
            ));
        }
        if let Some(key) = idempotency_key {
            check_name("the idempotency key", key)?;
        }
        let key =
            idempotency_key.map(|key| FeedbackKey(xxh3_128_with_seed(key.as_bytes(), KEY_SEED)));
        let now = self.now();
        let accepted = events.len();
        let (events, digest) = compute(accepted, move || {
            let digest = checked_digest(&events, now)?;
            // A click or a dislike of weight 0 did not happen. A mute has no weight.
            events.retain(|event| event.by > 0.0 || event.item().is_none());
            Ok::<_, Error>((events, digest))
        })
        .await??;
        let bytes = events.iter().map(bytes_of).sum();
        let feeds = self.clone();
        let name = catalog.to_owned();
        let write = async move {
            let outcome = feeds.apply_events(&name, &events, key, digest).await;
            feeds.learned.cache.expire(&name);
            outcome
        };
        let repeated = self.memory.carry_through(bytes, write).await?;
        Ok(Receipt {
            accepted,
            repeated,
            late: 0,
            deduplicated: 0,
        })
    }

    /// Returns how many of the events an earlier try had counted.
    async fn apply_events(
        &self,
        name: &str,
        events: &[Feedback],
        key: Option<FeedbackKey>,
        digest: u128,
    ) -> Result<usize> {
        let catalog = self.catalogs.get(name).await?;
        if events.is_empty() {
            return Ok(0);
        }
        let (rules, generation) = self.rules.get_for_learning(name).await?;
        let context = EventContext {
            catalog: &catalog,
            policy: &rules.policy,
            now: self.now(),
            tag: 0,
        };
        let rounds_done = match key {
            Some(key) => self.store.claim_feedback_key(name, key, digest).await?,
            None => 0,
        };
        let mut repeated = events.len().min(rounds_done.saturating_mul(ROUND_EVENTS));
        let mut has_written = false;
        for (number, events) in events.chunks(ROUND_EVENTS).enumerate().skip(rounds_done) {
            let round = Round {
                catalog: name,
                items: &catalog,
                rules: &rules,
                generation,
                context,
                key,
                number,
                events,
            };
            let is_new = match self.apply_round(&round, &mut has_written).await {
                Err(error) if has_written => return Err(error.after_partial_write()),
                outcome => outcome?,
            };
            if is_new {
                self.store.metrics.feedback.inc_by(events.len() as u64);
            } else {
                repeated += events.len();
            }
        }
        Ok(repeated)
    }

    /// Returns false if another try of the same request has counted the round.
    async fn apply_round(&self, round: &Round<'_>, has_written: &mut bool) -> Result<bool> {
        self.before_events(round.catalog, round.events.len()).await;
        let trains = !self.training.is_empty() && self.training.take(1);
        let applied = self.change_profiles(round, trains, has_written).await?;
        let (mut updates, mut choices) = (Vec::new(), Vec::new());
        for (
            event,
            Applied {
                update,
                viewer,
                page,
            },
        ) in round.events.iter().zip(applied)
        {
            let of_credit = || {
                Some(ClickUpdate::of_credit(
                    Fingerprint::of(event.item()?),
                    round.context.now,
                ))
            };
            let Some(mut update) = update.or_else(|| page.as_ref().and(of_credit())) else {
                continue;
            };
            update.credit = page.as_ref().map(|page| page.stamp);
            if trains && update.is_choice {
                choices.push(Choice {
                    update: update.clone(),
                    options: event.feed_options(),
                    viewer,
                    page,
                });
            }
            updates.push(update);
        }
        if !choices.is_empty() {
            // Training is not worth failing a click for.
            let _ = Box::pin(self.train(round.catalog, round.items, round.rules, choices)).await;
        }
        let is_new = match round.key {
            Some(_) => {
                self.store
                    .learn(round.catalog, &updates, round.key, round.number)
                    .await?
            }
            None if updates.is_empty() => return Ok(true),
            None => {
                self.store.learn_in_group(round.catalog, updates).await?;
                true
            }
        };
        *has_written = true;
        Ok(is_new)
    }

    /// Applies a round to the profiles of its viewers. Returns what came of each event.
    async fn change_profiles(
        &self,
        round: &Round<'_>,
        trains: bool,
        has_written: &mut bool,
    ) -> Result<Vec<Applied>> {
        let mut updates = Vec::new();
        updates.resize_with(round.events.len(), Applied::default);
        let mut indexes_by_viewer: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for (index, event) in round.events.iter().enumerate() {
            match &event.viewer {
                Some(viewer) => indexes_by_viewer.entry(viewer).or_default().push(index),
                None => updates[index].update = round.context.anonymous_update(event),
            }
        }
        let viewers: Vec<&str> = indexes_by_viewer.keys().copied().collect();
        let needs_pages = round.events.iter().any(|event| {
            event.page.is_none()
                && round.context.now - round.context.time_of(event) < LONGEST_CREDIT_SECONDS
        });
        let found =
            self.store
                .profiles_and_pages(Fingerprint::of(round.catalog), &viewers, needs_pages);
        let (profiles, pages): (Vec<_>, Vec<_>) = found.await?.into_iter().unzip();
        for (event, applied) in round.events.iter().zip(&mut updates) {
            let viewer = event
                .viewer
                .as_deref()
                .and_then(|viewer| viewers.binary_search(&viewer).ok());
            applied.page = round.clicked_page(event, viewer.map_or(&[], |index| &pages[index]));
        }
        let mut generation = round.generation;
        // A profile of another generation is emptied, so it must not be this instance that is behind.
        if profiles
            .iter()
            .any(|stored| !stored.catalog.is_empty() && stored.generation != generation)
        {
            self.rules.cache.expire(round.catalog);
            (_, generation) = self.rules.get_for_learning(round.catalog).await?;
        }
        let change = |viewer: &str, stored: &mut StoredProfile| {
            let profile = stored.for_generation(generation);
            // With a key the profile is always written, so that a WAIT covers an earlier try.
            let mut must_write = round.key.is_some();
            for &index in indexes_by_viewer.get(viewer).into_iter().flatten() {
                let event = &round.events[index];
                if trains {
                    updates[index].viewer = Preferences::of(profile);
                }
                updates[index].update = profile.apply(event, round.context_of(index));
                must_write |=
                    updates[index].update.is_some() || !matches!(event.action, Action::Click(_));
            }
            must_write
        };
        let profiles = viewers.into_iter().zip(profiles).collect();
        let life = round.context.policy.forget_viewers_after;
        *has_written |= self
            .store
            .update_profiles(round.catalog, profiles, life, change)
            .await?;
        Ok(updates)
    }
}

fn bytes_of(event: &Feedback) -> usize {
    let action = match &event.action {
        Action::Click(item) | Action::Dislike(item) => item.len(),
        Action::Mute(name, value) | Action::Unmute(name, value) => name.len() + value.len(),
    };
    let names = event.viewer.iter().chain(&event.segment).chain(&event.page);
    size_of::<Feedback>() + action + names.map(String::len).sum::<usize>()
}

/// Checks the events, and returns a hash of all that they say.
fn checked_digest(events: &[Feedback], now: f64) -> Result<u128> {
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
        digest.update(event.page.as_ref().map_or(&[], String::as_bytes));
        digest.update(&event.by.to_le_bytes());
        digest.update(&event.at.unwrap_or(0.0).to_le_bytes());
    }
    Ok(digest.digest128())
}
