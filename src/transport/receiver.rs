//! POSTing JSON to another program's URL, as alerts are, and reading what its answer means.

use std::io::{self, Read};
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;
use ureq::http::header::{AUTHORIZATION, CONNECTION, CONTENT_TYPE, RETRY_AFTER, USER_AGENT};
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Response, Uri};
use ureq::{Body, Timeout};

use super::agent::agent_for_posts;
use super::retry::parse_retry_after;

/// The wait after a 429 that names none.
const USUAL_WAIT: Duration = Duration::from_secs(30);
const LONGEST_WAIT: Duration = Duration::from_secs(3_600);
const READ_BYTES: u64 = 8 * 1024;
const SHOWN_CHARS: usize = 300;
/// A shorter word of a URL or a header is taken for no secret.
const SHORTEST_SECRET: usize = 3;
/// A word this long is also looked for within others, where escaping may have put it.
const SHORTEST_EMBEDDED_SECRET: usize = 5;

#[derive(Clone)]
pub(crate) struct Receiver {
    agent: ureq::Agent,
    url: String,
    headers: HeaderMap,
    /// The words of the path, the query and the headers, which an error page may repeat.
    secrets: Arc<Vec<String>>,
    /// The scheme, host and port. The rest of a webhook's URL is often its password.
    pub shown: String,
}

#[derive(Debug)]
pub(crate) struct Failure {
    pub kind: FailureKind,
    /// For the log. It has no secret.
    pub cause: String,
    /// What the receiver wrote, cut short and without the secrets that it was sent.
    pub said: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FailureKind {
    /// It asks for a pause.
    Wait(Duration),
    /// It will never take anything again.
    Gone,
    TooLarge,
    /// It will never take this message.
    Refused,
    /// It may have taken the message.
    Unanswered,
    Other,
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric())
}

impl Receiver {
    /// Returns `None` unless `url` is an absolute HTTP or HTTPS URL. `headers` replace the usual
    /// ones, and `secret` is any that messages carry in their body.
    pub(crate) fn new(url: &str, headers: HeaderMap, secret: Option<&str>) -> Option<Self> {
        let uri: Uri = url.parse().ok()?;
        let scheme = uri
            .scheme_str()
            .filter(|scheme| ["http", "https"].contains(scheme))?;
        let authority = uri.authority()?.as_str();
        let (user, address) = authority.rsplit_once('@').unwrap_or(("", authority));
        let port = address.strip_prefix(uri.host().filter(|host| !host.is_empty())?)?;
        if !port.is_empty() && uri.port_u16().is_none() {
            return None;
        }
        let mut all = usual_headers(user)?;
        let path = uri.path_and_query().map_or("", |path| path.as_str());
        let values = headers.values().chain(all.get(AUTHORIZATION));
        let mut texts: Vec<_> = values
            .map(|value| String::from_utf8_lossy(value.as_bytes()))
            .collect();
        for text in [user, path, secret.unwrap_or_default()] {
            texts.extend([text.into(), percent_decode_str(text).decode_utf8_lossy()]);
        }
        let secrets = texts.iter().flat_map(|text| words(text));
        let secrets = secrets.filter(|word| word.len() >= SHORTEST_SECRET);
        let secrets = Arc::new(secrets.map(str::to_owned).collect());
        all.extend(headers);
        let shown = format!("{scheme}://{address}");
        let url = format!("{shown}{path}");
        Some(Self {
            agent: agent_for_posts(&url, &shown),
            url,
            headers: all,
            secrets,
            shown,
        })
    }

