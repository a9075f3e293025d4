//! Feeds.

use std::hint::black_box;

use axum::http::header::CACHE_CONTROL;
use axum::http::{HeaderValue, Method};

use super::idempotency;
use crate::api::{
    DurationValue, Feed, FeedRequest, Fields, OneOrMany, Text, parse_object, to_json,
};
use crate::error::Result;
use crate::feed::{FeedOptions, Mix, Rules};
use crate::http::auth::check_name;
use crate::http::query::Query;
use crate::http::request::Request;
use crate::http::response::{
    HandlerResult, HttpError, JSON, Response, counted_content, written_json,
};
use crate::http::{Right, json_list};
use crate::limits;
use crate::support::memory::Reservation;
use crate::support::sync::compute;

/// What one excluded id or one weight takes in memory while it is parsed, beyond its text.
const BYTES_PER_LISTED_VALUE: usize = 96;

/// Enough for all of an answer that is not an item.
const ENVELOPE_BYTES: usize = 64;

/// Those besides the rules.
const PARAMETERS: [&str; 15] = [
    "k",
    "distribution",
    "share",
    "mix",
    "seed",
    "exclude",
    "viewer",
    "seen_for",
    "max_per_category",
    "max_age",
    "segment",
    "related_to",
    "record",
    "explain",
    "fields",
];

fn from_query<'a>(query: &'a Query) -> Result<FeedRequest<'a>> {
    let text = |value: &'a str| Text(value.into());
    let texts = |name| Some(OneOrMany::Many(query.all(name).map(text).collect()));
    let mut request = FeedRequest {
        k: query.whole("k")?,
        distribution: texts("distribution"),
        share: Some(OneOrMany::Many(query.amounts("share")?)),
        weights: None,
        mix: Some(query.choice("mix", [("category", Mix::Category), ("item", Mix::Item)])?),
        seed: query.whole("seed")?,
        exclude: texts("exclude"),
        viewer: query.text("viewer")?.map(text),
        seen_for: query.duration("seen_for")?.map(DurationValue),
        max_per_category: query.whole("max_per_category")?,
        max_age: query.duration("max_age")?.map(DurationValue),
        segment: query.text("segment")?.map(text),
        related_to: query.text("related_to")?.map(text),
        record: Some(query.choice("record", [("true", true), ("false", false)])?),
        explain: Some(query.choice("explain", [("false", false), ("true", true)])?),
        fields: Some(query.choice("fields", [("all", Fields::All), ("id", Fields::Id)])?),
        ..FeedRequest::default()
    };
    for (name, field) in request.rules() {
        *field = Rules::json_of_words(name, &query.all(name).collect::<Vec<_>>())?;
    }
    Ok(request)
}

/// Draw a feed
#[utoipa::path(get, path = "/v1/catalogs/{name}/feed", tag = "feeds",
    params(
        ("name" = String, Path, example = "videos"),
        ("k" = Option<u32>, Query, minimum = 1, maximum = 10_000, description = "24 if left out"),
        ("distribution" = Option<Vec<String>>, Query,
            description = "Where the category weights come from; several are blended"),
        ("share" = Option<Vec<f64>>, Query, description = "Each distribution's part in the blend"),
        ("mix" = Option<Mix>, Query),
        ("seed" = Option<u64>, Query, maximum = 9_007_199_254_740_991u64,
            description = "Makes the draw repeatable, from expected counts"),
        ("exclude" = Option<Vec<String>>, Query, description = "Ids to leave out"),
        ("viewer" = Option<String>, Query, description = "Leaves out what this viewer was served"),
        ("seen_for" = Option<String>, Query, example = "1h", description = "For how long"),
        ("max_per_category" = Option<u32>, Query, minimum = 1, maximum = 10_000),
        ("max_age" = Option<String>, Query, example = "1s", description = "How old the weights may be"),
        ("segment" = Option<String>, Query, description = "Leans on the popularity within this audience"),
        ("related_to" = Option<String>, Query, description = "Starts with what people went on to from this item"),
        ("focus" = Option<f64>, Query, minimum = 0, maximum = 100,
            description = "The power to which weights are raised: 0 is uniform"),
        ("order" = Option<String>, Query, pattern = "^(draw|top)$", description = "`top` takes the heaviest, in order"),
        ("explore" = Option<f64>, Query, minimum = 0, maximum = 1,
            description = "The share of the slots for items with few clicks, new ones first"),
        ("filter" = Option<Vec<String>>, Query,
            description = "Such as `region:US`, `channel!:x`, `seconds<:600` or `seconds>:60`, or a JSON object"),
        ("max_per" = Option<Vec<String>>, Query, description = "Such as `channel:2`"),
        ("newer_than" = Option<String>, Query, description = "A duration, a time or `none`"),
        ("age_half_life" = Option<String>, Query, description = "Halves an item's weight at this age"),
        ("pin" = Option<Vec<String>>, Query, description = "An id and its slot, such as `v9:1`"),
        ("record" = Option<bool>, Query, description = "With false, nothing is stored"),
        ("recycle" = Option<bool>, Query, description = "Fills up with the items that were served longest ago"),
        ("explain" = Option<bool>, Query, description = "Gives each item a `why`"),
        ("fields" = Option<Fields>, Query),
        ("Idempotency-Key" = Option<String>, Header, nullable = false,
            description = "Makes the same request give the same page for ten minutes, recorded once"),
    ),
    responses((status = 200, description = "The items drawn", body = Feed)))]
