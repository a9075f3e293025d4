//! Checking Redis against what the service needs: once for `doctor`, and while the service runs.

mod commands;
mod finding;
mod log;
mod replicas;
mod rules;
mod scripts;

pub(crate) use finding::{Finding, Verdict};
pub(super) use log::CheckLog;

use super::Database;
use super::keys::Kind;
use super::routing::{Call, Setting, Survey};
use crate::error::{Error, Result};
use crate::support::sync::lock;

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

    /// Runs the checks and updates the metrics. The first time it logs every finding that is not `ok`,
    /// and later only changes in eviction. While Redis is away it does nothing.
    ///
    /// It fails if Redis may evict keys, unless that is allowed.
    pub(crate) async fn check(&self) -> Result<()> {
        let Ok(survey) = self.survey().await else {
            return Ok(());
        };
        let mut log = lock(&self.check_log);
        log.log_findings(rules::judge(&survey));
        log.count_evictions(&survey, &self.metrics);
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
        let call = || Call::new(&scripts::PERMISSIONS).arg("").arg(&*other_key);
        self.redis.survey(|| call().args(commands::samples())).await
    }
}

/// 1 if any primary may evict keys, 0 if none does, and -1 if one will not say.
fn may_evict(survey: &Survey) -> i64 {
    let primaries = || survey.primaries.iter();
    if primaries().any(|primary| primary.info.evicting_policy().is_some()) {
        return 1;
    }
    if primaries().any(|primary| primary.info.eviction_policy().is_none()) {
        return -1;
    }
    0
}
