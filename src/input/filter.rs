//! What may follow a column after `|`, as in `{referrer|host|default:direct}`.

use std::borrow::Cow;

use icu_normalizer::ComposingNormalizerBorrowed;
use url::Url;

pub(super) enum Filter {
    Lower,
    Trim,
    Nfc,
    Host,
    Path,
    Default(String),
}

impl Filter {
    pub(super) const LIST: &str = "the filters are lower, trim, nfc, host, path and default:TEXT";

    pub(super) fn parse(text: &str) -> Option<Self> {
        Some(match text {
            "lower" => Self::Lower,
            "trim" => Self::Trim,
            "nfc" => Self::Nfc,
            "host" => Self::Host,
            "path" => Self::Path,
            _ => Self::Default(text.strip_prefix("default:")?.to_owned()),
        })
    }

    /// A filter that leaves nothing returns no value, so that a later `default` can stand in.
    pub(super) fn apply<'a>(&'a self, value: Option<Cow<'a, str>>) -> Option<Cow<'a, str>> {
        let result = match self {
            Self::Default(text) => {
                return value
                    .filter(|value| !value.is_empty())
                    .or(Some(text.into()));
            }
            Self::Lower => value?.to_lowercase().into(),
            Self::Trim => map(value?, |text| text.trim().into()),
            Self::Nfc => map(value?, |text| {
                ComposingNormalizerBorrowed::new_nfc().normalize(text)
            }),
            Self::Host => host(value?.trim())?.into(),
            Self::Path => map(value?, |text| path(text).into()),
        };
        Some(result).filter(|text| !text.is_empty())
    }
}

/// Applies `change` without a copy if the text is borrowed from the row.
fn map(text: Cow<str>, change: fn(&str) -> Cow<str>) -> Cow<str> {
    match text {
        Cow::Borrowed(text) => change(text),
        Cow::Owned(text) => change(&text).into_owned().into(),
    }
}

/// Cuts a URL into its scheme with `//` (if it has them), its authority, and its path.
fn split(url: &str) -> (&str, &str, &str) {
    let url = &url[..memchr::memchr2(b'?', b'#', url.as_bytes()).unwrap_or(url.len())];
    let slash = url.find('/').unwrap_or(url.len());
    let has_scheme = url[..slash].ends_with(':') && url[slash..].starts_with("//");
    let (scheme, rest) = url.split_at(if has_scheme { slash + 2 } else { 0 });
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    (scheme, authority, path)
}

/// The host as a browser would send it: in lower case and Punycode, without user or port.
fn host(url: &str) -> Option<String> {
    let (scheme, authority, _) = split(url.strip_prefix("//").unwrap_or(url));
    // The parser takes a backslash for a slash, which would make `xe4` the host of a log's
    // `http://\xe4…`. And without a scheme, `a@b.com` is a mail address.
    if authority.contains('\\') || (scheme.is_empty() && authority.contains('@')) {
        return None;
    }
    let url = Url::parse(&["http://", authority].concat()).ok()?;
    // Many programs write `-` for no URL, and the parser takes that for a host.
    url.host_str()
        .filter(|host| *host != "-")
        .map(str::to_owned)
}

/// The path as it was written. `Url::path` will not do: it rewrites `/a/../b` and `/é`, and takes
/// the request `//favicon.ico` for a host.
fn path(text: &str) -> &str {
    // A log in JSON often keeps the whole request line, as in `GET /a?b HTTP/1.1`.
    let request = text
        .split_once(' ')
        .and_then(|(_, rest)| rest.rsplit_once(" HTTP/"));
    let url = request.map_or(text, |(target, _)| target);
    match split(url) {
        ("", start, path) if !start.contains('.') || start.starts_with('.') || path.is_empty() => {
            &url[..start.len() + path.len()]
        }
        (_, _, "") => "/",
        (_, _, path) => path,
    }
}
