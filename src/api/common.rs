//! Answers that several routes share.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::service::NamePage;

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

/// Some names, and how to get the next ones.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(remote = "NamePage")]
struct NamePageJson {
    /// Sorted within the page. A page may be short or empty and still not be the last.
    names: Vec<String>,
    /// Where the next page starts; none after the last.
    cursor: Option<String>,
}

impl Serialize for NamePage {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        NamePageJson::serialize(self, out)
    }
}

impl<'de> Deserialize<'de> for NamePage {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        NamePageJson::deserialize(input)
    }
}

schema_of!(NamePage => NamePageJson);
