//! Finding out how large a body the server, or a proxy in front of it, takes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::error::Error;

/// The size that bodies of several lines are kept under. The clones of a client share it.
#[derive(Clone)]
pub(crate) struct BodyLimit(Arc<AtomicUsize>);

/// Whole JSON Lines, for one request.
#[derive(Clone, Copy)]
pub(crate) struct Lines<'a> {
    pub bytes: &'a [u8],
    pub count: usize,
}

impl BodyLimit {
    pub(crate) fn new() -> Self {
        Self(Arc::new(usize::MAX.into()))
    }

    /// As many of the first lines as fit, and at least one. The last line must have its line end.
    pub(crate) fn first_lines<'a>(&self, lines: &'a [u8]) -> Lines<'a> {
        let most_bytes = self.0.load(Ordering::Relaxed);
        let ends = memchr::memchr_iter(b'\n', lines).map(|place| place + 1);
        let fitting = ends
            .zip(1..)
            .take_while(|&(end, count)| count == 1 || end <= most_bytes);
        let (end, count) = fitting.last().unwrap_or_default();
        Lines {
            bytes: &lines[..end],
            count,
        }
    }

    /// If `error` refuses these lines for their size, lowers the limit and says to send fewer.
    ///
    /// Lines that an earlier attempt may have delivered are never split. The parts would need
    /// idempotency keys of their own, and could then be counted twice.
    pub(crate) fn lower_after(&self, error: &Error, refused: Lines) -> bool {
        let can_split =
            error.status() == Some(413) && !error.is_outcome_unknown() && refused.count > 1;
        if can_split {
            self.0.fetch_min(refused.bytes.len() / 2, Ordering::Relaxed);
        }
        can_split
    }
}
