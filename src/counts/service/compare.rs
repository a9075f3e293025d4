//! Comparing a distribution with another, or with its own baseline.

use std::sync::Arc;

use crate::counts::model::{
    CompareOptions, Comparison, FullComparison, Relation, StoredDistribution,
};
use crate::counts::store::CountStore;
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::limits::check_name;
use crate::redis::keys::Kind;
use crate::support::coalescer::Coalescer;
use crate::support::memory::{Budget, Reservation};
use crate::support::sync::compute;

/// A name, and the name of the other distribution unless it is the baseline.
type Pair = (String, Option<String>);

pub(crate) struct Comparisons {
    store: Arc<CountStore>,
    memory: Budget,
    rounds: Coalescer<Pair, (), Arc<SharedComparison>>,
}

/// A comparison of all bins, shared by the readers who waited for it.
struct SharedComparison {
    full: FullComparison,
    memory: Reservation,
}

/// What a bin takes in a comparison and its table of counts, beyond what it took when fetched.
const BYTES_PER_COMPARED_BIN: usize = 128;

impl Comparisons {
    pub(super) fn new(store: Arc<CountStore>, memory: Budget) -> Arc<Self> {
        let rounds = Coalescer::default();
        Arc::new(Self {
            store,
            memory,
            rounds,
        })
    }

    /// Compares with `to`, or else with the baseline, and adds the size of the result to `memory`.
    pub(crate) async fn compare(
        self: &Arc<Self>,
        name: &str,
        to: Option<&str>,
        options: &CompareOptions,
        memory: &Reservation,
    ) -> Result<Comparison> {
        if let Some(to) = to {
            check_name("to", to)?;
        }
        check_name("distribution", name)?;
        let comparisons = self.clone();
        let round = move |pair, _| comparisons.clone().compare_fully(pair);
        let pair = (name.to_owned(), to.map(str::to_owned));
        let shared = self.rounds.join(pair, (), round).await?;
        let options = *options;
        let bins = shared.full.bin_count();
        let kept = match (options.top, options.bottom) {
            (None, None) => bins,
            (top, bottom) => bins.min(top.unwrap_or(0).saturating_add(bottom.unwrap_or(0))),
        };
        memory.grow(shared.memory.bytes() / bins.max(1) * kept)?;
        compute(bins, move || shared.full.select(&options)).await
    }

    async fn compare_fully(self: Arc<Self>, (name, to): Pair) -> Result<Arc<SharedComparison>> {
        let store = &self.store;
        let memory = self.memory.reservation();
        let (recent, usual, relation) = match &to {
            Some(to) => {
                let ([own], [other]) = tokio::try_join!(
                    store.fetch_sets(&name, [Kind::Distribution], &memory),
                    store.fetch_sets(to, [Kind::Distribution], &memory),
                )?;
                (
                    existing(own, &name)?,
                    existing(other, to)?,
                    Relation::Independent,
                )
            }
            None => {
                let [own, slow] = store
                    .fetch_sets(&name, [Kind::Distribution, Kind::Baseline], &memory)
                    .await?;
                let own = existing(own, &name)?;
                let mut slow = baseline_of(&own, slow, &name)?;
                // Large sets are scanned one after the other, but must be seen at one time.
                slow.now = own.now;
                (own, slow, Relation::Baseline)
            }
        };
        let bins = recent.scores.len() + usual.scores.len();
        let fetched_bytes = memory.bytes();
        memory.grow(fetched_bytes + bins * BYTES_PER_COMPARED_BIN)?;
        compute(bins, move || {
            let full = FullComparison::new(&name, &recent, &usual, relation);
            drop((recent, usual));
            // Most bins are on both sides, and were reserved for twice.
            let bytes_per_bin = (memory.bytes() - fetched_bytes) / bins.max(1);
            memory.set(bytes_per_bin * full.bin_count());
            Arc::new(SharedComparison { full, memory })
        })
        .await
    }
}

fn existing(stored: Option<StoredDistribution>, name: &str) -> Result<StoredDistribution> {
    let alive = |stored: &StoredDistribution| {
        !stored
            .header
            .is_gone(stored.expected_counts().take(1).count())
    };
    stored
        .filter(alive)
        .ok_or_else(|| Error::no_distribution(name))
}

/// The stored baseline, or an empty one if it has had no events yet.
fn baseline_of(
    own: &StoredDistribution,
    stored: Option<StoredDistribution>,
    name: &str,
) -> Result<StoredDistribution> {
    let Some(policy) = own.header.policy.of_baseline() else {
        return Err(Error::new(
            ErrorKind::NoBaseline,
            format!(
                "{} keeps no baseline to compare with; set baseline_half_life in its policy",
                quoted(name)
            ),
        ));
    };
    Ok(stored.unwrap_or_else(|| own.empty_copy(policy)))
}
