//! Events, as a request gives them.

use serde::{Deserialize, Serialize};

use crate::api::text::Text;
use crate::time::json::Time;

/// One observation, or several at once.
#[derive(Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Event<'a> {
    #[serde(borrow)]
    pub bin: Text<'a>,
    /// How many observations; 1 if left out.
    #[cfg_attr(feature = "server", schema(minimum = 0.001, maximum = 1e15))]
    pub by: Option<f64>,
    /// When it happened; now if left out, or up to five minutes ahead.
    pub at: Option<Time>,
    /// Who did it. Under the policy `once_per`, an actor counts once for each bin in that time.
    #[serde(borrow)]
    pub actor: Option<Text<'a>>,
}

/// An event that names its distribution.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct AddressedEvent<'a> {
    #[serde(borrow)]
    pub distribution: Text<'a>,
    #[serde(borrow)]
    pub bin: Text<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(minimum = 0.001, maximum = 1e15))]
    pub by: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Time>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub actor: Option<Text<'a>>,
}
