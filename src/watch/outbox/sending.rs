//! From a record to its alert, and from the receiver's answer back to the record.

use super::alert::{Alert, Identity, Notice, Outcome};
use super::record::{REPEAT_END_FOR_SECONDS, Record, Rules, Told};

const LONGEST_BACKOFF_SECONDS: f64 = 30.0;

impl Record {
    /// What to send now, of a record that was ready and has just observed its incident.
    pub(crate) fn alert(&mut self, incident: &str, rules: Rules, now: f64) -> Option<Alert> {
        let is_recent = self
            .closed_at
            .is_some_and(|closed| now <= closed + REPEAT_END_FOR_SECONDS);
        let notice = match (self.owed, self.told) {
            (Some(_), _) if now < self.due => return None,
            (Some(notice), _) => notice,
            (None, Told::Firing) if rules.needs_repeats => Notice::StillFiring,
            (None, Told::Resolved) if rules.needs_repeats && is_recent => Notice::StillResolved,
            (None, _) => {
                self.rest(rules, now);
                return None;
            }
        };
        let mut report = self.report.clone()?;
        if self.largest_group == Some(0) {
            report.drop_bins();
        }
        let identity = self.identity.clone().unwrap_or_else(|| Identity {
            anomaly: report.highest.id.clone(),
            distribution: report.highest.distribution.clone(),
            kind: report.kind,
        });
        Some(Alert {
            incident: incident.to_owned(),
            notice,
            identity,
            round: self.round + u32::from(notice == Notice::Growth),
            largest_group: self.largest_group,
            report,
        })
    }

    /// Notes that the receiver may have this alert. It is stored before the message goes, in case
    /// this instance dies then.
    pub(crate) fn doubt(&mut self, alert: &Alert) {
        self.identity = Some(alert.identity.clone());
        self.is_in_doubt |= self.owed.is_some();
    }

    /// Takes in what became of its alert, and returns whether that is lost.
    pub(crate) fn settle(
        &mut self,
        alert: &Alert,
        outcome: Outcome,
        rules: Rules,
        now: f64,
    ) -> bool {
        match outcome {
            Outcome::Taken => {
                self.doubt(alert);
                self.note_as_told(alert.notice);
                self.rest(rules, now);
            }
            Outcome::Refused { .. } if self.largest_group == Some(0) => {
                let is_lost = self.owed.is_some();
                let is_unheard = alert.notice == Notice::Start && !self.is_in_doubt;
                self.note_as_told(alert.notice);
                if is_unheard {
                    self.told = Told::Refused;
                }
                self.rest(rules, now);
                return is_lost;
            }
            Outcome::Refused { alerts } => self.largest_group = Some(alerts / 2),
            Outcome::Suspect { alerts } if alerts > 1 => self.largest_group = Some(alerts / 2),
            Outcome::Suspect { .. } | Outcome::Failed | Outcome::Unanswered => {
                if outcome == Outcome::Unanswered {
                    self.doubt(alert);
                }
                self.due = now + f64::from(self.failures).exp2().min(LONGEST_BACKOFF_SECONDS);
                self.failures = self.failures.saturating_add(1);
            }
        }
        false
    }
}
