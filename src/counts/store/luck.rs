//! The stored form of a draw's luck.
//!
//! It has a key of its own, because a member of over 64 bytes would end the compact encoding of the
//! distribution's set, and because it expires once it has faded. The key is a hash with one field,
//! whose value is a version byte, three floats for the time of the draw, its expiry and what had been
//! dropped, and for each bin eight bytes of a hash of its name and a float. A write that replaces counts or their law
//! removes the key, so the next draw starts from the expected counts.

use crate::counts::model::Luck;

pub(super) const FIELD: &str = "l";
const VERSION: u8 = 1;

pub(super) fn encode(luck: &Luck) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(25 + 16 * luck.by_bin.len());
    bytes.push(VERSION);
    bytes.extend(luck.drawn_at.to_le_bytes());
    bytes.extend(luck.expires_at.to_le_bytes());
    bytes.extend(luck.dropped.to_le_bytes());
    for (key, amount) in &luck.by_bin {
        bytes.extend(key.to_le_bytes());
        bytes.extend(amount.to_le_bytes());
    }
    bytes
}

/// Bytes that are missing or cannot be read stand for no luck, which loses no count.
pub(super) fn decode(bytes: &[u8]) -> Luck {
    let Some((&VERSION, rest)) = bytes.split_first() else {
        return Luck::default();
    };
    let ([drawn_at, expires_at, dropped, entries @ ..], []) = rest.as_chunks() else {
        return Luck::default();
    };
    let entries = entries.as_chunks().0.iter();
    let luck = Luck {
        drawn_at: f64::from_le_bytes(*drawn_at),
        expires_at: f64::from_le_bytes(*expires_at),
        dropped: f64::from_le_bytes(*dropped),
        by_bin: entries
            .map(|[key, amount]| (u64::from_le_bytes(*key), f64::from_le_bytes(*amount)))
            .collect(),
    };
    let is_finite = luck
        .by_bin
        .values()
        .chain([&luck.drawn_at])
        .all(|number| number.is_finite());
    if is_finite { luck } else { Luck::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn luck_reads_back_and_damaged_luck_is_none() {
        let luck = Luck {
            drawn_at: 1e9,
            expires_at: f64::INFINITY,
            dropped: 2.5,
            by_bin: [(0, -0.25), (u64::MAX, 3.5)].into_iter().collect(),
        };
        let bytes = encode(&luck);
        assert_eq!(decode(&bytes), luck);
        let not_a_number = [&bytes[..49], &f64::NAN.to_le_bytes()].concat();
        let later_version = [&[2], &bytes[1..]].concat();
        for damaged in [
            &[],
            &bytes[..9],
            &bytes[..20],
            &*not_a_number,
            &*later_version,
        ] {
            assert_eq!(decode(damaged), Luck::default());
        }
    }
}
