//! The bodies of verdicts and of the list of silences, and the times that select anomalies.

use serde::{Deserialize, Serialize};

use super::incidents::{Silence, Verdict};
use crate::time::{EARLIEST_UNIX_TIME, Since, format_duration, format_time};

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub(crate) struct SilenceList {
    pub silences: Vec<Silence>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct VerdictRequest {
    pub verdict: Verdict,
    /// What the next person should know; up to 1,000 bytes. If left out, the last comment stays
    pub comment: Option<String>,
}

pub(super) fn format_since(since: Since) -> String {
    match since {
        // As a number, so early a time would be read as an age.
        Since::Time(time) if (0.0..EARLIEST_UNIX_TIME).contains(&time) => format_time(time),
        Since::Time(unix_seconds) => unix_seconds.to_string(),
        Since::Ago(span) => format_duration(span),
    }
}
