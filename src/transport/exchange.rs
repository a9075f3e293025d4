//! Sending one request, and telling what kind of failure it met.

use std::io::{self, Read};
use std::time::Duration;

use serde::de::DeserializeOwned;
use ureq::http::{Method, Request, Response, StatusCode};

use super::Client;
use super::error::{Error, ErrorKind, Result};
use super::retry::{Resend, parse_retry_after};
use super::route::Route;
use crate::api::common::{Deleted, ErrorBody};
use crate::redis::list_options::ListOptions;
use crate::redis::listing::NamePage;

/// A body over this size is sent only once the server has agreed to take it. A proxy that refuses
/// one half way may close the connection, and its 413 would then look like a lost answer.
const LARGEST_UNANNOUNCED_BYTES: usize = 64 * 1024;

/// A large body may still be in the network's buffers when the wait for the answer begins, and it
/// takes the server longer. So the answer gets one more timeout for each so many bytes.
const BYTES_PER_TIMEOUT: f64 = 256.0 * 1024.0;
pub(crate) const MOST_TIMEOUTS: u32 = 4;

fn is_not_tls(error: &io::Error) -> bool {
    let cause = error.get_ref().and_then(|cause| cause.downcast_ref());
    matches!(cause, Some(rustls::Error::InvalidMessage(_)))
}

/// Whether an error means that the peer closed the connection.
fn is_hang_up(error: &io::Error) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    matches!(
        error.kind(),
        BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof
    )
}

impl Client {
    pub(crate) fn get<T: DeserializeOwned>(&self, route: &Route) -> Result<T> {
        self.send(Method::GET, route, None, &[])
    }

    pub(crate) fn get_text(&self, route: &Route) -> Result<String> {
        let answer = self.open(Method::GET, route, None, &[])?;
        io::read_to_string(answer).map_err(|error| self.failed(error.into()))
    }

    /// Returns one page of the names under a route.
    pub(crate) fn list_at(&self, route: Route, options: &ListOptions) -> Result<NamePage> {
        let prefix = Some(&options.prefix).filter(|prefix| !prefix.is_empty());
        let route = route
            .query("limit", options.limit)
            .query("prefix", prefix)
            .query("match", &options.glob)
            .query("cursor", &options.cursor);
        self.get(&route)
    }

    /// Returns whether there was anything to delete.
    pub(crate) fn delete_at(&self, route: &Route) -> Result<bool> {
        let answer: Deleted = self.send(Method::DELETE, route, None, &[])?;
        Ok(answer.deleted)
    }

