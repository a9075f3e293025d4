//! The one-pass sampler for streams that repeat ids.

use std::collections::{BTreeMap, HashMap};

use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::{InvalidWeight, Key, check_weight};

/// A weighted sample in which no id comes twice, however often the stream repeats it.
///
/// An id's luck is a hash of the seed and the id, so all its rows share one chance: that of its
/// heaviest row, which is the row kept. The order of the stream makes no difference.
///
/// ```
/// use forgettable::sampling::DistinctReservoir;
///
/// let mut reservoir = DistinctReservoir::new(5, 42);
/// for (id, region, views) in [("v1", "US", 10.0), ("v1", "JP", 30.0)] {
///     reservoir.offer(id, region, views)?;
/// }
/// assert_eq!(reservoir.into_sample(), ["JP"]);
/// # Ok::<(), forgettable::sampling::InvalidWeight>(())
/// ```
#[derive(Clone, Debug)]
pub struct DistinctReservoir<T> {
    k: usize,
    seed: u64,
    /// Ids are known by a 128-bit hash, which also breaks ties between keys.
    by_key: BTreeMap<(Key, u128), T>,
    key_of: HashMap<u128, Key>,
    /// Once it is full: a little less than the lowest weight over `-ln u` that it holds.
    bar: f64,
    offered: u64,
}

impl<T> DistinctReservoir<T> {
    /// An empty reservoir for a sample of `k` ids. The same seed and rows give the same sample.
    pub fn new(k: usize, seed: u64) -> Self {
        Self {
            k,
            seed,
            by_key: BTreeMap::new(),
            key_of: HashMap::new(),
            bar: 0.0,
            offered: 0,
        }
    }

    /// Offers the next row of the stream.
    ///
    /// # Errors
    /// If the weight is negative, infinite or not a number. The sample is unharmed.
    pub fn offer(
        &mut self,
        id: impl AsRef<[u8]>,
        item: T,
        weight: f64,
    ) -> Result<(), InvalidWeight> {
        self.offered += 1;
        check_weight(weight, self.offered - 1)?;
        if weight > 0.0 {
            self.offer_positive(id.as_ref(), item, weight);
        }
        Ok(())
    }

    /// Offers a row whose weight is known to be positive and finite.
    pub(crate) fn offer_positive(&mut self, id: &[u8], item: T, weight: f64) {
        let (hash, uniform) = self.luck_of(id);
        // `1 - u` is never above `-ln u`, so most rows are turned down with no logarithm.
        if weight >= self.bar * (1.0 - uniform) {
            self.enter(hash, Key::new(weight.ln(), -uniform.ln()), item);
        }
    }

    /// Offers a row by the logarithm of its positive weight, for products that would overflow.
    #[cfg(feature = "cli")]
    pub(crate) fn offer_log(&mut self, id: &[u8], item: T, log_weight: f64) {
        let (hash, uniform) = self.luck_of(id);
        self.enter(hash, Key::new(log_weight, -uniform.ln()), item);
    }

    fn luck_of(&self, id: &[u8]) -> (u128, f64) {
        let hash = xxh3_128_with_seed(id, self.seed);
        (hash, ((hash >> 76) as f64 + 0.5) / (1u64 << 52) as f64)
    }

    fn enter(&mut self, hash: u128, key: Key, item: T) {
        let full = self.by_key.len() >= self.k;
        let lowest = self.by_key.first_key_value().map(|(index, _)| *index);
        if full && lowest.is_none_or(|lowest| (key, hash) <= lowest) {
            return;
        }
        let displaced = match self.key_of.get(&hash) {
            Some(&held) if held >= key => return,
            Some(&held) => Some((held, hash)),
            None => lowest.filter(|_| full),
        };
        if let Some(index) = displaced {
            self.by_key.remove(&index);
            self.key_of.remove(&index.1);
        }
        self.by_key.insert((key, hash), item);
        self.key_of.insert(hash, key);
        if let Some(((lowest, _), _)) = self.by_key.first_key_value().filter(|_| full) {
            // Near the ends of a float's range, the product above would not be precise enough.
            let is_usual = lowest.0.abs() < 600.0;
            self.bar = if is_usual {
                (lowest.0 - 1e-9).exp()
            } else {
                0.0
            };
        }
    }

    /// The sample, in draw order.
    pub fn into_sample(self) -> Vec<T> {
        self.by_key.into_values().rev().collect()
    }
}
