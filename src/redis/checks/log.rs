//! Logging what the periodic checks find, without repeating it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::finding::{Finding, Verdict};
use super::rules;
use crate::redis::metrics::Metrics;
use crate::redis::routing::Survey;

/// A Redis that evicts does so all the time, and must not flood the log.
const EVICTION_WARNING_INTERVAL: Duration = Duration::from_secs(60);

/// What the checks have seen and logged so far.
#[derive(Default)]
pub(crate) struct CheckLog {
    /// The last findings on eviction; `None` until Redis has been checked once.
    eviction: Option<Vec<Finding>>,
    /// Each primary's own count of evicted keys, by its address.
    evicted_keys: HashMap<String, u64>,
    evictions_not_logged: u64,
    last_eviction_warning: Option<Instant>,
}

impl CheckLog {
    pub(super) fn log_findings(&mut self, mut findings: Vec<Finding>) {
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

    pub(super) fn count_evictions(&mut self, survey: &Survey, metrics: &Metrics) {
        let before = std::mem::take(&mut self.evicted_keys);
        for primary in &survey.primaries {
            let Some(now) = primary.info.number("evicted_keys") else {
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
