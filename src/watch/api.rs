//! The bodies of verdicts and of the list of silences.

use serde::{Deserialize, Serialize};

use super::incidents::{Silence, Verdict};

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