    /// Succeeds on a 2xx status. It follows no redirect, so only the configured URL is ever called.
    pub(crate) fn post(
        &self,
        headers: &[(&str, String)],
        json: &[u8],
        timeout: Duration,
    ) -> Result<(), Failure> {
        let request = self.agent.post(&self.url).config();
        let mut request = request.timeout_global(Some(timeout)).build();
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        for (name, value) in headers {
            request = request.header(*name, value);
        }
        let (kind, cause) = match request.send(json) {
            Ok(answer) if answer.status().is_success() => return Ok(()),
            Ok(answer) => return Err(self.failure_in(answer)),
            Err(ureq::Error::Timeout(Timeout::Resolve | Timeout::Connect)) => {
                (FailureKind::Other, "no connection in time".to_owned())
            }
            Err(ureq::Error::Timeout(_)) => (
                FailureKind::Unanswered,
                format!("no answer within {} s", timeout.as_secs()),
            ),
            Err(ureq::Error::Io(error)) => match error.kind() {
                io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset => {
                    (FailureKind::Unanswered, error.to_string())
                }
                _ => (FailureKind::Other, error.to_string()),
            },
            Err(error) => (FailureKind::Other, self.without_secrets(&error.to_string())),
        };
        let said = String::new();
        Err(Failure { kind, cause, said })
    }

    fn failure_in(&self, answer: Response<Body>) -> Failure {
        let (head, body) = answer.into_parts();
        let asked = head
            .headers
            .get(RETRY_AFTER)
            .and_then(|value| value.to_str().ok());
        let kind = match (head.status.as_u16(), asked.and_then(parse_retry_after)) {
            (429 | 503, Some(wait)) => FailureKind::Wait(wait.min(LONGEST_WAIT)),
            (429, None) => FailureKind::Wait(USUAL_WAIT),
            (410, _) => FailureKind::Gone,
            (413, _) => FailureKind::TooLarge,
            (400 | 422, _) => FailureKind::Refused,
            _ => FailureKind::Other,
        };
        let mut said = Vec::new();
        // What came before a fault is still worth showing.
        let _ = body.into_reader().take(READ_BYTES).read_to_end(&mut said);
        Failure {
            kind,
            cause: format!("it answered {}", head.status),
            said: self.without_secrets(String::from_utf8_lossy(&said).trim()),
        }
    }

    fn without_secrets(&self, text: &str) -> String {
        let mut shown = String::new();
        for piece in text.split_inclusive(|letter: char| !letter.is_alphanumeric()) {
            let word = words(piece).next().unwrap_or_default();
            let is_secret = self.secrets.iter().any(|secret| {
                word == secret
                    || (secret.len() >= SHORTEST_EMBEDDED_SECRET && word.contains(secret))
            });
            shown.push_str(if is_secret { "…" } else { word });
            shown.push_str(&piece[word.len()..]);
        }
        shown.chars().take(SHOWN_CHARS).collect()
    }
}

/// `user` is what stands before the `@` in the URL. ureq would send it without decoding it.
fn usual_headers(user: &str) -> Option<HeaderMap> {
    let usual: [(HeaderName, &str); 3] = [
        (
            USER_AGENT,
            concat!("forgettable/", env!("CARGO_PKG_VERSION")),
        ),
        (CONTENT_TYPE, "application/json"),
        // A kept connection that the receiver closes just then would look like a failure.
        (CONNECTION, "close"),
    ];
    let mut headers =
        HeaderMap::from_iter(usual.map(|(name, value)| (name, HeaderValue::from_static(value))));
    if !user.is_empty() {
        let mut credentials: Vec<u8> = percent_decode_str(user).collect();
        if !user.contains(':') {
            credentials.push(b':');
        }
        let basic = format!("Basic {}", BASE64_STANDARD.encode(credentials));
        headers.insert(AUTHORIZATION, basic.try_into().ok()?);
    }
    Some(headers)
}

/// Checks headers that an operator has given. The error shows no value.
pub(crate) fn checked_headers(
    given: &[(String, String)],
    reserved: &[&str],
) -> Result<HeaderMap, String> {
    const FRAMING: [&str; 5] = [
        "host",
        "connection",
        "content-length",
        "transfer-encoding",
        "expect",
    ];
    let mut headers = HeaderMap::new();
    for (name, value) in given {
        let name = HeaderName::try_from(name).map_err(|_| "a header's name is not valid")?;
        if FRAMING.iter().chain(reserved).any(|own| name == *own) {
            return Err(format!("the header {name} is the server's own to set"));
        }
        let value = HeaderValue::try_from(value);
        let value = value
            .map_err(|_| format!("the header {name} has a line break or a control character"))?;
        headers.insert(name, value);
    }
    Ok(headers)
}
