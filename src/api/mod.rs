//! What the subjects' requests and answers have in common. Each subject's own are in its `api` module.
//!
//! A model that goes on the wire as it is, such as [`Bin`](crate::Bin), derives its own JSON and
//! schema. Only what has another shape on the wire than in memory is declared twice.

/// Makes a type use the OpenAPI schema of another.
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

pub(crate) mod common;
pub(crate) mod json;
pub(crate) mod receipt;
#[cfg(feature = "server")]
mod schemas;
pub(crate) mod text;
