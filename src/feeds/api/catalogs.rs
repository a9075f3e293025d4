//! The answers to changes of a catalog.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub(crate) struct Stored {
    /// The distinct ids in the request.
    pub items: usize,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub(crate) struct Blocked {
    /// Always true.
    pub blocked: bool,
    /// Whether this request blocked it. If not, it was blocked already.
    pub changed: bool,
}
