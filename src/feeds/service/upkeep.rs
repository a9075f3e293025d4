//! What an instance holds back for about a second, so that a feed never waits to be counted.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use foldhash::HashMap;
use futures_util::{StreamExt, stream};

use super::Feeds;
use crate::error::Result;
use crate::feeds::model::learning::{Impressions, PageId, Stamp};
use crate::feeds::model::{Feed, FeedOptions, Fingerprint};
use crate::support::memory::Charge;
use crate::support::sync::{every, lock};

const DELAY_SECONDS: f64 = 1.0;
const CATALOGS_AT_ONCE: usize = 16;
/// After this many events, or pages while Redis has time to spare, feedback does not wait for the delay.
const MANY_EVENTS: usize = 512;
const MANY_PAGES: u64 = 16;
/// What counting an item as shown costs, against reading one.
const TOKENS_PER_ITEM: usize = 3;

/// By catalog.
#[derive(Default)]
pub(super) struct Backlog(Mutex<HashMap<String, Pending>>);

struct Pending {
    since: f64,
    impressions: Impressions,
    events: usize,
    charge: Charge,
}

impl Feeds {
    pub(super) fn start_upkeep(self: &Arc<Self>) {
        every(Duration::from_millis(250), self, async |feeds| {
            feeds.flush_older_than(DELAY_SECONDS).await
        });
    }

    fn with_pending<T>(&self, name: &str, change: impl FnOnce(&mut Pending) -> T) -> T {
        let mut backlog = lock(&self.backlog.0);
        if let Some(pending) = backlog.get_mut(name) {
            return change(pending);
        }
        change(backlog.entry(name.to_owned()).or_insert(Pending {
            since: self.store.db.clock.ticks(),
            impressions: Impressions::default(),
            events: 0,
            charge: self.memory.charge(size_of::<Pending>() + name.len()),
        }))
    }

    /// Gives a feed its id, and counts its items as shown.
    pub(super) fn show(&self, name: &str, options: &FeedOptions, stamp: Stamp, feed: &mut Feed) {
        let ids: Vec<_> = feed.items().map(|item| Fingerprint::of(&item.id)).collect();
        feed.page = Some(PageId::new(stamp, ids.iter().copied()));
        let page = (stamp, options.variant_label(), self.now());
        self.with_pending(name, |pending| {
            let before = pending.impressions.heap_bytes();
            pending
                .impressions
                .add_page(page, &ids, &feed.exposures, &mut rand::rng());
            let after = pending.impressions.heap_bytes();
            if after > before {
                pending.charge.add(after - before);
            }
        });
    }

    /// Notes that events are about to be counted. The pages that led to them go first if they can.
    pub(super) async fn before_events(&self, name: &str, events: usize) -> Result<()> {
        let now = self.store.db.clock.ticks();
        let is_due = self.with_pending(name, |pending| {
            pending.events += events;
            let pages = pending.impressions.pages();
            pending.events >= MANY_EVENTS
                || (pages > 0 && now - pending.since >= DELAY_SECONDS)
                || (pages >= MANY_PAGES && !self.learned.early_refreshes.is_empty())
        });
        if is_due {
            self.flush(name).await?;
            self.with_pending(name, |pending| pending.events += events);
        }
        Ok(())
    }

    /// A failure loses a second's pages, which is better than counting them twice.
    pub(crate) async fn flush_older_than(&self, seconds: f64) {
        let now = self.store.db.clock.ticks();
        let due = |(name, pending): (&String, &Pending)| {
            (now - pending.since >= seconds).then(|| name.clone())
        };
        let names: Vec<_> = lock(&self.backlog.0).iter().filter_map(due).collect();
        let flush = |name: String| async move {
            if let Err(error) = self.flush(&name).await {
                tracing::debug!("cannot count the pages of a catalog: {error}");
            }
        };
        stream::iter(names)
            .for_each_concurrent(CATALOGS_AT_ONCE, flush)
            .await;
    }

    /// Writes what is held back for a catalog. A flush that is under way is waited for.
    pub(super) async fn flush(&self, name: &str) -> Result<()> {
        let _turn = self.flushes[Fingerprint::of(name).0 as usize % self.flushes.len()]
            .lock()
            .await;
        let Some(pending) = lock(&self.backlog.0).remove(name) else {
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

    /// Forgets the pages of a catalog that is deleted, so that they do not count in one of the same name.
    pub(super) fn drop_pending(&self, name: &str) {
        lock(&self.backlog.0).remove(name);
    }
}
