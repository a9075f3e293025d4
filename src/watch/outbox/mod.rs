//! The outboxes: for each destination, the alerts that it is owed, and what it has been told.
//!
//! One instance at a time holds an outbox, so that an alert is sent once when nothing fails.
//!
//! # Stored layout
//!
//! An outbox is named by a hash of its URL, and has three numbered keys. Key 0 is a hash with a
//! record under each anomaly's id, and the lease and the pace in fields that begin with `!`. Keys 1
//! and 2 sort those ids by when they are next sent, and by when they are forgotten.
//!
//! A record is a version byte; a byte each for what the receiver was told, whether the anomaly has
//! ended, its first kind, its failures and its returns; two big-endian floats; and the
//! distribution's name, 0xFF and the anomaly.

mod routes;
mod scripts;

use std::time::Duration;

pub(crate) use routes::AlertRoute;

use super::detector::{Anomaly, AnomalyKind};
pub(crate) use super::incidents::AlertFilter;
use super::live::{decode_anomaly, encode_anomaly};
use crate::error::Result;
use crate::redis::RESERVED_BYTE;
use crate::redis::keys::Kind;
use crate::redis::reply::{Fields, malformed};
use crate::redis::routing::{Call, Script};
use crate::watch::store::WatchStore;

/// The most alerts that an outbox holds: pending, firing, or resolved within the hour.
const MOST_ALERTS: usize = 100_000;
const CHANGES_PER_CALL: usize = 50;
/// A lease outlasts the slowest delivery. After a crash, the next instance waits this long.
const LEASE: Duration = Duration::from_secs(15);
const GROUP_PAUSE: Duration = Duration::from_secs(5);
/// The kinds, by the number that is stored for each.
const KINDS: [AnomalyKind; 4] = [
    AnomalyKind::Spike,
    AnomalyKind::Drop,
    AnomalyKind::Silence,
    AnomalyKind::Mix,
];

/// One destination's outbox, and the pace at which it is sent.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Outbox {
    /// Stands for the destination in the keys.
    pub name: String,
    /// An alert that cannot be delivered for this long is given up.
    pub retry_for: Duration,
    /// Alerts past this many in a minute come in groups. With 0 they always do, and at once.
    pub max_per_minute: u32,
    /// How often a firing alert is sent again, for a receiver that would forget it.
    pub refresh: Option<Duration>,
}

/// The latest state of an anomaly, and whether it is one to begin an alert for.
pub(crate) struct AlertChange<'a> {
    pub anomaly: &'a Anomaly,
    pub may_begin: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum AlertStatus {
    Firing = 1,
    Resolved = 2,
}

/// What a receiver is to be told next about an anomaly.
#[derive(Clone, Debug)]
pub(crate) struct Alert {
    pub status: AlertStatus,
    /// Whether the receiver has been told this already.
    pub is_refresh: bool,
    /// The kind that it had when it fired.
    pub first_kind: AnomalyKind,
    /// How often it has fired again after it was resolved.
    pub returns: usize,
    pub anomaly: Anomaly,
}

/// The alerts that are due. No other instance sends any until these are settled.
pub(crate) struct AlertLease {
    token: String,
    pub alerts: Vec<Alert>,
    pub is_group: bool,
    /// The alerts that wait for delivery, these included.
    pub pending: usize,
    /// Those that were given up just now.
    pub given_up: usize,
}

fn seconds(duration: Duration) -> String {
    duration.as_secs_f64().to_string()
}

fn flag(value: bool) -> String {
    u8::from(value).to_string()
}

fn encode(anomaly: &Anomaly) -> Vec<u8> {
    let name = anomaly.distribution.as_bytes();
    [name, &[RESERVED_BYTE], &encode_anomaly(anomaly)].concat()
}

fn decode(bytes: &[u8]) -> Option<Anomaly> {
    let end = memchr::memchr(RESERVED_BYTE, bytes)?;
    decode_anomaly(str::from_utf8(&bytes[..end]).ok()?, &bytes[end + 1..])
}

impl WatchStore {
    fn outbox_call(&self, script: &'static Script, outbox: &Outbox) -> Call {
        let key = |number| self.db.keys.numbered(Kind::Outbox, &outbox.name, number);
        let call = self.db.call(script).key(key(0)).key(key(1)).key(key(2));
        call.arg(seconds(outbox.retry_for))
    }

    /// Begins, updates or ends alerts, and returns how many found no room. One that begins is held
    /// back for `hold`, and is not sent if it ends by then. It may fire for `life` with no update.
    pub(crate) async fn queue_alerts(
        &self,
        outbox: &Outbox,
        changes: &[AlertChange<'_>],
        hold: Duration,
        life: Duration,
    ) -> Result<usize> {
        let mut refused = 0;
        for changes in changes.chunks(CHANGES_PER_CALL) {
            let call = self.outbox_call(&scripts::QUEUE, outbox);
            let mut call = call.args([MOST_ALERTS.to_string(), seconds(hold), seconds(life)]);
            for AlertChange { anomaly, may_begin } in changes {
                let kind = KINDS
                    .iter()
                    .position(|&kind| kind == anomaly.kind)
                    .unwrap_or(0);
                let has_ended = flag(anomaly.ended_at.is_some());
                call = call.args([
                    anomaly.id.clone(),
                    flag(*may_begin),
                    has_ended,
                    kind.to_string(),
                ]);
                call = call.arg(encode(anomaly));
            }
            refused += Fields::of(self.db.redis.run(&call).await?)?.count()?;
        }
        Ok(refused)
    }

    pub(crate) async fn lease_alerts(&self, outbox: &Outbox) -> Result<AlertLease> {
        let token = format!("{:032x}", rand::random::<u128>());
        let pace = [
            seconds(LEASE),
            outbox.max_per_minute.to_string(),
            seconds(GROUP_PAUSE),
        ];
        let call = self
            .outbox_call(&scripts::LEASE, outbox)
            .arg(&*token)
            .args(pace);
        let mut fields = Fields::of(self.db.redis.run(&call).await?)?;
        let mut lease = AlertLease {
            token,
            pending: fields.count()?,
            given_up: fields.count()?,
            is_group: fields.count()? == 1,
            alerts: Vec::new(),
        };
        while fields.remaining() > 0 {
            let has_fired = fields.count()? > 0;
            let has_ended = fields.count()? == 1;
            lease.alerts.push(Alert {
                status: if has_fired && has_ended {
                    AlertStatus::Resolved
                } else {
                    AlertStatus::Firing
                },
                is_refresh: has_fired && !has_ended,
                first_kind: *KINDS.get(fields.count()?).ok_or_else(malformed)?,
                returns: fields.count()?,
                anomaly: decode(&fields.bytes()?).ok_or_else(malformed)?,
            });
        }
        Ok(lease)
    }

    /// Ends a lease. `delivered` says for each of its alerts whether the receiver took it.
    pub(crate) async fn settle_alerts(
        &self,
        outbox: &Outbox,
        lease: &AlertLease,
        delivered: &[bool],
    ) -> Result<()> {
        let refresh = seconds(outbox.refresh.unwrap_or_default());
        let mut call = self.outbox_call(&scripts::SETTLE, outbox);
        call = call.args([lease.token.clone(), flag(lease.is_group), refresh]);
        for (alert, &delivered) in lease.alerts.iter().zip(delivered) {
            let told = if delivered { alert.status as u8 } else { 0 };
            call = call.args([alert.anomaly.id.clone(), told.to_string()]);
        }
        self.db.redis.run(&call).await.map(drop)
    }
}
