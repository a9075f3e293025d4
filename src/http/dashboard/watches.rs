//! The status of watching. Only the dashboard's own pages ask for it, so it may change with them.

use serde_json::json;

use crate::http::request::Request;
use crate::http::response::{self, HandlerResult};

pub(super) async fn status(request: Request) -> HandlerResult {
    let (query, memory) = (request.query(&["match"])?, request.reservation());
    let service = request.service();
    let status = service.watch_status(query.text("match")?, &memory).await?;
    let describe = |(name, learning)| json!({"distribution": name, "learning": learning});
    Ok(response::json(&json!({
        "active": status.active,
        "lag_seconds": status.lag_seconds,
        "sample": status.sample.into_iter().map(describe).collect::<Vec<_>>(),
        "complete": status.is_complete,
    })))
}
