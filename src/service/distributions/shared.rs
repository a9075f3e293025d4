//! One reading of a distribution, shared by all the readers who waited for it.

use std::sync::{Arc, Mutex, Weak};

use bytes::Bytes;
use tokio::sync::OnceCell;

use crate::distribution::{Distribution, Reading, Selection};
use crate::error::Result;
use crate::feed::{Catalog, SourceWeights};
use crate::limits::MIB;
use crate::support::memory::Reservation;
use crate::support::sync::{compute, lock};

/// How many different selections of one reading keep their encoded answer.
const ANSWERS_KEPT: usize = 2;
/// An answer up to this size is encoded once for all its readers, which is quicker than streaming.
const LARGEST_SHARED_ANSWER_BYTES: usize = 12 * MIB;
/// What a bin takes beyond its name, in memory or in JSON.
const BYTES_PER_BIN: usize = 48;

/// A reading, with the answers that were encoded from it.
pub(crate) struct SharedReading {
    pub reading: Reading,
    /// An estimate of the memory that it takes once its answers are encoded.
    pub(super) bytes: usize,
    reading_bytes: usize,
    memory: Reservation,
    answers: Mutex<Vec<(Selection, Arc<OnceCell<Bytes>>)>>,
    last_weighted: Mutex<Option<Weighted>>,
}

/// A catalog that a feed weighted by a reading, and the weights of its groups.
struct Weighted {
    catalog: Weak<Catalog>,
    weights: Arc<SourceWeights>,
}

impl SharedReading {
    /// `memory` is what was reserved for the fetch. It is kept for as long as the reading.
    pub(crate) fn new(reading: Reading, memory: Reservation) -> Arc<Self> {
        let bytes = reading.heap_bytes();
        memory.set(bytes.max(memory.bytes()));
        Arc::new(Self {
            bytes: (1 + ANSWERS_KEPT) * bytes,
            reading_bytes: bytes,
            memory,
            reading,
            answers: Mutex::default(),
            last_weighted: Mutex::default(),
        })
    }

    /// The weights that this reading gives a catalog's groups. All the feeds of one second usually
    /// ask for the same ones.
    pub(crate) fn weights_for(&self, catalog: &Arc<Catalog>) -> Arc<SourceWeights> {
        if let Some(last) = &*lock(&self.last_weighted)
            && std::ptr::eq(last.catalog.as_ptr(), &**catalog)
        {
            return last.weights.clone();
        }
        let weights = catalog.weights_from(&self.reading);
        *lock(&self.last_weighted) = Some(Weighted {
            catalog: Arc::downgrade(catalog),
            weights: weights.clone(),
        });
        weights
    }

    /// About how large a copy of a selection is.
    pub(crate) fn selected_bytes(&self, selection: &Selection) -> usize {
        if selection.is_whole() {
            return self.reading_bytes;
        }
        let largest = self.reading.counts.iter().take(selection.top.unwrap_or(0));
        let bins = largest.map(|(bin, _)| bin).chain(&selection.named);
        bins.map(|bin| bin.len() + BYTES_PER_BIN).sum()
    }

    /// Whether a selection is better sent straight from the reading than from an encoded copy.
    /// That keeps all of the reading until the client is done, so the selection must be most of it.
    pub(crate) fn is_worth_streaming(&self, selection: &Selection) -> bool {
        self.reading_bytes > LARGEST_SHARED_ANSWER_BYTES
            && selection.named.is_empty()
            && self.selected_bytes(selection) > self.reading_bytes / 2
    }

    /// Picks out a selection and hands it to `finish`, off the async threads if there are many bins.
    pub(super) async fn select<T: Send + 'static>(
        self: Arc<Self>,
        name: &str,
        selection: &Selection,
        finish: fn(Distribution) -> T,
    ) -> Result<T> {
        let size = self.reading.counts.len();
        let (name, selection) = (name.to_owned(), selection.clone());
        compute(size, move || finish(self.reading.select(&name, &selection))).await
    }

    /// A selection, encoded by the first reader who asks for it. The others share the bytes, so every
    /// caller must pass the same function.
    pub(crate) async fn encoded(
        self: Arc<Self>,
        name: &str,
        selection: &Selection,
        encode: fn(Distribution) -> Vec<u8>,
    ) -> Result<Bytes> {
        let cell = self.answer_cell(selection);
        let encoding = || async {
            // The copy and its JSON exist together, and the JSON's buffer may be half empty.
            let memory = self
                .memory
                .budget()
                .reserve(3 * self.selected_bytes(selection))?;
            Ok(memory.hold(self.select(name, selection, encode).await?))
        };
        cell.get_or_try_init(encoding).await.cloned()
    }

    fn answer_cell(&self, selection: &Selection) -> Arc<OnceCell<Bytes>> {
        let mut answers = lock(&self.answers);
        if let Some((_, cell)) = answers.iter().find(|(other, _)| other == selection) {
            return cell.clone();
        }
        let cell = Arc::<OnceCell<Bytes>>::default();
        if answers.len() < ANSWERS_KEPT {
            answers.push((selection.clone(), cell.clone()));
        }
        cell
    }
}
