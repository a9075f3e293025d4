//! pyforget's routes, which behave as the Tornado server under it does.

use std::sync::Arc;

use axum::http::header::{ETAG, IF_NONE_MATCH};
use axum::http::{HeaderValue, Method, StatusCode};

use crate::counts::model::{Bin, Policy, ReadOptions};
use crate::counts::service::Counts;
use crate::dropin::PYFORGET_EMPTY_KEY;
use crate::dropin::replies::{COPIES_WHILE_ENCODING, json_string, plain};
use crate::error::{Error, ErrorKind, Result};
use crate::support::sync::compute;
use crate::web::auth::Access::{Open, Read, Write};
use crate::web::query::{decode, pairs};
use crate::web::request::Request;
use crate::web::response::{HandlerResult, Response, content};
use crate::web::routes::{GET, Routes, with};

const HTML: &str = "text/html; charset=UTF-8";
const JSON: &str = "application/json; charset=UTF-8";

pub(crate) fn add_routes(routes: Routes, counts: &Arc<Counts>, policy: Policy) -> Routes {
    routes
        .add(GET, "/ping", Open, ping)
        .add(
            GET,
            "/incr",
            Write,
            with(counts, move |counts, request| incr(counts, request, policy)),
        )
        .add(GET, "/get", Read, with(counts, get))
        .add(GET, "/dist", Read, with(counts, dist))
}

async fn ping(request: Request) -> HandlerResult {
    Ok(tagged(&request, HTML, "OK".to_owned()))
}

async fn incr(counts: Arc<Counts>, request: Request, policy: Policy) -> HandlerResult {
    let arguments = key(&request).and_then(|key| Ok((key, argument(&request, "bin")?)));
    answer(request, HTML, async move {
        let (key, bin) = arguments?;
        counts.increment_as(policy, &key, &[&bin], 1.0).await?;
        Ok(String::new())
    })
    .await
}

async fn get(counts: Arc<Counts>, request: Request) -> HandlerResult {
    let arguments = key(&request).and_then(|key| Ok((key, argument(&request, "bin")?)));
    answer(request, JSON, async move {
        let (key, bin) = arguments?;
        // A bin with no name cannot be asked for by name.
        let options = match bin.as_str() {
            "" => ReadOptions::new(),
            named => ReadOptions::new().bin(named),
        };
        let memory = counts.memory.reservation();
        let read = counts.read(&key, &options.floor(), &memory).await?;
        let is_wanted = |found: &&Bin| found.bin == bin && found.count > 0.0;
        Ok(match read.bins.iter().find(is_wanted) {
            Some(found) => listing(std::slice::from_ref(found)),
            None => not_found("Could not find bin in distribution"),
        })
    })
    .await
}

async fn dist(counts: Arc<Counts>, request: Request) -> HandlerResult {
    let key = key(&request);
    answer(request, JSON, async move {
        let memory = counts.memory.reservation();
        let bins = counts
            .read(&key?, &ReadOptions::new().floor(), &memory)
            .await?
            .bins;
        memory.grow(COPIES_WHILE_ENCODING * memory.bytes())?;
        compute(bins.len(), move || listing(&bins)).await
    })
    .await
}

async fn answer(
    request: Request,
    content_type: &'static str,
    body: impl Future<Output = Result<String>>,
) -> HandlerResult {
    if request.head.method == Method::HEAD {
        return Ok(plain(StatusCode::METHOD_NOT_ALLOWED, ""));
    }
    let body = match body.await {
        Ok(body) => body,
        Err(error) if error.is_over_budget() => return Err(error.into()),
        Err(error) => match error.kind() {
            ErrorKind::NotFound => not_found("Could not find distribution in Forget Table"),
            ErrorKind::InvalidInput => {
                return Ok(plain(StatusCode::BAD_REQUEST, error.to_string()));
            }
            _ => return Ok(plain(StatusCode::INTERNAL_SERVER_ERROR, error.to_string())),
        },
    };
    Ok(tagged(&request, content_type, body))
}

fn tagged(request: &Request, content_type: &'static str, body: String) -> Response {
    let tag = format!("\"{}\"", sha1_smol::Sha1::from(&body).digest());
    let known = request
        .head
        .headers
        .get(IF_NONE_MATCH)
        .and_then(|tags| tags.to_str().ok());
    let mut response = Response::default();
    if known.is_some_and(|tags| tags == "*" || tags.contains(&tag)) {
        *response.status_mut() = StatusCode::NOT_MODIFIED;
    } else {
        response = content(content_type, body);
    }
    if let Ok(tag) = HeaderValue::try_from(tag) {
        response.headers_mut().insert(ETAG, tag);
    }
    response
}

fn key(request: &Request) -> Result<String> {
    let key = argument(request, "key")?;
    Ok(if key.is_empty() {
        PYFORGET_EMPTY_KEY.to_owned()
    } else {
        key
    })
}

/// The last value, with most control characters turned to spaces, and trimmed.
fn argument(request: &Request, name: &str) -> Result<String> {
    let named =
        pairs(request.raw_query(), &['&', ';']).filter(|pair| decode(pair.0) == name.as_bytes());
    let (_, value) = named
        .last()
        .ok_or_else(|| Error::invalid(format!("Missing argument {name}")))?;
    let value = String::from_utf8(decode(value));
    let value = value.map_err(|_| Error::invalid(format!("Invalid unicode in {name}")))?;
    let is_blanked = |c| matches!(c, '\0'..='\x08' | '\x0e'..='\x1f');
    Ok(value.replace(is_blanked, " ").trim().to_owned())
}

fn listing(bins: &[Bin]) -> String {
    let bins = bins.iter().map(|Bin { bin, p, .. }| {
        let bin = json_string(bin, |c| c > '~').replace("</", "<\\/");
        format!(r#"{{"bin": {bin}, "probability": {}}}"#, float(*p))
    });
    format!(
        r#"{{"status_code": 200, "data": [{}]}}"#,
        bins.collect::<Vec<_>>().join(", ")
    )
}

fn not_found(message: &str) -> String {
    format!(r#"{{"status_code": 404, "error_message": "{message}", "data": []}}"#)
}

/// Python keeps `.0`, turns to exponents at the same size as Rust, and pads them to two digits.
fn float(value: f64) -> String {
    let text = format!("{value:?}");
    match text.split_once("e-") {
        Some((mantissa, exponent)) => format!("{mantissa}e-{exponent:0>2}"),
        None => text,
    }
}
