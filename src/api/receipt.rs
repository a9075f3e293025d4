//! The answer to a request that counts events or feedback.

use serde::{Deserialize, Serialize};

/// What became of some events. JSON leaves out the counters that are 0, but for `accepted`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Receipt {
    /// The events that are now in Redis, once each.
    pub accepted: usize,
    /// How many of those had already been counted under the same idempotency key.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub repeated: usize,
    /// How many came after a watch had learned their step. They count in the distribution alone.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub late: usize,
    /// How many the policy `once_per` left out, because their actors had been counted already.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub deduplicated: usize,
}

fn is_zero(events: &usize) -> bool {
    *events == 0
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub(crate) struct Accepted {
    #[serde(flatten)]
    pub receipt: Receipt,
    /// With `on_invalid=skip`: the events that were left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped: Option<Vec<Skipped>>,
}

/// An event that the server left out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Skipped {
    /// The event's index among those sent, from 0.
    pub index: usize,
    /// What was wrong with it.
    pub message: String,
}
