//! Holding Redis against what the service needs: once for `doctor`, and while the service runs.

mod commands;
mod finding;
mod replicas;
mod rules;
mod scripts;

use std::collections::HashMap;
use std::sync::Weak;
use std::time::{Duration, Instant};

pub(crate) use finding::{Finding, Verdict};

use super::Database;
use super::keys::Kind;
use super::metrics::Metrics;
use super::routing::{Setting, Survey};
use crate::error::{Error, Result};
use crate::support::sync::lock;

const CHECK_INTERVAL: Duration = Duration::from_secs(5);
/// A Redis that evicts does so all the time, and must not flood the log.
const EVICTION_WARNING_INTERVAL: Duration = Duration::from_secs(60);

/// What the checks have seen and logged so far.
#[derive(Default)]
pub(crate) struct History {
    /// The last findings on eviction; `None` until Redis has been checked once.
    eviction: Option<Vec<Finding>>,
    /// Each primary's own count of evicted keys, by its address.
    evicted_keys: HashMap<String, u64>,
    evictions_not_logged: u64,
    last_eviction_warning: Option<Instant>,
}

impl Database {
    /// Runs every check, and logs nothing of its own.
    pub(crate) async fn examine(&self) -> Vec<Finding> {
        let probed = self.probe().await;
        let mut findings = vec![rules::judge_probe(&probed)];
        match self.survey().await {
            Ok(survey) => {
                let others = rules::judge(&survey);
                findings.retain(|probe| !rules::is_explained_by(probe, &others));
                findings.extend(others);
            }
            Err(error) if probed.is_ok() => findings = vec![rules::judge_probe(&Err(error))],
            Err(_) => {}
        }
        findings
    }

    /// Runs the checks and updates the metrics. The first time it logs all that is not in order,
    /// and later only news of eviction. While Redis is away it does nothing.
    ///
    /// It fails if Redis may evict keys, unless that is allowed.
    pub(crate) async fn check(&self) -> Result<()> {
        let Ok(survey) = self.survey().await else {
            return Ok(());
        };
        let mut history = lock(&self.check_history);
        history.log_findings(rules::judge(&survey));
        history.count_evictions(&survey, &self.metrics);
        self.metrics.may_evict.set(may_evict(&survey));
        // The probe refuses such a Redis too, but may have failed for another reason first.
        if may_evict(&survey) == 1 && !survey.allow_eviction {
            return Err(Error::invalid(format!(
                "Redis may evict keys; set its maxmemory-policy to noeviction, or accept the \
                 loss with {}",
                (survey.setting_name)(Setting::AllowEviction)
            )));
        }
        Ok(())
    }

    async fn survey(&self) -> Result<Survey> {
        // Keys are the prefix, a letter for the kind, and a name. No kind has the letter `_`.
        let mut other_key = self.keys.of(Kind::Distribution, "x");
        let letter = other_key.len() - "d:{x}".len();
        other_key[letter] = b'_';
        // The time is always Redis's own, even if a test has given the service a clock.
        let call = || {
            super::routing::Call::new(&scripts::PERMISSIONS)
                .arg("")
                .arg(&*other_key)
        };
        self.redis.survey(|| call().args(commands::samples())).await
    }
}

/// 1 if any primary may evict keys, 0 if none does, and -1 if one will not say.
fn may_evict(survey: &Survey) -> i64 {
    let primaries = || survey.primaries.iter();
    if primaries().any(|primary| primary.evicting_policy().is_some()) {
        return 1;
    }
    -i64::from(primaries().any(|primary| primary.eviction_policy().is_none()))
}

impl History {
    fn log_findings(&mut self, mut findings: Vec<Finding>) {
        let is_news = |finding: &&Finding| match &self.eviction {
            None => finding.verdict != Verdict::Ok,
            Some(known) => {
                finding.check == rules::EVICTION
                    && known.iter().all(|old| old.message != finding.message)
            }
        };
        findings.iter().filter(is_news).for_each(Finding::log);
        findings.retain(|finding| finding.check == rules::EVICTION);
        self.eviction = Some(findings);
    }

    fn count_evictions(&mut self, survey: &Survey, metrics: &Metrics) {
        let before = std::mem::take(&mut self.evicted_keys);
        for primary in &survey.primaries {
            let Some(now) = primary.number("evicted_keys") else {
                continue;
            };
            // A count that has fallen began again from 0, at a restart or at CONFIG RESETSTAT.
            let since = |before: &u64| now.checked_sub(*before).unwrap_or(now);
            let evicted = before.get(&primary.address).map_or(0, since);
            metrics.evicted_keys.inc_by(evicted);
            self.evictions_not_logged = self.evictions_not_logged.saturating_add(evicted);
            self.evicted_keys.insert(primary.address.clone(), now);
        }
        let is_due = |last: Instant| last.elapsed() >= EVICTION_WARNING_INTERVAL;
        if self.evictions_not_logged > 0 && self.last_eviction_warning.is_none_or(is_due) {
            let keys = std::mem::take(&mut self.evictions_not_logged);
            let remedy = "set maxmemory-policy to noeviction, and raise maxmemory";
            tracing::warn!(
                keys,
                remedy,
                "Redis is evicting keys, so data is being lost"
            );
            self.last_eviction_warning = Some(Instant::now());
        }
    }
}

pub(crate) async fn keep_checking(database: Weak<Database>) {
    loop {
        tokio::time::sleep(CHECK_INTERVAL).await;
        let Some(database) = database.upgrade() else {
            return;
        };
        // The check has logged what it found, and writes are refused while Redis may evict.
        let _ = database.check().await;
    }
}
