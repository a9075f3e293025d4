//! The answers to reads of distributions.

use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::values::{count, rfc3339};
use crate::distribution::{Bin, Distribution};

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub(crate) struct Sample {
    /// Present if every observation is forgotten. Each bin is then shown as 1, so the shares are equal.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub forgotten: bool,
    /// Present if `max_bins` has dropped bins. Their counts are still in the total.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub capped: bool,
    /// Distinct bins, in draw order.
    pub bins: Vec<Bin>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub(crate) struct Snapshot {
    /// In the order asked for. One that does not exist is empty.
    pub distributions: Vec<Distribution>,
}

/// A distribution at one instant.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(remote = "Distribution")]
struct DistributionJson {
    name: String,
    /// The instant that the counts hold for.
    #[serde(with = "rfc3339")]
    #[cfg_attr(feature = "server", schema(value_type = String, format = DateTime))]
    as_of: f64,
    /// The total of all its counts, those left out of `bins` too.
    #[serde(serialize_with = "count")]
    z: f64,
    /// How many bins a read of all of it would list.
    bin_count: usize,
    /// Present if every observation is forgotten. Each bin is then shown as 1, so the shares are equal.
    #[serde(default, skip_serializing_if = "Not::not")]
    forgotten: bool,
    /// Present if `max_bins` has dropped bins. Their counts are still in the total.
    #[serde(default, skip_serializing_if = "Not::not")]
    capped: bool,
    /// The bins that were asked for, largest first.
    bins: Vec<Bin>,
}

/// One category of a distribution.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(remote = "Bin")]
struct BinJson {
    bin: String,
    /// Its decayed count.
    #[serde(serialize_with = "count")]
    count: f64,
    /// Its share of the whole distribution: `count / z`, or 0 when `z` is 0.
    p: f64,
}

json_form!(Distribution => DistributionJson, Bin => BinJson);
