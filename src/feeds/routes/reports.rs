//! How a catalog's feeds are doing, and finding its items.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::feeds::model::Item;
use crate::feeds::service::{CatalogStats, Feeds};
use crate::time::Since;
use crate::web::request::Request;
use crate::web::response::{HandlerResult, json, written_json};

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct StatsParameters {
    /// A time, or how long ago; 24 hours if left out. It counts from the start of that hour, and 30 days are kept
    #[param(value_type = Option<String>, example = "24h")]
    since: Option<Since>,
}

/// The click rate of a catalog's feeds, by variant
#[utoipa::path(get, path = "/v1/catalogs/{name}/stats", tag = "feeds",
    params(("name" = String, Path, example = "videos"), StatsParameters),
    responses((status = 200, description = "Its pages and their clicks", body = CatalogStats)))]
pub(super) async fn get_stats(feeds: Arc<Feeds>, request: Request) -> HandlerResult {
    let StatsParameters { since } = request.query()?;
    let since = since.unwrap_or(Since::Ago(Duration::from_secs(86_400)));
    Ok(json(&feeds.stats(request.name(), since).await?))
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct SearchParameters {
    /// Words that must all be in an item's id, text or data, in any case. If left out, the items that have clicks
    search: Option<String>,
    /// 20 if left out
    #[param(value_type = Option<u32>, minimum = 1, maximum = 100)]
    limit: Option<usize>,
}

#[derive(Serialize, utoipa::ToSchema)]
struct FoundItems<'a> {
    /// The most clicked first.
    items: Vec<FoundItem<'a>>,
}

#[derive(Serialize, utoipa::ToSchema)]
struct FoundItem<'a> {
    #[serde(flatten)]
    item: &'a Item,
    /// Everyone's faded clicks on it.
    clicks: f64,
}

/// Find items by their words, or by their clicks
///
/// No rule or block applies. A search goes through the whole catalog, so it is for editors and not for visitors.
#[utoipa::path(get, path = "/v1/catalogs/{name}/items", tag = "catalogs",
    params(("name" = String, Path, example = "videos"), SearchParameters),
    responses((status = 200, description = "The items found", body = FoundItems)))]
pub(super) async fn find_items(feeds: Arc<Feeds>, request: Request) -> HandlerResult {
    let SearchParameters { search, limit } = request.query()?;
    let found = feeds
        .find_items(request.name(), search.as_deref(), limit.unwrap_or(20))
        .await?;
    let items = found
        .iter()
        .map(|(item, clicks)| FoundItem {
            item,
            clicks: *clicks,
        })
        .collect();
    Ok(written_json(request.reservation(), &FoundItems { items })?)
}
