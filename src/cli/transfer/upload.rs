//! Sends records to the server in small exports of their own.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::json;
use ureq::http::Method;

use crate::cli::client::{Client, ServerArgs};
use crate::cli::error::CliError;
use crate::cli::print;
use crate::export::{first_line, last_line};
use crate::limits::MIB;
use crate::service::Imported;

const BATCH_RECORDS: usize = 500;
const BATCH_BYTES: usize = 4 * MIB;

pub(super) struct Upload {
    client: Client,
    as_json: bool,
    pub progress: ProgressBar,
    batch: Vec<u8>,
    records: usize,
    done: Imported,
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
            client: Client::new(server),
            as_json: server.json,
            progress: progress
                .with_style(style)
                .with_finish(ProgressFinish::AndClear),
            batch: first_line(),
            records: 0,
            done: Imported::default(),
        }
    }

    pub(super) fn add(&mut self, line: &[u8]) -> Result<(), CliError> {
        let full = self.records == BATCH_RECORDS || self.batch.len() + line.len() > BATCH_BYTES;
        if full && self.records > 0 {
            self.send()?;
        }
        self.batch.extend(line);
        self.records += 1;
        Ok(())
    }

    /// Sends the rest and reports. `skipped` holds each key that was left out, with the reason.
    pub(super) fn finish(mut self, skipped: &[(String, String)]) -> Result<(), CliError> {
        self.send()?;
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
            "distributions": self.done.distributions,
            "catalogs": self.done.catalogs,
            "skipped": skipped.collect::<Vec<_>>(),
        });
        print::json(&report.to_string())
    }

    fn send(&mut self) -> Result<(), CliError> {
        let mut export = std::mem::replace(&mut self.batch, first_line());
        export.extend(last_line(self.records));
        let sent = self.client.send(Method::POST, "/v1/import", &[], &export);
        let imported: Imported = sent.map_err(|cause| CliError::Unfinished {
            cause: Box::new(cause),
            progress: format!(
                "imported {} before that; it is safe to run this again",
                self.so_far()
            ),
        })?;
        self.done.distributions += imported.distributions;
        self.done.catalogs += imported.catalogs;
        self.progress.inc(std::mem::take(&mut self.records) as u64);
        Ok(())
    }

    fn so_far(&self) -> String {
        let distributions = print::counted(self.done.distributions as u64, "distribution");
        format!(
            "{distributions} and {}",
            print::counted(self.done.catalogs as u64, "catalog")
        )
    }
}
