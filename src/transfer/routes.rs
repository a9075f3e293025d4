//! Export and import.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use serde::Deserialize;

use super::format;
use super::format::{Imported, Reader};
use super::service::{ExportMessage, Record, Transfer};
use crate::error::quoted;
use crate::limits;
use crate::support::glob::Scope;
use crate::support::sync::compute;
use crate::web::auth::Access::Write;
use crate::web::auth::Reach::Handler;
use crate::web::auth::check_name;
use crate::web::request::Request;
use crate::web::response::{HandlerResult, HttpError, content, json};
use crate::web::routes::routes;

routes! {
    Arc<Transfer>;
    export => Write.on(Handler),
    import => Write.on(Handler),
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct ExportParameters {
    /// Only names that begin with this
    prefix: Option<String>,
}

/// Export distributions, catalogs, incidents and silences
///
/// The answer is JSON Lines. It is whole only if its last line is `{"end": …}`.
#[utoipa::path(get, path = "/v1/export", tag = "operations",
    params(ExportParameters),
    responses((status = 200, description = "The export", body = String, content_type = "text/plain")))]
async fn export(transfer: Arc<Transfer>, request: Request) -> HandlerResult {
    let ExportParameters { prefix } = request.query()?;
    let scope = request.scope().clone();
    let mut messages = transfer.export(prefix.unwrap_or_default(), scope);
    // The status is sent with the first line, so only a failure before that can change it. A later
    // failure is reported in place of the last line.
    let first = match messages.recv().await {
        Some(ExportMessage::Failure(error)) => return Err(error.into()),
        first => first,
    };
    let rest = stream::poll_fn(move |context| messages.poll_recv(context));
    let body = Body::from_stream(stream::iter(first).chain(rest).then(line));
    Ok(content("text/plain; charset=utf-8", body))
}

async fn line(message: ExportMessage) -> Result<Bytes, Infallible> {
    Ok(match message {
        ExportMessage::Start => format::first_line().into(),
        ExportMessage::Record(record, memory) => {
            let line = compute(record.size(), move || format::record_line(&record)).await;
            memory.hold(line.unwrap_or_else(|error| format::failure_line(&error)))
        }
        ExportMessage::End(records) => format::last_line(records).into(),
        ExportMessage::Failure(error) => format::failure_line(&error).into(),
    })
}

/// The body of an import, described as bytes because client generators cannot send plain text.
#[derive(utoipa::ToSchema)]
#[schema(value_type = String, format = Binary, description = "What `GET /v1/export` gave")]
struct ExportFile(#[expect(dead_code, reason = "it exists for its schema")] Vec<u8>);

/// Import an export, replacing each name that it holds
#[utoipa::path(post, path = "/v1/import", tag = "operations",
    request_body(content = inline(ExportFile), content_type = "application/octet-stream",
        description = "An export of up to 512 MiB, gzipped or not"),
    responses((status = 200, description = "It is in place", body = Imported)))]
async fn import(transfer: Arc<Transfer>, mut request: Request) -> HandlerResult {
    request.query::<()>()?;
    let service = transfer.clone();
    let parsing = request.parse_body(limits::IMPORT_BYTES, move |body, memory| {
        let records = Reader::new(service.now()).read_all(body, memory)?;
        Ok((records, memory.bytes().saturating_sub(body.len())))
    });
    let (records, bytes) = parsing.await?;
    let scope = request.scope();
    if scope.globs().is_some() {
        check_scope(&transfer, &records, scope).await?;
    }
    let imported = Imported::count(&records);
    transfer.import(records, scope.clone(), bytes).await?;
    Ok(json(&imported))
}

/// Refuses records that reach beyond a token's `match`, before any is written.
async fn check_scope(
    transfer: &Transfer,
    records: &[Record],
    scope: &Scope,
) -> Result<(), HttpError> {
    let mut silences = Vec::new();
    for record in records {
        (record.names().into_iter()).try_for_each(|name| check_name(scope, name))?;
        if record.is_of_a_viewer() {
            let message = "the export has viewers' records, which need a token that has no `match`";
            return Err(HttpError::forbidden(message));
        }
        if let Record::Silence(silence) = record {
            silences.push(silence);
        }
    }
    if silences.is_empty() {
        return Ok(());
    }
    let foreign = transfer.watches.foreign_silences(scope).await?;
    for silence in silences {
        if !scope.covers(&silence.glob) || foreign.contains(&silence.id) {
            let id = quoted(&silence.id);
            let message = format!("the silence {id} reaches beyond this token's `match`");
            return Err(HttpError::forbidden(&message));
        }
    }
    Ok(())
}
