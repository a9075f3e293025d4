//! Answers that several routes share.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub(crate) struct ErrorBody {
    pub error: Refusal,
}

/// Why a request was not carried out.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub(crate) struct Refusal {
    /// Stable, for programs.
    #[cfg_attr(feature = "server", schema(value_type = String, example = "invalid_input"))]
    pub code: Cow<'static, str>,
    /// For people: what is wrong, where, and what to do.
    pub message: String,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub(crate) struct Deleted {
    /// Whether there was anything to delete.
    pub deleted: bool,
}

#[derive(Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub(crate) struct Status {
    #[cfg_attr(feature = "server", schema(example = "ok"))]
    pub status: &'static str,
}
