//! The memory of one request.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;

use super::budget::{BLOCK_BYTES, Budget};
use super::charge::Charge;
use super::counted_bytes::counted_bytes;
use crate::error::Result;
use crate::support::sync::{OnAbort, uninterrupted};

/// Part of the budget, which is released when this is dropped.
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

impl Budget {
    /// An empty reservation.
    pub(crate) fn reservation(&self) -> Reservation {
        Reservation {
            budget: self.clone(),
            bytes: 0.into(),
            counted: 0.into(),
        }
    }

    pub(crate) fn reserve(&self, bytes: usize) -> Result<Reservation> {
        let reservation = self.reservation();
        reservation.grow(bytes)?;
        Ok(reservation)
    }

    /// Runs a write to its end, even if the caller stops waiting. The caller has reserved the `bytes`
    /// that the write holds. If it goes away with that reservation, they are counted here instead.
    pub(crate) async fn carry_through<T: Send + 'static>(
        &self,
        bytes: usize,
        write: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let memory = Arc::new(self.reservation());
        let kept = memory.clone();
        let abandoned = OnAbort::new(move || memory.set_without_evicting(bytes));
        let outcome = uninterrupted(async move {
            let _memory = kept;
            write.await
        })
        .await;
        abandoned.finish();
        outcome
    }
}

impl Reservation {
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
        let held = self.counted.load(Relaxed);
        let wanted = in_blocks(bytes);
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

    fn set_without_evicting(&self, bytes: usize) {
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
        counted_bytes(bytes, self)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.set(0);
    }
}
