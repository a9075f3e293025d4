//! Feeds and viewers.

use std::time::Duration;

use serde::{Deserialize, Deserializer, de};
use ureq::http::Method;

use super::catalogs::catalog_route;
use crate::api::json::to_json;
use crate::api::text::Text;
use crate::feeds::api::feeds as api;
use crate::feeds::api::items::ItemJson;
use crate::feeds::api::viewers::{MergeRequest, Viewer, ViewersMerged};
use crate::feeds::model::{FeedOptions, Item, Warning, Why};
use crate::feeds::service::{CatalogStats, ViewerReport};
use crate::transport::route::Route;
use crate::transport::{Client, Result};

/// Items drawn from a catalog.
#[derive(Clone, Debug)]
pub struct Feed {
    items: Vec<Item>,
    remaining: usize,
    page: Option<String>,
    reasons: Vec<Why>,
    warnings: Vec<Warning>,
}

/// A [`Feed`] as it is read from an answer.
struct FeedAnswer(Feed);

impl<'de> Deserialize<'de> for FeedAnswer {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let api::Feed {
            items,
            remaining,
            page,
            warnings,
        } = api::Feed::deserialize(input)?;
        let reasons = items.iter().filter_map(|item| item.why).collect();
        let items: crate::error::Result<_> = items.into_iter().map(ItemJson::into_item).collect();
        let items = items.map_err(de::Error::custom)?;
        Ok(Self(Feed {
            items,
            remaining,
            page,
            reasons,
            warnings,
        }))
    }
}

impl Feed {
    /// The items, in draw order.
    pub fn items(&self) -> impl ExactSizeIterator<Item = &Item> {
        self.items.iter()
    }

    /// How many other items have a positive weight and are neither excluded nor already seen.
    pub fn remaining(&self) -> usize {
        self.remaining
    }

    /// The id to give with a click on one of its items. There is none under `record(false)`.
    pub fn page(&self) -> Option<String> {
        self.page.clone()
    }

    /// Why each item is there, in their order. It is empty unless the feed was to be explained.
    pub fn reasons(&self) -> &[Why] {
        &self.reasons
    }

    /// What was probably not meant by the request.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

impl Client {
    /// Draws a feed.
    pub fn feed(&self, catalog: &str, options: &FeedOptions) -> Result<Feed> {
        // A number that is not finite would be sent as null, which means the default.
        options.rules.check()?;
        let route = catalog_route(catalog).then("feed");
        let body = to_json(&options.to_json());
        let key = options
            .idempotency_key
            .as_ref()
            .map(|key| key.as_bytes().escape_ascii().to_string());
        let FeedAnswer(feed) = self.send(Method::POST, &route, key.as_deref(), &body)?;
        Ok(feed)
    }

    /// All that is held on a viewer, in order of catalog. If nothing is, the error's code is `not_found`.
    pub fn viewer(&self, viewer: &str) -> Result<Vec<ViewerReport>> {
        let route = Route::new("viewers").name("id", viewer);
        Ok(self.get::<Viewer>(&route)?.catalogs)
    }

    /// The click rate of a catalog's feeds, from the start of the hour that was this long ago.
    pub fn catalog_stats(&self, catalog: &str, span: Duration) -> Result<CatalogStats> {
        self.stats_since(catalog, &crate::time::format_duration(span))
    }

    pub(crate) fn stats_since(&self, catalog: &str, since: &str) -> Result<CatalogStats> {
        self.get(&catalog_route(catalog).then("stats").query("since", [since]))
    }

    /// Gives a viewer all that is held on `from`, and erases that. Returns whether anything was held.
    pub fn merge_viewers(&self, viewer: &str, from: &str) -> Result<bool> {
        let route = Route::new("viewers")
            .name("id", viewer)
            .then("merge")
            .repeatable();
        let body = to_json(&MergeRequest {
            from: Text(from.into()),
        });
        Ok(self
            .send::<ViewersMerged>(Method::POST, &route, None, &body)?
            .merged)
    }

    /// Erases all that is held on a viewer, in every catalog. Returns whether there was anything.
    pub fn forget_viewer(&self, viewer: &str) -> Result<bool> {
        self.delete_at(&Route::new("viewers").name("id", viewer))
    }
}
