//! The routes of watches.

mod anomalies;
mod gauges;
mod incidents;
mod window;

use std::sync::Arc;

use serde::Deserialize;

use super::detector::History;
use super::service::HistoryOptions;
use crate::time::Since;
use crate::watch::service::Watches;
use crate::web::auth::Access::{Read, Write};
use crate::web::auth::Reach::{Handler, Path};
use crate::web::request::Request;
use crate::web::response::{HandlerResult, large_json};
use crate::web::routes::routes;

routes! {
    Arc<Watches>;
    anomalies::list_anomalies      => Read.on(Handler),
    anomalies::anomalies_as_gauges => Read.on(Handler),
    incidents::list_incidents      => Read.on(Handler),
    incidents::get_incident        => Read.on(Handler),
    incidents::give_verdict        => Write.on(Handler),
    incidents::list_silences       => Read.on(Handler),
    incidents::put_silence         => Write.on(Handler),
    incidents::delete_silence      => Write.on(Handler),
    history                        => Read.on(Path),
    window::window                 => Read.on(Path),
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct HistoryParameters {
    /// A time, or how long ago; the steps of `keep_history` if left out. Before those come coarse rows,
    /// each with its `length`
    #[param(value_type = Option<String>, example = "1h")]
    since: Option<Since>,
    /// A time, or how long ago
    #[param(value_type = Option<String>, example = "0s")]
    until: Option<Since>,
}

/// Read a watched distribution's recent steps, each beside what was expected
#[utoipa::path(get, path = "/v1/distributions/{name}/history", tag = "watching",
    params(("name" = String, Path, example = "country"), HistoryParameters),
    responses((status = 200, description = "The oldest step first; the last may still be open", body = History)))]
async fn history(watches: Arc<Watches>, request: Request) -> HandlerResult {
    let HistoryParameters { since, until } = request.query()?;
    let options = HistoryOptions { since, until };
    let memory = request.reservation();
    let history = watches.history(request.name(), &options, &memory).await?;
    large_json(memory, 4 * history.steps.len(), history).await
}
