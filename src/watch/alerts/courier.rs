//! Sending the highest alerts of an outbox, and acting on what the receiver answers.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::formats::{Format, Writer};
use super::messages::{self, GROUP_BYTES, Message};
use super::posting::{Posted, pace, post};
use super::turn::{INCIDENTS_AT_ONCE, Turn};
use crate::error::Result;
use crate::transport::receiver::{Failure, FailureKind};
use crate::watch::outbox::{Alert, Allowance, Entry, Outcome, Queue, Record};

const MESSAGES_AT_ONCE: usize = 8;
/// No more alerts are gathered once their bins take this much.
const GATHERED_BYTES: usize = 512 * 1024;
/// What an alert takes beyond its bins while its message is written.
const BYTES_PER_ALERT: usize = 4 * 1024;
/// The buffers of the connection that carries a message, and its thread.
const BYTES_PER_POST: usize = 384 * 1024;
/// Were a delivery not recorded, it would be repeated. So that is tried through a short outage.
const SAVE_TRIES: usize = 8;
const SAVE_PAUSE: Duration = Duration::from_millis(500);

/// What this instance has learned of a receiver. A reload forgets it.
pub(super) struct Courier {
    public_url: Option<Arc<str>>,
    /// Whether it has answered 410.
    pub is_stopped: bool,
    /// Why it fails, as last logged.
    trouble: Option<String>,
    group_bytes: usize,
}

impl Courier {
    pub(super) fn new(public_url: Option<Arc<str>>) -> Self {
        Self {
            public_url,
            is_stopped: false,
            trouble: None,
            group_bytes: GROUP_BYTES,
        }
    }

    pub(super) async fn send(&mut self, turn: &mut Turn<'_>, allowance: Allowance) -> Result<()> {
        let is_pagerduty = turn.destination.manner.format == Format::PagerDuty;
        let most = match allowance {
            Allowance::Singles(most) => most,
            // Each of its events is about one incident, so they go one by one at the pace of groups.
            Allowance::Groups if is_pagerduty => 1,
            Allowance::Groups => usize::MAX,
        };
        let (records, alerts) = gather(turn, most).await?;
        // Their size is bounded, and they cannot be refused: requests that fill the budget must not
        // silence the alerts about them.
        let memory = turn.watches.memory.reservation();
        let messages = self.write(turn, &alerts, allowance);
        let alert_bytes = alerts
            .iter()
            .map(|alert| BYTES_PER_ALERT + 2 * alert.report.bin_bytes());
        let message_bytes = messages
            .iter()
            .map(|message| BYTES_PER_POST + message.body.capacity());
        memory.set(alert_bytes.chain(message_bytes).sum());

        let carried: Vec<usize> = messages
            .iter()
            .flat_map(|message| message.carries.clone())
            .collect();
        if carried.is_empty() {
            return Ok(());
        }
        let entries = |records: &[Record]| -> Vec<Entry> {
            let entry =
                |&index: &usize| (alerts[index].incident.clone(), Some(records[index].clone()));
            carried.iter().map(entry).collect()
        };
        let mut doubted = records.clone();
        for (record, alert) in doubted.iter_mut().zip(&alerts) {
            record.doubt(alert);
        }
        turn.save(&entries(&doubted)).await?;

        let posted = post(&turn.destination.receiver, messages).await;
        pace(turn, allowance, &posted);
        let settled = entries(&self.settle(turn, records, &alerts, &posted));
        for _ in 1..SAVE_TRIES {
            if turn.save(&settled).await.is_ok() {
                return Ok(());
            }
            sleep(SAVE_PAUSE).await;
        }
        turn.save(&settled).await
    }

    fn write(&self, turn: &Turn<'_>, alerts: &[Alert], allowance: Allowance) -> Vec<Message> {
        let manner = &turn.destination.manner;
        let writer = Writer {
            format: manner.format,
            routing_key: manner.routing_key.as_deref(),
            public_url: self.public_url.as_deref(),
            now: turn.watches.now(),
        };
        let mut groups = match allowance {
            Allowance::Singles(_) => (0..alerts.len()).map(|index| vec![index]).collect(),
            Allowance::Groups => messages::groups(&writer, alerts, self.group_bytes),
        };
        groups.truncate(if manner.format.is_chat() {
            1
        } else {
            MESSAGES_AT_ONCE
        });
        let message =
            |carries| messages::message(&writer, alerts, carries, manner.secret.as_deref());
        groups.into_iter().filter_map(message).collect()
    }

