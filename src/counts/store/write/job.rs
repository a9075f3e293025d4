//! A request's share of the work for one primary, and what became of it.

use std::time::Instant;

use tokio::sync::oneshot;

use super::part::Part;
use crate::error::{Error, ErrorKind, Result};

/// Parts of one request that travel together.
pub(crate) struct Job {
    pub(super) parts: Vec<Part>,
    pub(super) answer: oneshot::Sender<Outcome>,
    /// The outcome of its parts that have already run, while the others are held back.
    pub(super) so_far: Outcome,
    /// When some of its parts were first held back.
    pub(super) held_since: Option<Instant>,
}

/// What became of some of a request's events.
#[derive(Clone, Copy, Default)]
pub(crate) struct Counted {
    /// Those that an earlier request with the same idempotency key had counted.
    pub repeated: usize,
    /// Those whose steps a watch had learned already.
    pub late: usize,
    /// Those that `once_per` left out.
    pub deduplicated: usize,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub(super) counted_some: bool,
    pub(super) repeated: usize,
    pub(super) late: usize,
    pub(super) deduplicated: usize,
    pub(super) error: Option<Error>,
    /// The indexes in its job of the parts that did not run, since their slots are on the move or
    /// their distributions must first finish some paged work.
    pub(super) held: Vec<usize>,
    /// False if the held parts only lacked the keys of their watches.
    pub(super) needs_pause: bool,
}

impl Job {
    pub(super) fn finish(mut self, outcome: Outcome) {
        self.so_far.absorb(outcome);
        let _ = self.answer.send(self.so_far);
    }
}

impl Outcome {
    pub(super) fn failed(error: Error) -> Self {
        let error = Some(error);
        Self {
            error,
            ..Self::default()
        }
    }

    pub(super) fn absorb(&mut self, other: Self) {
        self.counted_some |= other.counted_some;
        self.repeated += other.repeated;
        self.late += other.late;
        self.deduplicated += other.deduplicated;
        // An unknown outcome replaces any other error, which would claim that nothing was counted.
        let doubtful = |error: &Error| error.kind() == ErrorKind::OutcomeUnknown;
        if self.error.is_none() || other.error.as_ref().is_some_and(doubtful) {
            self.error = other.error;
        }
    }

    pub(super) fn into_result(self) -> Result<Counted> {
        match self.error {
            Some(error) if self.counted_some => Err(error.after_partial_write()),
            Some(error) => Err(error),
            None => Ok(Counted {
                repeated: self.repeated,
                late: self.late,
                deduplicated: self.deduplicated,
            }),
        }
    }
}
