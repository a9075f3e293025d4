//! POSTing JSON to another program's URL, as alerts are.

use std::time::Duration;

use ureq::http::Uri;

use super::agent::agent;

#[derive(Clone)]
pub(crate) struct Receiver {
    agent: ureq::Agent,
    url: String,
    /// The scheme, host and port. The rest of a webhook's URL is often its password.
    pub shown: String,
}

impl Receiver {
    /// Returns `None` unless `url` is an absolute HTTP or HTTPS URL.
    pub(crate) fn new(url: &str) -> Option<Self> {
        let uri: Uri = url.parse().ok()?;
        let scheme = uri
            .scheme_str()
            .filter(|scheme| ["http", "https"].contains(scheme))?;
        let address = uri.authority()?.as_str().rsplit('@').next()?;
        let port = address.strip_prefix(uri.host().filter(|host| !host.is_empty())?)?;
        (port.is_empty() || uri.port_u16().is_some()).then(|| Self {
            agent: agent(url),
            url: url.to_owned(),
            shown: format!("{scheme}://{address}"),
        })
    }

    /// Succeeds on a 2xx status. It follows no redirect, so only the configured URL is ever called.
    pub(crate) fn post(
        &self,
        headers: &[(&str, String)],
        json: &[u8],
        timeout: Duration,
    ) -> Result<(), String> {
        let request = self.agent.post(&self.url).config();
        let mut request = request
            .timeout_global(Some(timeout))
            .build()
            .header(
                "user-agent",
                concat!("forgettable/", env!("CARGO_PKG_VERSION")),
            )
            // A kept connection that the receiver closes just then would look like a failure.
            .header("connection", "close")
            .content_type("application/json");
        for (name, value) in headers {
            request = request.header(*name, value);
        }
        match request.send(json) {
            Ok(answer) if answer.status().is_success() => Ok(()),
            Ok(answer) => Err(format!("it answered {}", answer.status())),
            Err(ureq::Error::Timeout(_)) => {
                Err(format!("no answer within {} s", timeout.as_secs()))
            }
            Err(ureq::Error::Io(error)) => Err(error.to_string()),
            Err(error) => Err(error.to_string()),
        }
    }
}
