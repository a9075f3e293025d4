//! Changing and inspecting catalogs.

use std::sync::Arc;

use serde::Deserialize;

use crate::api::common::Deleted;
use crate::api::json::parse_object;
use crate::api::text::OneOrMany;
use crate::error::{Error, Result, quoted};
use crate::feeds::api::catalogs::Stored;
use crate::feeds::api::items::{ItemPatch, NewItem};
use crate::feeds::model::{CatalogSummary, Item};
use crate::feeds::service::{Feeds, ItemReport};
use crate::limits;
use crate::redis::listing::NamePage;
use crate::support::memory::Reservation;
use crate::web::json_list;
use crate::web::parameters::{ListParameters, Whole, list_options};
use crate::web::request::Request;
use crate::web::response::{HandlerResult, HttpError, deletion, json, large_json};

/// A change is parsed on an async thread. Anything larger can be sent as a whole item.
const PATCH_BYTES: usize = limits::MIB;
/// What parsed attributes can take in memory, for each byte of their JSON.
const BYTES_PER_PATCH_BYTE: usize = 16;

async fn items(request: &mut Request) -> Result<Vec<Item>, HttpError> {
    limits::check_name("catalog", request.name())?;
    request.parse_body(limits::CATALOG_BYTES, parse_items).await
}

fn parse_items(body: &[u8], memory: &Reservation) -> Result<Vec<Item>> {
    if body.trim_ascii().is_empty() {
        let message = r#"the body is empty; send items such as {"id": "v1"}, or [] for none"#;
        return Err(Error::invalid(message));
    }
    let mut items = Vec::new();
    json_list::walk(body, |index, json| {
        if index == limits::CATALOG_ITEMS {
            return Err(Error::too_large("a catalog takes 1,000,000 items"));
        }
        memory.grow(json.as_ref().map_or(0, |json| json.len()) + limits::ITEM_OVERHEAD_BYTES)?;
        let item = json.and_then(parse_object).and_then(NewItem::into_item);
        let item = item.map_err(|error| error.at(format_args!("item {index}")))?;
        if let Some(details) = &item.details {
            memory.grow(details.heap_bytes())?;
        }
        items.push(item);
        Ok(())
    })?;
    Ok(items)
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct ReplaceParameters {
    /// Needed to leave it with no items
    #[serde(default)]
    allow_empty: bool,
}

/// Replace a catalog, atomically
///
/// The body is a list of items, or JSON Lines. Of those with one id, the highest score is kept.
#[utoipa::path(put, path = "/v1/catalogs/{name}", tag = "catalogs",
    params(("name" = String, Path, example = "videos"), ReplaceParameters),
    request_body = OneOrMany<NewItem>,
    responses((status = 200, description = "It is in place", body = Stored)))]
pub(super) async fn replace_catalog(feeds: Arc<Feeds>, mut request: Request) -> HandlerResult {
    let ReplaceParameters { allow_empty } = request.query()?;
    let items = items(&mut request).await?;
    if items.is_empty() && !allow_empty {
        let message = "there are no items; add ?allow_empty=true if the catalog is to be emptied";
        return Err(Error::invalid(message).into());
    }
    let items = feeds.replace_catalog(request.name(), items).await?;
    Ok(json(&Stored { items }))
}

/// Add or update items, creating the catalog if need be
#[utoipa::path(post, path = "/v1/catalogs/{name}/items", tag = "catalogs",
    params(("name" = String, Path, example = "videos")),
    request_body = OneOrMany<NewItem>,
    responses((status = 200, description = "They are in place", body = Stored)))]
pub(super) async fn update_items(feeds: Arc<Feeds>, mut request: Request) -> HandlerResult {
    request.query::<()>()?;
    let items = items(&mut request).await?;
    let items = feeds.update_items(request.name(), items).await?;
    Ok(json(&Stored { items }))
}

