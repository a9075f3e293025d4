//! Reading and sampling distributions.

use std::sync::Arc;

use super::no_distribution;
use super::shared::SharedReading;
use crate::distribution::{Bin, Decay, Distribution, ReadOptions, Reading, StoredDistribution};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::feed::sampling::DistinctReservoir;
use crate::limits;
use crate::service::Service;
use crate::store::Kind;
use crate::support::memory::Reservation;
use crate::support::sync::compute;

impl Service {
    /// Reads a distribution as it is now.
    ///
    /// # Errors
    /// [`ErrorKind::NotFound`] if there is none of that name.
    pub async fn read(&self, name: &str, options: &ReadOptions) -> Result<Distribution> {
        self.read_into(name, options, &self.memory().reservation())
            .await
    }

    /// As [`Service::read`], and adds the size of the result to `memory`.
    pub(crate) async fn read_into(
        &self,
        name: &str,
        options: &ReadOptions,
        memory: &Reservation,
    ) -> Result<Distribution> {
        let shared = self.existing(name, options).await?;
        memory.grow(shared.selected_bytes(&options.selection))?;
        shared.select(name, &options.selection, |read| read).await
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
            (reservoir.into_sample().into_iter())
                .map(|place| shared.reading.bin_at(place, false))
                .collect()
        })
        .await
    }

    /// Fetches a whole distribution as it is stored, with no draw. Nothing is shared or cached.
    pub(crate) async fn stored(
        &self,
        name: &str,
        memory: &Reservation,
    ) -> Result<Option<StoredDistribution>> {
        limits::check_name("distribution", name)?;
        let [stored] = self
            .0
            .store
            .fetch_copies(name, [Kind::Distribution], memory)
            .await?;
        Ok(stored)
    }

    /// A reading that covers the selection, of a distribution that must exist.
    pub(crate) async fn existing(
        &self,
        name: &str,
        options: &ReadOptions,
    ) -> Result<Arc<SharedReading>> {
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
}
