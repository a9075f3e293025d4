//! Counting the pages that were shown, and the other work on a catalog that can wait for a second.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};

use super::Feeds;
use crate::error::Result;
use crate::feeds::model::learning::{PageId, Stamp};
use crate::feeds::model::{Feed, FeedOptions, Fingerprint};
use crate::support::sync::every;

const DELAY_SECONDS: f64 = 1.0;
const CATALOGS_AT_ONCE: usize = 16;
/// After this many events, or pages while Redis has time to spare, feedback does not wait for the delay.
const MANY_EVENTS: usize = 512;
const MANY_PAGES: u64 = 16;
/// What counting an item as shown costs, against reading one.
const TOKENS_PER_ITEM: usize = 3;

impl Feeds {
    /// Under a manual clock nothing happens by itself. Feedback, reports and exports then do this work.
    pub(super) fn start_upkeep(self: &Arc<Self>) {
        if !self.store.db.clock.is_manual() {
            every(Duration::from_millis(250), self, async |feeds| {
                feeds.flush_older_than(DELAY_SECONDS).await
            });
        }
    }

    /// Gives a feed its id, and counts its items as shown.
    pub(super) fn show(&self, name: &str, options: &FeedOptions, stamp: Stamp, feed: &mut Feed) {
        let ids: Vec<_> = feed.items().map(|item| Fingerprint::of(&item.id)).collect();
        feed.page = Some(PageId::new(stamp, ids.iter().copied()));
        let page = (stamp, options.variant_label(), self.now());
        self.backlog
            .change(name, self.store.db.clock.ticks(), |pending| {
                pending
                    .impressions
                    .add_page(page, &ids, &feed.exposures, &mut rand::rng());
            });
    }

    /// Notes that events are about to be counted. The pages that led to them go first if they can.
    pub(super) async fn before_events(&self, name: &str, events: usize) {
        let now = self.store.db.clock.ticks();
        let is_due = self.backlog.change(name, now, |pending| {
            pending.events += events;
            let pages = pending.impressions.pages();
            pending.events >= MANY_EVENTS
                || (pages > 0 && now - pending.since >= DELAY_SECONDS)
                || (pages >= MANY_PAGES && !self.learned.early_refreshes.is_empty())
        });
        if is_due {
            Box::pin(self.flush(name)).await;
            self.backlog
                .change(name, now, |pending| pending.events += events);
        }
    }

    pub(crate) async fn flush_older_than(&self, seconds: f64) {
        let names = self
            .backlog
            .catalogs_from_before(self.store.db.clock.ticks() - seconds);
        let flush = |name: String| async move { self.flush(&name).await };
        stream::iter(names)
            .for_each_concurrent(CATALOGS_AT_ONCE, flush)
            .await;
    }

    /// Writes what is held back for a catalog. A failure loses a second's pages, which is better than
    /// counting them twice, or than failing the request that happened to come by.
    pub(super) async fn flush(&self, name: &str) {
        if let Err(error) = self.try_flush(name).await {
            tracing::debug!("cannot count the pages of a catalog: {error}");
        }
    }

    async fn try_flush(&self, name: &str) -> Result<()> {
        let _turn = self.backlog.turn(name).await;
        let Some(pending) = self.backlog.take(name) else {
            return Ok(());
        };
        if pending.impressions.pages() > 0 {
            self.learned
                .early_refreshes
                .take(TOKENS_PER_ITEM * pending.impressions.items.len());
            self.store
                .count_impressions(name, pending.impressions)
                .await?;
            self.learned.cache.expire(name);
        }
        self.merge_ranker(name).await?;
        let catalog = self.catalogs.get(name).await?;
        self.store.sweep(name, &catalog).await
    }
}
