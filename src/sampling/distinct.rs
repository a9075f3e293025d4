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
            self.offer_log(id.as_ref(), item, weight.ln());
        }
        Ok(())
    }

    /// Offers a row by the logarithm of its positive weight, for products that would overflow.
    pub(crate) fn offer_log(&mut self, id: &[u8], item: T, log_weight: f64) {
        let hash = xxh3_128_with_seed(id, self.seed);
        let uniform = ((hash >> 76) as f64 + 0.5) / (1u64 << 52) as f64;
        let key = Key::new(log_weight, -uniform.ln());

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
    }

    /// The sample, in draw order.
    pub fn into_sample(self) -> Vec<T> {
        self.by_key.into_values().rev().collect()
    }
}
