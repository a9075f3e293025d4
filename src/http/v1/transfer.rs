//! Export and import.

use axum::body::Body;
use futures_util::{StreamExt, stream};
use tokio::sync::mpsc;

use crate::http::request::Request;
use crate::http::response::{Answer, content, json};
use crate::limits;
use crate::service::Imported;

/// Export distributions and catalogs
///
/// The answer is JSON Lines. It is whole only if its last line is `{"end": …}`.
#[utoipa::path(get, path = "/v1/export", tag = "operations",
    params(("prefix" = Option<String>, Query, description = "Only names that begin with this")),
    responses((status = 200, description = "The export", body = String, content_type = "text/plain")))]
pub(in crate::http) async fn export(request: Request) -> Answer {
    let prefix = request
        .query(&["prefix"])?
        .text("prefix")?
        .unwrap_or_default()
        .to_owned();
    let (sender, mut lines) = mpsc::channel(4);
    let service = request.service().clone();
    tokio::spawn(async move {
        if let Err(error) = service.export(&prefix, &sender).await {
            let _ = sender.send(Err(error)).await;
        }
    });
    let first = lines.recv().await.transpose()?;
    // After the first line the status has gone out, so a failure is told in place of the last.
    let rest = stream::poll_fn(move |context| lines.poll_recv(context))
        .map(|line| line.unwrap_or_else(|error| crate::export::failure_line(&error)));
    let body = stream::iter(first)
        .chain(rest)
        .map(Ok::<_, std::convert::Infallible>);
    Ok(content(
        "text/plain; charset=utf-8",
        Body::from_stream(body),
    ))
}

/// Import an export, replacing each name that it holds
#[utoipa::path(post, path = "/v1/import", tag = "operations",
    request_body(content = String, content_type = "text/plain", description = "An export of up to 512 MiB"),
    responses((status = 200, description = "It is in place", body = Imported)))]
pub(in crate::http) async fn import(mut request: Request) -> Answer {
    request.query(&[])?;
    let body = request.body(limits::IMPORT_BYTES).await?;
    Ok(json(&request.service().import(body).await?))
}
