//! goforget's routes, byte for byte. Every error is a 500, since its clients expect that.

use std::net::SocketAddr;
use std::time::Duration;

use axum::http::header::LOCATION;
use axum::http::{HeaderValue, Method, StatusCode};

use super::plain;
use crate::counts::{Reading, Selection};
use crate::http::guard::forbidden;
use crate::http::query::{decode, pairs};
use crate::http::request::Request;
use crate::http::response::{Answer, Response};
use crate::legacy::{parse_go_float, text_of};
use crate::limits::PAGE_NAMES;
use crate::policy::Linear;
use crate::sync::compute;
use crate::{ListOptions, Policy};

/// A `status_txt`.
type Failure = &'static str;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Route {
    Dist,
    Get,
    MostProbable,
}

/// Which bins a read lists.
enum Listed {
    Named(Vec<String>),
    Largest(usize),
}

struct Query(Vec<(String, String)>);

impl Query {
    fn parse(raw: &str) -> Result<Self, Failure> {
        let is_escape =
            |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
        if raw.contains(';') || !raw.split('%').skip(1).all(is_escape) {
            return Err("INVALID_URI");
        }
        let text = |encoded| text_of(&decode(encoded));
        Ok(Self(
            pairs(raw, &['&'])
                .map(|(name, value)| (text(name), text(value)))
                .collect(),
        ))
    }

    fn all(&self, name: &'static str) -> impl Iterator<Item = &str> {
        let named = self.0.iter().filter(move |(other, _)| other == name);
        named.map(|(_, value)| value.as_str())
    }

    /// The first value, unless it is empty.
    fn first(&self, name: &'static str) -> Option<&str> {
        self.all(name).next().filter(|value| !value.is_empty())
    }

    fn distribution(&self) -> Result<&str, Failure> {
        self.first("distribution").ok_or("MISSING_ARG_DISTRIBUTION")
    }

    fn fields(&self) -> Result<Vec<&str>, Failure> {
        let fields: Vec<&str> = self.all("field").collect();
        if fields.is_empty() {
            Err("MISSING_ARG_FIELD")
        } else {
            Ok(fields)
        }
    }

    fn n(&self, default: i64, failure: Failure) -> Result<i64, Failure> {
        self.first("N")
            .map_or(Ok(default), |n| n.parse().map_err(|_| failure))
    }

    fn rate(&self) -> Result<Option<f64>, Failure> {
        let parse = |text: &str| {
            let rate =
                parse_go_float(text.trim()).filter(|rate| (0.0..=Linear::MOST).contains(rate));
            rate.ok_or("CANNOT_PARSE_RATE")
        };
        self.first("rate").map(parse).transpose()
    }
}

