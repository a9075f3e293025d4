//! Reading distributions. Concurrent readers of one share a fetch, a draw and an encoded body.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::OnceCell;

use super::Service;
use super::cache::Cache;
use super::rounds::Rounds;
use crate::counts::{Bin, Distribution, Reading, Selection};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::limits::{self, MIB};
use crate::policy::Decay;
use crate::sampling::DistinctReservoir;
use crate::store::{Fetched, Kind, Want};
use crate::sync::{compute, lock};
use crate::wire::to_json;

const CACHE_BYTES: usize = 64 * MIB;
/// How many different selections of one reading keep their encoded body.
const BODIES_KEPT: usize = 2;

/// What to read of a distribution. By default: every bin, fresh, under its own law of decay.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ReadOptions {
    pub(crate) selection: Selection,
    expected: bool,
    /// Whether whole counts were asked for by name, and no others will do.
    pub(crate) needs_poisson: bool,
    max_age: Duration,
}

impl ReadOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads only the `count` largest bins, and any that are named.
    pub fn top(mut self, count: usize) -> Self {
        self.selection.top = Some(count);
        self
    }

    /// Names a bin to read; up to 1,000. One that is unknown has a count of 0.
    pub fn bin(mut self, bin: impl Into<String>) -> Self {
        self.selection.named.push(bin.into());
        self
    }

    /// Reads expected counts, which draws and stores nothing.
    pub fn expected(mut self) -> Self {
        self.expected = true;
        self
    }

    /// Accepts an answer that this service fetched up to so long ago.
    pub fn max_age(mut self, age: Duration) -> Self {
        self.max_age = age;
        self
    }

    fn check(&self) -> Result<()> {
        let named = &self.selection.named;
        limits::check_repeats("bin", named.len(), limits::NAMED_BINS)?;
        named.iter().try_for_each(|bin| limits::check_bin(bin))
    }
}

/// A reading, with the bodies that were encoded from it.
pub(crate) struct Shared {
    pub reading: Reading,
    bodies: Mutex<Vec<(Selection, Arc<OnceCell<Bytes>>)>>,
}

/// What one fetch gave.
#[derive(Clone)]
enum Found {
    Nothing,
    Counts(Arc<Shared>),
    TooLarge,
}

/// A name, and whether expected counts were asked for.
type Question = (String, bool);

pub(super) struct Readers {
    fetches: Rounds<Question, Selection, Found>,
    /// Apart, so that reading all of a large distribution does not hold up its top ten.
    scans: Rounds<Question, (), Option<Arc<Shared>>>,
    /// Drawn readings, then expected ones.
    caches: [Cache<Option<Arc<Shared>>>; 2],
}

impl Readers {
    pub(super) fn new() -> Self {
        Self {
            fetches: Rounds::default(),
            scans: Rounds::default(),
            caches: [(); 2].map(|()| Cache::new(CACHE_BYTES)),
        }
    }

    pub(super) fn outdate(&self, name: &str) {
        self.caches.iter().for_each(|cache| cache.outdate(name));
    }
}

impl Shared {
    fn new(reading: Reading) -> Arc<Self> {
        let bodies = Mutex::default();
        Arc::new(Self { reading, bodies })
    }

    fn body_cell(&self, selection: &Selection) -> Arc<OnceCell<Bytes>> {
        let mut bodies = lock(&self.bodies);
        if let Some((_, cell)) = bodies.iter().find(|(other, _)| other == selection) {
            return cell.clone();
        }
        let cell = Arc::<OnceCell<Bytes>>::default();
        if bodies.len() < BODIES_KEPT {
            bodies.push((selection.clone(), cell.clone()));
        }
        cell
    }

    /// Works on the bins that a selection names, off the async threads if they are many.
    async fn select<T: Send + 'static>(
        self: Arc<Self>,
        name: &str,
        selection: &Selection,
        finish: fn(Distribution) -> T,
    ) -> Result<T> {
        let size = self.reading.counts.len();
        let (name, selection) = (name.to_owned(), selection.clone());
        compute(size, move || finish(self.reading.select(&name, &selection))).await
    }
}