    /// Returns the records as the answers leave them.
    fn settle(
        &mut self,
        turn: &Turn<'_>,
        mut records: Vec<Record>,
        alerts: &[Alert],
        posted: &[Posted],
    ) -> Vec<Record> {
        let (rules, now) = (turn.destination.manner.rules, turn.watches.now());
        let metrics = &turn.watches.store.metrics;
        let has_taken_any = posted.iter().any(|(_, failure)| failure.is_none());
        let is_up = has_taken_any || self.trouble.is_none();
        let mut lost = 0;
        for (message, failure) in posted {
            let carried = message.carries.len();
            if let Some(failure) = failure {
                metrics.alert_failures.inc_by(carried as u64);
                self.learn(&turn.destination.shown, message, failure);
            }
            let outcome = match failure.as_ref().map(|failure| failure.kind) {
                None => Outcome::Taken,
                Some(FailureKind::Wait(_) | FailureKind::Gone) => continue,
                Some(FailureKind::TooLarge | FailureKind::Refused) => {
                    Outcome::Refused { alerts: carried }
                }
                Some(FailureKind::Unanswered) => Outcome::Unanswered,
                Some(FailureKind::Other) if is_up => Outcome::Suspect { alerts: carried },
                Some(FailureKind::Other) => Outcome::Failed,
            };
            for &index in &message.carries {
                lost += usize::from(records[index].settle(&alerts[index], outcome, rules, now));
                if outcome == Outcome::Taken && !alerts[index].notice.is_repeat() {
                    metrics.alerts_delivered.inc();
                }
            }
        }
        turn.count_dropped(lost, "dropped alerts that the receiver refuses");
        let has_failed = posted.iter().any(|(_, failure)| failure.is_some());
        if has_taken_any && !has_failed && self.trouble.take().is_some() {
            tracing::info!(
                receiver = turn.destination.shown,
                "alerts are delivered again"
            );
        }
        records
    }

    /// Logs a failure, unless it is the same as the last.
    fn learn(&mut self, receiver: &str, message: &Message, failure: &Failure) {
        let Failure { kind, cause, said } = failure;
        if *kind == FailureKind::TooLarge && message.carries.len() > 1 {
            self.group_bytes = self.group_bytes.min(message.body.len() / 2);
        }
        self.is_stopped |= *kind == FailureKind::Gone;
        if self.trouble.replace(cause.clone()).as_ref() == Some(cause) {
            return;
        }
        match kind {
            FailureKind::Gone => tracing::error!(
                receiver,
                cause,
                said,
                "the receiver is gone, so nothing more is sent to it until a reload; its alerts wait"
            ),
            FailureKind::Wait(pause) => {
                let seconds = pause.as_secs();
                tracing::warn!(
                    receiver,
                    cause,
                    said,
                    seconds,
                    "the receiver asks for a pause; its alerts wait"
                );
            }
            FailureKind::TooLarge | FailureKind::Refused => {
                tracing::warn!(
                    receiver,
                    cause,
                    said,
                    "the receiver refuses a message; it is tried in smaller parts"
                );
            }
            FailureKind::Unanswered | FailureKind::Other => {
                tracing::warn!(
                    receiver,
                    cause,
                    said,
                    "cannot deliver alerts; they are kept and tried again"
                );
            }
        }
    }
}

/// The highest ready records and their alerts, from a fresh look at each incident.
async fn gather(turn: &Turn<'_>, most: usize) -> Result<(Vec<Record>, Vec<Alert>)> {
    let ready = turn.lease.first_in(Queue::Ready, most).await?;
    let rules = turn.destination.manner.rules;
    let (mut records, mut alerts, mut at_rest) = (Vec::new(), Vec::new(), Vec::new());
    let mut bytes = 0;
    for part in ready.chunks(INCIDENTS_AT_ONCE) {
        let ids: Vec<_> = part.iter().map(|(id, _)| id.as_str()).collect();
        let sightings = turn.look_at(&ids).await?;
        let now = turn.watches.now();
        for ((id, mut record), sighting) in part.iter().cloned().zip(sightings) {
            let alert = record.as_mut().and_then(|record| {
                record.observe(sighting, rules, now);
                record.alert(&id, rules, now)
            });
            match (alert, record) {
                (Some(alert), Some(record)) => {
                    bytes += alert.report.bin_bytes();
                    records.push(record);
                    alerts.push(alert);
                }
                (_, record) => at_rest.push((id, record)),
            }
        }
        if bytes > GATHERED_BYTES {
            break;
        }
    }
    if !at_rest.is_empty() {
        turn.save(&at_rest).await?;
    }
    Ok((records, alerts))
}
