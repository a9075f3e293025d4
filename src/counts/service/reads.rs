//! Reading distributions.

use std::sync::Arc;

use super::Counts;
use super::shared::SharedReading;
use crate::counts::model::{Decay, Distribution, ReadOptions, StoredDistribution};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::limits;
use crate::redis::keys::Kind;
use crate::support::memory::Reservation;

impl Counts {
    /// Reads, and adds the size of the result to `memory`.
    pub(crate) async fn read(
        &self,
        name: &str,
        options: &ReadOptions,
        memory: &Reservation,
    ) -> Result<Distribution> {
        let shared = self.existing(name, options).await?;
        memory.grow(shared.selected_bytes(&options.selection))?;
        shared.select(name, &options.selection, |read| read).await
    }

    /// Fetches a whole distribution as it is stored, with no draw. Nothing is shared or cached.
    pub(crate) async fn stored(
        &self,
        name: &str,
        memory: &Reservation,
    ) -> Result<Option<StoredDistribution>> {
        limits::check_name("distribution", name)?;
        let [stored] = self
            .store
            .fetch_sets(name, [Kind::Distribution], memory)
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
        let shared =
            self.readers
                .reading(name, &options.selection, options.expected, options.max_age);
        let shared = shared.await?.filter(|shared| !shared.reading.is_gone);
        let shared = shared.ok_or_else(|| Error::no_distribution(name))?;
        if options.needs_poisson && shared.reading.policy.decay == Decay::Expected {
            let name = quoted(name);
            let message =
                format!("{name} keeps expected counts; leave decay out, or change its policy");
            return Err(Error::new(ErrorKind::WrongLaw, message));
        }
        Ok(shared)
    }
}
