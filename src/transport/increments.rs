//! Counting events: in batches, each counted once however often it is sent.

use serde::{Deserialize, Serialize};
use ureq::http::Method;

use super::Client;
use super::body_limit::Lines;
use super::error::Result;
use super::retry::{Resend, Wait};
use super::route::Route;
use crate::api::receipt::{Accepted, Skipped};
use crate::api::text::Text;
use crate::counts::api::increments::AddressedEvent;
use crate::feeds::api::feedback::FeedbackEvent;
use crate::feeds::model::learning::Feedback;
use crate::limits::{MIB, check_by};
use crate::time::json::Time;

pub(super) const BATCH_EVENTS: usize = 10_000;
pub(crate) const BATCH_BYTES: usize = 4 * MIB;

/// One observation, or several at once.
#[derive(Clone, Debug)]
#[must_use]
pub struct Event(pub(crate) AddressedEvent<'static>);

impl Event {
    /// One observation of a bin, at the time when the server gets it.
    pub fn new(distribution: impl Into<String>, bin: impl Into<String>) -> Self {
        Self(AddressedEvent {
            distribution: Text(distribution.into().into()),
            bin: Text(bin.into().into()),
            by: None,
            at: None,
            actor: None,
        })
    }

    /// How many observations it stands for: from 0.001 to 1e15, or 0, which counts nothing.
    pub fn by(mut self, by: f64) -> Self {
        self.0.by = Some(by);
        self
    }

    /// When it happened, in Unix seconds. It has been fading since.
    pub fn at(mut self, unix_seconds: f64) -> Self {
        self.0.at = Some(Time(unix_seconds));
        self
    }

    /// Who did it. Under the policy `once_per`, an actor counts once for each bin in that time.
    pub fn actor(mut self, actor: impl Into<String>) -> Self {
        self.0.actor = Some(Text(actor.into().into()));
        self
    }
}

/// What became of some events.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Receipt {
    /// How many are now in Redis, once each.
    pub accepted: usize,
    /// How many of those came after a watch had learned their step. They count in the distribution alone.
    #[serde(default)]
    pub late: usize,
    /// How many of those the policy `once_per` left out, because their actors had been counted already.
    #[serde(default)]
    pub deduplicated: usize,
    /// Those left out under [`Client::skip_invalid`].
    #[serde(default)]
    pub skipped: Vec<Skipped>,
}

/// Events that wait to be sent, encoded as JSON Lines. They go in one request unless that is
/// refused as too large.
#[derive(Default)]
struct EventBatch {
    body: Vec<u8>,
    events: usize,
    /// How much of `body` the server has answered for.
    sent_bytes: usize,
}

impl EventBatch {
    fn push(&mut self, event: &impl Serialize, by: Option<f64>) -> Result<()> {
        // The server checks everything else, but a `by` that is not finite would reach it as null,
        // which means 1.
        (by.filter(|by| !by.is_finite())).map_or(Ok(()), check_by)?;
        // Writing our own type to memory cannot fail.
        let _ = serde_json::to_writer(&mut self.body, event);
        self.body.push(b'\n');
        self.events += 1;
        Ok(())
    }

    /// The events for the next request; `None` once all have been sent.
    fn next_part(&self, client: &Client) -> Option<Lines<'_>> {
        let part = client.body_limit.first_lines(&self.body[self.sent_bytes..]);
        (part.count > 0).then_some(part)
    }

    fn mark_sent(&mut self, bytes: usize) {
        self.sent_bytes += bytes;
    }

    fn is_full(&self) -> bool {
        self.events >= BATCH_EVENTS || self.body.len() >= BATCH_BYTES
    }
}

impl Client {
    /// Counts one event. When this returns, it is in Redis.
    pub fn increment(&self, distribution: &str, bin: &str, by: f64) -> Result<()> {
        let strict = self.clone().skip_invalid(false);
        strict
            .submit([Event::new(distribution, bin).by(by)])
            .map(drop)
    }

