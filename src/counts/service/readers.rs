//! Getting a reading of a distribution: from the cache, or by a fetch that concurrent readers share.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use foldhash::HashMap;
use futures_util::future::try_join_all;

use super::shared::SharedReading;
use crate::counts::model::Selection;
use crate::counts::store::{CountStore, DrawToStore, Fetched, WantedBins};
use crate::error::{Error, Result};
use crate::limits;
use crate::redis::keys::Kind;
use crate::redis::routing::Watch;
use crate::support::cache::Cache;
use crate::support::coalescer::Coalescer;
use crate::support::memory::Budget;
use crate::support::seeds::Seeds;
use crate::support::sync::{OnAbort, compute};

/// Larger groups save little more, and a write to any member makes the whole group start again.
const NAMES_PER_GROUP: usize = 16;

/// What one shared fetch gave.
#[derive(Clone)]
enum FetchOutcome {
    Missing,
    Counts(Arc<SharedReading>),
    /// The distribution is too large to fetch in one call, and must be scanned.
    TooLarge,
}

/// A distribution's name, and whether expected counts were asked for.
type ReadKey = (String, bool);
type Outcomes = HashMap<String, FetchOutcome>;

pub(crate) struct Readers {
    store: Arc<CountStore>,
    memory: Budget,
    seeds: Arc<Seeds>,
    fetches: Coalescer<ReadKey, Selection, FetchOutcome>,
    /// How many fetches are under way.
    under_way: AtomicUsize,
    /// Gathers the fetches of different names, by whether expected counts were asked for.
    together: Coalescer<bool, String, Arc<Outcomes>>,
    /// Scans are kept apart from fetches, so that reading all of a large distribution does not
    /// hold up a read of its top ten.
    scans: Coalescer<ReadKey, (), Option<Arc<SharedReading>>>,
    /// One cache for drawn readings, then one for expected ones.
    caches: [Cache<Option<Arc<SharedReading>>>; 2],
}

impl Readers {
    pub(super) fn new(store: Arc<CountStore>, budget: &Budget, seeds: Arc<Seeds>) -> Arc<Self> {
        Arc::new(Self {
            store,
            memory: budget.clone(),
            seeds,
            fetches: Coalescer::default(),
            under_way: AtomicUsize::new(0),
            together: Coalescer::default(),
            scans: Coalescer::default(),
            caches: [(); 2].map(|()| Cache::new(budget)),
        })
    }

    pub(super) fn invalidate(&self, name: &str) {
        self.caches.iter().for_each(|cache| cache.invalidate(name));
    }

    /// A reading that covers `selection`. It may be of a distribution that has just faded away.
    pub(crate) async fn reading(
        self: &Arc<Self>,
        name: &str,
        selection: &Selection,
        expected: bool,
        max_age: Duration,
    ) -> Result<Option<Arc<SharedReading>>> {
        limits::check_name("distribution", name)?;
        if max_age.is_zero() {
            return self.fresh_reading(name, selection, expected).await;
        }
        let cache = &self.caches[usize::from(expected)];
        let ticks = self.store.db.clock.ticks();
        if let Some(cached) = cache.fresh(name, ticks, max_age.as_secs_f64())
            && cached
                .as_ref()
                .is_none_or(|shared| shared.reading.covers(selection))
        {
            return Ok(cached);
        }
        let stamp = cache.stamp(name, ticks);
        let fresh = self.fresh_reading(name, selection, expected).await?;
        cache.insert(name, fresh.clone(), stamp);
        Ok(fresh)
    }

    async fn fresh_reading(
        self: &Arc<Self>,
        name: &str,
        selection: &Selection,
        expected: bool,
    ) -> Result<Option<Arc<SharedReading>>> {
        let readers = self.clone();
        let fetch = move |key, selections| readers.clone().fetch(key, selections);
        match self
            .fetches
            .join((name.to_owned(), expected), selection.clone(), fetch)
            .await?
        {
            FetchOutcome::Missing => Ok(None),
            FetchOutcome::Counts(shared) if shared.reading.covers(selection) => Ok(Some(shared)),
            FetchOutcome::Counts(_) | FetchOutcome::TooLarge => {
                let readers = self.clone();
                let scan = move |key, _| readers.clone().scan(key);
                self.scans.join((name.to_owned(), expected), (), scan).await
            }
        }
    }

    async fn fetch(
        self: Arc<Self>,
        (name, expected): ReadKey,
        selections: Vec<Selection>,
    ) -> Result<FetchOutcome> {
        // A fetch that has Redis to itself goes at once. Others are gathered while it is under way.
        let under_way = &self.under_way;
        let others = under_way.fetch_add(1, Ordering::Relaxed);
        // The guard is never finished, so the count goes down however the fetch ends.
        let _counted = OnAbort::new(|| {
            under_way.fetch_sub(1, Ordering::Relaxed);
        });
        if others > 0 && self.store.can_fetch_together().await? {
            let readers = self.clone();
            let round = move |expected, names| readers.clone().fetch_together(expected, names);
            let together = self.together.join(expected, name.clone(), round);
            if let Some(outcome) = together.await?.get(&name) {
                return Ok(outcome.clone());
            }
        }
        // Boxed, so that the task of a fetch that is done in a group stays small.
        Box::pin(self.fetch_alone(&name, union(selections), expected)).await
    }

