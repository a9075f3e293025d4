//! Feeds for a viewer: drawn from the cache of what they were served, then recorded.

use std::sync::Arc;

use foldhash::HashSet;

use super::Feeds;
use super::cache::LockedViewer;
use super::drawing::{Attempt, Draw, FeedSource};
use crate::error::{Error, Result, quoted};
use crate::feeds::model::{Feed, Key, Warning};
use crate::feeds::store::viewers::{CachedViewer, KeptPage, Recorded, ServedPage};
use crate::limits::check_name;

/// A page is drawn again whenever the cached viewer turns out to have been incomplete. After
/// this many draws another instance is evidently serving the same viewer, and could go on winning.
/// The page is then recorded anyway, and only the items that the other took are drawn again.
const STRICT_DRAWS: usize = 4;
const MOST_DRAWS: usize = 100;

/// What came of trying to record a page.
enum PageOutcome {
    Done,
    /// The page has been cut to what was recorded, and the rest must be drawn again.
    Unfinished,
    /// The request is a repeat of one that got this page.
    Repeat(KeptPage),
}

impl Feeds {
    pub(crate) async fn forget_viewer(&self, viewer: &str) -> Result<bool> {
        check_name("viewer", viewer)?;
        self.viewers.remove(viewer);
        self.store.forget_viewer(viewer).await
    }

    /// Draws and records until the whole page is recorded.
    pub(super) async fn feed_for_viewer(
        &self,
        viewer: &str,
        source: &mut FeedSource<'_>,
    ) -> Result<Feed> {
        let mut locked = self.viewers.lock(viewer, source.name).await?;
        let _under_way = self.helpers.count_feed();
        // The viewer's index can follow the catalog only forwards, and the feed before this one may
        // have had a later snapshot. The source's weights fit only one with the same groups.
        if let Some(latest) = self.catalogs.latest(source.name)
            && Arc::ptr_eq(&latest.categories, &source.catalog.categories)
        {
            source.catalog = latest;
        }

        let options = source.options;
        let mut page = ServedPage {
            viewer,
            catalog: source.name,
            stamp: source.stamp,
            seen_for: options.seen_for,
            items: &[],
            anyway: false,
            request: source.request,
            kept: None,
        };
        let mut feed = Feed::new(&source.catalog, Vec::new(), 0);
        for draws in 0..MOST_DRAWS {
            let draw = match self.prepare_for_viewer(&page, source, &mut locked).await {
                Ok(draw) => draw,
                Err(error) => return locked.unlock(failure(error, &feed)),
            };
            // What is kept for a repeat must be the whole page, so such a page is never topped up.
            page.anyway = draws >= STRICT_DRAWS && page.request.is_none();
            // Two instances that raced with one seed would keep drawing the same items.
            let seed = options.seed.filter(|_| draws < STRICT_DRAWS);
            let since = self.now() - options.seen_for.as_secs_f64();
            let attempt = Attempt {
                draw,
                holder: locked,
                since,
                settled: feed.items.clone(),
                rng: self.seeds.rng(seed),
            };
            let start = feed;
            (feed, locked) = attempt.run(self).await?;
            // The draw may have built an index of what the viewer was served.
            if let Err(error) = locked.cached().recount() {
                return locked.unlock(failure(error, &start));
            }
            let recorded = start.items.len();
            feed.prepend(start);
            let is_recycling = options
                .rules
                .recycle
                .or(source.rules.policy.defaults.recycle)
                == Some(true);
            if feed.items.len() < options.k
                && feed.remaining == 0
                && !is_recycling
                && locked.as_mut().has_any_since(since)
            {
                let problem = "has no more items that fit this request and that this viewer was not served lately; with recycle=true, those fill the page";
                feed.warnings.push(Warning::about(
                    "ran_out",
                    "the catalog",
                    source.name,
                    problem,
                ));
            }

            let cached = locked.cached();
            let outcome = if options.record && feed.items.len() > recorded {
                self.record_rest(page, cached, &mut feed, recorded, since)
                    .await
            } else {
                self.confirm_viewer(page, cached, &mut feed, recorded).await
            };
            let finished = match outcome {
                Ok(PageOutcome::Unfinished) => continue,
                Ok(PageOutcome::Done) => Ok(feed),
                Ok(PageOutcome::Repeat(kept)) => source.repeat(&kept, feed, self.now()),
                Err(error) => failure(error, &feed),
            };
            return locked.unlock(finished);
        }
        let viewer = quoted(viewer);
        let message = format!("viewer {viewer} has too many feeds under way at once");
        locked.unlock(failure(Error::unavailable(message), &feed))
    }

    async fn prepare_for_viewer(
        &self,
        page: &ServedPage<'_>,
        source: &mut FeedSource<'_>,
        locked: &mut LockedViewer,
    ) -> Result<Draw> {
        // A viewer whom this instance has not read yet probably has a profile, and a draw without it
        // would be wasted.
        if !locked.cached().is_read && source.rules.has_feedback {
            Box::pin(self.store.confirm(page, locked.cached())).await?;
        }
        self.prepare(source, locked.profile()).await
    }

    /// With nothing to record, the viewer may still have changed, or been erased, elsewhere.
    async fn confirm_viewer(
        &self,
        page: ServedPage<'_>,
        cached: &mut CachedViewer,
        feed: &mut Feed,
        recorded: usize,
    ) -> Result<PageOutcome> {
        if page.anyway {
            return Ok(PageOutcome::Done);
        }
        let confirmed = Box::pin(self.store.confirm(&page, cached)).await;
        if !matches!(confirmed, Ok(Recorded::Yes)) {
            feed.truncate(recorded);
        }
        Ok(match confirmed? {
            Recorded::Yes => PageOutcome::Done,
            Recorded::Repeat(kept) => PageOutcome::Repeat(kept),
            Recorded::No | Recorded::Late(_) => PageOutcome::Unfinished,
        })
    }

    /// Records the items of a feed after the first `recorded`, and takes out those that it could not.
    async fn record_rest(
        &self,
        page: ServedPage<'_>,
        cached: &mut CachedViewer,
        feed: &mut Feed,
        mut recorded: usize,
        since: f64,
    ) -> Result<PageOutcome> {
        let kept = page.request.map(|_| KeptPage::of(feed, page.stamp));
        loop {
            let items = ServedPage::fitting(&feed.items[recorded..]);
            let end = recorded + items.len();
            let is_last = end == feed.items.len();
            let part = ServedPage {
                items,
                kept: kept.as_ref().filter(|_| is_last),
                ..page
            };
            match self.store.record(&part, cached).await {
                Ok(Recorded::Yes) if is_last => return Ok(PageOutcome::Done),
                Ok(Recorded::Yes) => recorded = end,
                Ok(Recorded::Repeat(kept)) => return Ok(PageOutcome::Repeat(kept)),
                Ok(Recorded::Late(missed)) => {
                    let served = cached.served(Key::of(page.catalog));
                    let taken: HashSet<Key> = served.keys_at(missed, since).collect();
                    feed.truncate(end);
                    feed.retain(|index, item| {
                        index < recorded || !taken.contains(&Key::of(&item.id))
                    });
                    return Ok(PageOutcome::Unfinished);
                }
                not_recorded => {
                    feed.truncate(recorded);
                    return not_recorded.map(|_| PageOutcome::Unfinished);
                }
            }
        }
    }
}

/// The failure of a feed of which the items in `recorded` have been recorded.
fn failure(error: Error, recorded: &Feed) -> Result<Feed> {
    if recorded.items.is_empty() {
        return Err(error);
    }
    Err(error.after_partial_write())
}
