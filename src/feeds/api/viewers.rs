//! All that is held on a viewer.

use serde::{Deserialize, Serialize};

use crate::api::text::Text;
use crate::feeds::service::ViewerReport;

/// All that is held on a viewer.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub(crate) struct Viewer {
    pub viewer: String,
    pub catalogs: Vec<ViewerReport>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct MergeRequest<'a> {
    /// The id that is to go, such as that of an anonymous visitor.
    #[serde(borrow)]
    pub from: Text<'a>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub(crate) struct ViewersMerged {
    /// Whether anything was held on `from`.
    pub merged: bool,
}
