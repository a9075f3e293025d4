//! Answers and errors as they go on the wire.

use axum::body::Body;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE};
pub(super) use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;

use crate::error::{Error, ErrorKind};
use crate::wire::to_json;

pub(super) const JSON: &str = "application/json";

/// What a handler gives.
pub(super) type Answer = Result<Response, Refusal>;

/// Why a request was not carried out.
#[derive(Debug, Serialize, ToSchema)]
pub(super) struct Refusal {
    #[serde(skip)]
    status: StatusCode,
    /// Stable, for programs.
    #[schema(example = "invalid_input")]
    code: &'static str,
    /// For people: what is wrong, where, and what to do.
    message: String,
}

#[derive(Serialize, ToSchema)]
pub(super) struct ErrorBody {
    error: Refusal,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Deleted {
    /// Whether there was anything to delete.
    pub deleted: bool,
}

impl Refusal {
    pub(super) fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        let message = message.into();
        Self {
            status,
            code,
            message,
        }
    }

    pub(super) fn into_response(self) -> Response {
        let status = self.status;
        let mut response = json(&ErrorBody { error: self });
        *response.status_mut() = status;
        let header = match status {
            StatusCode::SERVICE_UNAVAILABLE => Some((RETRY_AFTER, "1")),
            StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, "Bearer")),
            _ => None,
        };
        let header = header.map(|(name, value)| (name, HeaderValue::from_static(value)));
        response.headers_mut().extend(header);
        response
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::InvalidInput => StatusCode::BAD_REQUEST,
            ErrorKind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::IdempotencyConflict
            | ErrorKind::NoBaseline
            | ErrorKind::WrongLaw
            | ErrorKind::ForeignValue
            | ErrorKind::NewerFormat => StatusCode::CONFLICT,
            ErrorKind::Unavailable | ErrorKind::OutcomeUnknown => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, error.kind().code(), error.to_string())
    }
}

pub(super) fn content(content_type: &'static str, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    let content_type = HeaderValue::from_static(content_type);
    response.headers_mut().insert(CONTENT_TYPE, content_type);
    response
}

pub(super) fn json(value: &impl Serialize) -> Response {
    content(JSON, to_json(value))
}

/// The answer to a deletion: a 404 that names `what` if there was nothing to delete.
pub(super) fn deletion(deleted: bool, what: impl FnOnce() -> String) -> Answer {
    match deleted {
        true => Ok(json(&Deleted { deleted })),
        false => Err(Error::not_found(format!("there is no {}", what())).into()),
    }
}
