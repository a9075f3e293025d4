//! Converting a record of version 1, which was about one anomaly. That anomaly is now an incident
//! with the same id.
//!
//! After its version it has a byte each for what the receiver was told, whether the anomaly has
//! ended, its first kind, its failures and its returns; two floats; and the distribution's name,
//! 0xFF and the anomaly, unless that was told as resolved.

use super::alert::{Identity, Notice};
use super::record::{Record, Told};
use super::report::Report;
use crate::redis::RESERVED_BYTE;
use crate::watch::detector::AnomalyKind;
use crate::watch::live::decode_anomaly;

const KINDS: [AnomalyKind; 4] = [
    AnomalyKind::Spike,
    AnomalyKind::Drop,
    AnomalyKind::Silence,
    AnomalyKind::Mix,
];
const FLOAT_BYTES: usize = 16;
/// A firing one is first looked at after this long, by when its anomaly has become an incident.
const FIRST_LOOK_SECONDS: f64 = 60.0;

/// `expires_at` is when an alert that waits was to be given up.
pub(super) fn record(bytes: &[u8], expires_at: f64, now: f64) -> Option<Record> {
    let (&[told, has_ended, kind, failures, returns], rest) = bytes.split_first_chunk()?;
    let mut record = Record {
        round: returns.into(),
        due: now,
        deadline: expires_at,
        ..Record::default()
    };
    match (told, has_ended) {
        (0, _) => {
            record.owed = Some(Notice::Start);
            record.is_inherited = true;
        }
        (1, 0) => {
            record.told = Told::Firing;
            record.due = now + FIRST_LOOK_SECONDS;
        }
        (1, _) => {
            record.told = Told::Firing;
            record.owed = Some(Notice::End);
        }
        _ => {
            record.told = Told::Resolved;
            record.closed_at = Some(now);
            return Some(record);
        }
    }
    let rest = rest.get(FLOAT_BYTES..)?;
    let (name, anomaly) = rest.split_at(memchr::memchr(RESERVED_BYTE, rest)?);
    let anomaly = decode_anomaly(str::from_utf8(name).ok()?, anomaly.get(1..)?)?;
    record.failures = failures;
    // Alertmanager resolves an alert only under the labels that it fired with.
    record.identity = Some(Identity {
        anomaly: anomaly.id.clone(),
        distribution: anomaly.distribution.clone(),
        kind: *KINDS.get(usize::from(kind))?,
    });
    let report = Report::of_anomaly(anomaly);
    record.size_told = report.size();
    record.report = Some(report);
    Some(record)
}
