//! Feeds.

use std::hint::black_box;
use std::sync::Arc;

use axum::http::header::CACHE_CONTROL;
use axum::http::{HeaderValue, Method};

use crate::api::json::to_json;
use crate::error::Result;
use crate::feeds::api::feeds::{Feed, parse_feed_request};
use crate::feeds::api::schemas::FeedRequest;
use crate::feeds::model;
use crate::feeds::model::{FeedOptions, Fields, Rules};
use crate::feeds::service::Feeds;
use crate::limits;
use crate::support::memory::Reservation;
use crate::support::sync::compute;
use crate::web::auth::check_name;
use crate::web::request::Request;
use crate::web::response::{
    HandlerResult, HttpError, JSON, Response, counted_content, written_json,
};
use crate::web::tokens::Right;
use crate::web::{idempotency, json_list};

/// What one excluded id or one weight takes in memory while it is parsed, beyond its text.
const BYTES_PER_LISTED_VALUE: usize = 96;

/// Enough for all of an answer that is not an item.
const ENVELOPE_BYTES: usize = 448;

fn from_query(request: &Request) -> Result<FeedOptions> {
    let mut query = request.unread_query()?.without(&["weights"]);
    let mut rules = Rules::default();
    for name in Rules::names() {
        rules.set_words(name, &query.take(name))?;
    }
    query.read::<FeedOptions>()?.settle(rules)
}

/// Draw a feed
#[utoipa::path(get, path = "/v1/catalogs/{name}/feed", tag = "feeds",
    params(
        ("name" = String, Path, example = "videos"),
        FeedOptions,
        Rules,
        ("Idempotency-Key" = Option<String>, Header, nullable = false,
            description = "Makes the same request give the same page for ten minutes, recorded once"),
    ),
    responses((status = 200, description = "The items drawn", body = Feed)))]
pub(super) async fn get_feed(feeds: Arc<Feeds>, request: Request) -> HandlerResult {
    let mut wanted = from_query(&request)?;
    // A HEAD shows the viewer nothing, so it must not use up a page.
    if request.head.method == Method::HEAD {
        wanted.record = false;
    }
    draw(&feeds, request, wanted).await
}

/// Draw a feed, with its parameters in the body
#[utoipa::path(post, path = "/v1/catalogs/{name}/feed", tag = "feeds",
    params(
        ("name" = String, Path, example = "videos"),
        ("Idempotency-Key" = Option<String>, Header, nullable = false,
            description = "Makes the same request give the same page for ten minutes, recorded once"),
    ),
    request_body = Option<FeedRequest>,
    responses((status = 200, description = "The items drawn", body = Feed)))]
pub(super) async fn post_feed(feeds: Arc<Feeds>, mut request: Request) -> HandlerResult {
    request.query::<()>()?;
    let parsing = request.parse_body(limits::REQUEST_BYTES, |body, memory| {
        let values = memchr::memchr_iter(b',', body).count();
        memory.grow(2 * body.len() + values * BYTES_PER_LISTED_VALUE)?;
        match json_list::text(body)?.trim_ascii() {
            "" => Ok(FeedOptions::new()),
            json => parse_feed_request(json),
        }
    });
    let wanted = parsing.await?;
    draw(&feeds, request, wanted).await
}

/// A page for a viewer shows their taste even if it is not recorded. One that is recorded is a write.
fn authorize(request: &Request, options: &FeedOptions) -> Result<(), HttpError> {
    let has_viewer = options.viewer.is_some();
    if has_viewer && options.record {
        request.app.options().check_origin(&request.head)?;
    }
    let scope = request.require(if has_viewer { Right::Feed } else { Right::Read })?;
    check_name(&scope, request.name())?;
    for (distribution, _share) in &options.distributions {
        check_name(&scope, distribution)?;
    }
    Ok(())
}

async fn draw(feeds: &Arc<Feeds>, request: Request, mut options: FeedOptions) -> HandlerResult {
    authorize(&request, &options)?;
    options.idempotency_key =
        idempotency::key(&request.head.headers).filter(|_| request.head.method != Method::HEAD);
    let feed = feeds.feed(request.name(), &options).await?;
    let size = feed.items().len();
    let memory = request.reservation();
    let fields = options.fields;
    let encoding = compute(size, move || answer(&feed, fields, memory));
    let mut response = encoding.await?.map_err(|error| match options.viewer {
        // The page has been recorded as served, so this must not claim that nothing changed.
        Some(_) if options.record => error.after_partial_write(),
        _ => error,
    })?;
    response
        .headers_mut()
        .insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    Ok(response)
}

/// The JSON of [`Feed`], joined from that of its items if the catalog keeps those.
fn answer(feed: &model::Feed, fields: Fields, memory: Reservation) -> Result<Response> {
    let remaining = feed.remaining();
    let is_usual = fields == Fields::All && feed.reasons().is_empty() && feed.warnings().is_empty();
    let Some(items) = is_usual.then(|| feed.encoded_items(to_json)).flatten() else {
        prefetch(feed);
        let answer = Feed::new(
            feed.items(),
            feed.reasons(),
            remaining,
            feed.page(),
            feed.warnings(),
            fields,
        );
        return written_json(memory, &answer);
    };
    let bytes = items.iter().map(|json| json.len() + 1).sum::<usize>() + ENVELOPE_BYTES;
    memory.grow(bytes)?;
    let mut body = Vec::with_capacity(bytes);
    body.extend_from_slice(br#"{"items":["#);
    for (index, json) in items.into_iter().enumerate() {
        if index > 0 {
            body.push(b',');
        }
        body.extend_from_slice(json);
    }
    // A page's id has no character that JSON escapes.
    let end = match &feed.page {
        Some(page) => format!(r#"],"remaining":{remaining},"page":"{page}"}}"#),
        None => format!(r#"],"remaining":{remaining}}}"#),
    };
    body.extend_from_slice(end.as_bytes());
    Ok(counted_content(JSON, memory.hold(body)))
}

/// Brings the items' texts into the processor's cache. They lie all over a large catalog, and in
/// this short loop their cache misses overlap, while the encoder would wait for each in turn.
fn prefetch(feed: &model::Feed) {
    for item in feed.items() {
        let data = item.data.as_ref().map(|json| json.get());
        for text in [Some(&*item.id), item.category.as_deref(), data] {
            black_box(text.and_then(|text| text.bytes().next()));
        }
    }
}