pub(super) fn no_distribution(name: &str) -> Error {
    let name = quoted(name);
    Error::not_found(format!(
        "there is no distribution {name}; an increment creates it"
    ))
}

impl Service {
    /// Reads a distribution as it is now.
    ///
    /// # Errors
    /// [`ErrorKind::NotFound`](crate::ErrorKind::NotFound) if there is none of that name.
    pub async fn read(&self, name: &str, options: &ReadOptions) -> Result<Distribution> {
        let shared = self.existing(name, options).await?;
        shared.select(name, &options.selection, |read| read).await
    }

    /// What [`Service::read`] gives, as JSON.
    pub(crate) async fn read_json(&self, name: &str, options: &ReadOptions) -> Result<Bytes> {
        let shared = self.existing(name, options).await?;
        let cell = shared.body_cell(&options.selection);
        let encode = || shared.select(name, &options.selection, |read| to_json(&read).into());
        cell.get_or_try_init(encode).await.cloned()
    }

    /// Draws up to `k` distinct bins, each in proportion to its count, in draw order.
    ///
    /// With a seed, below 2^53, the draw is repeatable and uses expected counts.
    ///
    /// # Errors
    /// If `k` is not from 1 to 10,000, or there is no such distribution.
    pub async fn sample(&self, name: &str, k: usize, seed: Option<u64>) -> Result<Vec<Bin>> {
        limits::check_count("k", k, limits::K)?;
        seed.map_or(Ok(()), limits::check_seed)?;
        let options = ReadOptions {
            expected: seed.is_some(),
            ..ReadOptions::default()
        };
        let shared = self.existing(name, &options).await?;
        // Keyed by name, so that two bins trading places does not change a seeded sample.
        let mut reservoir = DistinctReservoir::new(k, self.seed(seed));
        compute(shared.reading.counts.len(), move || {
            let Reading { counts, .. } = &shared.reading;
            for (place, (bin, count)) in counts.iter().enumerate() {
                reservoir.offer_log(bin.as_bytes(), place, count.ln());
            }
            let drawn = reservoir
                .into_sample()
                .into_iter()
                .map(|place| &counts[place]);
            drawn
                .map(|(bin, count)| shared.reading.bin(bin, *count))
                .collect()
        })
        .await
    }

    /// Draws what a linear distribution would hold at another rate; one with a half-life keeps
    /// to that. Nothing is stored.
    pub(crate) async fn read_at_rate(&self, name: &str, rate: f64) -> Result<Option<Arc<Shared>>> {
        limits::check_name("distribution", name)?;
        let [Some(tally)] = self.0.store.tallies(name, [Kind::Distribution]).await? else {
            return Ok(None);
        };
        let mut rng = self.rng(None);
        let reading = compute(tally.scores.len(), move || {
            let rate = tally.header.policy.linear.map(|_| rate);
            tally.settle_at_rate(rate, &mut rng).into_reading()
        });
        Ok(Some(Shared::new(reading.await?)))
    }

    async fn existing(&self, name: &str, options: &ReadOptions) -> Result<Arc<Shared>> {
        options.check()?;
        let shared = self.reading(name, &options.selection, options.expected, options.max_age);
        let shared = shared.await?.filter(|shared| !shared.reading.is_gone);
        let shared = shared.ok_or_else(|| no_distribution(name))?;
        if options.needs_poisson && shared.reading.policy.decay == Decay::Expected {
            let name = quoted(name);
            let message =
                format!("{name} keeps expected counts; leave decay out, or change its policy");
            return Err(Error::new(ErrorKind::WrongLaw, message));
        }
        Ok(shared)
    }

