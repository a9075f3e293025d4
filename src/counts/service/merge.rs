//! Reading several distributions as one.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};

use super::Counts;
use crate::counts::model::{Merged, Merger, ReadOptions, Selection, StoredDistribution};
use crate::counts::store::{CountStore, LARGEST_SMALL, WantedBins};
use crate::error::{Error, Result, quoted};
use crate::limits::{self, MERGED_BINS, MERGED_DISTRIBUTIONS};
use crate::redis::keys::Kind;
use crate::redis::listing::{NameFilter, SideKeys};
use crate::support::glob::{Glob, Scope};
use crate::support::memory::Reservation;
use crate::support::sync::{compute, uninterrupted};

/// This many distributions of ten bins fill one call.
const NAMES_PER_CALL: usize = 64;
/// Fetches in flight at once: enough to hide the round trips, too few to queue for a scan.
const AT_ONCE: usize = 4;

/// Which distributions to merge.
pub(crate) enum MergeSources<'a> {
    /// Those of a scope that match a glob.
    Matching(&'a str, &'a Scope),
    Named(&'a [&'a str]),
}

impl Counts {
    /// Merges, and adds the size of the result to `memory`.
    pub(crate) async fn merge(
        self: &Arc<Self>,
        sources: MergeSources<'_>,
        options: &ReadOptions,
        memory: &Reservation,
    ) -> Result<Merged> {
        options.check()?;
        if options.needs_poisson {
            return Err(Error::invalid(
                "a merge sums expected counts; leave decay out",
            ));
        }
        let (name, names) = match sources {
            MergeSources::Matching(glob, scope) => (
                glob.to_owned(),
                self.names_to_merge(glob, scope, memory).await?,
            ),
            MergeSources::Named(names) => (names.join("+"), checked(names)?),
        };
        let mut names = Vec::from_iter(names);
        let sizes = self.store.stored_bins(&names).await?;
        let bins: usize = sizes.iter().sum();
        if bins > MERGED_BINS {
            return Err(Error::too_large(format!(
                "these distributions have {bins} bins between them, and a merge takes \
                 {MERGED_BINS}; merge fewer, or count their events in one more distribution"
            )));
        }
        let largest = (0..names.len()).zip(sizes).max_by_key(|(_, size)| *size);
        let last = largest.filter(|(_, size)| *size > LARGEST_SMALL);
        let last = last.map(|(index, _)| names.remove(index));
        let mut merger = self.sum(&names, memory).await?;
        if let Some(last) = last {
            merger = self
                .add_large(merger, &last, &options.selection, memory)
                .await?;
        }
        let as_of = self.now();
        let selection = options.selection.clone();
        compute(merger.bin_count(), move || {
            merger.finish(name, as_of, &selection)
        })
        .await
    }

    /// Stops at the first page that passes the limit, so a pattern that is far too wide costs little.
    async fn names_to_merge(
        &self,
        text: &str,
        scope: &Scope,
        memory: &Reservation,
    ) -> Result<BTreeSet<String>> {
        let store = &self.store;
        let glob = Glob::new(text)?;
        let filter = NameFilter::matching(Kind::Distribution, &glob, scope, SideKeys::Ignored);
        let placement = store.db.placement().await?;
        let mut names = BTreeSet::new();
        let mut cursor = None;
        loop {
            let room = MERGED_DISTRIBUTIONS + 1 - names.len();
            let page = store.db.list(&filter, room, cursor.as_deref()).await?;
            memory.grow(page.names.iter().map(|name| name.len() + 64).sum())?;
            names.extend(page.names);
            if names.len() > MERGED_DISTRIBUTIONS {
                return Err(Error::too_large(format!(
                    "over {MERGED_DISTRIBUTIONS} distributions match {}, which is the most that a \
                     merge takes; narrow the pattern, or count their events in one more distribution",
                    quoted(text)
                )));
            }
            cursor = page.cursor;
            if cursor.is_none() {
                return store.db.check_unmoved(&placement).await.map(|()| names);
            }
        }
    }

    /// Adds the last distribution. If the others have few bins, only those and its largest are fetched.
    async fn add_large(
        &self,
        mut merger: Merger,
        name: &str,
        selection: &Selection,
        memory: &Reservation,
    ) -> Result<Merger> {
        let top = selection.top.unwrap_or(0);
        let named = || {
            merger
                .bins()
                .chain(selection.named.iter().map(String::as_str))
        };
        let fits_one_call = !selection.is_whole()
            && top <= CountStore::MOST_RANKED
            && merger.bin_count() + selection.named.len() <= WantedBins::MOST_NAMED
            && named().map(str::len).sum::<usize>() <= WantedBins::MOST_NAMED_BYTES;
        if fits_one_call {
            let named = named().map(str::to_owned).collect();
            if let Some(part) = self.store.largest_bins(name, top, named).await? {
                let bytes_before = merger.heap_bytes;
                merger.add_last(&part);
                return memory
                    .grow(merger.heap_bytes - bytes_before)
                    .map(|()| merger);
            }
        }
        let held = self.memory.reservation();
        match self.stored(name, &held).await? {
            Some(stored) => add(merger, stored, memory).await,
            None => Ok(merger),
        }
    }

    async fn sum(self: &Arc<Self>, names: &[String], memory: &Reservation) -> Result<Merger> {
        let mut merger = Merger::default();
        let mut large = Vec::new();
        for some in names.chunks(NAMES_PER_CALL) {
            let fetched = self
                .store
                .fetch_small_sets(some, [Kind::Distribution])
                .await?;
            for (name, sets) in some.iter().zip(fetched) {
                match sets {
                    Some([Some(stored)]) => merger = add(merger, stored, memory).await?,
                    Some([None]) => {}
                    None => large.push(name.clone()),
                }
            }
        }
        // Each fetch is a task of its own, so that none stalls in flight while a large one is added.
        let fetches = large.into_iter().map(|name| {
            let counts = self.clone();
            uninterrupted(async move {
                let held = counts.memory.reservation();
                Ok((counts.stored(&name, &held).await?, held))
            })
        });
        let mut fetched = stream::iter(fetches).buffered(AT_ONCE);
        while let Some((stored, _held)) = fetched.try_next().await? {
            if let Some(stored) = stored {
                merger = add(merger, stored, memory).await?;
            }
        }
        Ok(merger)
    }
}

fn checked(names: &[&str]) -> Result<BTreeSet<String>> {
    limits::check_count("the number of names", names.len(), limits::MERGED_NAMES)?;
    let check = |name: &&str| limits::check_name("distribution", name).map(|()| (*name).to_owned());
    names.iter().map(check).collect()
}

async fn add(
    mut merger: Merger,
    stored: StoredDistribution,
    memory: &Reservation,
) -> Result<Merger> {
    let bytes_before = merger.heap_bytes;
    let adding = compute(stored.scores.len(), move || {
        merger.add(&stored);
        merger
    });
    let merger = adding.await?;
    memory.grow(merger.heap_bytes - bytes_before)?;
    Ok(merger)
}
