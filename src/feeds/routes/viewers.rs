//! Viewers.

use std::sync::Arc;

use crate::api::common::Deleted;
use crate::feeds::api::viewers::Viewer;
use crate::feeds::service::Feeds;
use crate::web::request::Request;
use crate::web::response::{HandlerResult, json, large_json};

/// All that is held on a viewer
#[utoipa::path(get, path = "/v1/viewers/{id}", tag = "feeds",
    params(("id" = String, Path)),
    responses((status = 200, description = "Their feedback, and what they were served", body = Viewer)))]
pub(super) async fn get_viewer(feeds: Arc<Feeds>, request: Request) -> HandlerResult {
    request.query::<()>()?;
    let memory = request.reservation();
    let viewer = request.name().to_owned();
    let catalogs = feeds.viewer_within(&viewer, &memory).await?;
    let sizes = catalogs
        .iter()
        .map(|one| one.served.len() + one.clicked.len());
    large_json(memory, sizes.sum(), Viewer { viewer, catalogs }).await
}

/// Erase all that is held on a viewer, in every catalog
#[utoipa::path(delete, path = "/v1/viewers/{id}", tag = "feeds",
    params(("id" = String, Path)),
    responses((status = 200, description = "Nothing is remembered of the viewer", body = Deleted)))]
pub(super) async fn forget_viewer(feeds: Arc<Feeds>, request: Request) -> HandlerResult {
    request.query::<()>()?;
    let deleted = feeds.forget_viewer(request.name()).await?;
    Ok(json(&Deleted { deleted }))
}
