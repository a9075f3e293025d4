//! goforget's routes, byte for byte. Every error that it had is a 500, since its clients expect that.

use std::collections::HashSet;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::http::header::LOCATION;
use axum::http::{HeaderValue, Method, StatusCode};
use tokio::sync::Notify;

use super::query::{Failure, Query};
use crate::counts::model::{Linear, Luck, Policy, Reading, Selection};
use crate::counts::service::{Counts, SharedReading};
use crate::dropin::replies::{COPIES_WHILE_ENCODING, json_string, plain};
use crate::error::Error;
use crate::limits::PAGE_NAMES;
use crate::redis::list_options::ListOptions;
use crate::support::sync::compute;
use crate::web::auth::Access::{Read, Write};
use crate::web::request::Request;
use crate::web::response::{HandlerResult, HttpError, Response};
use crate::web::routes::{ANY, Routes, with};

pub(crate) fn add_routes(
    routes: Routes,
    counts: &Arc<Counts>,
    policy: Policy,
    stop: Option<Arc<Notify>>,
) -> Routes {
    let reader = |route| {
        with(counts, move |counts, request| {
            read(counts, request, route, policy)
        })
    };
    let routes = routes
        .add(
            ANY,
            "/incr",
            Write,
            with(counts, move |counts, request| incr(counts, request, policy)),
        )
        .add(ANY, "/dist", Read, reader(Route::Dist))
        .add(ANY, "/get", Read, reader(Route::Get))
        .add(ANY, "/nmostprobable", Read, reader(Route::MostProbable))
        .add(ANY, "/dbsize", Read, with(counts, dbsize));
    match stop {
        Some(stop) => routes.add(ANY, "/exit", Write, move |request| {
            exit(request, stop.clone())
        }),
        None => routes,
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Route {
    Dist,
    Get,
    MostProbable,
}

/// Which bins a read lists.
enum Listed {
    Named(Vec<String>),
    Largest(usize),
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

async fn incr(counts: Arc<Counts>, request: Request, policy: Policy) -> HandlerResult {
    if ![Method::GET, Method::POST].contains(&request.head.method) {
        return Ok(envelope(
            StatusCode::METHOD_NOT_ALLOWED,
            "METHOD_NOT_ALLOWED",
            "null",
        ));
    }
    let counting = async move {
        let query = Query::parse(request.raw_query())?;
        let name = query.distribution()?;
        let fields = query.fields()?;
        let by = query.n(1, "COULDNT_PARSE_N")? as f64;
        Ok(match counts.increment_as(policy, name, &fields, by).await {
            Ok(()) => plain(StatusCode::OK, "OK"),
            Err(error) => {
                tracing::debug!(%error, "/incr failed");
                plain(StatusCode::INTERNAL_SERVER_ERROR, "FAIL")
            }
        })
    };
    Ok(counting.await.unwrap_or_else(failed))
}

async fn read(
    counts: Arc<Counts>,
    request: Request,
    route: Route,
    default: Policy,
) -> HandlerResult {
    match read_data(counts, request, route, default).await {
        Ok(data) => Ok(succeeded(data)),
        Err(ReadError::Failed(failure)) => Ok(failed(failure)),
        Err(ReadError::NoMemory(error)) => Err(error.into()),
    }
}

enum ReadError {
    Failed(Failure),
    /// goforget had no such refusal, so it is answered as on our own routes.
    NoMemory(Error),
}

impl From<Failure> for ReadError {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

async fn read_data(
    counts: Arc<Counts>,
    request: Request,
    route: Route,
    default: Policy,
) -> Result<String, ReadError> {
    let query = Query::parse(request.raw_query())?;
    let name = query.distribution()?.to_owned();
    let fields = (route == Route::Get).then(|| query.fields()).transpose()?;
    let rate = query.rate()?;
    let listed = match (fields, route) {
        (Some(mut fields), _) => {
            let mut seen = HashSet::new();
            fields.retain(|field| seen.insert(*field));
            Listed::Named(fields.into_iter().map(str::to_owned).collect())
        }
        (None, Route::MostProbable) => {
            let most = query.n(10, "INVALID_ARG_N")?;
            Listed::Largest(most.try_into().unwrap_or(usize::MAX))
        }
        (None, _) => Listed::Largest(usize::MAX),
    };

    let everything = Selection::default();
    let shared = match rate {
        Some(rate) => read_at_rate(&counts, &name, rate).await,
        None => {
            counts
                .readers
                .reading(&name, &everything, false, Duration::ZERO)
                .await
        }
    };
    let failure = match route {
        Route::Get => "COULD_NOT_RETRIEVE_FIELD",
        _ => "COULD_NOT_RETRIEVE_DISTRIBUTION",
    };
    let shared = shared.map_err(|error| {
        if error.is_over_budget() {
            ReadError::NoMemory(error)
        } else {
            ReadError::Failed(failure)
        }
    })?;
    let listed_bytes = match (&shared, &listed) {
        (Some(shared), &Listed::Largest(most)) => shared.selected_bytes(&Selection {
            top: Some(most),
            ..Selection::default()
        }),
        _ => 0,
    };
    let memory = counts.memory.reserve(COPIES_WHILE_ENCODING * listed_bytes);
    let _memory = memory.map_err(ReadError::NoMemory)?;
    let now = counts.now();
    let size = shared
        .as_ref()
        .map_or(0, |shared| shared.reading.counts.len());
    let encoding = compute(size, move || {
        let reading = shared.as_ref().map(|shared| &shared.reading);
        let policy = reading.map_or(default, |reading| reading.policy);
        let rate = policy.linear.map_or(0.0, |rule| rate.unwrap_or(rule.rate));
        let (z, time, rate) = match reading {
            Some(reading) => (reading.total(true), reading.as_of, rate),
            None if route == Route::Dist => (0.0, 0.0, 0.0),
            None => (0.0, now, rate),
        };
        let bins = listed.of(reading).into_iter().map(|(bin, count)| {
            let bin = string(bin);
            let p = float(if z > 0.0 { count / z } else { 0.0 });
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
    Ok(encoding.await.map_err(|_| failure)?)
}

/// Draws what a linear distribution would hold at the reader's own rate, and stores nothing. One
/// with a half-life keeps to that.
async fn read_at_rate(
    counts: &Arc<Counts>,
    name: &str,
    rate: f64,
) -> Result<Option<Arc<SharedReading>>, Error> {
    let memory = counts.memory.reservation();
    let Some(stored) = counts.stored(name, &memory).await? else {
        return Ok(None);
    };
    // A draw keeps the counts from before it beside those after.
    memory.grow(memory.bytes())?;
    let mut rng = counts.seeds.rng(None);
    compute(stored.scores.len(), move || {
        let reading = match stored.header.policy.linear {
            Some(rule) => Linear { rate, ..rule }.draw(stored, &mut rng).0,
            None => stored.draw(&Luck::default(), &mut rng).0,
        };
        Some(SharedReading::new(reading, memory))
    })
    .await
}

impl Listed {
    fn of<'a>(&'a self, reading: Option<&'a Reading>) -> Vec<(&'a str, f64)> {
        match (self, reading) {
            (Self::Named(named), _) => {
                let counts =
                    reading.map_or_else(|| vec![0.0; named.len()], |r| r.counts_of(named, true));
                named.iter().map(String::as_str).zip(counts).collect()
            }
            (Self::Largest(_), None) => Vec::new(),
            (Self::Largest(most), Some(reading)) => {
                let live = (0..reading.listed(true)).map(|index| reading.shown_at(index, true));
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

async fn dbsize(counts: Arc<Counts>, _: Request) -> HandlerResult {
    let mut count = 0;
    let mut next = Some(ListOptions::new().limit(PAGE_NAMES));
    while let Some(options) = next {
        let Ok(page) = counts.list(&options).await else {
            return Ok(failed("COULD_NOT_READ_SIZE"));
        };
        count += page.names.len();
        next = page.cursor.map(|cursor| options.cursor(cursor));
    }
    Ok(succeeded(count.to_string()))
}

async fn exit(request: Request, stop: Arc<Notify>) -> HandlerResult {
    if !request.head.extensions.get().is_some_and(is_loopback) {
        return Err(HttpError::forbidden("/exit works only from loopback"));
    }
    stop.notify_one();
    Ok(plain(StatusCode::OK, "OK"))
}

fn is_loopback(peer: &SocketAddr) -> bool {
    peer.ip().to_canonical().is_loopback()
}

/// Go's router sends a path such as `//dist` or `/./dist` to its tidy form.
pub(crate) fn no_route(request: &Request) -> Response {
    let path = request.head.uri.path();
    let query = request.raw_query();
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    if path.ends_with('/') && !segments.is_empty() {
        segments.push("");
    }
    let tidy = format!("/{}", segments.join("/"));
    // A browser would read a backslash in the new address as a slash, and leave for another host.
    if tidy == path || path.contains('\\') {
        return plain(StatusCode::NOT_FOUND, "404 page not found\n");
    }
    let target = [tidy.as_str(), query].join(if query.is_empty() { "" } else { "?" });
    let mut response = plain(StatusCode::MOVED_PERMANENTLY, "");
    if let Ok(location) = HeaderValue::try_from(target) {
        response.headers_mut().insert(LOCATION, location);
    }
    response
}

fn string(text: &str) -> String {
    json_string(text, |c| {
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
