//! Showing how far a walk over many names has come.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::print;

/// How often progress is written to a log, where no bar can be drawn.
const LOG_EVERY: Duration = Duration::from_secs(10);

/// A count of names on stderr.
pub(crate) struct NameProgress {
    bar: ProgressBar,
    done: &'static str,
    logged: Instant,
}

impl NameProgress {
    /// `done` says what happened to those counted, as in "deleted".
    pub(crate) fn new(done: &'static str, total: Option<u64>) -> Self {
        let template = match total {
            Some(_) => "{wide_bar} {human_pos}/{human_len} {msg}, {eta} left",
            None => "{spinner} {human_pos} {msg}",
        };
        let bar = total
            .map_or_else(ProgressBar::no_length, ProgressBar::new)
            .with_style(bar_style(template))
            .with_message(done)
            .with_finish(ProgressFinish::AndClear);
        Self {
            bar,
            done,
            logged: Instant::now(),
        }
    }

    /// Prints a line without tearing the bar.
    pub(crate) fn remark(&self, text: &str) {
        self.bar.suspend(|| print::remark(text));
    }

    pub(crate) fn show(&mut self, count: u64) {
        self.bar.set_position(count);
        self.bar.tick();
        if self.bar.is_hidden() && self.logged.elapsed() >= LOG_EVERY {
            print::remark(&format!("{count} {} so far", self.done));
            self.logged = Instant::now();
        }
    }
}

pub(crate) fn bar_style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar())
}
