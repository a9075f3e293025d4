//! Sending one request, and telling what kind of failure it met.

use std::io::{self, Read};
use std::time::Duration;

use serde::de::DeserializeOwned;
use ureq::http::{Method, Request, StatusCode, Uri};
use ureq::tls::{Certificate, TlsConfig};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{Connector, DefaultConnector};

use super::early_answer::EarlyAnswerConnector;
use super::route::Route;
use super::{Client, Error, ErrorKind, Result};
use crate::api::ErrorBody;
use crate::support::tls;

/// A body over this size is sent only once the server has agreed to take it. A proxy that refuses
/// one half way may close the connection, and its 413 would then look like a lost answer.
const LARGEST_UNANNOUNCED_BYTES: usize = 64 * 1024;

const OLD_SERVER: &str = "this server is too old to take a name safely if it is empty, . or .., or holds \
    a slash; nothing was changed, so upgrade the server and try again";

pub(super) fn agent(url: &str) -> ureq::Agent {
    let proxy = ureq::Proxy::try_from_env().filter(|_| !is_this_machine(url));
    let config = ureq::Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_connect(Some(Duration::from_secs(5)))
        .timeout_recv_response(Some(Duration::from_secs(120)))
        .tls_config(tls_config(proxy.is_some() || !url.starts_with("http://")))
        .proxy(proxy)
        .build();
    let connector = DefaultConnector::new().chain(EarlyAnswerConnector);
    ureq::Agent::with_parts(config, connector, DefaultResolver::default())
}

/// A loopback URL must not go through a proxy from the environment, since on the proxy's machine
/// it would mean that machine.
fn is_this_machine(url: &str) -> bool {
    let uri = url.parse::<Uri>().unwrap_or_default();
    matches!(uri.host(), Some("127.0.0.1" | "localhost" | "[::1]"))
}

/// Reading the system's certificate authorities takes longer than a local request, so they are
/// read only if TLS may be used.
fn tls_config(may_be_used: bool) -> TlsConfig {
    let authorities = may_be_used.then(tls::system_authorities);
    let authorities = authorities.iter().flatten();
    let authorities = authorities.map(|der| Certificate::from_der(der).to_owned());
    TlsConfig::builder()
        .unversioned_rustls_crypto_provider(tls::provider())
        .root_certs(authorities.into())
        .build()
}

fn is_not_tls(error: &io::Error) -> bool {
    let cause = error.get_ref().and_then(|cause| cause.downcast_ref());
    matches!(cause, Some(rustls::Error::InvalidMessage(_)))
}

impl Client {
    pub(super) fn get<T: DeserializeOwned>(&self, route: &Route) -> Result<T> {
        self.send(Method::GET, route, None, &[])
    }

    pub(super) fn get_text(&self, route: &Route) -> Result<String> {
        let answer = self.open(Method::GET, route, None, &[])?;
        io::read_to_string(answer).map_err(|error| self.unanswered(error))
    }

    /// Sends a request and reads the answer as JSON.
    pub(super) fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &Route,
        idempotency_key: Option<&str>,
        body: &[u8],
    ) -> Result<T> {
        let answer = io::BufReader::new(self.open(method, route, idempotency_key, body)?);
        serde_json::from_reader(answer).map_err(|error| self.unanswered(error))
    }

    /// Sends a request and gives the body of a successful answer as a stream.
    pub(super) fn open(
        &self,
        method: Method,
        route: &Route,
        idempotency_key: Option<&str>,
        body: &[u8],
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
        let response = self.agent.run(request).map_err(|error| match error {
            ureq::Error::Io(error) if error.kind() == io::ErrorKind::ConnectionRefused => {
                self.unanswered("connection refused").with_doubt(false)
            }
            ureq::Error::Io(error) if is_not_tls(&error) => {
                self.unanswered("it does not speak TLS, so try http://")
            }
            ureq::Error::Io(error) => self.unanswered(error),
            error => self.unanswered(error),
        })?;
        let status = response.status();
        let answer = response.into_body().into_reader();
        if status.is_success() {
            return Ok(answer);
        }
        let (code, message) = match serde_json::from_reader(answer) {
            Ok(ErrorBody { mut error }) => {
                if route.has_name_in_query && error.message.starts_with("unknown parameter") {
                    error.message = OLD_SERVER.to_owned();
                }
                (Some(error.code.into_owned()), error.message)
            }
            Err(_) if status == StatusCode::PAYLOAD_TOO_LARGE => (
                None,
                format!(
                    "a proxy at {} refused a body of {} KiB that cannot be split; \
                     raise its limit (client_max_body_size in nginx), or go straight to the server",
                    self.shown_url(),
                    body.len().div_ceil(1_024)
                ),
            ),
            Err(_) => (
                None,
                format!("{} answered {status}; is it forgettable?", self.shown_url()),
            ),
        };
        Err(Error::refused(status.as_u16(), code, message))
    }

    fn unanswered(&self, cause: impl std::fmt::Display) -> Error {
        let message = format!("no answer from {} ({cause})", self.shown_url());
        Error::new(ErrorKind::NoAnswer, message).with_doubt(true)
    }

    /// The URL without any password that it holds.
    pub(super) fn shown_url(&self) -> &str {
        self.url.rsplit('@').next().unwrap_or_default()
    }
}