    /// Sends a request, as [`Client::open`] does, and reads the answer as JSON.
    pub(crate) fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &Route,
        idempotency_key: Option<&str>,
        body: &[u8],
    ) -> Result<T> {
        self.read_json(self.open(method, route, idempotency_key, body)?)
    }

    pub(super) fn read_json<T: DeserializeOwned>(&self, answer: impl Read) -> Result<T> {
        serde_json::from_reader(io::BufReader::new(answer)).map_err(|error| {
            if error.is_io() {
                return self.failed(io::Error::from(error).into());
            }
            self.unanswered(error)
        })
    }

    /// Sends a request, again after each refusal that can safely be waited out, and returns the
    /// body of a successful answer as a stream.
    pub(crate) fn open(
        &self,
        method: Method,
        route: &Route,
        idempotency_key: Option<&str>,
        body: &[u8],
    ) -> Result<impl Read + use<>> {
        // A second DELETE would report that there was nothing to delete.
        let is_repeatable = [Method::GET, Method::PUT, Method::PATCH].contains(&method)
            || route.is_repeatable
            || idempotency_key.is_some();
        let resend = if is_repeatable {
            Resend::IfRefused
        } else {
            Resend::IfNotDone
        };
        self.retry.run(resend, self.retry.sleep(), |timeout| {
            self.attempt(method.clone(), route, idempotency_key, body, timeout)
        })
    }

    /// Sends a request once. `timeout` is for each wait for a piece of the answer.
    pub(super) fn attempt(
        &self,
        method: Method,
        route: &Route,
        idempotency_key: Option<&str>,
        body: &[u8],
        timeout: Duration,
    ) -> Result<impl Read + use<>> {
        let mut request = Request::builder()
            .method(method)
            .uri(format!("{}{route}", self.url));
        if let Some(key) = idempotency_key {
            request = request.header("idempotency-key", key);
        }
        if body.len() > LARGEST_UNANNOUNCED_BYTES {
            request = request.header("expect", "100-continue");
        }
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let request = request.body(body).map_err(|error| {
            let message = format!("the URL or the token cannot be used: {error}");
            Error::new(ErrorKind::InvalidSettings, message)
        })?;
        let timeouts = (1.0 + body.len() as f64 / BYTES_PER_TIMEOUT).min(MOST_TIMEOUTS.into());
        let request = self
            .agent
            .configure_request(request)
            .timeout_per_write(Some(self.retry.timeout))
            .timeout_per_read(Some(timeout.mul_f64(timeouts)))
            .build();
        let response = self.agent.run(request);
        let response = response.map_err(|error| self.failed(error))?;
        if !response.status().is_success() {
            return Err(self.refusal(response, body.len()));
        }
        Ok(response.into_body().into_reader())
    }

    fn refusal(&self, response: Response<ureq::Body>, sent_bytes: usize) -> Error {
        let status = response.status();
        let url = self.shown_url();
        let retry_after = response.headers().get("retry-after");
        let retry_after = retry_after.and_then(|value| parse_retry_after(value.to_str().ok()?));
        let (code, message) = match serde_json::from_reader(response.into_body().into_reader()) {
            Ok(ErrorBody { error }) => (Some(error.code.into_owned()), error.message),
            Err(_) if status == StatusCode::PAYLOAD_TOO_LARGE => (
                None,
                format!(
                    "a proxy at {url} refused a body of {} KiB that cannot be split; \
                     raise its limit (client_max_body_size in nginx), or go straight to the server",
                    sent_bytes.div_ceil(1_024)
                ),
            ),
            Err(_) if matches!(status.as_u16(), 429 | 502..) => {
                let asked = retry_after.map(|pause| format!(", and asks to wait {pause:.0?}"));
                let asked = asked.unwrap_or_default();
                (None, format!("a proxy at {url} answered {status}{asked}"))
            }
            Err(_) => (None, format!("{url} answered {status}; is it forgettable?")),
        };
        let mut error = Error::refused(status.as_u16(), code, message);
        error.retry_after = retry_after.unwrap_or_default();
        error
    }

    /// The error for a request that got no answer, or only a part of one.
    fn failed(&self, cause: ureq::Error) -> Error {
        match cause {
            ureq::Error::Timeout(ureq::Timeout::Connect) => {
                self.unanswered("timed out in connecting").with_doubt(false)
            }
            ureq::Error::Timeout(_) => self.lost("timed out"),
            ureq::Error::Io(error) if error.kind() == io::ErrorKind::ConnectionRefused => {
                self.unanswered("connection refused").with_doubt(false)
            }
            ureq::Error::Io(error) if is_not_tls(&error) => {
                self.unanswered("it does not speak TLS, so try http://")
            }
            ureq::Error::Io(error) if is_hang_up(&error) => self.lost(error),
            ureq::Error::Io(error) => self.unanswered(error),
            error => self.unanswered(error),
        }
    }

    fn unanswered(&self, cause: impl std::fmt::Display) -> Error {
        let message = format!("no answer from {} ({cause})", self.shown_url());
        Error::new(ErrorKind::NoAnswer, message).with_doubt(true)
    }

    fn lost(&self, cause: impl std::fmt::Display) -> Error {
        let mut error = self.unanswered(cause);
        error.is_answer_lost = true;
        error
    }
}
