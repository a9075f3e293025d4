//! Viewers.

use crate::api::{Deleted, Viewer};
use crate::http::request::Request;
use crate::http::response::{HandlerResult, json, large_json};

/// All that is held on a viewer
#[utoipa::path(get, path = "/v1/viewers/{id}", tag = "feeds",
    params(("id" = String, Path)),
    responses((status = 200, description = "Their feedback, and what they were served", body = Viewer)))]
pub(in crate::http) async fn get_viewer(request: Request) -> HandlerResult {
    request.query::<()>()?;
    let memory = request.reservation();
    let viewer = request.name().to_owned();
    let catalogs = request.service().viewer_within(&viewer, &memory).await?;
    let sizes = catalogs
        .iter()
        .map(|one| one.served.len() + one.clicked.len());
    large_json(memory, sizes.sum(), Viewer { viewer, catalogs }).await
}

/// Erase all that is held on a viewer, in every catalog
#[utoipa::path(delete, path = "/v1/viewers/{id}", tag = "feeds",
    params(("id" = String, Path)),
    responses((status = 200, description = "Nothing is remembered of the viewer", body = Deleted)))]
pub(in crate::http) async fn forget_viewer(request: Request) -> HandlerResult {
    request.query::<()>()?;
    let deleted = request.service().forget_viewer(request.name()).await?;
    Ok(json(&Deleted { deleted }))
}