fn envelope(status: StatusCode, status_txt: &str, data: &str) -> Response {
    let code = status.as_u16();
    plain(
        status,
        format!(r#"{{"status_code":{code},"status_txt":"{status_txt}","data":{data}}}"#),
    )
}

fn failed(failure: Failure) -> Response {
    envelope(StatusCode::INTERNAL_SERVER_ERROR, failure, "null")
}

fn succeeded(data: String) -> Response {
    envelope(StatusCode::OK, "", &data)
}

pub(super) async fn incr(request: Request, policy: Policy) -> Answer {
    if ![Method::GET, Method::POST].contains(&request.head.method) {
        return Ok(envelope(
            StatusCode::METHOD_NOT_ALLOWED,
            "METHOD_NOT_ALLOWED",
            "null",
        ));
    }
    let counting = async move {
        let query = Query::parse(request.raw_query())?;
        let (name, fields) = (query.distribution()?, query.fields()?);
        let by = query.n(1, "COULDNT_PARSE_N")? as f64;
        Ok(
            match request
                .service()
                .increment_as(policy, name, &fields, by)
                .await
            {
                Ok(()) => plain(StatusCode::OK, "OK"),
                Err(error) => {
                    tracing::debug!(%error, "/incr failed");
                    plain(StatusCode::INTERNAL_SERVER_ERROR, "FAIL")
                }
            },
        )
    };
    Ok(counting.await.unwrap_or_else(failed))
}

pub(super) async fn read(request: Request, route: Route, default: Policy) -> Answer {
    Ok(read_data(request, route, default)
        .await
        .map_or_else(failed, succeeded))
}

async fn read_data(request: Request, route: Route, default: Policy) -> Result<String, Failure> {
    let query = Query::parse(request.raw_query())?;
    let name = query.distribution()?.to_owned();
    let fields = (route == Route::Get).then(|| query.fields()).transpose()?;
    let rate = query.rate()?;
    let listed = match (fields, route) {
        (Some(mut fields), _) => {
            let mut seen = std::collections::HashSet::new();
            fields.retain(|field| seen.insert(*field));
            Listed::Named(fields.into_iter().map(str::to_owned).collect())
        }
        (None, Route::MostProbable) => Listed::Largest(
            query
                .n(10, "INVALID_ARG_N")?
                .try_into()
                .unwrap_or(usize::MAX),
        ),
        (None, _) => Listed::Largest(usize::MAX),
    };

    let service = request.service();
    let everything = Selection::default();
    let shared = match rate {
        Some(rate) => service.read_at_rate(&name, rate).await,
        None => {
            service
                .reading(&name, &everything, false, Duration::ZERO)
                .await
        }
    };
    let failure = match route {
        Route::Get => "COULD_NOT_RETRIEVE_FIELD",
        _ => "COULD_NOT_RETRIEVE_DISTRIBUTION",
    };
    let (shared, now) = (shared.map_err(|_| failure)?, service.now());
    let size = shared
        .as_ref()
        .map_or(0, |shared| shared.reading.counts.len());
    let encoding = compute(size, move || {
        let reading = shared.as_ref().map(|shared| &shared.reading);
        let policy = reading.map_or(default, |reading| reading.policy);
        let rate = policy.linear.map_or(0.0, |rule| rate.unwrap_or(rule.rate));
        let (z, time, rate) = match reading {
            Some(reading) => (reading.z, reading.as_of, rate),
            None if route == Route::Dist => (0.0, 0.0, 0.0),
            None => (0.0, now, rate),
        };
        let bins = listed.of(reading).into_iter().map(|(bin, count)| {
            let (bin, p) = (string(bin), float(if z > 0.0 { count / z } else { 0.0 }));
            format!(r#"{{"bin":{bin},"count":{count:.0},"p":{p}}}"#)
        });
        format!(
            r#"{{"distribution":{},"Z":{z:.0},"T":{},"data":[{}],"rate":{},"prune":{}}}"#,
            string(&name),
            time.floor(),
            bins.collect::<Vec<_>>().join(","),
            float(rate),
            policy.prune,
        )
    });
    encoding.await.map_err(|_| failure)
}

impl Listed {
    fn of<'a>(&'a self, reading: Option<&'a Reading>) -> Vec<(&'a str, f64)> {
        match (self, reading) {
            (Self::Named(named), _) => {
                let counts = reading.map_or_else(|| vec![0.0; named.len()], |r| r.counts_of(named));
                named.iter().map(String::as_str).zip(counts).collect()
            }
            (Self::Largest(_), None) => Vec::new(),
            (Self::Largest(most), Some(reading)) => {
                let live = reading
                    .counts
                    .iter()
                    .map(|(bin, count)| (bin.as_str(), *count));
                let faded = reading.faded.iter().map(|bin| (bin.as_str(), 0.0));
                let mut bins: Vec<_> = live.chain(faded).collect();
                // As Redis orders ties from the top: the greater name first.
                bins.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| b.0.cmp(a.0)));
                bins.truncate(*most);
                bins
            }
        }
    }
}

pub(super) async fn dbsize(request: Request) -> Answer {
    let (mut count, mut next) = (0, Some(ListOptions::new().limit(PAGE_NAMES)));
    while let Some(options) = next {
        let Ok(page) = request.service().list(&options).await else {
            return Ok(failed("COULD_NOT_READ_SIZE"));
        };
        count += page.names.len();
        next = page.cursor.map(|cursor| options.cursor(cursor));
    }
    Ok(succeeded(count.to_string()))
}

pub(super) async fn exit(request: Request) -> Answer {
    if !request.head.extensions.get().is_some_and(is_loopback) {
        return Err(forbidden("/exit works only from loopback"));
    }
    let dialect = request.app.options.dialect.as_ref();
    if let Some(exit) = dialect.and_then(|dialect| dialect.exit.as_ref()) {
        exit.notify_one();
    }
    Ok(plain(StatusCode::OK, "OK"))
}

fn is_loopback(peer: &SocketAddr) -> bool {
    peer.ip().to_canonical().is_loopback()
}

/// Go's router sends a path such as `//dist` or `/./dist` to its tidy form.
pub(super) fn no_route(request: &Request) -> Response {
    let (path, query) = (request.head.uri.path(), request.raw_query());
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    segments.extend((path.ends_with('/') && !segments.is_empty()).then_some(""));
    let tidy = format!("/{}", segments.join("/"));
    // A browser would read a backslash in the new address as a slash, and leave for another host.
    if tidy == path || path.contains('\\') {
        return plain(StatusCode::NOT_FOUND, "404 page not found\n");
    }
    let target = [tidy.as_str(), query].join(if query.is_empty() { "" } else { "?" });
    let mut response = plain(StatusCode::MOVED_PERMANENTLY, "");
    let location = HeaderValue::try_from(target).ok();
    response
        .headers_mut()
        .extend(location.map(|value| (LOCATION, value)));
    response
}

fn string(text: &str) -> String {
    super::string(text, |c| {
        matches!(c, '<' | '>' | '&' | '\u{2028}' | '\u{2029}')
    })
}

fn float(value: f64) -> String {
    if value != 0.0 && value < 1e-6 {
        format!("{value:e}")
    } else {
        value.abs().to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_may_end_the_server() {
        for (peer, allowed) in [
            ("127.0.0.1:1", true),
            ("[::1]:1", true),
            ("[::ffff:127.0.0.1]:1", true),
            ("192.0.2.1:1", false),
            ("[::ffff:192.0.2.1]:1", false),
        ] {
            assert_eq!(is_loopback(&peer.parse().unwrap()), allowed, "{peer}");
        }
    }
}
