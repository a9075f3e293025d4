//! Feeds for a viewer: drawn from this instance's copy of what they were served, then recorded.

use std::sync::Arc;
use std::time::Instant;

use foldhash::HashSet;
use tokio::sync::{Mutex, OwnedMutexGuard, oneshot};

use super::drawing::{Attempt, Draw, FeedSource};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::feeds::model::{Feed, Key, Served};
use crate::feeds::service::Feeds;
use crate::feeds::store::viewers::{
    KeptPage, RecordCall, RecordReply, Recorded, ServedPage, ViewerCopy,
};
use crate::limits::check_name;
use crate::support::coalescer::Coalescer;
use crate::support::memory::{Budget, Cacheable, Charge, Lru};
use crate::support::sync::stopping;

/// A page is drawn again whenever the copy of the viewer turns out to have been incomplete. After
/// this many draws another instance is evidently serving the same viewer, and could go on winning.
/// The page is then recorded anyway, and only the items that the other took are drawn again.
const STRICT_DRAWS: usize = 4;
const MOST_DRAWS: usize = 100;
/// What a viewer takes in the cache besides the items of their log.
const BYTES_PER_VIEWER: usize = size_of::<Mutex<Viewer>>() + size_of::<Charge>() + 32;

/// The viewers that this instance has served lately.
pub(crate) struct Viewers {
    /// By the key of the viewer's id, so that memory holds no name that outlives an erasure.
    cache: Lru<Key, Cached>,
    /// The pages that wait for one primary are recorded in one round trip.
    records: Coalescer<usize, (RecordCall, oneshot::Sender<Result<RecordReply>>), ()>,
}

#[derive(Clone)]
struct Cached {
    /// One viewer's feeds take turns, so on one instance they never draw the same item.
    viewer: Arc<Mutex<Viewer>>,
    charge: Arc<Charge>,
}

struct Viewer {
    copy: ViewerCopy,
    /// When a feed of theirs last found Redis away, and its error.
    outage: Option<(Instant, Error)>,
}

impl Cached {
    fn new(budget: &Budget) -> Self {
        let charge = Arc::new(budget.charge(0));
        let viewer = Viewer {
            copy: ViewerCopy::new(charge.clone()),
            outage: None,
        };
        let viewer = Arc::new(Mutex::new(viewer));
        Self { viewer, charge }
    }
}

impl Cacheable for Cached {
    fn charge(&self) -> Option<&Charge> {
        Some(&self.charge)
    }
}

impl Viewers {
    pub(crate) fn new(budget: &Budget) -> Self {
        Self {
            cache: Lru::new(budget),
            records: Coalescer::default(),
        }
    }
}

/// One feed's turn with its viewer, in the catalog with this key.
struct Turn(OwnedMutexGuard<Viewer>, Key);

impl AsMut<Served> for Turn {
    fn as_mut(&mut self) -> &mut Served {
        self.0.copy.served(self.1)
    }
}

/// What came of trying to record a page.
enum Outcome {
    Done,
    /// The page has been cut to what was recorded, and the rest must be drawn again.
    Unfinished,
    /// The request is a repeat of one that got this page.
    Repeat(KeptPage),
}

impl Feeds {
    pub(crate) async fn forget_viewer(&self, viewer: &str) -> Result<bool> {
        check_name("viewer", viewer)?;
        self.viewers.cache.remove(&Key::of(viewer));
        self.store.forget_viewer(viewer).await
    }

    pub(super) async fn feed_for_viewer(
        self: &Arc<Self>,
        viewer: &str,
        source: &mut FeedSource<'_>,
    ) -> Result<Feed> {
        let (cache, key, arrived) = (&self.viewers.cache, Key::of(viewer), Instant::now());
        let cached = cache.get_or_insert(key, BYTES_PER_VIEWER, || Cached::new(&self.memory));
        let state = cached.viewer.lock_owned().await;
        // Feeds that queued behind an outage fail at once, instead of each waiting for a timeout.
        if let Some((_, error)) = state.outage.as_ref().filter(|(time, _)| *time > arrived) {
            return Err(Error::unavailable(error.to_string()));
        }
        // The viewer's index can follow the catalog only forwards, and the feed before this one may
        // have had a later copy.
        self.catalogs.advance(source.name, &mut source.catalog);

        let (feed, Turn(mut state, _)) = self
            .serve(viewer, source, Turn(state, Key::of(source.name)))
            .await?;
        let outage = feed.as_ref().err().filter(|error| error.is_outage());
        state.outage = outage.map(|error| (Instant::now(), error.clone()));
        // With no room the viewer has been evicted, and is freed when this feed returns.
        let _ = state.copy.recount();
        feed
    }

