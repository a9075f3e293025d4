//! One reading of a distribution, shared by all the readers who waited for it.

use std::any::Any;
use std::sync::{Arc, Mutex, Weak};

use bytes::Bytes;
use tokio::sync::OnceCell;

use crate::counts::model::{Distribution, Reading, Selection};
use crate::error::Result;
use crate::limits::MIB;
use crate::support::memory::{Cacheable, Charge, Reservation};
use crate::support::sync::{compute, lock};

/// How many different selections of one reading keep their encoded answer.
const ANSWERS_KEPT: usize = 2;
/// An answer up to this size is encoded once for all its readers, which is quicker than streaming.
const LARGEST_SHARED_ANSWER_BYTES: usize = 12 * MIB;
/// What a bin takes beyond its name, in memory or in JSON.
const BYTES_PER_BIN: usize = 48;
/// What a kept answer takes beyond its JSON and the names in its selection.
const BYTES_PER_ANSWER: usize = 384;

/// A reading, with the answers that were encoded from it.
pub(crate) struct SharedReading {
    pub reading: Reading,
    reading_bytes: usize,
    answers: Mutex<Vec<(Selection, Arc<OnceCell<Bytes>>)>>,
    last_derived: Mutex<Option<Derived>>,
    charge: Charge,
}

/// `None` stands for a distribution that does not exist.
impl Cacheable for Option<Arc<SharedReading>> {
    fn charge(&self) -> Option<&Charge> {
        self.as_ref().map(|shared| &shared.charge)
    }
}

/// A value that was worked out from a reading and one other input.
struct Derived {
    input: Weak<dyn Any + Send + Sync>,
    value: Arc<dyn Any + Send + Sync>,
    bytes: usize,
}

impl SharedReading {
    /// `memory` is what was reserved for the fetch. It is kept for as long as the reading.
    pub(crate) fn new(reading: Reading, memory: Reservation) -> Arc<Self> {
        let bytes = reading.heap_bytes();
        let charged_bytes = size_of::<Self>() + bytes.max(memory.bytes());
        Arc::new(Self {
            reading_bytes: bytes,
            charge: memory.into_charge(charged_bytes),
            reading,
            answers: Mutex::default(),
            last_derived: Mutex::default(),
        })
    }

    /// What `derive` makes of this reading and `input`; it also returns the bytes that this takes.
    /// The last value is kept, since all the feeds of one second usually ask for the same weights.
    pub(crate) fn derived<Input: Any + Send + Sync, Value: Any + Send + Sync>(
        &self,
        input: &Arc<Input>,
        derive: impl FnOnce(&Reading) -> (Arc<Value>, usize),
    ) -> Arc<Value> {
        if let Some(last) = &*lock(&self.last_derived)
            && std::ptr::addr_eq(last.input.as_ptr(), Arc::as_ptr(input))
            && let Ok(value) = last.value.clone().downcast()
        {
            return value;
        }
        let (value, bytes) = derive(&self.reading);
        let last = lock(&self.last_derived).replace(Derived {
            input: Arc::<Input>::downgrade(input),
            value: value.clone(),
            bytes,
        });
        self.charge.add(bytes);
        self.charge.subtract(last.map_or(0, |last| last.bytes));
        value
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
        let name = name.to_owned();
        let selection = selection.clone();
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
            let bytes = 3 * self.selected_bytes(selection);
            let memory = self.charge.budget().reserve(bytes)?;
            let json = self.clone().select(name, selection, encode).await?;
            if cell.is_none() {
                return Ok(memory.hold(json));
            }
            drop(memory);
            Ok(self.charge.keep_bytes(json))
        };
        match &cell {
            Some(cell) => cell.get_or_try_init(encoding).await.cloned(),
            None => encoding().await,
        }
    }

    /// Where the answer to a selection is kept, unless enough others are kept already.
    fn answer_cell(&self, selection: &Selection) -> Option<Arc<OnceCell<Bytes>>> {
        let mut answers = lock(&self.answers);
        if let Some((_, cell)) = answers.iter().find(|(other, _)| other == selection) {
            return Some(cell.clone());
        }
        if answers.len() == ANSWERS_KEPT {
            return None;
        }
        let cell = Arc::<OnceCell<Bytes>>::default();
        answers.push((selection.clone(), cell.clone()));
        drop(answers);
        let names = selection.named.iter().map(|bin| bin.len() + BYTES_PER_BIN);
        self.charge.add(BYTES_PER_ANSWER + names.sum::<usize>());
        Some(cell)
    }
}
