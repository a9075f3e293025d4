//! The answer that lists anomalies, and the times that select them.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, quoted};
use crate::service::Since;
use crate::time::{format_duration, parse_duration, parse_time};
use crate::watch::Anomaly;

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub(crate) struct Anomalies {
    pub anomalies: Vec<Anomaly>,
}

/// Reads a time, or a duration that says how long ago. A bare number is Unix seconds.
pub(crate) fn parse_since(text: &str) -> Result<Since> {
    let since = parse_time(text).map(Since::Time);
    since
        .or_else(|_| parse_duration(text).map(Since::Ago))
        .map_err(|_| {
            Error::invalid(format!(
                "{} is neither a time, like 2026-01-05T10:00:00Z, nor how long ago, like 90m or 7d",
                quoted(text)
            ))
        })
}

pub(crate) fn format_since(since: Since) -> String {
    match since {
        Since::Time(unix_seconds) => unix_seconds.to_string(),
        Since::Ago(span) => format_duration(span),
    }
}
