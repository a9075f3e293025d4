//! Counting events.

use ureq::http::Method;

use crate::api::receipt::Accepted;
use crate::api::text::Text;
use crate::counts::api::increments::AddressedEvent;
use crate::limits::check_by;
use crate::time::json::Time;
use crate::transport::buffer::Target;
use crate::transport::json_lines::JsonLines;
use crate::transport::route::Route;
use crate::transport::{Client, Receipt, Result};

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

    fn encode(&self, batch: &mut JsonLines) -> Result<()> {
        // The server checks everything else, but a `by` that is not finite would reach it as null,
        // which means 1.
        if let Some(by) = self.0.by.filter(|by| !by.is_finite()) {
            check_by(by)?;
        }
        batch.push_serialized(&self.0);
        Ok(())
    }
}

/// Where a buffer sends increments.
pub(crate) fn increments_target() -> Target {
    Target {
        partition_key: Some(distribution_of),
        ..Target::new(Route::new("increments"))
    }
}

fn distribution_of(json: &[u8]) -> Option<String> {
    let event: AddressedEvent = serde_json::from_slice(json).ok()?;
    Some(event.distribution.0.into_owned())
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
    /// [`events_done`](crate::transport::Error::events_done) then says where to go on, and
    /// [`is_outcome_unknown`](crate::transport::Error::is_outcome_unknown)
    /// whether that could count some twice.
    pub fn submit(&self, events: impl IntoIterator<Item = Event>) -> Result<Receipt> {
        self.submit_to(&Route::new("increments"), events, Event::encode)
    }

    /// Sends one event. It has no idempotency key, so it leaves no record of one in Redis, and is
    /// sent again only if it certainly was not counted.
    pub(crate) fn send_once(&self, event: &Event) -> Result<Accepted> {
        let mut body = JsonLines::default();
        event.encode(&mut body)?;
        self.send(
            Method::POST,
            &Route::new("increments"),
            None,
            body.as_bytes(),
        )
    }
}
