//! The weights of a catalog's categories: given outright, or blended from distributions.
//!
//! Weights are kept as logarithms, one for each of the catalog's groups, so that none overflows.

use std::collections::HashMap;
use std::sync::Arc;

use super::Catalog;
use crate::counts::model::Reading;
use crate::sampling::log_add;

/// What one distribution says of a catalog's groups.
pub(crate) struct SourceWeights {
    /// Each group's share, with every count raised to at least 1.
    floored: Box<[f64]>,
    /// The part of that share which was counted.
    counted: Box<[f64]>,
    /// The part that the floor adds, over all groups.
    floor: f64,
    /// The distribution's total. It is not a logarithm.
    size: f64,
}

impl SourceWeights {
    /// This includes the shell of a catalog, which a weak pointer that is kept beside them holds on to.
    pub(crate) fn heap_bytes(&self) -> usize {
        size_of::<Self>() + size_of::<Catalog>() + 2 * size_of_val(&*self.floored)
    }

    /// Whether the distribution has counted none of the catalog's categories.
    pub(crate) fn is_blank(&self) -> bool {
        self.counted.iter().all(|log| *log == f64::NEG_INFINITY)
    }
}

impl Catalog {
    /// The weights that a caller gave by category. A category left out has none.
    pub(crate) fn given_weights(&self, weights: &HashMap<String, f64>) -> Vec<f64> {
        let named = &self.categories.named;
        let given = (0..self.groups.len()).map(|group| weights.get(named.get(group)?));
        given.map(|weight| weight.unwrap_or(&0.0).ln()).collect()
    }

    /// Each group's share of a distribution. The shares are normalised over the catalog's
    /// categories, so that the distribution's other bins take none of its part in a blend.
    pub(crate) fn weights_from(&self, reading: &Reading) -> Arc<SourceWeights> {
        let mut counts = reading.unfloored_counts_of(&self.categories.named);
        counts.resize(self.group_count(), 0.0);
        let total: f64 = counts.iter().map(|count| count.max(1.0)).sum();
        let added: f64 = counts.iter().map(|count| (1.0 - count).max(0.0)).sum();
        let log_share = |count: f64| (count / total).ln();
        Arc::new(SourceWeights {
            floored: counts
                .iter()
                .map(|count| log_share(count.max(1.0)))
                .collect(),
            counted: counts.into_iter().map(log_share).collect(),
            floor: log_share(added),
            size: reading.unfloored_z,
        })
    }

    /// Blends weights, each set by its share. With none, all weights are equal.
    ///
    /// Only the largest distribution spreads its floor evenly. In a viewer's few clicks the floor is
    /// most of the weight, and spread evenly it would pull their feed towards uniform. So each
    /// smaller distribution spreads its floor as the blend of the larger ones: where it knows
    /// nothing, it changes nothing.
    pub(crate) fn blend(&self, sources: &[(Arc<SourceWeights>, f64)]) -> Vec<f64> {
        let mut sources = Vec::from_iter(sources);
        sources.sort_by(|a, b| b.0.size.total_cmp(&a.0.size));
        let Some(((largest, largest_share), others)) = sources.split_first() else {
            return vec![0.0; self.group_count()];
        };
        let mut blend = largest.floored.to_vec();
        let mut log_total = 0.0;
        for (source, share) in others {
            let log_share = share.ln() - largest_share.ln();
            let growth = log_add(0.0, log_share + source.floor - log_total);
            for (sum, counted) in blend.iter_mut().zip(&source.counted) {
                *sum = log_add(*sum + growth, counted + log_share);
            }
            log_total = log_add(log_total, log_share);
        }
        blend
    }
}
