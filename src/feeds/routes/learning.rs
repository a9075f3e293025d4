//! Feedback, and a catalog's policy and blocks.

use std::sync::Arc;

use crate::api::common::Deleted;
use crate::api::json::parse_object;
use crate::api::receipt::Accepted;
use crate::api::text::OneOrMany;
use crate::error::quoted;
use crate::feeds::api::catalogs::Blocked;
use crate::feeds::api::feedback::FeedbackEvent;
use crate::feeds::model::learning::{CatalogPolicy, CatalogPolicyChange, Feedback};
use crate::feeds::service::Feeds;
use crate::limits;
use crate::redis::listing::NamePage;
use crate::web::parameters::{ListParameters, list_options};
use crate::web::request::Request;
use crate::web::response::{HandlerResult, deletion, json, large_json};
use crate::web::{events, idempotency, json_list};

/// A policy is read by every instance whenever a block changes, so it is kept small.
const POLICY_BYTES: usize = 64 << 10;

/// Report what viewers did
///
/// The body is one event, a list of up to 100,000, or JSON Lines.
#[utoipa::path(post, path = "/v1/catalogs/{name}/feedback", tag = "feeds",
    params(
        ("name" = String, Path, example = "videos"),
        events::EventParameters,
        events::IdempotencyHeader,
    ),
    request_body = OneOrMany<FeedbackEvent>,
    responses((status = 200, description = "Redis has them", body = Accepted)))]
pub(super) async fn feedback(feeds: Arc<Feeds>, mut request: Request) -> HandlerResult {
    limits::check_name("catalog", request.name())?;
    let example = r#"{"viewer": "ann", "item": "v1"}"#;
    let clock = feeds.clone();
    let parsing = events::parse(&mut request, example, Vec::new(), move |events, json| {
        let event = parse_object::<FeedbackEvent>(json)?.into_feedback()?;
        event.check(clock.now())?;
        events.push(event);
        Ok(json.len() + 3 * size_of::<Feedback>())
    });
    let (events, skipped) = parsing.await?;
    let key = idempotency::key(&request.head.headers);
    let receipt = feeds
        .feedback(request.name(), events, key.as_deref())
        .await?;
    Ok(json(&Accepted { receipt, skipped }))
}

/// How a catalog learns, and the defaults of its feeds
#[utoipa::path(get, path = "/v1/catalogs/{name}/policy", tag = "catalogs",
    params(("name" = String, Path, example = "videos")),
    responses((status = 200, description = "A default that is not set is null", body = CatalogPolicy)))]
pub(super) async fn get_catalog_policy(feeds: Arc<Feeds>, request: Request) -> HandlerResult {
    request.query::<()>()?;
    Ok(json(&feeds.catalog_policy(request.name()).await?))
}

/// Change the named fields of a catalog's policy
#[utoipa::path(put, path = "/v1/catalogs/{name}/policy", tag = "catalogs",
    params(("name" = String, Path, example = "videos")),
    request_body = CatalogPolicyChange,
    responses((status = 200, description = "The whole policy", body = CatalogPolicy)))]
pub(super) async fn put_catalog_policy(feeds: Arc<Feeds>, mut request: Request) -> HandlerResult {
    request.query::<()>()?;
    let parsing = request.parse_body(POLICY_BYTES, |body, _| parse_object(json_list::text(body)?));
    let change: CatalogPolicyChange = parsing.await?;
    let policy = feeds.set_catalog_policy(request.name(), &change).await?;
    Ok(json(&policy))
}

/// Keep an item out of every feed
///
/// The catalog need not hold it, and the block outlives a replacement.
#[utoipa::path(put, path = "/v1/catalogs/{name}/blocks/{id}", tag = "catalogs",
    params(("name" = String, Path, example = "videos"), ("id" = String, Path)),
    responses((status = 200, description = "It is blocked", body = Blocked)))]
pub(super) async fn block(feeds: Arc<Feeds>, request: Request) -> HandlerResult {
    request.query::<()>()?;
    let changed = feeds.block(request.name(), request.member()).await?;
    Ok(json(&Blocked {
        blocked: true,
        changed,
    }))
}

/// Lift a block
#[utoipa::path(delete, path = "/v1/catalogs/{name}/blocks/{id}", tag = "catalogs",
    params(("name" = String, Path, example = "videos"), ("id" = String, Path)),
    responses((status = 200, description = "It is lifted", body = Deleted)))]
pub(super) async fn unblock(feeds: Arc<Feeds>, request: Request) -> HandlerResult {
    request.query::<()>()?;
    let name = request.name();
    let id = request.member();
    let deleted = feeds.unblock(name, id).await?;
    deletion(deleted, || {
        format!("block of {} in {}", quoted(id), quoted(name))
    })
}

/// List the blocked ids
#[utoipa::path(get, path = "/v1/catalogs/{name}/blocks", tag = "catalogs",
    params(("name" = String, Path, example = "videos"), ListParameters),
    responses((status = 200, description = "A page of ids, in order", body = NamePage)))]
pub(super) async fn list_blocks(feeds: Arc<Feeds>, request: Request) -> HandlerResult {
    let options = list_options(&request)?;
    let page = feeds.list_blocks(request.name(), &options).await?;
    large_json(request.reservation(), page.names.len(), page).await
}
