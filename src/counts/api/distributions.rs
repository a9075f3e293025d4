//! The answers to reads of distributions.

use std::ops::Not;

use serde::{Deserialize, Serialize};

use crate::counts::model::{Bin, Distribution};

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
