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

use serde::Deserialize;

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

/// `format`. OpenAPI leaves it out, since generated clients expect one media type of an operation.
#[derive(Deserialize)]
struct FormatParameter {
    format: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    Json,
    Prometheus,
}

impl FormatParameter {
    fn wants_gauges(&self) -> bool {
        self.format == Some(Format::Prometheus)
    }
}
