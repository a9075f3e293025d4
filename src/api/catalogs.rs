//! What a catalog holds, and its blocks.

use serde::{Deserialize, Serialize};

use crate::feed::{CatalogSummary, CategorySummary};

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

/// What a catalog holds.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(remote = "CatalogSummary")]
struct CatalogSummaryJson {
    name: String,
    items: usize,
    /// That with the most items first.
    categories: Vec<CategorySummary>,
}

/// What one category of a catalog holds.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(remote = "CategorySummary")]
struct CategorySummaryJson {
    /// Null for the items that have no category.
    category: Option<String>,
    items: usize,
    /// The sum of their scores.
    score: f64,
}

json_form!(
    CatalogSummary => CatalogSummaryJson,
    CategorySummary => CategorySummaryJson,
);
