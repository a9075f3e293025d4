//! Helpers for the query parameters that several routes take.

use serde::Deserialize;

/// Sets an option on a builder if a value was given for it.
pub(crate) fn maybe<Builder, T>(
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
pub(crate) struct FormatParameter {
    format: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    Json,
    Prometheus,
}

impl FormatParameter {
    pub(crate) fn wants_gauges(&self) -> bool {
        self.format == Some(Format::Prometheus)
    }
}
