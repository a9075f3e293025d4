//! All that is held on a viewer.

use serde::{Deserialize, Serialize};

use super::values::rfc3339;
use crate::feed::learning::Taste;
use crate::service::{Muted, TimedItem, ViewerReport};

/// All that is held on a viewer.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub(crate) struct Viewer {
    pub viewer: String,
    pub catalogs: Vec<ViewerReport>,
}

/// What is held on a viewer for one catalog. Each list has its oldest entry first.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(remote = "ViewerReport")]
struct ViewerReportJson {
    catalog: String,
    clicked: Vec<TimedItem>,
    disliked: Vec<String>,
    muted: Vec<Muted>,
    /// That with the most evidence first.
    taste: Vec<Taste>,
    /// The time to which the counts in `taste` are decayed.
    #[serde(with = "rfc3339")]
    #[cfg_attr(feature = "server", schema(value_type = String, format = DateTime))]
    taste_as_of: f64,
    served: Vec<TimedItem>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(remote = "TimedItem")]
struct TimedItemJson {
    item: String,
    #[serde(with = "rfc3339")]
    #[cfg_attr(feature = "server", schema(value_type = String, format = DateTime))]
    at: f64,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(remote = "Muted")]
struct MutedJson {
    attribute: String,
    value: String,
}

/// A viewer's decayed clicks and dislikes in one category.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(remote = "Taste")]
struct TasteJson {
    category: String,
    clicks: f64,
    dislikes: f64,
}

json_form!(
    ViewerReport => ViewerReportJson,
    TimedItem => TimedItemJson,
    Muted => MutedJson,
    Taste => TasteJson,
);
