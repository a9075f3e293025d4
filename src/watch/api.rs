//! The answer that lists anomalies, and the times that select them.

use serde::{Deserialize, Serialize};

use super::detector::Anomaly;
use crate::time::{EARLIEST_UNIX_TIME, Since, format_duration, format_time};

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub(crate) struct Anomalies {
    pub anomalies: Vec<Anomaly>,
}

pub(super) fn format_since(since: Since) -> String {
    match since {
        // As a number, so early a time would be read as an age.
        Since::Time(time) if (0.0..EARLIEST_UNIX_TIME).contains(&time) => format_time(time),
        Since::Time(unix_seconds) => unix_seconds.to_string(),
        Since::Ago(span) => format_duration(span),
    }
}
