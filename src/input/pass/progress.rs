//! The progress bar, and printing to stderr while it shows.

use std::io::{self, IsTerminal};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish};

use crate::console::print;
use crate::console::progress::bar_style;
use crate::input::source::{Input, Source};

/// Clones share one bar.
#[derive(Clone)]
pub(crate) struct InputProgress {
    pub bar: ProgressBar,
}

impl InputProgress {
    pub(super) fn new(input: &Input) -> Self {
        let (bar, template) = match (input.size(), input.sources.first()) {
            (Some(size), _) => (
                ProgressBar::new(size),
                "{wide_bar} {bytes}/{total_bytes}, {eta} left",
            ),
            (None, Some(Source::Sqlite { .. })) => {
                (ProgressBar::no_length(), "{spinner} {human_pos} rows")
            }
            // A bar would write over what is being typed.
            (None, Some(Source::Stdin)) if io::stdin().is_terminal() => (ProgressBar::hidden(), ""),
            (None, _) => (ProgressBar::no_length(), "{spinner} {bytes}"),
        };
        let bar = bar
            .with_style(bar_style(template))
            .with_finish(ProgressFinish::AndClear);
        Self { bar }
    }

    pub(crate) fn remark(&self, text: &str) {
        self.bar.suspend(|| print::remark(text));
    }

    /// Shows a spinner instead of the bar while `work` runs.
    pub(crate) fn while_waiting<T>(&self, doing: &'static str, work: impl FnOnce() -> T) -> T {
        self.bar.set_style(bar_style("{spinner} {msg}"));
        self.bar.set_message(doing);
        self.bar.enable_steady_tick(Duration::from_millis(100));
        work()
    }

    /// Starts the bar again, for a pass over `total` events.
    pub(crate) fn count_events(&self, total: u64) {
        self.bar.reset();
        self.bar.set_length(total);
        self.bar.set_style(bar_style(
            "{wide_bar} {human_pos}/{human_len} events, {eta} left",
        ));
    }
}
