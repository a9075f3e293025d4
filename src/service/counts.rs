//! The library's operations on distributions.

use super::Service;
use crate::api::receipt::Receipt;
use crate::counts::model::{
    Bin, CompareOptions, Comparison, Distribution, Merged, Policy, PolicyChange, ReadOptions,
};
use crate::counts::service::{Batch, MatchOptions, MatchPage, MergeSources};
use crate::error::Result;
use crate::redis::list_options::ListOptions;
use crate::redis::listing::NamePage;
use crate::support::glob::Scope;

impl Service {
    /// A distribution's policy.
    ///
    /// # Errors
    /// If there is no such distribution.
    pub async fn policy(&self, name: &str) -> Result<Policy> {
        self.counts.policy(name).await
    }

    /// A distribution's policy or, if there is none of that name, the policy that it would get.
    ///
    /// # Errors
    /// If the name is empty or too long.
    pub async fn policy_or_default(&self, name: &str) -> Result<Policy> {
        self.counts.policy_or_default(name).await
    }

    /// Changes a distribution's policy, creating the distribution if need be. From then on it
    /// stays, even with no bins, until it is deleted or expires, unless the change sets
    /// [`PolicyChange::pinned`] to false.
    ///
    /// # Errors
    /// If a value is out of range, or the baseline would not be the slower copy.
    pub async fn set_policy(&self, name: &str, change: PolicyChange) -> Result<Policy> {
        self.counts.set_policy(name, change).await
    }

    /// Deletes a distribution with its baseline, its watch and its anomalies. Returns whether there was one.
    ///
    /// # Errors
    /// If the name is invalid.
    pub async fn delete(&self, name: &str) -> Result<bool> {
        self.counts.delete(name).await
    }

    /// Deletes a bin from a distribution and its baseline, and erases its name from the history and
    /// the anomalies of a watch. Returns whether any of them had it.
    ///
    /// # Errors
    /// If a name is invalid.
    pub async fn delete_bin(&self, name: &str, bin: &str) -> Result<bool> {
        self.counts.delete_bin(name, bin).await
    }

    /// How far the distribution `name` departs from the distribution `to`, by expected counts.
    ///
    /// # Errors
    /// If either does not exist.
    pub async fn compare(
        &self,
        name: &str,
        to: &str,
        options: &CompareOptions,
    ) -> Result<Comparison> {
        let memory = self.memory.reservation();
        self.counts
            .comparisons
            .compare(name, Some(to), options, &memory)
            .await
    }

    /// How far a distribution departs from its own slower baseline, by expected counts.
    ///
    /// # Errors
    /// If it does not exist, or its policy has no `baseline_half_life`.
    pub async fn trending(&self, name: &str, options: &CompareOptions) -> Result<Comparison> {
        let memory = self.memory.reservation();
        self.counts
            .comparisons
            .compare(name, None, options, &memory)
            .await
    }

    /// Counts one event. When this returns, it is in Redis.
    ///
    /// # Errors
    /// As [`Batch::add`].
    pub async fn increment(&self, distribution: &str, bin: &str, by: f64) -> Result<()> {
        let mut batch = self.batch();
        batch.add(distribution, bin, by)?;
        self.submit(batch).await.map(drop)
    }

    /// An empty batch.
    pub fn batch(&self) -> Batch {
        self.counts.batch()
    }

    /// Counts a batch. Once begun, it is carried through even if the future is dropped.
    ///
    /// # Errors
    /// If its idempotency key was used for other events, or a distribution refuses them.
    pub async fn submit(&self, batch: Batch) -> Result<Receipt> {
        self.counts.submit(batch).await
    }

    /// Sums the expected counts of up to 1,000 distributions. One that does not exist adds
    /// nothing, and one that is named twice counts once.
    ///
    /// # Errors
    /// [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge) if they have over 1,000,000 bins between them.
    pub async fn merge(&self, names: &[&str], options: &ReadOptions) -> Result<Merged> {
        let memory = self.memory.reservation();
        self.counts
            .merge(MergeSources::Named(names), options, &memory)
            .await
    }

    /// Sums the expected counts of the distributions whose names match a glob (`*`, `?`).
    ///
    /// # Errors
    /// [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge) if over 10,000 match, or they have over
    /// 1,000,000 bins between them.
    pub async fn merge_matching(&self, glob: &str, options: &ReadOptions) -> Result<Merged> {
        let memory = self.memory.reservation();
        let sources = MergeSources::Matching(glob, &Scope::ALL);
        self.counts.merge(sources, options, &memory).await
    }

    /// Changes the policies of a page of the distributions that match. Unlike
    /// [`Service::set_policy`] it creates none, and pins none unless the change says so.
    ///
    /// # Errors
    /// If the options are invalid, or no policy could take the change.
    pub async fn set_policy_matching(
        &self,
        options: &MatchOptions,
        change: PolicyChange,
    ) -> Result<MatchPage> {
        self.counts.set_policy_matching(options, change).await
    }

    /// Deletes a page of the distributions that match, with all that is kept on them. That
    /// includes what a dead distribution has left, such as its baseline.
    ///
    /// # Errors
    /// If the options are invalid.
    pub async fn delete_matching(&self, options: &MatchOptions) -> Result<MatchPage> {
        self.counts.delete_matching(options).await
    }

    /// Reads a distribution as it is now.
    ///
    /// # Errors
    /// [`ErrorKind::NotFound`](crate::ErrorKind::NotFound) if there is none of that name.
    pub async fn read(&self, name: &str, options: &ReadOptions) -> Result<Distribution> {
        let memory = self.memory.reservation();
        self.counts.read(name, options, &memory).await
    }

    /// Draws up to `k` distinct bins, each in proportion to its count, in draw order. A bin that is
    /// forgotten is not drawn, unless all are.
    ///
    /// With a seed, below 2^53, the draw is repeatable and uses expected counts.
    ///
    /// # Errors
    /// If `k` is not from 1 to 10,000, or there is no such distribution.
    pub async fn sample(&self, name: &str, k: usize, seed: Option<u64>) -> Result<Vec<Bin>> {
        Ok(self.counts.sample(name, k, seed, false).await?.bins)
    }

    /// As [`Service::sample`], with [no bin below 1](ReadOptions::floor).
    ///
    /// # Errors
    /// The same.
    pub async fn sample_with_floor(
        &self,
        name: &str,
        k: usize,
        seed: Option<u64>,
    ) -> Result<Vec<Bin>> {
        Ok(self.counts.sample(name, k, seed, true).await?.bins)
    }

    /// A page of the names of distributions.
    ///
    /// # Errors
    /// If the limit or the cursor is invalid.
    pub async fn list(&self, options: &ListOptions) -> Result<NamePage> {
        self.counts.list(options).await
    }
}
