//! Sampling the bins of a distribution, with as few of them fetched as the sample allows.

use std::time::Duration;

use rand::RngExt;

use super::Counts;
use super::kept::Source;
use crate::counts::model::{Distribution, ReadOptions, Sampler};
use crate::counts::store::CountStore;
use crate::error::Result;
use crate::limits;
use crate::support::sync::compute;

/// A sample that would take more picks than this is drawn from all the bins instead.
const MOST_PICKS: usize = 2_500;
/// How many picks a bin of the sample is taken to need at first.
const PICKS_PER_BIN: f64 = 2.0;

impl Counts {
    /// The distribution, with the bins that were drawn in draw order.
    pub(crate) async fn sample(
        &self,
        name: &str,
        k: usize,
        seed: Option<u64>,
        floor: bool,
    ) -> Result<Distribution> {
        limits::check_count("k", k, limits::K)?;
        if let Some(seed) = seed {
            limits::check_seed(seed)?;
        }
        let mut sampler = Sampler::new(k, floor, seed.is_some());
        // This gives all of a small distribution, and the totals of a large one.
        let mut options = ReadOptions::new().top(0);
        options.expected = seed.is_some();
        let shared = self.existing(name, &options).await?;
        if shared.reading.has_every_bin() {
            let (name, seed) = (name.to_owned(), self.seeds.seed(seed));
            let bins = shared.reading.counts.len();
            return compute(bins, move || {
                sampler.draw_from_reading(&name, &shared.reading, seed)
            })
            .await;
        }
        let summary = shared.reading.summary(name, floor);
        // A seed fixes the luck of each name, so a seeded sample needs them all.
        if seed.is_none() && !summary.forgotten && k <= CountStore::MOST_RANKED {
            self.probe(name, &mut sampler, summary.z).await?;
        }
        if sampler.missing() == 0 {
            return Ok(sampler.finish(summary));
        }
        let source = Source {
            name: name.to_owned(),
            second: None,
        };
        let (kept, now) = self.sampled.get(source, Duration::ZERO).await?;
        let seed = self.seeds.seed(seed);
        compute(kept.value.scores.len(), move || {
            sampler.draw_from_all(&kept.value, now, seed, summary)
        })
        .await
    }

    /// Draws from a few bins of a large distribution whose counts come to `total`, as far as that pays.
    async fn probe(&self, name: &str, sampler: &mut Sampler, total: f64) -> Result<()> {
        let mut rng = self.seeds.rng(None);
        let top = sampler.missing();
        let (mut picks_left, mut picks_per_bin) = (MOST_PICKS, PICKS_PER_BIN);
        while sampler.missing() > 0 {
            let wanted = ((sampler.missing() + 4) as f64 * picks_per_bin) as usize;
            if wanted > picks_left {
                break;
            }
            let picks = wanted.min(CountStore::MOST_RANKED);
            let chances: Vec<f64> = (0..picks).map(|_| rng.random()).collect();
            let Some(probes) = self.store.probe(name, top, &chances).await? else {
                break;
            };
            picks_left -= picks;
            picks_per_bin = PICKS_PER_BIN.max(probes.sum_of_bounds / total);
            sampler.draw_from_probes(probes, &mut rng);
        }
        Ok(())
    }
}