    /// A reading that covers `selection`. It may be of a distribution that has just faded away.
    pub(crate) async fn reading(
        &self,
        name: &str,
        selection: &Selection,
        expected: bool,
        max_age: Duration,
    ) -> Result<Option<Arc<Shared>>> {
        limits::check_name("distribution", name)?;
        if max_age.is_zero() {
            return self.fresh_reading(name, selection, expected).await;
        }
        let cache = &self.0.readers.caches[usize::from(expected)];
        let ticks = self.0.store.clock.ticks();
        if let Some(cached) = cache.fresh(name, ticks, max_age.as_secs_f64())
            && (cached.as_ref()).is_none_or(|shared| shared.reading.covers(selection))
        {
            return Ok(cached);
        }
        let stamp = cache.stamp(name, ticks);
        let fresh = self.fresh_reading(name, selection, expected).await?;
        let bytes = fresh
            .as_ref()
            .map_or(0, |shared| shared.reading.heap_bytes());
        cache.insert(name, fresh.clone(), (1 + BODIES_KEPT) * bytes, stamp);
        Ok(fresh)
    }

    async fn fresh_reading(
        &self,
        name: &str,
        selection: &Selection,
        expected: bool,
    ) -> Result<Option<Arc<Shared>>> {
        let Readers { fetches, scans, .. } = &self.0.readers;
        let service = self.clone();
        let fetch = move |question, selections| service.clone().fetch(question, selections);
        match fetches
            .join((name.to_owned(), expected), selection.clone(), fetch)
            .await?
        {
            Found::Nothing => Ok(None),
            Found::Counts(shared) if shared.reading.covers(selection) => Ok(Some(shared)),
            Found::Counts(_) | Found::TooLarge => {
                let service = self.clone();
                let scan = move |question, _| service.clone().scan(question);
                scans.join((name.to_owned(), expected), (), scan).await
            }
        }
    }

    async fn fetch(self, (name, expected): Question, selections: Vec<Selection>) -> Result<Found> {
        let store = &self.0.store;
        let (fetched, mut watch) = match expected {
            true => (store.fetch(&name, union(selections)).await?, None),
            false => store.fetch_watching(&name, union(selections)).await?,
        };
        let draws = |decay| !expected && decay != Decay::Expected;
        let counts = |reading| Found::Counts(Shared::new(reading));
        let found = match fetched {
            Fetched::Missing => Found::Nothing,
            Fetched::Header(_) => Found::TooLarge,
            Fetched::Part(excerpt) => {
                let rounded = draws(excerpt.header.policy.decay);
                counts(excerpt.into_reading(rounded))
            }
            Fetched::Whole(tally) if draws(tally.header.policy.decay) && !tally.is_settled() => {
                let settled = tally.settle(&mut self.rng(None));
                // Stored before it is shown, so that the next look starts from this one.
                if let Some(watch) = watch.take() {
                    store.write_back(&name, watch, &settled).await;
                }
                counts(settled.into_reading())
            }
            Fetched::Whole(tally) => counts(tally.into_reading(false)),
        };
        if let Some(watch) = watch {
            tokio::spawn(watch.release());
        }
        Ok(found)
    }

    async fn scan(self, (name, expected): Question) -> Result<Option<Arc<Shared>>> {
        let Some(tally) = self.0.store.scan(Kind::Distribution, &name).await? else {
            return Ok(None);
        };
        let rounded = !expected && tally.header.policy.decay != Decay::Expected;
        let reading = compute(tally.scores.len(), move || tally.into_reading(rounded));
        Ok(Some(Shared::new(reading.await?)))
    }
}

/// What to fetch of a large distribution for these readers. Those left out will scan.
fn union(selections: Vec<Selection>) -> Option<Want> {
    let mut union: Option<Want> = None;
    for selection in selections.into_iter().filter(|one| !one.is_whole()) {
        let want = union.get_or_insert_default();
        let top = selection.top.unwrap_or(0);
        let new: Vec<String> = match want.named == selection.named {
            true => Vec::new(),
            false => selection.named,
        };
        if want.named.len() + new.len() > Want::MOST {
            want.named.sort_unstable();
            want.named.dedup();
        }
        if top <= Want::MOST && want.named.len() + new.len() <= Want::MOST {
            want.top = want.top.max(top);
            want.named.extend(new);
        }
    }
    union
}
