//! The OpenAPI schemas of the objects that hold the rules of a feed.

use utoipa::openapi::RefOr;
use utoipa::openapi::schema::{AdditionalProperties, Schema};
use utoipa::{PartialSchema, ToSchema};

use crate::feeds::model::{FeedOptions, Rules};

/// The schema of an object, with the rules of a feed among its properties.
pub(super) fn with_rules(mut schema: RefOr<Schema>, allows_others: bool) -> RefOr<Schema> {
    if let (RefOr::T(Schema::Object(object)), RefOr::T(Schema::Object(rules))) =
        (&mut schema, Rules::schema())
    {
        object.properties.extend(rules.properties);
        object.additional_properties =
            (!allows_others).then(|| Box::new(AdditionalProperties::FreeForm(false)));
    }
    schema
}

/// Stands for the body that [`parse_feed_request`](super::feeds::parse_feed_request) reads.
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
