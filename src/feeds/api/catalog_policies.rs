//! The OpenAPI schemas of a catalog's policy, and of a change to it.

use utoipa::openapi::RefOr;
use utoipa::openapi::schema::Schema;
use utoipa::{PartialSchema, ToSchema};

use super::schemas::with_rules;
use crate::feeds::model::learning::{CatalogPolicy, CatalogPolicyChange};
use crate::time::json::DurationValue;

/// How a catalog learns, and the defaults of its feeds. In a change, a field that is left out
/// stays, and null gives one its built-in value again.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes the JSON")]
struct OwnFields {
    /// The half-life of popularity: by item, by segment and by category. It may be `never`.
    half_life: Option<DurationValue>,
    /// The half-life of the links between items.
    related_half_life: Option<DurationValue>,
    /// The half-life of a viewer's clicks and dislikes by category.
    taste_half_life: Option<DurationValue>,
    /// A viewer's feedback is erased after this long without any more.
    forget_viewers_after: Option<DurationValue>,
}

impl PartialSchema for CatalogPolicy {
    fn schema() -> RefOr<Schema> {
        with_rules(OwnFields::schema(), true)
    }
}

impl PartialSchema for CatalogPolicyChange {
    fn schema() -> RefOr<Schema> {
        with_rules(OwnFields::schema(), false)
    }
}

impl ToSchema for CatalogPolicy {}
impl ToSchema for CatalogPolicyChange {}
