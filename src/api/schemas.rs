//! The OpenAPI schemas of the values that can be spelled in more than one way.

use utoipa::openapi::RefOr;
use utoipa::openapi::schema::{ObjectBuilder, Schema, SchemaType, Type};
use utoipa::{PartialSchema, ToSchema};

use crate::api::text::Text;
use crate::time::json::{DurationValue, Time};

fn text_or_number(description: &str, example: &str) -> RefOr<Schema> {
    ObjectBuilder::new()
        .schema_type(SchemaType::from_iter([Type::String, Type::Number]))
        .description(Some(description))
        .examples([example])
        .into()
}

impl PartialSchema for DurationValue {
    fn schema() -> RefOr<Schema> {
        text_or_number("A duration such as 90s, 1h or 7d, or seconds", "7d")
    }
}

impl PartialSchema for Time {
    fn schema() -> RefOr<Schema> {
        text_or_number("RFC 3339, or Unix seconds", "2026-01-05T10:00:00Z")
    }
}

impl PartialSchema for Text<'_> {
    fn schema() -> RefOr<Schema> {
        text_or_number("Text that is not empty; a number is taken as text", "US")
    }
}

impl ToSchema for DurationValue {
    fn name() -> std::borrow::Cow<'static, str> {
        "Span".into()
    }
}

impl ToSchema for Time {}
impl ToSchema for Text<'_> {}
