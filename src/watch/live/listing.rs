//! What a watch has put in the index of anomalies, and what it still has to.
//!
//! The index is in another cluster slot, so it cannot change together with the watch. Changes are
//! saved with the watch first and cleared once they are made, which lets any worker finish them.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::numbers::list;
use super::versioned::{decode, encode};
use crate::watch::detector::codec::{Codec, Stored, stored_as_index};
use crate::watch::detector::{Anomaly, AnomalyBin, AnomalyEnd};

/// An anomaly under way is published again this often, even if it has not changed. The index and
/// the outboxes forget one that they hear nothing of, since its watch may have been lost.
pub(crate) const RENEWAL_SECONDS: f64 = 6.0 * 3_600.0;

/// Whether an anomaly has ended, why, and whether it is unfinished, by the byte that is stored for
/// each. Version 1 had only the first two.
const STATES: [(bool, Option<AnomalyEnd>, bool); 6] = [
    (false, None, false),
    (true, None, false),
    (false, None, true),
    (true, Some(AnomalyEnd::Recovered), false),
    (true, Some(AnomalyEnd::NewNormal), false),
    (true, Some(AnomalyEnd::Unwatched), false),
];

/// What the index may hold under a watch's name, besides what the watch has put there.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Inherited {
    /// The anomalies of an earlier watch of the same name.
    #[default]
    Leftovers,
    Nothing,
    /// Those too, and the ones that were imported with this watch.
    Imports,
}
stored_as_index!(Inherited: [Inherited::Leftovers, Inherited::Nothing, Inherited::Imports]);

#[derive(Clone, Debug, Default)]
pub(crate) struct Listing {
    pub inherited: Inherited,
    has_any: bool,
    /// The id and a digest of each listed anomaly that later events may change or take back.
    unsettled: Vec<(String, u32)>,
    pub to_publish: Vec<Anomaly>,
    pub to_withdraw: Vec<String>,
}

impl Listing {
    pub(crate) fn has_any(&self) -> bool {
        self.has_any
    }

    /// Notes that the index has anomalies which the watch did not put there, and which go with it.
    pub(crate) fn note_anomalies(&mut self) {
        self.has_any = true;
    }

    pub(crate) fn has_changes(&self) -> bool {
        !self.to_publish.is_empty() || !self.to_withdraw.is_empty()
    }

    pub(crate) fn clear_changes(&mut self) {
        self.to_publish.clear();
        self.to_withdraw.clear();
    }

    /// Takes what the final steps gave, and all that the outlook shows beyond them.
    pub(crate) fn update(&mut self, learned: Vec<Anomaly>, outlook: Vec<Anomaly>, now: f64) {
        let digest = |anomaly: &Anomaly| {
            let renewals = if anomaly.is_under_way() {
                (now / RENEWAL_SECONDS) as u64
            } else {
                0
            };
            xxh3_64_with_seed(&encode_anomaly(anomaly), renewals) as u32
        };
        let mut listed = std::mem::take(&mut self.unsettled);
        self.unsettled
            .extend(outlook.iter().map(|one| (one.id.clone(), digest(one))));
        let settled = learned.into_iter().filter(|one| one.ended_at.is_some());
        // Only changes from earlier visits can have the id of one of these.
        let mut earlier = std::mem::take(&mut self.to_publish);
        for anomaly in settled.chain(outlook) {
            let index = listed.iter().position(|(id, _)| *id == anomaly.id);
            if index.is_none_or(|index| listed.swap_remove(index).1 != digest(&anomaly)) {
                earlier.retain(|other| other.id != anomaly.id);
                self.to_withdraw.retain(|id| *id != anomaly.id);
                self.to_publish.push(anomaly);
                self.has_any = true;
            }
        }
        earlier.retain(|other| listed.iter().all(|(id, _)| *id != other.id));
        self.to_publish.splice(..0, earlier);
        self.to_withdraw
            .extend(listed.into_iter().map(|(id, _)| id));
    }

    pub(super) fn erase_bin(&mut self, bin: &str) {
        for anomaly in &mut self.to_publish {
            AnomalyBin::erase(&mut anomaly.bins, bin);
        }
    }

    pub(super) fn set_name(&mut self, name: &str) {
        for anomaly in &mut self.to_publish {
            name.clone_into(&mut anomaly.distribution);
        }
    }
}

impl Stored for Listing {
    fn code(&mut self, codec: &mut Codec) -> Option<()> {
        self.inherited.code(codec)?;
        self.has_any.code(codec)?;
        if self.has_any {
            self.unsettled.code(codec)?;
            list(&mut self.to_publish, codec, Anomaly::blank, Anomaly::code)?;
            self.to_withdraw.code(codec)?;
        }
        Some(())
    }
}

/// An anomaly without the name of its distribution.
pub(crate) fn encode_anomaly(anomaly: &Anomaly) -> Vec<u8> {
    encode(anomaly.clone())
}

pub(crate) fn decode_anomaly(name: &str, bytes: &[u8]) -> Option<Anomaly> {
    let mut anomaly = Anomaly::blank();
    decode(&mut anomaly, bytes)?;
    name.clone_into(&mut anomaly.distribution);
    Some(anomaly)
}

impl Stored for Anomaly {
    fn code(&mut self, codec: &mut Codec) -> Option<()> {
        let mut kind = self.kind.as_str().to_owned();
        self.id.code(codec)?;
        kind.code(codec)?;
        self.kind = kind.parse().ok()?;
        for number in [
            &mut self.score,
            &mut self.started_at,
            &mut self.detected_at,
            &mut self.observed,
            &mut self.expected,
        ] {
            number.code(codec)?;
        }
        let state = (self.ended_at.is_some(), self.ended, self.unfinished);
        let known = STATES.iter().position(|&known| known == state);
        let mut byte = known.map_or(u8::from(state.0), |index| index as u8);
        byte.code(codec)?;
        let has_ended;
        (has_ended, self.ended, self.unfinished) = *STATES.get(usize::from(byte))?;
        if has_ended {
            self.ended_at.get_or_insert_default().code(codec)?;
        }
        self.bins.code(codec)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_anomaly_under_way_is_published_again_unchanged() {
        for (unfinished, times) in [(false, 4 * 40), (true, 1)] {
            let anomaly = Anomaly {
                unfinished,
                ..Anomaly::blank()
            };
            let (mut listing, mut published) = (Listing::default(), 0);
            for hour in 0..24 * 40 {
                listing.update(Vec::new(), vec![anomaly.clone()], f64::from(hour) * 3_600.0);
                published += listing.to_publish.len();
                listing.clear_changes();
            }
            assert_eq!(published, times);
        }
    }
}
