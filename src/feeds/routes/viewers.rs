//! Viewers.

use std::sync::Arc;

use crate::api::common::Deleted;
use crate::api::json::parse_object;
use crate::feeds::api::viewers::{MergeRequest, Viewer, ViewersMerged};
use crate::feeds::service::Feeds;
use crate::web::json_list;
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

/// Make one viewer of two
///
/// The viewer gets all that is held on `from`, which is erased. Nothing counts twice, so it is safe to repeat.
#[utoipa::path(post, path = "/v1/viewers/{id}/merge", tag = "feeds",
    params(("id" = String, Path)),
    request_body = MergeRequest,
    responses((status = 200, description = "They are one", body = ViewersMerged)))]
pub(super) async fn merge_viewers(feeds: Arc<Feeds>, mut request: Request) -> HandlerResult {
    const BODY_BYTES: usize = 8 << 10;
    request.query::<()>()?;
    let parsing = request.parse_body(BODY_BYTES, |body, _| {
        Ok(parse_object::<MergeRequest>(json_list::text(body)?)?
            .from
            .0
            .into_owned())
    });
    let from = parsing.await?;
    let merged = feeds.merge_viewers(request.name(), &from).await?;
    Ok(json(&ViewersMerged { merged }))
}