    /// Counts any number of events, holding only one batch of them in memory.
    ///
    /// # Errors
    /// If a batch is refused, or still fails after [`Client::retry_for`].
    /// [`events_done`](super::error::Error::events_done) then says where to go on, and
    /// [`is_outcome_unknown`](super::error::Error::is_outcome_unknown)
    /// whether that could count some twice.
    pub fn submit(&self, events: impl IntoIterator<Item = Event>) -> Result<Receipt> {
        let push = |batch: &mut EventBatch, event: Event| batch.push(&event.0, event.0.by);
        self.submit_to(&Route::new("increments"), events.into_iter(), push)
    }

    /// Reports any number of events to a catalog, in their order, as [`Client::submit`] counts events.
    pub fn feedback(
        &self,
        catalog: &str,
        events: impl IntoIterator<Item = Feedback>,
    ) -> Result<Receipt> {
        let push = |batch: &mut EventBatch, event: Feedback| {
            batch.push(&FeedbackEvent::of(&event), Some(event.by))
        };
        self.submit_to(
            &Route::catalog(catalog).then("feedback"),
            events.into_iter(),
            push,
        )
    }

    fn submit_to<T>(
        &self,
        route: &Route,
        events: impl Iterator<Item = T>,
        push: fn(&mut EventBatch, T) -> Result<()>,
    ) -> Result<Receipt> {
        let (mut total, mut events_done) = (Receipt::default(), 0);
        match self.submit_all(route, events, push, &mut total, &mut events_done) {
            Ok(()) => Ok(total),
            Err(mut error) => {
                error.events_done = events_done;
                Err(error)
            }
        }
    }

    fn submit_all<T>(
        &self,
        route: &Route,
        events: impl Iterator<Item = T>,
        push: fn(&mut EventBatch, T) -> Result<()>,
        total: &mut Receipt,
        events_done: &mut usize,
    ) -> Result<()> {
        let mut events = events.peekable();
        while events.peek().is_some() {
            let mut batch = EventBatch::default();
            while !batch.is_full()
                && let Some(event) = events.next()
            {
                push(&mut batch, event)?;
            }
            while let Some(part) = batch.next_part(self) {
                let Some(receipt) = self.send_part(route.clone(), part, self.sleeping())? else {
                    continue;
                };
                total.accepted += receipt.accepted;
                total.late += receipt.late;
                total.deduplicated += receipt.deduplicated;
                total
                    .skipped
                    .extend(receipt.skipped.into_iter().map(|skipped| Skipped {
                        index: *events_done + skipped.index,
                        ..skipped
                    }));
                *events_done += part.count;
                batch.mark_sent(part.bytes.len());
            }
        }
        Ok(())
    }

    /// Sends one event. It has no idempotency key, so it leaves no record of one in Redis, and is
    /// sent again only if it certainly was not counted.
    pub(crate) fn send_once(&self, event: &Event) -> Result<Accepted> {
        let mut batch = EventBatch::default();
        batch.push(&event.0, event.0.by)?;
        self.send(Method::POST, &Route::new("increments"), None, &batch.body)
    }

    /// Sends events under one idempotency key, and retries them for `retry_for`.
    ///
    /// `None` means that none was counted because they were too many, and the next part is smaller.
    pub(crate) fn send_part(
        &self,
        route: Route,
        part: Lines,
        wait: impl Wait,
    ) -> Result<Option<Receipt>> {
        let route = route.query("on_invalid", self.skips_invalid.then_some("skip"));
        match self.send_under_key(&route, part.bytes, wait) {
            Ok(receipt) => Ok(Some(receipt)),
            Err(error) if self.body_limit.lower_after(&error, part) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn send_under_key(&self, route: &Route, body: &[u8], wait: impl Wait) -> Result<Receipt> {
        let key = format!("{:032x}", rand::random::<u128>());
        self.retrying(Resend::Always, wait, |timeout| {
            self.read_json(self.attempt(Method::POST, route, Some(&key), body, timeout)?)
        })
    }
}
