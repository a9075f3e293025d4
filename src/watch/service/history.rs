//! Reading a watch: its history, and all of it for an export.
//!
//! A read takes in the journal as a worker would, and stores nothing. So it shows every event that
//! was acknowledged, however far behind the workers are.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::judging::tell;
use super::{MEMORY_PER_JOURNAL_BYTE, Watches, state_of};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::limits;
use crate::support::memory::Reservation;
use crate::support::sync::compute;
use crate::time::Since;
use crate::watch::detector::{History, HistoryStep, Report, Row};
use crate::watch::live::{Block, Log, Outlook, Reading, Retention, SavedWatch, WatchState};
use crate::watch::store::{FetchedWatch, Told};

/// A read starts again if a worker saves the watch between two pages of its journal.
const ATTEMPTS: usize = 20;
/// It covers the sums of a window, which has an entry for each name.
const MEMORY_PER_PAGE_BYTE: usize = 12;
const STEPS_AT_ONCE: usize = 512;

/// A stretch of a watch's history. By default a history has the steps of `keep_history`, and an
/// earlier start adds the coarse rows before them. A window ends now, and begins an hour before its end.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct HistoryOptions {
    pub(crate) since: Option<Since>,
    pub(crate) until: Option<Since>,
}

impl HistoryOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// From the step that holds `unix_seconds`.
    pub fn since(mut self, unix_seconds: f64) -> Self {
        self.since = Some(Since::Time(unix_seconds));
        self
    }

    /// From the step of this long ago.
    pub fn within(mut self, span: Duration) -> Self {
        self.since = Some(Since::Ago(span));
        self
    }

    /// Only steps that began before `unix_seconds`.
    pub fn until(mut self, unix_seconds: f64) -> Self {
        self.until = Some(Since::Time(unix_seconds));
        self
    }

    /// Only steps that began over this long ago.
    pub fn until_ago(mut self, span: Duration) -> Self {
        self.until = Some(Since::Ago(span));
        self
    }
}

/// What a watch is read for.
pub(super) enum Purpose {
    History,
    /// The step of the present has a row before it has an event.
    Window,
    /// What it learns is kept, so it must know the latest silences and verdicts.
    Export(Told),
}

/// A watch as it would be after a visit.
pub(super) struct Current {
    step: Duration,
    retention: Retention,
    pub state: WatchState,
    /// The final rows that are not in the state's history yet.
    learned: Vec<Row>,
    pub outlook: Outlook,
    /// The event time up to which it has its events.
    pub counted_until: f64,
}

impl Current {
    pub(super) fn reading(&self, since: Option<f64>, until: Option<f64>) -> Reading {
        let rows = [&*self.learned, &self.outlook.report.rows];
        Reading::new(
            self.state.history.clone(),
            self.retention,
            rows,
            since,
            until,
        )
    }
}

impl Watches {
    pub(crate) async fn history(
        &self,
        name: &str,
        options: &HistoryOptions,
        memory: &Reservation,
    ) -> Result<History> {
        let resolve = |field, time: Option<Since>| {
            time.map(|time| time.resolve(field, self.now())).transpose()
        };
        let since = resolve("since", options.since)?;
        let until = resolve("until", options.until)?;
        let current = self.watched(name, Purpose::History, memory).await?;
        let (step, learning) = (current.step, current.outlook.learning);
        let reading = current.reading(since, until);
        let paged = self.paged_blocks(name, &reading, memory).await?;
        let mut steps = Vec::new();
        // A stored name serves many steps, so what they take is known only as they are made.
        let mut entries = reading.steps(&paged).peekable();
        while entries.peek().is_some() {
            let known = steps.len();
            steps.extend(entries.by_ref().take(STEPS_AT_ONCE));
            memory.grow(steps[known..].iter().map(memory_of).sum())?;
            tokio::task::yield_now().await;
        }
        Ok(History {
            step,
            learning,
            steps,
        })
    }

    /// Fails unless the distribution is there, and is watched.
    pub(super) async fn watched(
        &self,
        name: &str,
        purpose: Purpose,
        memory: &Reservation,
    ) -> Result<Current> {
        limits::check_name("distribution", name)?;
        let fetched = self.with_whole_journal(name, memory).await?;
        let is_unwatched = fetched.is_unwatched;
        self.current(name, fetched, purpose).await?.ok_or_else(|| {
            if !is_unwatched {
                return Error::no_distribution(name);
            }
            let message = format!(
                "{} is not watched; set `watch` in its policy, to a step such as 5m",
                quoted(name)
            );
            Error::new(ErrorKind::NotWatched, message)
        })
    }