/// One item, with what has been learned of it
#[utoipa::path(get, path = "/v1/catalogs/{name}/items/{id}", tag = "catalogs",
    params(("name" = String, Path, example = "videos"), ("id" = String, Path, example = "v1")),
    responses((status = 200, description = "The item", body = ItemReport)))]
pub(super) async fn get_item(feeds: Arc<Feeds>, request: Request) -> HandlerResult {
    request.query::<()>()?;
    let report = feeds.item(request.name(), request.member()).await?;
    large_json(request.reservation(), data_bytes(&report.item), report).await
}

/// Change the named fields of an item
#[utoipa::path(patch, path = "/v1/catalogs/{name}/items/{id}", tag = "catalogs",
    params(("name" = String, Path, example = "videos"), ("id" = String, Path, example = "v1")),
    request_body = ItemPatch,
    responses((status = 200, description = "The item as it is now", body = ItemReport)))]
pub(super) async fn patch_item(feeds: Arc<Feeds>, mut request: Request) -> HandlerResult {
    request.query::<()>()?;
    let parsing = request.parse_body(PATCH_BYTES, |body, memory| {
        memory.grow(BYTES_PER_PATCH_BYTE * body.len())?;
        Ok(json_list::text(body)?.to_owned())
    });
    let body = parsing.await?;
    let patch: ItemPatch = parse_object(&body)?;
    let name = request.name();
    let id = request.member();
    feeds
        .change_item(name, id, |item| patch.apply(item))
        .await?;
    let report = feeds
        .item(name, id)
        .await
        .map_err(Error::after_partial_write)?;
    large_json(request.reservation(), data_bytes(&report.item), report).await
}

fn data_bytes(item: &Item) -> usize {
    item.data.as_ref().map_or(0, |json| json.get().len())
}

/// Take an item down
#[utoipa::path(delete, path = "/v1/catalogs/{name}/items/{id}", tag = "catalogs",
    params(("name" = String, Path), ("id" = String, Path)),
    responses((status = 200, description = "It is gone", body = Deleted)))]
pub(super) async fn delete_item(feeds: Arc<Feeds>, request: Request) -> HandlerResult {
    request.query::<()>()?;
    let name = request.name();
    let id = request.member();
    let deleted = feeds.delete_item(name, id).await?;
    deletion(deleted, || {
        format!("item {} in {}", quoted(id), quoted(name))
    })
}

/// Delete a catalog, with its policy, its blocks and what it has learned
#[utoipa::path(delete, path = "/v1/catalogs/{name}", tag = "catalogs",
    params(("name" = String, Path), Whole),
    responses((status = 200, description = "It is gone", body = Deleted)))]
pub(super) async fn delete_catalog(feeds: Arc<Feeds>, request: Request) -> HandlerResult {
    Whole::check(&request, "catalog")?;
    let deleted = feeds.delete_catalog(request.name()).await?;
    deletion(deleted, || format!("catalog {}", quoted(request.name())))
}

/// What a catalog holds
#[utoipa::path(get, path = "/v1/catalogs/{name}", tag = "catalogs",
    params(("name" = String, Path, example = "videos")),
    responses((status = 200, description = "Its size and categories", body = CatalogSummary)))]
pub(super) async fn summarize_catalog(feeds: Arc<Feeds>, request: Request) -> HandlerResult {
    request.query::<()>()?;
    let summary = feeds.catalog_summary(request.name()).await?;
    large_json(request.reservation(), summary.categories.len(), summary).await
}

/// List catalogs
#[utoipa::path(get, path = "/v1/catalogs", tag = "catalogs",
    params(ListParameters),
    responses((status = 200, description = "A page of names", body = NamePage)))]
pub(super) async fn list_catalogs(feeds: Arc<Feeds>, request: Request) -> HandlerResult {
    let options = list_options(&request)?;
    Ok(json(&feeds.list_catalogs(&options).await?))
}
