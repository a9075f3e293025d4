//! JSON Lines that go in requests, and how they are split after a 413.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::Serialize;

use super::error::{Error, Result};
use crate::limits::MIB;

/// The size at which a batch is full, unless the [`BodyLimit`] splits it further.
pub(crate) const BATCH_BYTES: usize = 4 * MIB;

#[derive(Default)]
pub(crate) struct JsonLines {
    bytes: Vec<u8>,
    len: usize,
}

impl JsonLines {
    /// Adds one value, which must hold no line end.
    pub(crate) fn push(&mut self, json: &[u8]) {
        self.bytes.extend_from_slice(json);
        self.end_line();
    }

    pub(crate) fn push_serialized(&mut self, value: &impl Serialize) {
        // Writing our own types to memory cannot fail.
        let _ = serde_json::to_writer(&mut self.bytes, value);
        self.end_line();
    }

    fn end_line(&mut self) {
        self.bytes.push(b'\n');
        self.len += 1;
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Each value, without its line end.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.bytes.split(|&byte| byte == b'\n').take(self.len)
    }

    pub(super) fn shrink_to_fit(&mut self) {
        self.bytes.shrink_to_fit();
    }
}

/// The size that a body of several lines is kept under, which is learned from the refusals of the
/// server or a proxy. The clones of a client share it.
#[derive(Clone)]
pub(crate) struct BodyLimit(Arc<AtomicUsize>);

impl BodyLimit {
    pub(super) fn new() -> Self {
        Self(Arc::new(usize::MAX.into()))
    }

    /// Calls `send` with all the lines or, where they are too large, with parts of them in order.
    pub(crate) fn send_in_parts(
        &self,
        lines: JsonLines,
        mut send: impl FnMut(&JsonLines) -> Result<()>,
    ) -> Result<()> {
        let mut stack = vec![lines];
        while let Some(lines) = stack.pop() {
            if let Some(parts) = self.split(&lines) {
                stack.extend(parts.into_iter().rev());
                continue;
            }
            match send(&lines) {
                Err(error) if self.lower_after(&error, &lines) => stack.push(lines),
                outcome => outcome?,
            }
        }
        Ok(())
    }

    /// Returns parts that each fit or are a single line, or `None` if `lines` can go as they are.
    pub(super) fn split(&self, lines: &JsonLines) -> Option<Vec<JsonLines>> {
        let most_bytes = self.0.load(Ordering::Relaxed);
        if lines.len <= 1 || lines.bytes.len() <= most_bytes {
            return None;
        }
        let mut parts = Vec::new();
        let mut part = JsonLines::default();
        for json in lines.iter() {
            if part.len > 0 && part.bytes.len() + json.len() >= most_bytes {
                parts.push(std::mem::take(&mut part));
            }
            part.push(json);
        }
        parts.push(part);
        Some(parts)
    }

    /// If `error` refuses these lines for their size, lowers the limit and returns true.
    ///
    /// Lines that an earlier attempt may have delivered are never split. The parts would need
    /// idempotency keys of their own, and could then be counted twice.
    pub(super) fn lower_after(&self, error: &Error, refused: &JsonLines) -> bool {
        let can_split =
            error.status() == Some(413) && !error.is_outcome_unknown() && refused.len > 1;
        if can_split {
            self.0.fetch_min(refused.bytes.len() / 2, Ordering::Relaxed);
        }
        can_split
    }
}
