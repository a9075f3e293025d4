//! An import as the user sees it: its progress, and how far it got.

use std::io::Read;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::json;

use crate::console::connection::ServerArgs;
use crate::console::error::CliError;
use crate::console::print;
use crate::transfer::client::Importer;
use crate::transfer::format::Imported;
use crate::transport;

pub(super) struct Upload {
    importer: Importer,
    as_json: bool,
    pub progress: ProgressBar,
}

fn show(progress: &ProgressBar, imported: Imported) {
    progress.set_position((imported.distributions + imported.catalogs) as u64);
}

impl Upload {
    pub(super) fn new(server: &ServerArgs, total: Option<usize>) -> Self {
        let (progress, template) = match total {
            Some(total) => (
                ProgressBar::new(total as u64),
                "{wide_bar} {human_pos}/{human_len} names",
            ),
            None => (
                ProgressBar::no_length(),
                "{spinner} {human_pos} imported, {msg}",
            ),
        };
        let style = ProgressStyle::with_template(template);
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
        Self {
            importer: Importer::new(server.client()),
            as_json: server.json,
            progress: progress
                .with_style(style)
                .with_finish(ProgressFinish::AndClear),
        }
    }

    pub(super) fn add(&mut self, line: &[u8]) -> Result<(), CliError> {
        self.importer
            .add(line)
            .map_err(|cause| self.unfinished(cause))?;
        show(&self.progress, self.importer.imported);
        Ok(())
    }

    pub(super) fn add_all(&mut self, export: impl Read) -> Result<(), CliError> {
        let adding = self
            .importer
            .add_all(export, |imported| show(&self.progress, imported));
        adding.map_err(|cause| self.unfinished(cause))
    }

    /// Sends the rest and reports. `skipped` holds each key that was left out, with the reason.
    pub(super) fn finish(mut self, skipped: &[(String, String)]) -> Result<(), CliError> {
        self.importer
            .flush()
            .map_err(|cause| self.unfinished(cause))?;
        self.progress.finish_and_clear();
        if !self.as_json {
            for (key, reason) in skipped {
                print::remark(&format!("skipped {}: {reason}", print::label(key)));
            }
            return print::line(&format!("imported {}", self.so_far()));
        }
        let skipped = skipped
            .iter()
            .map(|(key, reason)| json!({"key": key, "reason": reason}));
        let report = json!({
            "distributions": self.importer.imported.distributions,
            "catalogs": self.importer.imported.catalogs,
            "skipped": skipped.collect::<Vec<_>>(),
        });
        print::json(&report.to_string())
    }

    fn unfinished(&self, cause: transport::Error) -> CliError {
        CliError::Unfinished {
            cause: Box::new(cause.into()),
            progress: format!(
                "imported {} before that; it is safe to run this again",
                self.so_far()
            ),
        }
    }

    fn so_far(&self) -> String {
        let distributions =
            print::counted(self.importer.imported.distributions as u64, "distribution");
        format!(
            "{distributions} and {}",
            print::counted(self.importer.imported.catalogs as u64, "catalog")
        )
    }
}
