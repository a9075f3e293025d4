//! Fetching distributions exactly as they are stored, with no draw: for comparisons, merges and exports.

use super::fetched::{DrawBasis, Fetched, LARGEST_SMALL, heap_bytes, parse_fetched, parse_many};
use super::{CountStore, scripts};
use crate::counts::model::StoredDistribution;
use crate::error::Result;
use crate::redis::keys::Kind;
use crate::redis::reply::Fields;
use crate::support::memory::Reservation;

/// The policy and the state are members too.
const HEADER_MEMBERS: usize = 2;

/// One name's sets, in the order of the kinds that were asked for. `None` stands for a missing one.
type Sets<const N: usize> = [Option<StoredDistribution>; N];

impl CountStore {
    /// Every bin of a name's sets. Small sets are from one instant, and large ones are scanned.
    pub(crate) async fn fetch_sets<const N: usize>(
        &self,
        name: &str,
        kinds: [Kind; N],
        memory: &Reservation,
    ) -> Result<Sets<N>> {
        self.metrics.fetches.inc();
        let most_bins = LARGEST_SMALL / N;
        let fetched = loop {
            let fetched = self.fetch_up_to(name, kinds, most_bins).await?;
            // A baseline that is still being filled lacks some of its bins.
            match fetched.first() {
                Some(Fetched::Whole(_, DrawBasis { header, .. }) | Fetched::Header(header))
                    if header.is_filling_baseline() && kinds.contains(&Kind::Baseline) =>
                {
                    self.upkeep.finish(name).await?
                }
                _ => break fetched,
            }
        };
        let mut sets = [const { None }; N];
        for ((set, kind), fetched) in sets.iter_mut().zip(kinds).zip(fetched) {
            *set = match fetched {
                Fetched::Missing => None,
                Fetched::Whole(stored, _) => {
                    memory.set(memory.bytes() + heap_bytes(&stored.scores));
                    Some(stored)
                }
                Fetched::Part(_) | Fetched::Header(_) => self.scan(kind, name, memory).await?,
            };
        }
        Ok(sets)
    }

    /// Fetches each set whole if it has at most `most_bins`, and otherwise only its header.
    async fn fetch_up_to<const N: usize>(
        &self,
        name: &str,
        kinds: [Kind; N],
        most_bins: usize,
    ) -> Result<[Fetched; N]> {
        let mut call = self
            .db
            .call(&scripts::FETCH)
            .arg("")
            .arg(most_bins.to_string())
            .arg("");
        for kind in kinds {
            call = call.key(self.db.keys.of(kind, name));
        }
        let mut replies = Fields::of(self.db.redis.run(&call).await?)?;
        let mut all = [const { Fetched::Missing }; N];
        for fetched in &mut all {
            *fetched = parse_fetched(&self.upkeep, replies.value()?, name, None)?;
        }
        Ok(all)
    }

    /// Fetches the sets of many names in few calls. A name is `None` if it has a set that is large
    /// or unusual, and so needs [`CountStore::fetch_sets`].
    pub(crate) async fn fetch_small_sets<const N: usize>(
        &self,
        names: &[String],
        kinds: [Kind; N],
    ) -> Result<Vec<Option<Sets<N>>>> {
        let mut fetched = Vec::with_capacity(N * names.len());
        for reply in self
            .db
            .run_for_each(&scripts::FETCH_MANY, names, &kinds)
            .await?
        {
            fetched.extend(parse_many(reply)?);
        }
        let mut fetched = fetched.into_iter();
        let next_sets = |_| {
            let own: [_; N] = std::array::from_fn(|_| fetched.next().flatten());
            own.iter().all(Option::is_some).then(|| {
                own.map(|set| match set {
                    Some(Fetched::Whole(stored, _)) => Some(stored),
                    _ => None,
                })
            })
        };
        Ok(names.iter().map(next_sets).collect())
    }

    /// How many bins each of these distributions stores. None is fetched.
    pub(crate) async fn stored_bins(&self, names: &[String]) -> Result<Vec<usize>> {
        let mut bins = Vec::with_capacity(names.len());
        for reply in self
            .db
            .run_for_each(&scripts::SIZES, names, &[Kind::Distribution])
            .await?
        {
            let mut sizes = Fields::of(reply)?;
            while sizes.remaining() > 0 {
                bins.push(sizes.count()?.saturating_sub(HEADER_MEMBERS));
            }
        }
        Ok(bins)
    }
}
