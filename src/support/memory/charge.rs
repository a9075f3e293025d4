//! The memory of a value that may be cached.

use std::sync::{Arc, Mutex};

use bytes::Bytes;

use super::budget::{BLOCK_BYTES, Budget};
use super::counted_bytes::counted_bytes;
use crate::error::Result;
use crate::support::sync::lock;

/// Counts a value against the budget until the value is dropped, whether or not a cache still has it.
pub(crate) struct Charge {
    budget: Budget,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    bytes: usize,
    /// How many cache entries hold the value, directly or through another value. With none it is pinned.
    holders: usize,
    /// The charges of the other values that this one keeps alive.
    kept: Vec<Arc<Charge>>,
}

impl Budget {
    /// Counts memory that is already in use, and evicts to make room for it.
    pub(crate) fn charge(&self, bytes: usize) -> Charge {
        let charge = Charge::new(self.clone());
        charge.add(bytes);
        charge
    }
}

impl Charge {
    pub(super) fn new(budget: Budget) -> Self {
        let state = Mutex::default();
        Self { budget, state }
    }

    pub(crate) fn budget(&self) -> &Budget {
        &self.budget
    }

    pub(crate) fn bytes(&self) -> usize {
        lock(&self.state).bytes
    }

    /// Notes the value's new size. It evicts nothing, so it may be called under a lock or in a `drop`.
    pub(crate) fn set(&self, bytes: usize) {
        self.change(|_| bytes);
    }

    /// Notes that the value has grown, and evicts to make room.
    pub(crate) fn add(&self, more: usize) {
        self.change(|bytes| bytes + more);
        self.budget.evict_to_fit();
    }

    pub(crate) fn subtract(&self, less: usize) {
        self.change(|bytes| bytes.saturating_sub(less));
    }

    /// Notes the value's new size, and evicts to make room. It fails if a large value has none even
    /// then. The caches are empty by that time, so the caller frees the value by giving up.
    pub(crate) fn resize(&self, bytes: usize) -> Result<()> {
        self.set(bytes);
        if self.budget.evict_to_fit() || bytes <= BLOCK_BYTES {
            return Ok(());
        }
        self.budget.check_size(bytes)?;
        Err(self.budget.refusal())
    }

    /// Notes that this value keeps another alive, so that evicting this one can free both.
    pub(crate) fn keep(&self, other: Arc<Self>) {
        let mut state = lock(&self.state);
        if state.holders > 0 {
            other.add_holder();
        }
        state.kept.push(other);
    }

    /// Counts bytes that the value will keep, and that a slow client may hold after the value is gone.
    pub(crate) fn keep_bytes(&self, bytes: Vec<u8>) -> Bytes {
        if bytes.capacity() <= BLOCK_BYTES {
            self.add(bytes.capacity());
            return bytes.into();
        }
        let charge = Arc::new(self.budget.charge(bytes.capacity()));
        self.keep(charge.clone());
        counted_bytes(bytes, charge)
    }

    pub(super) fn add_holder(&self) {
        let mut state = lock(&self.state);
        state.holders += 1;
        if state.holders == 1 {
            self.budget.unpin(state.bytes);
            state.kept.iter().for_each(|kept| kept.add_holder());
        }
    }

    pub(super) fn remove_holder(&self) {
        let mut state = lock(&self.state);
        state.holders -= 1;
        if state.holders == 0 {
            self.budget.pin(state.bytes);
            state.kept.iter().for_each(|kept| kept.remove_holder());
        }
    }

    fn change(&self, new_size: impl FnOnce(usize) -> usize) {
        let mut state = lock(&self.state);
        let bytes = new_size(state.bytes);
        if bytes != state.bytes {
            self.budget.recount(state.bytes, bytes, state.holders == 0);
            state.bytes = bytes;
        }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(0);
    }
}
