//! Counting events.

use std::sync::Arc;

use crate::api::json::parse_object;
use crate::api::receipt::Accepted;
use crate::api::text::OneOrMany;
use crate::counts::api::increments::{AddressedEvent, Event};
use crate::counts::service::{Batch, Counts};
use crate::error::Result;
use crate::limits;
use crate::web::auth::check_name;
use crate::web::request::Request;
use crate::web::response::{HandlerResult, json};
use crate::web::{events, idempotency};

/// Count events in one distribution
///
/// The body is one event, a list of up to 100,000, or JSON Lines.
#[utoipa::path(post, path = "/v1/distributions/{name}/increments", tag = "distributions",
    params(
        ("name" = String, Path, example = "country"),
        events::EventParameters,
        events::IdempotencyHeader,
    ),
    request_body = OneOrMany<Event>,
    responses((status = 200, description = "Redis has them", body = Accepted)))]
pub(super) async fn add_to_one(counts: Arc<Counts>, request: Request) -> HandlerResult {
    limits::check_name("distribution", request.name())?;
    let name = request.name().to_owned();
    count(&counts, request, move |Parsed { batch, .. }, json| {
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
        events::EventParameters,
        events::IdempotencyHeader,
    ),
    request_body = OneOrMany<AddressedEvent>,
    responses((status = 200, description = "Redis has them", body = Accepted)))]
pub(super) async fn add_to_any(counts: Arc<Counts>, request: Request) -> HandlerResult {
    let scope = request.scope().clone();
    count(&counts, request, move |Parsed { batch, outsider }, json| {
        let AddressedEvent {
            distribution,
            bin,
            by,
            at,
            actor,
        } = parse_object(json)?;
        if !scope.contains(&distribution.0) {
            outsider.get_or_insert_with(|| distribution.0.into_owned());
            return Ok(());
        }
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

/// The events of a body.
struct Parsed {
    batch: Batch,
    /// The first distribution that is outside the caller's scope. It refuses the whole request, even
    /// under `on_invalid=skip`.
    outsider: Option<String>,
}

async fn count(
    counts: &Counts,
    mut request: Request,
    add: impl Fn(&mut Parsed, &str) -> Result<()> + Send + 'static,
) -> HandlerResult {
    let parsed = Parsed {
        batch: counts.batch(),
        outsider: None,
    };
    let parsing = events::parse(
        &mut request,
        r#"{"bin": "US"}"#,
        parsed,
        move |parsed, json| {
            let bytes_before = parsed.batch.heap_bytes;
            add(parsed, json).map(|()| parsed.batch.heap_bytes - bytes_before)
        },
    );
    let (
        Parsed {
            mut batch,
            outsider,
        },
        skipped,
    ) = parsing.await?;
    if let Some(name) = outsider {
        check_name(request.scope(), &name)?;
    }
    if let Some(key) = idempotency::key(&request.head.headers) {
        batch.idempotency_key(&key)?;
    }
    let receipt = counts.submit(batch).await?;
    Ok(json(&Accepted { receipt, skipped }))
}
