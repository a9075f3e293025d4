//! Viewers.

use crate::api::{Deleted, Viewer};
use crate::http::request::Request;
use crate::http::response::{HandlerResult, json, large_json};

/// All that is held on a viewer
#[utoipa::path(get, path = "/v1/viewers/{id}", tag = "feeds",
    params(("id" = String, Path)),
    responses((status = 200, description = "Their feedback, and what they were served", body = Viewer)))]
pub(in crate::http) async fn get_viewer(request: Request) -> HandlerResult {
    request.query(&[])?;
    let memory = request.reservation();
    let reports = request
        .service()
        .viewer_within(request.name(), &memory)
        .await?;
    let size = reports
        .iter()
        .map(|report| report.served.len() + report.profile.clicked.len())
        .sum();
    large_json(memory, size, Viewer::new(request.name(), reports)).await
}

/// Erase all that is held on a viewer, in every catalog
#[utoipa::path(delete, path = "/v1/viewers/{id}", tag = "feeds",
    params(("id" = String, Path)),
    responses((status = 200, description = "Nothing is remembered of the viewer", body = Deleted)))]
pub(in crate::http) async fn forget_viewer(request: Request) -> HandlerResult {
    request.query(&[])?;
    let deleted = request.service().forget_viewer(request.name()).await?;
    Ok(json(&Deleted { deleted }))
}
