//! Comparing a distribution with another, or with its own baseline.

use std::sync::{Arc, Mutex};

use tokio::sync::OnceCell;

use super::kept::{Keeper, Kept, SecondSet, Sets, Source};
use crate::counts::model::{CompareOptions, Comparison, Pairing, Relation, StoredDistribution};
use crate::counts::store::CountStore;
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::limits::check_name;
use crate::support::memory::{Budget, Reservation};
use crate::support::sync::{compute, lock};

/// An answer needs a pass over all bins, so readers share one for this long if nothing is written.
const SHARED_SECONDS: f64 = 1.0;
/// How many different questions about one pairing keep their answers, and the most bins in one.
const SHARED_ANSWERS: usize = 4;
const MOST_SHARED_BINS: usize = 1_000;
/// What a bin takes in an answer, beyond what it takes in a pairing.
const BYTES_PER_DEPARTURE: usize = 56;

pub(crate) struct Comparisons {
    /// Apart, so that one kind does not push the other out for the same name.
    trends: Arc<Keeper<SharedPairing>>,
    others: Arc<Keeper<SharedPairing>>,
}

struct SharedPairing {
    pairing: Pairing,
    /// What a bin of an answer takes, on average.
    bytes_per_bin: usize,
    answers: Mutex<Vec<Arc<SharedAnswer>>>,
}

struct SharedAnswer {
    options: CompareOptions,
    as_of: f64,
    answer: OnceCell<Comparison>,
}

impl Comparisons {
    pub(super) fn new(store: &Arc<CountStore>, memory: &Budget) -> Self {
        let [trends, others] = [(); 2].map(|()| Keeper::new(store.clone(), memory, pair));
        Self { trends, others }
    }

    pub(super) fn invalidate(&self, name: &str) {
        self.trends.invalidate(name);
        self.others.invalidate(name);
    }

    /// Compares with `to`, or else with the baseline, and adds the size of the result to `memory`.
    pub(crate) async fn compare(
        &self,
        name: &str,
        to: Option<&str>,
        options: &CompareOptions,
        memory: &Reservation,
    ) -> Result<Comparison> {
        let (keeper, second) = match to {
            Some(to) => {
                check_name("to", to)?;
                (&self.others, SecondSet::Of(to.to_owned()))
            }
            None => (&self.trends, SecondSet::Baseline),
        };
        check_name("distribution", name)?;
        let source = Source {
            name: name.to_owned(),
            second: Some(second),
        };
        let (kept, now) = keeper.get(source, options.max_age).await?;
        let bins = kept.value.pairing.bin_count();
        memory.grow(kept.value.bytes_per_bin * options.most_kept(bins))?;
        let answer_at = async |now: f64| {
            let working = memory
                .budget()
                .reserve(bins * Pairing::WORKING_BYTES_PER_BIN)?;
            let (kept, options) = (kept.clone(), *options);
            let answering = compute(bins, move || {
                let (pairing, _working) = (&kept.value.pairing, working);
                (pairing.are_gone(now), pairing.compare(now, &options))
            });
            match (answering.await?, to) {
                (([true, _], _), _) => Err(Error::no_distribution(name)),
                (([_, true], _), Some(to)) => Err(Error::no_distribution(to)),
                ((_, answer), _) => Ok(answer),
            }
        };
        match shared_answer(&kept, options, now) {
            Some(shared) => {
                let answering = shared.answer.get_or_try_init(|| answer_at(shared.as_of));
                answering.await.cloned()
            }
            None => answer_at(now).await,
        }
    }
}

/// Where the answer to these options is shared, unless it is large or enough others are.
fn shared_answer(
    kept: &Kept<SharedPairing>,
    options: &CompareOptions,
    now: f64,
) -> Option<Arc<SharedAnswer>> {
    let SharedPairing {
        pairing,
        bytes_per_bin,
        answers,
    } = &kept.value;
    let bins_of = |options: &CompareOptions| options.most_kept(pairing.bin_count());
    let mut answers = lock(answers);
    let is_stale = |shared: &mut Arc<SharedAnswer>| (now - shared.as_of).abs() >= SHARED_SECONDS;
    for stale in answers.extract_if(.., is_stale) {
        kept.charge
            .subtract(bytes_per_bin * bins_of(&stale.options));
    }
    if let Some(shared) = answers.iter().find(|shared| shared.options == *options) {
        return Some(shared.clone());
    }
    if answers.len() == SHARED_ANSWERS || bins_of(options) > MOST_SHARED_BINS {
        return None;
    }
    let shared = Arc::new(SharedAnswer {
        options: *options,
        as_of: now,
        answer: OnceCell::new(),
    });
    answers.push(shared.clone());
    drop(answers);
    kept.charge.add(bytes_per_bin * bins_of(options));
    Some(shared)
}

fn pair(source: &Source, [own, second]: Sets, memory: &Reservation) -> Result<SharedPairing> {
    let name = &source.name;
    let own = existing(own, name)?;
    let (usual, relation) = match &source.second {
        Some(SecondSet::Of(other)) => (existing(second, other)?, Relation::Independent),
        _ => (baseline_of(&own, second, name)?, Relation::Baseline),
    };
    memory.grow((own.scores.len() + usual.scores.len()) * Pairing::BYTES_PER_BIN)?;
    let pairing = Pairing::new(name, [own, usual], relation);
    memory.set(pairing.heap_bytes());
    Ok(SharedPairing {
        bytes_per_bin: memory.bytes() / pairing.bin_count().max(1) + BYTES_PER_DEPARTURE,
        pairing,
        answers: Mutex::default(),
    })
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
