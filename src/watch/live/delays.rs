//! How much later than usual a watch's recent events have come: a histogram that fades.

use super::numbers::list;
use crate::watch::detector::codec::{Codec, Stored};

/// An event that is no later than this is on time. The clock ends a step this long after its time,
/// which is also long enough for an outage in that step to be known. `journal.lua` has the same.
pub(super) const ON_TIME_SECONDS: f64 = 3.0;
/// The next delay may be a little longer than any so far.
const SLACK: f64 = 1.125;
/// Its bound is over six months, which is more than any delay that is counted.
const LAST_BUCKET: u8 = 48;
/// A bucket that has faded below this many events is not worth its bytes.
const LEAST_EVENTS: f32 = 0.05;

/// The buckets that have events, in order. Each reaches √2 times as far as the one before.
#[derive(Clone, Debug, Default)]
pub(super) struct Delays(Vec<(u8, f32)>);

fn bucket_of(seconds: f64) -> u8 {
    if seconds <= ON_TIME_SECONDS {
        return 0;
    }
    ((2.0 * (SLACK * seconds).log2()).ceil() as u8).min(LAST_BUCKET)
}

impl Delays {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn events(&self) -> f64 {
        self.0.iter().map(|&(_, events)| f64::from(events)).sum()
    }

    pub(super) fn add(&mut self, seconds: f64, events: f64) {
        let bucket = bucket_of(seconds);
        match self.0.binary_search_by_key(&bucket, |&(known, _)| known) {
            Ok(index) => self.0[index].1 += events as f32,
            Err(index) => self.0.insert(index, (bucket, events as f32)),
        }
    }

    pub(super) fn fade(&mut self, half_lives: f64) {
        let left = (-half_lives).exp2() as f32;
        self.0.retain_mut(|(_, events)| {
            *events *= left;
            *events >= LEAST_EVENTS
        });
    }

    /// The delay that covers all of those up to `longest`, but for this share of the events. It
    /// always leaves out one event, so that no single one can set it.
    pub(super) fn covering(&self, spared_share: f64, longest: f64) -> f64 {
        let mut spared = (spared_share * self.events()).max(1.0);
        let last = bucket_of(longest);
        let buckets = self.0.iter().rev();
        let mut late = buckets.filter(|(bucket, _)| (1..=last).contains(bucket));
        let found = late.find(|(_, events)| {
            spared -= f64::from(*events);
            spared < 0.0
        });
        found.map_or(0.0, |&(bucket, _)| (f64::from(bucket) / 2.0).exp2().ceil())
    }
}

impl Stored for Delays {
    fn code(&mut self, codec: &mut Codec) -> Option<()> {
        list(&mut self.0, codec, Default::default, |entry, codec| {
            entry.code(codec)?;
            (entry.0 <= LAST_BUCKET && (0.0..1e30).contains(&entry.1)).then_some(())
        })?;
        self.0.is_sorted_by(|a, b| a.0 < b.0).then_some(())
    }
}