pub(in crate::http) async fn get_feed(request: Request) -> HandlerResult {
    let query = request.query(&[&PARAMETERS[..], &Rules::NAMES].concat())?;
    let mut wanted = from_query(&query)?;
    // A HEAD shows the viewer nothing, so it must not use up a page.
    if request.head.method == Method::HEAD {
        wanted.record = Some(false);
    }
    let wanted = options_and_fields(wanted)?;
    draw(request, wanted).await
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
pub(in crate::http) async fn post_feed(mut request: Request) -> HandlerResult {
    request.query(&[])?;
    let parsing = request.parse_body(limits::REQUEST_BYTES, |body, memory| {
        let values = memchr::memchr_iter(b',', body).count();
        memory.grow(2 * body.len() + values * BYTES_PER_LISTED_VALUE)?;
        match json_list::text(body)?.trim_ascii() {
            "" => options_and_fields(FeedRequest::default()),
            json => options_and_fields(parse_object(json)?),
        }
    });
    let wanted = parsing.await?;
    draw(request, wanted).await
}

fn options_and_fields(wanted: FeedRequest) -> Result<(FeedOptions, Fields)> {
    let fields = wanted.fields.unwrap_or_default();
    Ok((wanted.into_options()?, fields))
}

/// A page for a viewer shows their taste even if it is not recorded. One that is recorded is a write.
fn authorize(request: &Request, options: &FeedOptions) -> Result<(), HttpError> {
    let has_viewer = options.viewer.is_some();
    if has_viewer && options.record {
        request.app.options.check_origin(&request.head)?;
    }
    let scope = request.require(if has_viewer { Right::Feed } else { Right::Read })?;
    check_name(&scope, request.name())?;
    for (distribution, _share) in &options.distributions {
        check_name(&scope, distribution)?;
    }
    Ok(())
}

async fn draw(request: Request, (mut options, fields): (FeedOptions, Fields)) -> HandlerResult {
    authorize(&request, &options)?;
    options.idempotency_key =
        idempotency::key(&request.head.headers).filter(|_| request.head.method != Method::HEAD);
    let feed = request.service().feed(request.name(), &options).await?;
    let (size, memory) = (feed.items().len(), request.reservation());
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
fn answer(feed: &crate::feed::Feed, fields: Fields, memory: Reservation) -> Result<Response> {
    let remaining = feed.remaining();
    let is_usual = fields == Fields::All && feed.reasons().is_empty() && feed.warnings().is_empty();
    let Some(items) = is_usual.then(|| feed.encoded_items(to_json)).flatten() else {
        prefetch(feed);
        let rest = (remaining, feed.warnings());
        return written_json(
            memory,
            &Feed::new(feed.items(), feed.reasons(), rest, fields),
        );
    };
    let bytes = items.iter().map(|json| json.len() + 1).sum::<usize>() + ENVELOPE_BYTES;
    memory.grow(bytes)?;
    let mut body = Vec::with_capacity(bytes);
    body.extend_from_slice(br#"{"items":["#);
    for (place, json) in items.into_iter().enumerate() {
        body.extend((place > 0).then_some(b','));
        body.extend_from_slice(json);
    }
    body.extend_from_slice(format!(r#"],"remaining":{remaining}}}"#).as_bytes());
    Ok(counted_content(JSON, memory.hold(body)))
}

/// Brings the items' texts into the processor's cache. They lie all over a large catalog, and in
/// this short loop their cache misses overlap, while the encoder would wait for each in turn.
fn prefetch(feed: &crate::feed::Feed) {
    for item in feed.items() {
        let data = item.data.as_ref().map(|json| json.get());
        for text in [Some(&*item.id), item.category.as_deref(), data] {
            black_box(text.and_then(|text| text.bytes().next()));
        }
    }
}
