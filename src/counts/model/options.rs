//! What a reader asks of a distribution.

use std::time::Duration;

use crate::error::Result;
use crate::limits;

/// Which bins a reader wants: the largest, those named, both, or with neither, all.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Selection {
    pub top: Option<usize>,
    pub named: Vec<String>,
    /// Whether every bin is shown, and none below 1.
    pub floor: bool,
}

impl Selection {
    pub(crate) fn is_whole(&self) -> bool {
        self.top.is_none() && self.named.is_empty()
    }
}

/// What to read of a distribution. By default: every bin, fresh, under its own law of decay.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ReadOptions {
    pub(crate) selection: Selection,
    pub(crate) expected: bool,
    /// Whether the reader insists on whole counts, so that a policy of `expected` is an error.
    pub(crate) needs_poisson: bool,
    pub(crate) max_age: Duration,
}

impl ReadOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads only the `count` largest bins, and any that are named.
    pub fn top(mut self, count: usize) -> Self {
        self.selection.top = Some(count);
        self
    }

    /// Names a bin to read; up to 1,000. One that is unknown has a count of 0.
    pub fn bin(mut self, bin: impl Into<String>) -> Self {
        self.selection.named.push(bin.into());
        self
    }

    /// Reads expected counts, which draws and stores nothing.
    pub fn expected(mut self) -> Self {
        self.expected = true;
        self
    }

    /// Shows no bin below 1, forgotten ones too, as bitly's Forget-Table does. Many forgotten bins
    /// then outweigh a few live ones.
    pub fn floor(mut self) -> Self {
        self.selection.floor = true;
        self
    }

    /// Reads expected counts, and undoes [`ReadOptions::floor`].
    pub fn without_floor(mut self) -> Self {
        self.selection.floor = false;
        self.expected()
    }

    /// Accepts an answer that this service fetched up to so long ago.
    pub fn max_age(mut self, age: Duration) -> Self {
        self.max_age = age;
        self
    }

    pub(crate) fn check(&self) -> Result<()> {
        let named = &self.selection.named;
        limits::check_repeats("bin", named.len(), limits::NAMED_BINS)?;
        named.iter().try_for_each(|bin| limits::check_bin(bin))
    }
}
