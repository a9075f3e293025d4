//! The handlers of the `/v1` routes.

pub(super) mod catalogs;
pub(super) mod comparisons;
pub(super) mod distributions;
mod events;
pub(super) mod feeds;
mod gauges;
mod idempotency;
pub(super) mod increments;
pub(super) mod learning;
pub(super) mod patterns;
pub(super) mod reads;
mod streaming;
pub(super) mod transfer;
pub(super) mod viewers;
pub(super) mod watch;

/// Sets an option on a builder if a value was given for it.
fn maybe<Builder, T>(
    builder: Builder,
    value: Option<T>,
    set: fn(Builder, T) -> Builder,
) -> Builder {
    match value {
        Some(value) => set(builder, value),
        None => builder,
    }
}
