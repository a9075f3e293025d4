//! Feeds and viewers.

use std::collections::HashMap;
use std::hint::black_box;

use axum::http::header::CACHE_CONTROL;
use axum::http::{HeaderValue, Method};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{BYTES_PER_ELEMENT, maybe};
use crate::error::{Error, Result};
use crate::http::json_list;
use crate::http::query::Query;
use crate::http::request::Request;
use crate::http::response::{Answer, Deleted, json};
use crate::limits;
use crate::sync::compute;
use crate::wire::{OneOrMany, Span, Text, parse_object};
use crate::{FeedOptions, Item, Mix};

const PARAMETERS: [&str; 10] = [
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
];

/// What a feed is to be like. The fields are those of the GET route, and `weights`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct FeedRequest<'a> {
    #[schema(minimum = 1, maximum = 10_000)]
    k: Option<usize>,
    #[serde(borrow)]
    distribution: Option<OneOrMany<Text<'a>>>,
    share: Option<OneOrMany<f64>>,
    /// Category weights, in place of `distribution`. A category left out has none.
    weights: Option<HashMap<String, f64>>,
    mix: Option<Mix>,
    #[schema(maximum = 9_007_199_254_740_991u64)]
    seed: Option<u64>,
    #[serde(borrow)]
    exclude: Option<OneOrMany<Text<'a>>>,
    #[serde(borrow)]
    viewer: Option<Text<'a>>,
    seen_for: Option<Span>,
    #[schema(minimum = 1, maximum = 10_000)]
    max_per_category: Option<usize>,
    max_age: Option<Span>,
}

#[derive(Serialize, ToSchema)]
struct Feed<'a> {
    /// In draw order.
    #[schema(value_type = Vec<Item>)]
    items: Vec<&'a Item>,
    /// The other items that have a positive weight and are neither excluded nor already seen.
    remaining: usize,
}

impl<'a> FeedRequest<'a> {
    fn from_query(query: &'a Query) -> Result<Self> {
        let text = |value: &'a str| Text(value.into());
        let texts = |name| Some(OneOrMany::Many(query.all(name).map(text).collect()));
        Ok(Self {
            k: query.whole("k")?,
            distribution: texts("distribution"),
            share: Some(OneOrMany::Many(query.amounts("share")?)),
            weights: None,
            mix: Some(query.choice("mix", [("category", Mix::Category), ("item", Mix::Item)])?),
            seed: query.whole("seed")?,
            exclude: texts("exclude"),
            viewer: query.text("viewer")?.map(text),
            seen_for: query.duration("seen_for")?.map(Span),
            max_per_category: query.whole("max_per_category")?,
            max_age: query.duration("max_age")?.map(Span),
        })
    }

    fn into_options(self) -> Result<FeedOptions> {
        let (names, shares) = (list(self.distribution), list(self.share));
        if !shares.is_empty() && shares.len() != names.len() {
            return Err(Error::invalid(format!(
                "{} shares are given for {} distributions; give one for each, or none",
                shares.len(),
                names.len()
            )));
        }
        let mut options = FeedOptions::new().exclude(list(self.exclude).into_iter().map(|id| id.0));
        for (place, name) in names.into_iter().enumerate() {
            options = options.distribution_with_share(name.0, *shares.get(place).unwrap_or(&1.0));
        }
        options = maybe(options, self.k, FeedOptions::k);
        options = maybe(options, self.weights, FeedOptions::weights);
        options = maybe(options, self.mix, FeedOptions::mix);
        options = maybe(options, self.seed, FeedOptions::seed);
        options = maybe(options, self.viewer.map(|id| id.0), FeedOptions::viewer);
        options = maybe(
            options,
            self.seen_for.map(|span| span.0),
            FeedOptions::seen_for,
        );
        options = maybe(
            options,
            self.max_per_category,
            FeedOptions::max_per_category,
        );
        Ok(maybe(
            options,
            self.max_age.map(|span| span.0),
            FeedOptions::max_age,
        ))
    }
}

fn list<T>(given: Option<OneOrMany<T>>) -> Vec<T> {
    given.map(OneOrMany::into_vec).unwrap_or_default()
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
    ),
    responses((status = 200, description = "The items drawn", body = Feed)))]
pub(in crate::http) async fn get_feed(request: Request) -> Answer {
    let query = request.query(&PARAMETERS)?;
    let mut wanted = FeedRequest::from_query(&query)?;
    // A HEAD shows the viewer nothing, so it must not use up a page.
    wanted
        .viewer
        .take_if(|_| request.head.method == Method::HEAD);
    let options = wanted.into_options()?;
    draw(request, options).await
}

/// Draw a feed, with its parameters in the body
///
/// This counts as a read.
#[utoipa::path(post, path = "/v1/catalogs/{name}/feed", tag = "feeds",
    params(("name" = String, Path, example = "videos")),
    request_body = Option<FeedRequest>,
    responses((status = 200, description = "The items drawn", body = Feed)))]
pub(in crate::http) async fn post_feed(mut request: Request) -> Answer {
    request.query(&[])?;
    let body = request.body(limits::REQUEST_BYTES).await?;
    let options = compute(
        body.len() / BYTES_PER_ELEMENT,
        move || match json_list::text(&body)?.trim_ascii() {
            "" => Ok(FeedOptions::new()),
            json => parse_object::<FeedRequest>(json)?.into_options(),
        },
    );
    draw(request, options.await??).await
}

async fn draw(request: Request, options: FeedOptions) -> Answer {
    let feed = request.service().feed(request.name(), &options).await?;
    let size = feed.items().len();
    let encoding = compute(size, move || {
        let (items, remaining): (Vec<_>, _) = (feed.items().collect(), feed.remaining());
        prefetch(&items);
        json(&Feed { items, remaining })
    });
    let mut response = encoding.await?;
    response
        .headers_mut()
        .insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    Ok(response)
}

/// The items lie all over a large catalog. Touching their texts in one short loop lets the cache
/// misses overlap, which the encoder would meet one after another.
fn prefetch(items: &[&Item]) {
    for item in items {
        let data = item.data.as_ref().map(|json| json.get());
        for text in [Some(&*item.id), item.category.as_deref(), data] {
            black_box(text.and_then(|text| text.bytes().next()));
        }
    }
}

/// Forget what a viewer was served, in every catalog
#[utoipa::path(delete, path = "/v1/viewers/{id}", tag = "feeds",
    params(("id" = String, Path)),
    responses((status = 200, description = "Nothing is remembered of the viewer", body = Deleted)))]
pub(in crate::http) async fn forget_viewer(request: Request) -> Answer {
    request.query(&[])?;
    let deleted = request.service().forget_viewer(request.name()).await?;
    Ok(json(&Deleted { deleted }))
}
