//! The memory of one request.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;

use super::{BLOCK_BYTES, Budget, Charge};
use crate::error::Result;

/// Part of the budget, which is given back when this is dropped.
pub(crate) struct Reservation {
    budget: Budget,
    // These are atomic so that futures which run side by side can share one reservation.
    bytes: AtomicUsize,
    /// What the budget has counted for `bytes`.
    counted: AtomicUsize,
}

fn in_blocks(bytes: usize) -> usize {
    match bytes {
        ..=BLOCK_BYTES => 0,
        _ => bytes.div_ceil(BLOCK_BYTES).saturating_mul(BLOCK_BYTES),
    }
}

impl Reservation {
    pub(super) fn new(budget: Budget) -> Self {
        Self {
            budget,
            bytes: 0.into(),
            counted: 0.into(),
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    pub(crate) fn budget(&self) -> &Budget {
        &self.budget
    }

    /// Reserves more. After an error the reservation is as it was.
    pub(crate) fn grow(&self, more: usize) -> Result<()> {
        self.resize(self.bytes().saturating_add(more))
    }

    /// Fails as [`Reservation::grow`] would, but keeps nothing and evicts nothing.
    pub(crate) fn check_room(&self, more: usize) -> Result<()> {
        let held = self.counted.load(Relaxed);
        let wanted = in_blocks(self.bytes().saturating_add(more));
        if wanted <= held {
            return Ok(());
        }
        self.budget.check_room(held, wanted - held)
    }

    pub(crate) fn shrink(&self, less: usize) {
        self.set(self.bytes().saturating_sub(less));
    }

    /// Makes the reservation this large, if there is room.
    pub(crate) fn resize(&self, bytes: usize) -> Result<()> {
        let (held, wanted) = (self.counted.load(Relaxed), in_blocks(bytes));
        if wanted > held {
            self.budget.take(held, wanted - held)?;
            self.counted.fetch_add(wanted - held, Relaxed);
        }
        self.set(bytes);
        Ok(())
    }

    /// Makes the reservation this large even if there is no room, for memory that is already in use.
    pub(crate) fn set(&self, bytes: usize) {
        let held = self.counted.load(Relaxed);
        self.set_without_evicting(bytes);
        if in_blocks(bytes) > held {
            self.budget.evict_to_fit();
        }
    }

    pub(super) fn set_without_evicting(&self, bytes: usize) {
        self.bytes.store(bytes, Relaxed);
        let wanted = in_blocks(bytes);
        if wanted != self.counted.load(Relaxed) {
            let held = self.counted.swap(wanted, Relaxed);
            self.budget.recount(held, wanted, true);
        }
    }

    /// Hands the memory over to the value that was built with it, which turned out to take `bytes`.
    pub(crate) fn into_charge(self, bytes: usize) -> Charge {
        let budget = self.budget.clone();
        drop(self);
        budget.charge(bytes)
    }

    /// Ties the reservation to these bytes, so that it lasts until the last of them is sent.
    pub(crate) fn hold(self, bytes: Vec<u8>) -> Bytes {
        if bytes.capacity() <= BLOCK_BYTES {
            return bytes.into();
        }
        self.set(bytes.capacity());
        bytes_with(bytes, self)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.set(0);
    }
}

/// Bytes that keep `memory` until the last part of them is dropped.
pub(super) fn bytes_with(bytes: Vec<u8>, memory: impl Send + 'static) -> Bytes {
    Bytes::from_owner(CountedBytes {
        bytes,
        _memory: memory,
    })
}

struct CountedBytes<Memory> {
    bytes: Vec<u8>,
    _memory: Memory,
}

impl<Memory> AsRef<[u8]> for CountedBytes<Memory> {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
