//! The status of watching. Only the dashboard's own pages ask for it, so it may change with them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use crate::support::glob::Glob;
use crate::watch::service::Watches;
use crate::web::request::Request;
use crate::web::response::{self, HandlerResult};

#[derive(Deserialize)]
struct Parameters {
    r#match: Option<String>,
}

pub(super) async fn status(watches: Arc<Watches>, request: Request) -> HandlerResult {
    let Parameters { r#match } = request.query()?;
    let wanted = r#match.as_deref().map(Glob::new).transpose()?;
    let own_globs = request.scope().globs();
    // A caller with a scope samples that scope, and not what they ask for. Otherwise a sample that
    // came back full would tell them of other names.
    let sampled: Vec<Option<&Glob>> = match own_globs {
        Some(globs) => globs.iter().map(Some).collect(),
        None => vec![wanted.as_ref()],
    };

    let memory = request.reservation();
    let mut sample = BTreeMap::new();
    let mut active = 0;
    let mut lag_seconds = 0.0;
    let mut is_complete = true;
    for glob in sampled {
        let text = glob.map(Glob::text);
        let status = watches.watch_status(text.as_deref(), &memory).await?;
        sample.extend(status.sample);
        active = own_globs.map_or(status.active, |_| sample.len());
        lag_seconds = status.lag_seconds;
        is_complete &= status.is_complete;
    }
    sample.retain(|name, _| wanted.as_ref().is_none_or(|glob| glob.matches(name)));

    let describe = |(name, learning)| json!({"distribution": name, "learning": learning});
    Ok(response::json(&json!({
        "active": active,
        "lag_seconds": lag_seconds,
        "sample": sample.into_iter().map(describe).collect::<Vec<_>>(),
        "complete": is_complete,
    })))
}
