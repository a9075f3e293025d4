//! All that is held on a viewer.

use serde::{Deserialize, Serialize};

use crate::feeds::service::ViewerReport;

/// All that is held on a viewer.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub(crate) struct Viewer {
    pub viewer: String,
    pub catalogs: Vec<ViewerReport>,
}
