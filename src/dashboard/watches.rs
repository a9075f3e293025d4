//! The status of watching. Only the dashboard's own pages ask for it, so it may change with them.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::glob::Glob;
use crate::watch::service::Watches;
use crate::web::request::Request;
use crate::web::response::{self, HandlerResult};

/// Of the watches that match a pattern, this many are named.
const NAMED: usize = 32;

#[derive(Deserialize)]
struct Parameters {
    r#match: Option<String>,
    /// These watches, in place of the active ones.
    #[serde(default)]
    name: Vec<String>,
}

pub(super) async fn status(watches: Arc<Watches>, request: Request) -> HandlerResult {
    let Parameters {
        r#match,
        name: mut names,
    } = request.query()?;
    let glob = r#match.as_deref().map(Glob::new).transpose()?;
    let scope = request.scope();
    let memory = request.reservation();
    let mut census = if names.is_empty() {
        watches.census(glob.as_ref(), scope, &memory).await?
    } else {
        names.retain(|name| scope.contains(name));
        watches.census_of(&names, &memory).await?
    };

    // Those that are learning come first, since they are where a fault would go unseen.
    let named = &mut census.watches;
    named.sort_by(|a, b| (b.is_learning, &a.name).cmp(&(a.is_learning, &b.name)));
    named.truncate(NAMED.max(names.len()));
    let named = named.iter().map(|watch| {
        json!({"distribution": watch.name, "learning": watch.is_learning, "anomaly": watch.anomaly})
    });
    Ok(response::json(&json!({
        "active": census.active,
        "learning": census.learning,
        "counted": census.is_counted,
        "complete": census.is_complete,
        "lag_seconds": census.lag_seconds,
        "named": Value::from_iter(named),
    })))
}
