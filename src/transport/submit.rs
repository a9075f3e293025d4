//! Sending events in batches, each of which is counted once however often it is sent.

use serde::Deserialize;
use ureq::http::Method;

use super::Client;
use super::error::Result;
use super::json_lines::{BATCH_BYTES, JsonLines};
use super::retry::{Resend, Wait};
use super::route::Route;
use crate::api::receipt::Skipped;

pub(super) const BATCH_EVENTS: usize = 10_000;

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

impl Receipt {
    /// Adds the receipt of a batch that came after `events_before` events.
    fn add(&mut self, batch: Self, events_before: usize) {
        self.accepted += batch.accepted;
        self.late += batch.late;
        self.deduplicated += batch.deduplicated;
        for mut skipped in batch.skipped {
            skipped.index += events_before;
            self.skipped.push(skipped);
        }
    }
}

impl Client {
    /// Sends any number of events, one batch at a time. `encode` adds an event to a batch.
    pub(crate) fn submit_to<T>(
        &self,
        route: &Route,
        events: impl IntoIterator<Item = T>,
        encode: impl Fn(&T, &mut JsonLines) -> Result<()>,
    ) -> Result<Receipt> {
        let mut events = events.into_iter().fuse();
        let mut total = Receipt::default();
        let mut events_done = 0;
        loop {
            let sent = match next_batch(&mut events, &encode) {
                Ok(batch) if batch.len() == 0 => return Ok(total),
                Ok(batch) => self.body_limit.send_in_parts(batch, |part| {
                    let receipt = self.send_batch(route, part, self.retry.sleep())?;
                    total.add(receipt, events_done);
                    events_done += part.len();
                    Ok(())
                }),
                Err(error) => Err(error),
            };
            if let Err(mut error) = sent {
                error.events_done = events_done;
                return Err(error);
            }
        }
    }

    /// Sends events under one idempotency key, and retries them for `retry_for`.
    pub(super) fn send_batch(
        &self,
        route: &Route,
        events: &JsonLines,
        wait: impl Wait,
    ) -> Result<Receipt> {
        let route = route
            .clone()
            .query("on_invalid", self.skips_invalid.then_some("skip"));
        let key = format!("{:032x}", rand::random::<u128>());
        self.retry.run(Resend::Always, wait, |timeout| {
            let answer =
                self.attempt(Method::POST, &route, Some(&key), events.as_bytes(), timeout)?;
            self.read_json(answer)
        })
    }
}

fn next_batch<T>(
    events: impl Iterator<Item = T>,
    encode: impl Fn(&T, &mut JsonLines) -> Result<()>,
) -> Result<JsonLines> {
    let mut batch = JsonLines::default();
    for event in events {
        encode(&event, &mut batch)?;
        if batch.len() >= BATCH_EVENTS || batch.as_bytes().len() >= BATCH_BYTES {
            break;
        }
    }
    Ok(batch)
}
