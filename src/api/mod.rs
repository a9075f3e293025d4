//! The requests and answers of the HTTP interface, and the export format. The server and the
//! client both use these declarations.
//!
//! A model that goes on the wire as it is, such as [`Bin`](crate::Bin), derives its own JSON and
//! schema. Only what has another shape on the wire than in memory is declared here.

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

#[cfg(feature = "server")]
mod catalog_policies;
mod catalogs;
mod common;
mod distributions;
pub(crate) mod export;
mod feedback;
mod feeds;
mod increments;
mod items;
mod json;
#[cfg(feature = "server")]
mod schemas;
mod viewers;
mod watch;

pub(crate) use catalogs::{Blocked, Stored};
pub(crate) use common::{Deleted, ErrorBody, Refusal, Status};
pub(crate) use distributions::{Sample, Snapshot};
pub use export::Imported;
pub(crate) use feedback::FeedbackEvent;
pub(crate) use feeds::{Feed, parse_feed_request};
pub use increments::Skipped;
pub(crate) use increments::{Accepted, AddressedEvent, Event};
pub(crate) use items::{ItemJson, ItemPatch, NewItem};
pub(crate) use json::{parse_object, to_json, without_place};
#[cfg(feature = "server")]
pub(crate) use schemas::FeedRequest;
pub(crate) use viewers::Viewer;
pub(crate) use watch::{Anomalies, format_since};

pub(crate) use crate::distribution::{OneOrMany, Text};
pub(crate) use crate::time::json::{DurationValue, Time};
