//! Reading a watch: its history, and all of it for an export.
//!
//! A read takes in the journal as a worker would, and stores nothing. So it shows every event that
//! was acknowledged, however far behind the workers are.

use std::time::Duration;

use super::{MEMORY_PER_JOURNAL_BYTE, Watches, state_of};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::limits;
use crate::support::memory::Reservation;
use crate::support::sync::compute;
use crate::time::Since;
use crate::watch::detector::{History, HistoryStep, Report, Row, step_index};
use crate::watch::live::{HistoryLog, Outlook, SavedWatch, WatchState, expand, kept_steps};
use crate::watch::store::FetchedWatch;

/// A read starts again if a worker saves the watch between two pages of its journal.
const ATTEMPTS: usize = 20;
const MEMORY_PER_PAGE_BYTE: usize = 12;

/// Which steps of a history to give. By default they are all that the policy keeps.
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
}

/// A watch as it would be after a visit.
struct Current {
    step: Duration,
    kept_steps: i64,
    state: WatchState,
    /// The final rows that are not in the state's history yet.
    learned: Vec<Row>,
    outlook: Outlook,
}

impl Watches {
    pub(crate) async fn history(
        &self,
        name: &str,
        options: &HistoryOptions,
        memory: &Reservation,
    ) -> Result<History> {
        limits::check_name("distribution", name)?;
        let resolve = |field, time: Option<Since>| {
            time.map(|time| time.resolve(field, self.now())).transpose()
        };
        let since = resolve("since", options.since)?;
        let until = resolve("until", options.until)?;
        let fetched = self.with_whole_journal(name, memory).await?;
        let is_unwatched = fetched.is_unwatched;
        let Some(current) = self.current(name, fetched).await? else {
            if !is_unwatched {
                return Err(Error::no_distribution(name));
            }
            let message = format!(
                "{} is not watched; set `watch` in its policy, to a step such as 5m",
                quoted(name)
            );
            return Err(Error::new(ErrorKind::NotWatched, message));
        };
        let Current {
            step,
            state,
            outlook,
            ..
        } = current;
        let recent = [state.history.tail(), &current.learned, &outlook.report.rows];
        let last = recent.iter().rev().find_map(|rows| rows.last());
        let end = last.map_or(0, |last| last.index + last.steps);
        // The open step comes on top of those that are kept.
        let first =
            (end - 1 - current.kept_steps).max(since.map_or(0, |since| step_index(since, step)));
        let end = until.map_or(end, |until| {
            end.min((until / step.as_secs_f64()).ceil() as i64)
        });

        let mut rows = self
            .paged_rows(name, &state.history, first..end, memory)
            .await?;
        rows.extend(recent.into_iter().flatten().cloned());
        memory.grow(
            end.saturating_sub(first).max(0) as usize * size_of::<HistoryStep>() + memory.bytes(),
        )?;
        Ok(History {
            step,
            learning: outlook.learning,
            steps: expand(&rows, first..end, step).collect(),
        })
    }

    /// `None` unless the distribution is still watched in this step, and has had events.
    pub(crate) async fn export_watch(
        &self,
        name: &str,
        step: Duration,
        memory: &Reservation,
    ) -> Result<Option<SavedWatch>> {
        let fetched = self.with_whole_journal(name, memory).await?;
        let current = self.current(name, fetched).await?;
        let Some(Current { state, learned, .. }) = current.filter(|current| current.step == step)
        else {
            return Ok(None);
        };
        let mut rows = self
            .paged_rows(name, &state.history, 0..i64::MAX, memory)
            .await?;
        rows.extend(state.history.tail().iter().cloned().chain(learned));
        let timeline = state.timeline;
        Ok((timeline.last_written() > 0.0).then_some(SavedWatch { timeline, rows }))
    }

    async fn current(&self, name: &str, fetched: FetchedWatch) -> Result<Option<Current>> {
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
                state.timeline.add(watch.events());
                // Steps that a request is still filling must stay open in an export.
                if watch.whole >= watch.waiting {
                    state.timeline.learn(&name, now, &outages, &mut learned);
                }
                Ok(Some(Current {
                    step: watch.step,
                    kept_steps: kept_steps(watch.step, watch.keep_history),
                    outlook: state
                        .timeline
                        .outlook(&name, now, &outages, Report::default()),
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

    /// The rows in pages that may hold any of `steps`.
    async fn paged_rows(
        &self,
        name: &str,
        history: &HistoryLog,
        steps: std::ops::Range<i64>,
        memory: &Reservation,
    ) -> Result<Vec<Row>> {
        let (mut rows, mut numbers) = (Vec::<Row>::new(), history.pages_from(steps.start));
        while let Some(left) = numbers.as_mut().filter(|left| !left.is_empty())
            && rows.last().is_none_or(|last| last.index < steps.end)
        {
            let pages = self.store.read_pages(name, left.clone()).await?;
            for (page, number) in pages.iter().zip(left) {
                memory.grow(page.len() * MEMORY_PER_PAGE_BYTE)?;
                history.read_page(number, page, &mut rows);
            }
        }
        Ok(rows)
    }
}
