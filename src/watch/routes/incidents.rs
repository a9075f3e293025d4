//! Incidents, and the verdicts and silences that answer them.

use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::anomalies::AnomalyParameters;
use crate::api::common::Deleted;
use crate::api::json::parse_object;
use crate::error::quoted;
use crate::watch::api::{SilenceList, VerdictRequest};
use crate::watch::incidents::{Incident, Silence, SilenceRequest};
use crate::watch::service::{IncidentList, Replaced, Watches};
use crate::web::json_list;
use crate::web::request::Request;
use crate::web::response::{HandlerResult, HttpError, deletion, json, large_json};

/// Enough for a pattern and a comment in which every letter is escaped.
const BODY_BYTES: usize = 16 << 10;

async fn body<T: DeserializeOwned + Send + 'static>(request: &mut Request) -> Result<T, HttpError> {
    request.query::<()>()?;
    let parsing = request.parse_body(BODY_BYTES, |body, _| parse_object(json_list::text(body)?));
    parsing.await
}

/// List the incidents: the anomalies of all watched distributions, by cause
///
/// With `match`, or a token that has one, an incident has only the anomalies of those names.
#[utoipa::path(get, path = "/v1/incidents", tag = "watching",
    params(AnomalyParameters),
    responses((status = 200, description = "The highest score first", body = IncidentList)))]
pub(super) async fn list_incidents(watches: Arc<Watches>, request: Request) -> HandlerResult {
    let options = request
        .query::<AnomalyParameters>()?
        .into_options(&request)?;
    let memory = request.reservation();
    let list = watches.incidents(&options, &memory).await?;
    large_json(memory, 48 * list.incidents.len(), list).await
}

/// Read one incident
#[utoipa::path(get, path = "/v1/incidents/{id}", tag = "watching",
    params(("id" = String, Path)),
    responses((status = 200, description = "The incident", body = Incident)))]
pub(super) async fn get_incident(watches: Arc<Watches>, request: Request) -> HandlerResult {
    request.query::<()>()?;
    Ok(json(
        &watches.incident(request.name(), request.scope()).await?,
    ))
}

/// Say what an incident is
///
/// `seen`: someone has it. `expected`: it ends, and the like is normal from now on. `real`: the like
/// is always reported. A later verdict replaces an earlier one.
#[utoipa::path(post, path = "/v1/incidents/{id}/verdict", tag = "watching",
    params(("id" = String, Path)),
    request_body = VerdictRequest,
    responses((status = 200, description = "The incident", body = Incident)))]
pub(super) async fn give_verdict(watches: Arc<Watches>, mut request: Request) -> HandlerResult {
    let VerdictRequest { verdict, comment } = body(&mut request).await?;
    let (id, scope) = (request.name(), request.scope());
    let incident = watches
        .give_verdict(id, verdict, comment.as_deref(), scope)
        .await?;
    incident.as_ref().map(json).ok_or_else(|| {
        HttpError::forbidden("this incident reaches beyond this token's `match`; silence the names within it instead")
    })
}

/// List the silences
///
/// One that is over stays for 30 days. A token with a `match` sees those that lie within it.
#[utoipa::path(get, path = "/v1/silences", tag = "watching",
    responses((status = 200, description = "The earliest start first", body = SilenceList)))]
pub(super) async fn list_silences(watches: Arc<Watches>, request: Request) -> HandlerResult {
    request.query::<()>()?;
    let silences = watches.silences(request.scope()).await?;
    large_json(
        request.reservation(),
        silences.len(),
        SilenceList { silences },
    )
    .await
}

/// Set a silence, for maintenance, a sale or a holiday
///
/// Anomalies in it are listed as `silenced` and not sent, and its time is not learned.
#[utoipa::path(put, path = "/v1/silences/{id}", tag = "watching",
    params(("id" = String, Path, example = "holiday")),
    request_body = SilenceRequest,
    responses((status = 200, description = "The silence", body = Silence)))]
pub(super) async fn put_silence(watches: Arc<Watches>, mut request: Request) -> HandlerResult {
    let wanted: SilenceRequest = body(&mut request).await?;
    let (id, scope) = (request.name(), request.scope());
    let silence = wanted.resolve(id, watches.now());
    if !scope.covers(&silence.glob) {
        let message = format!(
            "{} reaches beyond this token's `match`",
            quoted(&silence.glob)
        );
        return Err(HttpError::forbidden(&message));
    }
    if watches
        .set_silence(id, Some(silence.clone()), scope)
        .await?
        == Replaced::Foreign
    {
        return Err(HttpError::forbidden(
            "a silence outside this token's `match` has this id; choose another",
        ));
    }
    Ok(json(&silence))
}

/// Lift a silence
///
/// Its anomalies that are still under way are then sent.
#[utoipa::path(delete, path = "/v1/silences/{id}", tag = "watching",
    params(("id" = String, Path, example = "holiday")),
    responses((status = 200, description = "It is lifted", body = Deleted)))]
pub(super) async fn delete_silence(watches: Arc<Watches>, request: Request) -> HandlerResult {
    request.query::<()>()?;
    let id = request.name();
    let replaced = watches.set_silence(id, None, request.scope()).await?;
    deletion(replaced == Replaced::Silence, || {
        format!("silence {}", quoted(id))
    })
}
