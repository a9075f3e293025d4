//! A watched distribution's bins in a stretch of time.

use std::sync::Arc;

use serde::Deserialize;

use crate::time::Since;
use crate::watch::live::Window;
use crate::watch::service::{HistoryOptions, Watches};
use crate::web::request::Request;
use crate::web::response::{HandlerResult, large_json};

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct WindowParameters {
    /// A time, or how long ago; an hour before `until` if left out
    #[param(value_type = Option<String>, example = "1h")]
    since: Option<Since>,
    /// A time, or how long ago; now if left out
    #[param(value_type = Option<String>, example = "0s")]
    until: Option<Since>,
}

/// Read what each bin of a watched distribution counted in a stretch of time, beside what was expected
///
/// The time is rounded out to whole rows of the history. If that has none of it, the answer is a 404
/// with the code `outside_history`.
#[utoipa::path(get, path = "/v1/distributions/{name}/window", tag = "watching",
    params(("name" = String, Path, example = "country"), WindowParameters),
    responses((status = 200, description = "The bins and `other` add up to the totals", body = Window)))]
pub(super) async fn window(watches: Arc<Watches>, request: Request) -> HandlerResult {
    let WindowParameters { since, until } = request.query()?;
    let options = HistoryOptions { since, until };
    let memory = request.reservation();
    let window = watches.window(request.name(), &options, &memory).await?;
    large_json(memory, window.bins.len(), window).await
}