    /// `None` unless the distribution is still watched in this step, and has had events.
    pub(crate) async fn export_watch(
        &self,
        name: &str,
        step: Duration,
        memory: &Reservation,
    ) -> Result<Option<SavedWatch>> {
        // A verdict leaves the index once the watch has it, so this order cannot miss one.
        let purpose = Purpose::Export(self.store.told(&[name]).await);
        let fetched = self.with_whole_journal(name, memory).await?;
        let now = fetched.now;
        let current = self.current(name, fetched, purpose).await?;
        let Some(Current {
            state,
            learned,
            outlook,
            ..
        }) = current.filter(|current| current.step == step)
        else {
            return Ok(None);
        };
        let WatchState {
            timeline, history, ..
        } = state;
        let all_of = |log| self.blocks(name, log, Log::pages(log), i64::MAX, memory);
        let paged = [
            all_of(&history.steps).await?,
            all_of(&history.coarse).await?,
        ];
        let history = history.save(paged, &learned);
        let mut saved = SavedWatch { timeline, history };
        if !outlook.report.anomalies.is_empty() {
            saved.was_counted_until(now);
        }
        Ok(Some(saved).filter(|saved| saved.timeline.last_written() > 0.0))
    }

    async fn current(
        &self,
        name: &str,
        fetched: FetchedWatch,
        purpose: Purpose,
    ) -> Result<Option<Current>> {
        let FetchedWatch { now, watch, .. } = fetched;
        let Some(watch) = watch else {
            return Ok(None);
        };
        let name = name.to_owned();
        let outages = self.store.heartbeat.outages().await;
        let working = compute(
            (watch.journal_bytes() + watch.state.len()) / 16,
            move || {
                let mut state = state_of(&name, &watch)?;
                let mut learned = Report::default();
                if let Purpose::Export(told) = &purpose {
                    tell(&mut state.timeline, &name, told);
                }
                state.timeline.add(watch.events());
                // Steps that a request is still filling must stay open in an export.
                if watch.whole >= watch.waiting {
                    state.timeline.learn(&name, now, &outages, &mut learned);
                }
                let timeline = &mut state.timeline;
                if matches!(purpose, Purpose::Window) {
                    timeline.open_present_step(now);
                }
                let outlook = timeline.outlook(&name, now, &outages, Report::default());
                Ok(Some(Current {
                    step: watch.step,
                    retention: Retention::new(watch.step, watch.keep_history),
                    counted_until: timeline.present(now).unwrap_or(outlook.as_of).min(now),
                    outlook,
                    learned: learned.rows,
                    state,
                }))
            },
        );
        working.await?
    }

    pub(super) async fn with_whole_journal(
        &self,
        name: &str,
        memory: &Reservation,
    ) -> Result<FetchedWatch> {
        let store = &self.store;
        let held = memory.bytes();
        for _ in 0..ATTEMPTS {
            let mut fetched = store.fetch_watch(name).await?;
            let Some(watch) = &mut fetched.watch else {
                return Ok(fetched);
            };
            loop {
                let bytes = watch.journal_bytes();
                memory
                    .resize(held + bytes + bytes.min(8 * limits::MIB) * MEMORY_PER_JOURNAL_BYTE)?;
                if watch.entries() >= watch.waiting {
                    return Ok(fetched);
                }
                if !store.fetch_entries(name, watch).await? {
                    break;
                }
            }
        }
        let name = quoted(name);
        Err(Error::unavailable(format!(
            "the watch of {name} is busy with a backlog; try again shortly"
        )))
    }

    /// The blocks of steps and of coarse rows that a reading needs from pages.
    pub(super) async fn paged_blocks(
        &self,
        name: &str,
        reading: &Reading,
        memory: &Reservation,
    ) -> Result<[Vec<Block>; 2]> {
        let (log, [steps, coarse]) = (&reading.log, reading.pages());
        let steps = self.blocks(name, &log.steps, steps.0, steps.1, memory);
        let coarse = self.blocks(name, &log.coarse, coarse.0, coarse.1, memory);
        Ok(tokio::try_join!(steps, coarse)?.into())
    }

    /// The blocks in these pages of a log, as far as they begin before the step `end`.
    async fn blocks(
        &self,
        name: &str,
        log: &Log,
        mut numbers: Option<RangeInclusive<i64>>,
        end: i64,
        memory: &Reservation,
    ) -> Result<Vec<Block>> {
        let mut blocks = Vec::new();
        while let Some(left) = numbers.as_mut().filter(|left| !left.is_empty()) {
            let pages = self.store.read_pages(name, left.clone()).await?;
            for (page, number) in pages.iter().zip(left) {
                memory.grow(page.len() * MEMORY_PER_PAGE_BYTE)?;
                blocks.extend(log.read_page(number, page));
                if blocks.last().and_then(Block::start) >= Some(end) {
                    return Ok(blocks);
                }
            }
        }
        Ok(blocks)
    }
}

/// What a step takes, in a list that may have as much room again.
fn memory_of(step: &HistoryStep) -> usize {
    let bins = (step.bins.iter()).map(|bin| size_of_val(bin) + bin.bin.len());
    2 * size_of_val(step) + bins.sum::<usize>()
}
