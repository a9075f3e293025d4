//! Packing alerts into requests.

use aws_lc_rs::hmac;
use xxhash_rust::xxh3::xxh3_64;

use super::formats::{Format, Writer};
use crate::api::json::to_json;
use crate::watch::outbox::Alert;

/// With its text, a group then stays under 64 kB, a common limit on bodies.
pub(super) const GROUP_BYTES: usize = 56_000;

/// One request.
pub(super) struct Message {
    /// The indexes, among the alerts that were given, of those that it carries.
    pub carries: Vec<usize>,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
}

/// The indexes of the alerts that go together, the group with the highest first. A group has one
/// status, and at most `most_bytes` unless it is a single alert.
pub(super) fn groups(writer: &Writer, alerts: &[Alert], most_bytes: usize) -> Vec<Vec<usize>> {
    let mut groups: Vec<(Vec<usize>, usize)> = Vec::new();
    for (index, alert) in alerts.iter().enumerate() {
        let bytes = writer.bytes_in_group(alert);
        let has_room = |(members, taken): &&mut (Vec<usize>, usize)| {
            let first = &alerts[members[0]];
            let shares_status = first.notice.is_resolved() == alert.notice.is_resolved();
            (shares_status || writer.format == Format::Alertmanager)
                && first.largest_group == alert.largest_group
                && alert.largest_group.is_none_or(|most| members.len() < most)
                && taken + bytes <= most_bytes
        };
        match groups.iter_mut().find(has_room) {
            Some((members, taken)) => {
                members.push(index);
                *taken += bytes;
            }
            None => groups.push((vec![index], bytes)),
        }
    }
    groups.into_iter().map(|(members, _)| members).collect()
}

pub(super) fn message(
    writer: &Writer,
    alerts: &[Alert],
    carries: Vec<usize>,
    secret: Option<&str>,
) -> Option<Message> {
    let carried: Vec<_> = carries.iter().map(|&index| &alerts[index]).collect();
    let first = *carried.first()?;
    let id = if carried.len() == 1 {
        first.identity.anomaly.clone()
    } else {
        let hashes = carried
            .iter()
            .map(|alert| xxh3_64(alert.identity.anomaly.as_bytes()));
        format!("group-{:016x}", hashes.fold(0, u64::wrapping_add))
    };
    let body = to_json(&writer.body(&id, first, &carried));
    // A receiver that drops repeats must not take a growth or a return for one.
    let status = first.notice.status();
    let key = match carried.iter().map(|alert| u64::from(alert.round)).sum() {
        0_u64 => format!("{id}:{status}"),
        rounds => format!("{id}:{status}:{rounds}"),
    };
    let mut headers = Vec::new();
    // Alertmanager's repeats are meant, and a gateway before it must not drop them.
    if writer.format != Format::Alertmanager {
        headers.push(("idempotency-key", key));
    }
    headers.extend(secret.map(|secret| ("x-forgettable-signature", signature(secret, &body))));
    Some(Message {
        carries,
        headers,
        body,
    })
}

fn signature(secret: &str, body: &[u8]) -> String {
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), body);
    format!("sha256={}", hex::encode(tag))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_signature_is_that_of_rfc_4231() {
        assert_eq!(
            super::signature("Jefe", b"what do ya want for nothing?"),
            "sha256=5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"
        );
    }
}
