//! Probes, metrics and the description of the interface.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;

use crate::api::common::Status;
use crate::api::json::to_json;
use crate::error::Error;
use crate::service::Service;
use crate::web::auth::Access::{Open, Read};
use crate::web::query::pairs;
use crate::web::request::Request;
use crate::web::response::{HandlerResult, JSON, content, json};
use crate::web::routes::{Routes, routes};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

routes! {
    Arc<Operations>;
    health    => Open,
    readiness => Open,
    metrics   => Read,
    openapi   => Open,
}

pub(crate) struct Operations {
    service: Service,
    /// The OpenAPI document. It lists these routes too, so it is set once they have been added.
    document: OnceLock<Bytes>,
}

impl Operations {
    pub(super) fn new(service: Service) -> Self {
        let document = OnceLock::new();
        Self { service, document }
    }

    pub(super) fn describe(&self, routes: &Routes) {
        self.document
            .get_or_init(|| to_json(&super::openapi::document(routes)).into());
    }
}

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", tag = "operations", security(()),
    responses((status = 200, description = "It is", body = Status)))]
async fn health(_: Arc<Operations>, _: Request) -> HandlerResult {
    Ok(json(&Status { status: "ok" }))
}

/// Whether every Redis primary takes writes or, with `for=reads`, answers reads
#[utoipa::path(get, path = "/readyz", tag = "operations", security(()),
    params(("for" = Option<String>, Query, pattern = "^(writes|reads)$", example = "reads",
        description = "`writes` if left out. A Redis that is full or read-only still answers `reads`")),
    responses((status = 200, description = "They do", body = Status)))]
async fn readiness(operations: Arc<Operations>, request: Request) -> HandlerResult {
    // Other parameters are ignored, because load balancers add some of their own.
    let own = pairs(request.raw_query(), &['&']).filter(|(name, _)| *name == "for");
    let ready = match own.last().map_or("writes", |(_, value)| value) {
        "writes" => operations.service.ready().await,
        "reads" => operations.service.ready_for_reads().await,
        _ => return Err(Error::invalid("for must be writes or reads").into()),
    };
    ready.map_err(|cause| Error::unavailable(cause.to_string()))?;
    Ok(json(&Status { status: "ok" }))
}

/// The service's own metrics, for Prometheus
#[utoipa::path(get, path = "/metrics", tag = "operations",
    responses((status = 200, description = "The metrics",
        content((String = "application/openmetrics-text"), (String = "text/plain")))))]
async fn metrics(operations: Arc<Operations>, request: Request) -> HandlerResult {
    let text = operations.service.metrics() + &request.app.metrics.encode() + "# EOF\n";
    Ok(content(OPEN_METRICS, text))
}

/// This description
#[utoipa::path(get, path = "/openapi.json", tag = "operations", security(()),
    responses((status = 200, description = "An OpenAPI 3.1 document", body = Object)))]
async fn openapi(operations: Arc<Operations>, _: Request) -> HandlerResult {
    let document = operations.document.get().cloned();
    Ok(content(JSON, document.unwrap_or_default()))
}
