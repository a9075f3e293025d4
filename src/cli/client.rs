//! How the client commands reach the server.

use std::io::{ErrorKind, Read};
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use ureq::http::{Method, Request, Uri};
use ureq::tls::{Certificate, TlsConfig};

use super::error::{CONNECTION_REFUSED, CliError};
use crate::tls;

/// The flags that every client command takes.
#[derive(clap::Args)]
#[command(next_help_heading = "Server")]
pub(crate) struct ServerArgs {
    /// Where the server listens
    #[arg(
        long,
        env = "FORGETTABLE_URL",
        hide_env_values = true,
        default_value = "http://127.0.0.1:8080"
    )]
    url: String,
    /// The read or write token, if the server asks for one
    #[arg(long, env = "FORGETTABLE_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// Print JSON instead of text for people
    #[arg(long)]
    pub json: bool,
}

pub(crate) struct Client {
    agent: ureq::Agent,
    url: String,
    token: Option<String>,
}

#[derive(Deserialize)]
struct ErrorBody {
    error: ErrorDetail,
}

#[derive(Deserialize)]
struct ErrorDetail {
    code: String,
    message: String,
}

/// Encodes a user's text for one segment of a path, or one value of a query.
pub(crate) fn encode(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

/// A proxy named in the environment would take such an address for its own.
fn is_this_machine(url: &str) -> bool {
    let uri = url.parse::<Uri>().unwrap_or_default();
    matches!(uri.host(), Some("127.0.0.1" | "localhost" | "[::1]"))
}

/// Reading the authorities takes longer than a local request, so it is left out if it can be.
fn tls_config(may_be_used: bool) -> TlsConfig {
    let authorities = may_be_used.then(tls::system_authorities);
    let authorities = authorities.iter().flatten();
    let authorities = authorities.map(|der| Certificate::from_der(der).to_owned());
    TlsConfig::builder()
        .unversioned_rustls_crypto_provider(tls::provider())
        .root_certs(authorities.into())
        .build()
}

fn is_not_tls(error: &std::io::Error) -> bool {
    let cause = error.get_ref().and_then(|cause| cause.downcast_ref());
    matches!(cause, Some(rustls::Error::InvalidMessage(_)))
}

impl Client {
    pub(crate) fn new(args: &ServerArgs) -> Self {
        let url = args.url.trim_end_matches('/');
        let scheme = if url.contains("://") { "" } else { "http://" };
        let url = format!("{scheme}{url}");
        let proxy = ureq::Proxy::try_from_env().filter(|_| !is_this_machine(&url));
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(Duration::from_secs(5)))
            .timeout_recv_response(Some(Duration::from_secs(120)))
            .tls_config(tls_config(proxy.is_some() || !url.starts_with("http://")))
            .proxy(proxy)
            .build();
        Self {
            agent: config.into(),
            url,
            token: args.token.clone(),
        }
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, CliError> {
        self.send(Method::GET, path, &[], &[])
    }

    /// Sends a request and reads the answer as JSON.
    pub(crate) fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<T, CliError> {
        let answer = std::io::BufReader::new(self.open(method, path, headers, body)?);
        serde_json::from_reader(answer).map_err(|error| self.unreachable(error))
    }

    /// Sends a request and gives the body of a successful answer as a stream.
    pub(crate) fn open(
        &self,
        method: Method,
        path: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<impl Read + use<>, CliError> {
        let mut request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url));
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let request = request.body(body).map_err(|error| {
            CliError::Usage(format!("--url or --token cannot be used: {error}"))
        })?;
        let response = self.agent.run(request);
        let response = response.map_err(|error| match error {
            ureq::Error::Io(error) if error.kind() == ErrorKind::ConnectionRefused => {
                self.unreachable(CONNECTION_REFUSED)
            }
            ureq::Error::Io(error) if is_not_tls(&error) => {
                self.unreachable("it does not speak TLS, so try http://")
            }
            ureq::Error::Io(error) => self.unreachable(error),
            error => self.unreachable(error),
        })?;
        let status = response.status();
        let body = response.into_body().into_reader();
        if status.is_success() {
            return Ok(body);
        }
        let ErrorDetail { code, message } = match serde_json::from_reader(body) {
            Ok(ErrorBody { error }) => error,
            Err(_) => ErrorDetail {
                code: String::new(),
                message: format!("{} answered {status}; is it forgettable?", self.shown_url()),
            },
        };
        Err(CliError::Refused {
            status: status.as_u16(),
            code,
            message,
        })
    }

    fn unreachable(&self, cause: impl ToString) -> CliError {
        CliError::Unreachable {
            url: self.shown_url().to_owned(),
            cause: cause.to_string(),
        }
    }

    /// The URL without any password that it holds.
    fn shown_url(&self) -> &str {
        self.url.rsplit('@').next().unwrap_or_default()
    }
}