    /// Draws and records until the page is settled. The outer error is for a service that stops.
    async fn serve(
        self: &Arc<Self>,
        viewer: &str,
        source: &mut FeedSource<'_>,
        mut turn: Turn,
    ) -> Result<(Result<Feed>, Turn)> {
        let options = source.options;
        let mut page = ServedPage {
            viewer,
            catalog: source.name,
            seen_for: options.seen_for,
            items: &[],
            anyway: false,
            request: source.request,
            kept: None,
        };
        let mut settled = Feed::new(&source.catalog, Vec::new(), 0);
        let failure = |error: Error, settled: &Feed| match settled.items.is_empty() {
            true => Err(error),
            false => Err(error.after_partial_write()),
        };
        for draws in 0..MOST_DRAWS {
            let draw = match self.prepare_for(&page, source, &mut turn).await {
                Ok(draw) => draw,
                Err(error) => return Ok((failure(error, &settled), turn)),
            };
            // What is kept for a repeat must be the whole page, so such a page is never topped up.
            page.anyway = draws >= STRICT_DRAWS && page.request.is_none();
            let since = self.now() - options.seen_for.as_secs_f64();
            let attempt = Attempt {
                draw,
                holder: turn,
                since,
                settled: settled.items.clone(),
                // Two instances that raced with one seed would keep drawing the same items.
                rng: self
                    .seeds
                    .rng(options.seed.filter(|_| draws < STRICT_DRAWS)),
            };
            let (recorded, start) = (settled.items.len(), settled);
            (settled, turn) = attempt.run(&self.memory).await?;
            // The draw may have built an index of what the viewer was served.
            if let Err(error) = turn.0.copy.recount() {
                return Ok((failure(error, &start), turn));
            }
            settled.prepend(start);

            let copy = &mut turn.0.copy;
            let outcome = match options.record && settled.items.len() > recorded {
                true => {
                    self.record_rest(page, copy, &mut settled, (recorded, since))
                        .await
                }
                false => {
                    self.confirm_viewer(page, copy, &mut settled, recorded)
                        .await
                }
            };
            let feed = match outcome {
                Ok(Outcome::Unfinished) => continue,
                Ok(Outcome::Done) => Ok(settled),
                Ok(Outcome::Repeat(kept)) => source.repeat(&kept, settled, self.now()),
                Err(error) => failure(error, &settled),
            };
            return Ok((feed, turn));
        }
        let message = format!(
            "viewer {} has too many feeds under way at once",
            quoted(viewer)
        );
        Ok((failure(Error::unavailable(message), &settled), turn))
    }

    async fn prepare_for(
        self: &Arc<Self>,
        page: &ServedPage<'_>,
        source: &mut FeedSource<'_>,
        turn: &mut Turn,
    ) -> Result<Draw> {
        let Turn(viewer, catalog) = turn;
        // A viewer whom this instance has not read yet probably has a profile, and a draw without it would be wasted.
        if !viewer.copy.is_read && source.has_feedback() {
            Box::pin(self.store.confirm(page, &mut viewer.copy)).await?;
        }
        let profile = (viewer.copy.profile(*catalog)).filter(|known| !known.preferences.is_empty());
        self.prepare(source, profile.cloned()).await
    }

    /// With nothing to record, the viewer may still have changed, or been erased, elsewhere.
    async fn confirm_viewer(
        &self,
        page: ServedPage<'_>,
        copy: &mut ViewerCopy,
        feed: &mut Feed,
        recorded: usize,
    ) -> Result<Outcome> {
        if page.anyway {
            return Ok(Outcome::Done);
        }
        let confirmed = Box::pin(self.store.confirm(&page, copy)).await;
        if !matches!(confirmed, Ok(Recorded::Yes)) {
            feed.retain(|place, _| place < recorded);
        }
        Ok(match confirmed? {
            Recorded::Yes => Outcome::Done,
            Recorded::Before(kept) => Outcome::Repeat(kept),
            Recorded::No | Recorded::After(_) => Outcome::Unfinished,
        })
    }

    /// Records the items of a feed after the first `recorded`, and takes out those that it could not.
    async fn record_rest(
        &self,
        page: ServedPage<'_>,
        copy: &mut ViewerCopy,
        feed: &mut Feed,
        (mut recorded, since): (usize, f64),
    ) -> Result<Outcome> {
        let kept = page.request.map(|_| KeptPage::of(feed));
        loop {
            let items = ServedPage::fitting(&feed.items[recorded..]);
            let end = recorded + items.len();
            let is_last = end == feed.items.len();
            let part = ServedPage {
                items,
                kept: kept.as_ref().filter(|_| is_last),
                ..page
            };
            match (self
                .store
                .record(&part, copy, |call| self.send_with_others(call)))
            .await
            {
                Ok(Recorded::Yes) if is_last => return Ok(Outcome::Done),
                Ok(Recorded::Yes) => recorded = end,
                Ok(Recorded::Before(kept)) => return Ok(Outcome::Repeat(kept)),
                Ok(Recorded::After(missed)) => {
                    let served = copy.served(Key::of(page.catalog));
                    let taken: HashSet<Key> = served.keys_at(missed, since).collect();
                    feed.retain(|place, item| {
                        place < recorded || place < end && !taken.contains(&Key::of(&item.id))
                    });
                    return Ok(Outcome::Unfinished);
                }
                not_recorded => {
                    feed.retain(|place, _| place < recorded);
                    return not_recorded.map(|_| Outcome::Unfinished);
                }
            }
        }
    }

    async fn send_with_others(&self, call: RecordCall) -> Result<RecordReply> {
        let (store, (sender, mut reply)) = (self.store.clone(), oneshot::channel());
        let round = move |_, waiting: Vec<(RecordCall, oneshot::Sender<_>)>| {
            let store = store.clone();
            async move {
                let (calls, senders): (Vec<_>, Vec<_>) = waiting.into_iter().unzip();
                let replies = store.send_records(calls).await;
                // An error from the round fails those who queued behind it.
                let outcome = match replies.first() {
                    Some(Err(error)) if replies.iter().all(Result::is_err) => {
                        Err(Error::unavailable(error.to_string()))
                    }
                    _ => Ok(()),
                };
                for (sender, reply) in senders.into_iter().zip(replies) {
                    let _ = sender.send(reply);
                }
                outcome
            }
        };
        let records = &self.viewers.records;
        let outcome = records.join(call.primary, (call, sender), round).await;
        let unsent = |_| outcome.and(Err(stopping(ErrorKind::Unavailable)));
        reply.try_recv().unwrap_or_else(unsent)
    }
}
