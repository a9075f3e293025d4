//! The answers to operations on many distributions.

use serde::{Deserialize, Serialize};

use crate::distribution::{Distribution, Merged};
use crate::service::{MatchPage, RefusedMatch};

/// What one page of a change or deletion by pattern did.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(remote = "MatchPage")]
struct MatchPageJson {
    /// How many distributions it changed or deleted, or would have in a dry run.
    matched: usize,
    /// Matches that do not allow the operation. They are as they were, and are not in `matched`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    refused: Vec<RefusedMatch>,
    /// Where the next page starts; none after the last. A page may be empty and not be the last.
    cursor: Option<String>,
}

/// A distribution that matched, with the error that the operation on it alone would give.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(remote = "RefusedMatch")]
struct RefusedMatchJson {
    name: String,
    code: String,
    message: String,
}

/// Several distributions, summed.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(remote = "Merged")]
struct MergedJson {
    #[serde(flatten)]
    distribution: Distribution,
    /// How many distributions are in the sum.
    matched: usize,
}

json_form!(MatchPage => MatchPageJson, RefusedMatch => RefusedMatchJson, Merged => MergedJson);
