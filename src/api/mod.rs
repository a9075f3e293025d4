//! The requests and answers of the HTTP interface, and the export format. The server and the
//! client both use these declarations.
//!
//! The types of the lower layers know nothing of JSON. Each that appears in a request or an answer
//! has a private twin here, such as `BinJson` for [`Bin`](crate::Bin), which gives its spelling and
//! its OpenAPI schema. The compiler checks that the twins have the same fields.

/// Gives a type the OpenAPI schema of another.
macro_rules! schema_of {
    ($type:ty => $twin:ty) => {
        #[cfg(feature = "server")]
        impl utoipa::PartialSchema for $type {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                <$twin>::schema()
            }
        }

        #[cfg(feature = "server")]
        impl utoipa::ToSchema for $type {
            fn schemas(all: &mut Vec<(String, utoipa::openapi::RefOr<utoipa::openapi::Schema>)>) {
                <$twin>::schemas(all);
            }
        }
    };
}

/// Gives a type the serde and OpenAPI traits of its twin, which has `#[serde(remote)]`.
macro_rules! json_form {
    ($($type:ty => $twin:ty),+ $(,)?) => {$(
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                <$twin>::serialize(self, out)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                <$twin>::deserialize(input)
            }
        }

        schema_of!($type => $twin);
    )+};
}

mod anomalies;
mod catalog_policies;
mod catalogs;
mod common;
mod comparisons;
mod distributions;
pub(crate) mod export;
mod feedback;
mod feeds;
mod increments;
mod items;
mod json;
mod patterns;
mod policies;
#[cfg(feature = "server")]
mod schemas;
mod values;
mod viewers;
mod watch;

pub(crate) use catalogs::{Blocked, Stored};
pub(crate) use common::{Deleted, ErrorBody, Refusal, Status};
pub(crate) use distributions::{Sample, Snapshot};
pub use export::Imported;
pub(crate) use feedback::FeedbackEvent;
pub(crate) use feeds::{Feed, FeedRequest, Fields};
pub use increments::Skipped;
pub(crate) use increments::{Accepted, AddressedEvent, Event};
pub(crate) use items::{ItemJson, ItemPatch, NewItem};
pub(crate) use json::{parse_object, to_json, without_place};
pub(crate) use values::{DurationValue, OneOrMany, OrNone, Text, Time};
pub(crate) use viewers::Viewer;
pub(crate) use watch::{Anomalies, format_since};
