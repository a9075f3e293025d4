//! Counting events.

use super::{events, idempotency};
use crate::api::{Accepted, AddressedEvent, Event, OneOrMany, parse_object};
use crate::error::Result;
use crate::http::request::Request;
use crate::http::response::{HandlerResult, json};
use crate::limits;
use crate::service::Batch;

/// Count events in one distribution
///
/// The body is one event, a list of up to 100,000, or JSON Lines.
#[utoipa::path(post, path = "/v1/distributions/{name}/increments", tag = "distributions",
    params(
        ("name" = String, Path, example = "country"),
        ("on_invalid" = Option<String>, Query, pattern = "^(reject|skip)$",
            description = "`skip` leaves bad events out and lists them"),
        ("Idempotency-Key" = Option<String>, Header, nullable = false,
            description = "Makes a retry within ten minutes count only what was not yet counted"),
    ),
    request_body = OneOrMany<Event>,
    responses((status = 200, description = "Redis has them", body = Accepted)))]
pub(in crate::http) async fn add_to_one(request: Request) -> HandlerResult {
    limits::check_name("distribution", request.name())?;
    let name = request.name().to_owned();
    count(request, move |batch, json| {
        let Event { bin, by, at, actor } = parse_object(json)?;
        let actor = actor.as_ref().map(|actor| &*actor.0);
        batch.push(actor, &name, &bin.0, by.unwrap_or(1.0), at.map(|at| at.0))
    })
    .await
}

/// Count events in any number of distributions
///
/// The body is one event, a list of up to 100,000, or JSON Lines.
#[utoipa::path(post, path = "/v1/increments", tag = "distributions",
    params(
        ("on_invalid" = Option<String>, Query, pattern = "^(reject|skip)$",
            description = "`skip` leaves bad events out and lists them"),
        ("Idempotency-Key" = Option<String>, Header, nullable = false,
            description = "Makes a retry within ten minutes count only what was not yet counted"),
    ),
    request_body = OneOrMany<AddressedEvent>,
    responses((status = 200, description = "Redis has them", body = Accepted)))]
pub(in crate::http) async fn add_to_any(request: Request) -> HandlerResult {
    count(request, |batch, json| {
        let AddressedEvent {
            distribution,
            bin,
            by,
            at,
            actor,
        } = parse_object(json)?;
        batch.push(
            actor.as_ref().map(|actor| &*actor.0),
            &distribution.0,
            &bin.0,
            by.unwrap_or(1.0),
            at.map(|at| at.0),
        )
    })
    .await
}

async fn count(
    mut request: Request,
    add: impl Fn(&mut Batch, &str) -> Result<()> + Send + 'static,
) -> HandlerResult {
    let batch = request.service().batch();
    let parsing = events::parse(
        &mut request,
        r#"{"bin": "US"}"#,
        batch,
        move |batch, json| {
            let bytes_before = batch.heap_bytes;
            add(batch, json).map(|()| batch.heap_bytes - bytes_before)
        },
    );
    let (mut batch, skipped) = parsing.await?;
    idempotency::set_key(request.service(), &request.head.headers, &mut batch).await?;
    let receipt = request.service().submit(batch).await?;
    Ok(json(&Accepted::new(receipt, skipped)))
}
