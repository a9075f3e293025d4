//! Probes, metrics and the description of the interface.

use std::sync::OnceLock;

use crate::api::common::Status;
use crate::api::json::to_json;
use crate::error::Error;
use crate::web::query::pairs;
use crate::web::request::Request;
use crate::web::response::{HandlerResult, JSON, content, json};
use crate::web::routes;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", tag = "operations", security(()),
    responses((status = 200, description = "It is", body = Status)))]
pub(crate) async fn health(_: Request) -> HandlerResult {
    Ok(json(&Status { status: "ok" }))
}

/// Whether every Redis primary takes writes or, with `for=reads`, answers reads
#[utoipa::path(get, path = "/readyz", tag = "operations", security(()),
    params(("for" = Option<String>, Query, pattern = "^(writes|reads)$", example = "reads",
        description = "`writes` if left out. A Redis that is full or read-only still answers `reads`")),
    responses((status = 200, description = "They do", body = Status)))]
pub(crate) async fn readiness(request: Request) -> HandlerResult {
    // Other parameters are ignored, because load balancers add some of their own.
    let own = pairs(request.raw_query(), &['&']).filter(|(name, _)| *name == "for");
    let ready = match own.last().map_or("writes", |(_, value)| value) {
        "writes" => request.service().ready().await,
        "reads" => request.service().ready_for_reads().await,
        _ => return Err(Error::invalid("for must be writes or reads").into()),
    };
    ready.map_err(|cause| Error::unavailable(cause.to_string()))?;
    Ok(json(&Status { status: "ok" }))
}

/// The service's own metrics, for Prometheus
#[utoipa::path(get, path = "/metrics", tag = "operations",
    responses((status = 200, description = "The metrics",
        content((String = "application/openmetrics-text"), (String = "text/plain")))))]
pub(crate) async fn metrics(request: Request) -> HandlerResult {
    let text = request.service().metrics() + &request.app.metrics.encode() + "# EOF\n";
    Ok(content(OPEN_METRICS, text))
}

/// This description
#[utoipa::path(get, path = "/openapi.json", tag = "operations", security(()),
    responses((status = 200, description = "An OpenAPI 3.1 document", body = Object)))]
pub(crate) async fn openapi(request: Request) -> HandlerResult {
    static DOCUMENT: OnceLock<Vec<u8>> = OnceLock::new();
    let describe = || to_json(&super::openapi::document(&routes::documented(&request.app)));
    Ok(content(JSON, DOCUMENT.get_or_init(describe).as_slice()))
}