    async fn fetch_alone(
        &self,
        name: &str,
        want: Option<WantedBins>,
        expected: bool,
    ) -> Result<FetchOutcome> {
        let (fetched, watch) = self.store.fetch(name, want, !expected).await?;
        let (mut outcomes, _) = self
            .draw_and_store([(name, fetched)], expected, watch)
            .await;
        Ok(outcomes
            .pop()
            .map_or(FetchOutcome::Missing, |(_, outcome)| outcome))
    }

    /// Fetches distributions that are being read at the same time, a group in each call. A name
    /// that is not in the answer must be fetched alone.
    async fn fetch_together(
        self: Arc<Self>,
        expected: bool,
        names: Vec<String>,
    ) -> Result<Arc<Outcomes>> {
        let readers = &self;
        let groups = names.chunks(NAMES_PER_GROUP).map(|names| async move {
            let (fetched, watch) = readers.store.fetch_together(names, !expected).await?;
            let small = names
                .iter()
                .zip(fetched)
                .filter_map(|(name, fetched)| Some((&**name, fetched?)));
            // A write to one of them drops the draws of all. Those are then not shown, or one busy
            // distribution would keep the idle ones beside it from ever storing a draw.
            Ok::<_, Error>(match readers.draw_and_store(small, expected, watch).await {
                (outcomes, true) => outcomes,
                (_, false) => Vec::new(),
            })
        });
        let found = try_join_all(groups).await?.into_iter().flatten();
        Ok(Arc::new(
            found
                .map(|(name, outcome)| (name.to_owned(), outcome))
                .collect(),
        ))
    }

    /// Turns what was fetched into readings. Draws are stored before they are shown, so that the
    /// next read continues from them. It also returns false if a write got in first.
    async fn draw_and_store<'a>(
        &self,
        fetched: impl IntoIterator<Item = (&'a str, Fetched)>,
        expected: bool,
        watch: Option<Watch>,
    ) -> (Vec<(&'a str, FetchOutcome)>, bool) {
        let counts =
            |reading| FetchOutcome::Counts(SharedReading::new(reading, self.memory.reservation()));
        let mut outcomes = Vec::new();
        let mut to_store = Vec::new();
        for (name, fetched) in fetched {
            let outcome = match fetched {
                Fetched::Missing => FetchOutcome::Missing,
                Fetched::Header(_) => FetchOutcome::TooLarge,
                Fetched::Part(part) => {
                    let rounded = part.header.is_drawn(expected);
                    counts(part.into_reading(rounded))
                }
                Fetched::Whole(stored, _) if !stored.header.is_drawn(expected) => {
                    counts(stored.into_reading(false))
                }
                // A linear draw is stored in the scores, which paged work needs to stay as they are.
                Fetched::Whole(stored, basis)
                    if basis.header.has_unfinished_work()
                        && stored.header.policy.linear.is_some() =>
                {
                    counts(stored.into_reading(true))
                }
                Fetched::Whole(stored, basis) => {
                    let (reading, update) = stored.draw(&basis.luck, &mut self.seeds.rng(None));
                    to_store.extend(update.map(|update| DrawToStore {
                        name,
                        fetched: basis.header,
                        update,
                    }));
                    counts(reading)
                }
            };
            outcomes.push((name, outcome));
        }
        let is_current = match watch {
            Some(watch) => self.store.write_back(watch, &to_store).await,
            None => true,
        };
        (outcomes, is_current)
    }

    async fn scan(
        self: Arc<Self>,
        (name, expected): ReadKey,
    ) -> Result<Option<Arc<SharedReading>>> {
        let memory = self.memory.reservation();
        let Some(stored) = self.store.scan(Kind::Distribution, &name, &memory).await? else {
            return Ok(None);
        };
        let rounded = stored.header.is_drawn(expected);
        let size = stored.scores.len();
        compute(size, move || {
            Some(SharedReading::new(stored.into_reading(rounded), memory))
        })
        .await
    }
}

/// The bins to fetch for these readers, should the distribution be large. A reader whose bins do
/// not fit in one call is left out, and falls back on a scan.
fn union(selections: Vec<Selection>) -> Option<WantedBins> {
    let mut union: Option<WantedBins> = None;
    for selection in selections.into_iter().filter(|one| !one.is_whole()) {
        let want = union.get_or_insert_default();
        let top = selection.top.unwrap_or(0);
        let new: Vec<String> = if want.named == selection.named {
            Vec::new()
        } else {
            selection.named
        };
        let fits = |named: &[String]| {
            let bytes = named.iter().chain(&new).map(String::len).sum::<usize>();
            named.len() + new.len() <= WantedBins::MOST_NAMED
                && bytes <= WantedBins::MOST_NAMED_BYTES
        };
        if !fits(&want.named) {
            want.named.sort_unstable();
            want.named.dedup();
        }
        if top <= WantedBins::MOST_TOP && fits(&want.named) {
            want.top = want.top.max(top);
            want.named.extend(new);
        }
    }
    union
}
