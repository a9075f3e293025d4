//! The OpenAPI schemas of the values that can be spelled in more than one way, and of
//! the objects that hold the rules of a feed.

use utoipa::openapi::RefOr;
use utoipa::openapi::schema::{AdditionalProperties, ObjectBuilder, Schema, SchemaType, Type};
use utoipa::{PartialSchema, ToSchema};

use crate::counts::model::Text;
use crate::feeds::model::{FeedOptions, Rules};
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

/// The schema of an object, with the rules of a feed among its properties.
pub(crate) fn with_rules(mut schema: RefOr<Schema>, allows_others: bool) -> RefOr<Schema> {
    if let (RefOr::T(Schema::Object(object)), RefOr::T(Schema::Object(rules))) =
        (&mut schema, Rules::schema())
    {
        object.properties.extend(rules.properties);
        object.additional_properties =
            (!allows_others).then(|| Box::new(AdditionalProperties::FreeForm(false)));
    }
    schema
}

/// Stands for the body that [`parse_feed_request`](crate::feeds::api::feeds::parse_feed_request) reads.
pub(crate) struct FeedRequest;

impl PartialSchema for FeedRequest {
    fn schema() -> RefOr<Schema> {
        let mut schema = FeedOptions::schema();
        if let RefOr::T(Schema::Object(object)) = &mut schema {
            let description =
                "What a feed is to be like. The fields are those of the GET route, and `weights`.";
            object.description = Some(description.to_owned());
            // utoipa gives the defaults as Rust holds them, and not as a request spells them.
            for property in object.properties.values_mut() {
                match property {
                    RefOr::T(Schema::Object(property)) => property.default = None,
                    RefOr::T(Schema::OneOf(property)) => property.default = None,
                    _ => {}
                }
            }
        }
        with_rules(schema, false)
    }
}

impl ToSchema for FeedRequest {
    fn schemas(all: &mut Vec<(String, RefOr<Schema>)>) {
        FeedOptions::schemas(all);
        Rules::schemas(all);
    }
}
