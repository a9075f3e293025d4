//! Answers and errors as they go on the wire.

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE};
pub(crate) use axum::response::Response;
use bytes::Bytes;
use futures_util::FutureExt;
use http_body_util::BodyExt;
use serde::Serialize;

use crate::api::common::{Deleted, ErrorBody, Refusal};
use crate::api::json::to_json;
use crate::error::{Error, ErrorKind, Result};
use crate::support::memory::{BLOCK_BYTES, Budget, Buffer, Reservation};
use crate::support::sync::compute;

pub(crate) const JSON: &str = "application/json";

/// What a handler returns.
pub(crate) type HandlerResult = Result<Response, HttpError>;

/// Why a request was not carried out, with the status that says so.
#[derive(Debug)]
pub(crate) struct HttpError {
    status: StatusCode,
    refusal: Refusal,
}

impl HttpError {
    pub(crate) fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self {
            status,
            refusal: Refusal {
                code: code.into(),
                message: message.into(),
            },
        }
    }

    pub(crate) fn forbidden(message: &str) -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden", message)
    }

    pub(super) fn into_response(self) -> Response {
        let status = self.status;
        let mut response = json(&ErrorBody {
            error: self.refusal,
        });
        *response.status_mut() = status;
        let header = match status {
            StatusCode::SERVICE_UNAVAILABLE => Some((RETRY_AFTER, "1")),
            StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, "Bearer")),
            _ => None,
        };
        if let Some((name, value)) = header {
            response
                .headers_mut()
                .insert(name, HeaderValue::from_static(value));
        }
        response
    }
}

impl From<Error> for HttpError {
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::InvalidInput => StatusCode::BAD_REQUEST,
            ErrorKind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            ErrorKind::NotFound | ErrorKind::OutsideHistory => StatusCode::NOT_FOUND,
            ErrorKind::IdempotencyConflict
            | ErrorKind::NoBaseline
            | ErrorKind::NotWatched
            | ErrorKind::WrongLaw
            | ErrorKind::ForeignValue
            | ErrorKind::NewerFormat => StatusCode::CONFLICT,
            ErrorKind::Unavailable | ErrorKind::OutcomeUnknown => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, error.kind().code(), error.to_string())
    }
}

pub(crate) fn content(content_type: &'static str, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    let content_type = HeaderValue::from_static(content_type);
    response.headers_mut().insert(CONTENT_TYPE, content_type);
    response
}

pub(crate) fn json(value: &impl Serialize) -> Response {
    content(JSON, to_json(value))
}

/// Marks a large answer whose bytes already count against the memory budget.
#[derive(Clone)]
struct Counted;

/// An answer of bytes that hold their own reservation.
pub(crate) fn counted_content(content_type: &'static str, body: Bytes) -> Response {
    let is_large = body.len() > BLOCK_BYTES;
    let mut response = content(content_type, body);
    if is_large {
        response.extensions_mut().insert(Counted);
    }
    response
}

/// An answer that may be of any size. `memory` grows as it is written, and lasts until it is sent.
pub(crate) fn written(
    content_type: &'static str,
    memory: Reservation,
    write: impl FnOnce(&mut Buffer),
) -> Result<Response> {
    let mut buffer = Buffer::new(&memory);
    write(&mut buffer);
    let body = buffer.finish()?;
    Ok(counted_content(content_type, memory.hold(body)))
}

pub(crate) fn written_json(memory: Reservation, value: &impl Serialize) -> Result<Response> {
    // Only the buffer can fail, and it keeps its error.
    written(JSON, memory, |buffer| {
        drop(serde_json::to_writer(buffer, value))
    })
}

/// Encodes a value that has `size` elements, off the async threads if they are many.
pub(crate) async fn large_json(
    memory: Reservation,
    size: usize,
    value: impl Serialize + Send + 'static,
) -> HandlerResult {
    Ok(compute(size, move || written_json(memory, &value)).await??)
}

/// Counts a large answer against the budget until it is sent, if its handler has not seen to that.
/// With no room it is refused, unless it `must_be_sent`.
pub(super) fn count_until_sent(
    response: Response,
    budget: &Budget,
    must_be_sent: bool,
) -> HandlerResult {
    let length = response.body().size_hint().exact().unwrap_or(0) as usize;
    if length <= BLOCK_BYTES || response.extensions().get::<Counted>().is_some() {
        return Ok(response);
    }
    let memory = budget.reserve(if must_be_sent { 0 } else { length })?;
    let (head, body) = response.into_parts();
    // A body whose length is known is already in memory.
    let whole = body.collect().now_or_never().and_then(Result::ok);
    let bytes = whole.map(|whole| whole.to_bytes()).unwrap_or_default();
    Ok(Response::from_parts(head, memory.hold(bytes.into()).into()))
}

/// The answer to a deletion: a 404 that names `what` if there was nothing to delete.
pub(crate) fn deletion(deleted: bool, what: impl FnOnce() -> String) -> HandlerResult {
    if !deleted {
        return Err(Error::not_found(format!("there is no {}", what())).into());
    }
    Ok(json(&Deleted { deleted }))
}
