//! The ordered entries by which a new anomaly finds the few incidents that concern it, however many
//! there are. Redis holds them in sorted sets, and `backtest` in memory.
//!
//! | Entry | Bytes |
//! |---|---|
//! | a member | the id of its incident, its name, 0xFF and its own id |
//! | an incident that may be joined | a hash of a trait, its onset in whole seconds, and its id |
//! | a lone rise | a hash of its family and its day, its weight, a hash of its name, its hour, and its id |
//! | a rise that was called real | a hash of its family, its weight inverted, and its id |
//!
//! Numbers are big-endian, so that the order of the bytes is theirs.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::cause::{Cause, Spread};
use super::incident::Verdict;
use super::member::Member;
use super::names::family;
use super::summary::{ID_BYTES, Summary, family_key};
use crate::watch::detector::Anomaly;

const HOUR: f64 = 3_600.0;
const DAY: f64 = 24.0 * HOUR;
/// The anomalies of one cause begin within so many steps of each other.
const FEW_STEPS: f64 = 3.0;
/// A fall that scores under this has crept over its line, and may have begun so many steps before.
const FAINT: (f64, f64) = (3.0, 12.0);
/// While an incident of so many distributions lasts, more may join it for a day. By then each has
/// had its busy hours, in which it can tell. Rises need more, since chance brings them together.
const SEVERAL: [i64; 2] = [3, 6];
/// What is usual in a family is taken from so many of the heaviest rises of so many days.
const RISES_A_DAY: usize = 12;
const USUAL_DAYS: u64 = 3;
const HASH_BYTES: usize = 8;
/// No text has this byte, and nothing that follows a start begins with so many.
const LAST: [u8; 9] = [0xFF; 9];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Entry {
    Member(Vec<u8>),
    Lead(Vec<u8>),
}

/// The last `most` entries from `from` to before `to`, the last first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Query {
    pub from: Entry,
    pub to: Entry,
    pub most: usize,
}

/// A rise that no other distribution of its family had a part in.
pub(super) struct Rise {
    pub weight: f64,
    /// A hash of its distribution's name.
    pub name: u32,
    pub hour: u32,
}

pub(super) fn hour_of(time: f64) -> u32 {
    (time / HOUR) as u32
}

impl Entry {
    pub(crate) fn bytes(&self) -> &[u8] {
        let (Self::Member(bytes) | Self::Lead(bytes)) = self;
        bytes
    }

    /// The id of the incident that a lead points to.
    pub(crate) fn incident(&self) -> Option<&str> {
        str::from_utf8(self.bytes().last_chunk::<ID_BYTES>()?).ok()
    }

    pub(super) fn rise(&self) -> Option<Rise> {
        let (numbers, _) = self.bytes().get(HASH_BYTES..)?.as_chunks();
        let [weight, name, hour] = numbers.first_chunk()?.map(u32::from_be_bytes);
        Some(Rise {
            weight: f32::from_bits(weight).into(),
            name,
            hour,
        })
    }

    /// The weight of a rise that was called real.
    pub(super) fn real_weight(&self) -> Option<f64> {
        let inverted = self.bytes().get(HASH_BYTES..)?.first_chunk()?;
        Some(f32::from_bits(!u32::from_be_bytes(*inverted)).into())
    }

    pub(crate) fn member(anomaly: &Anomaly) -> Self {
        let start = member_prefix(&anomaly.incident, &anomaly.distribution);
        Self::Member([&start, &LAST[..1], anomaly.id.as_bytes()].concat())
    }
}

/// What the entries of an incident's members begin with, if their names begin with `start`.
pub(crate) fn member_prefix(incident: &str, start: impl AsRef<[u8]>) -> Vec<u8> {
    [incident.as_bytes(), start.as_ref()].concat()
}

impl Query {
    fn starting_with(start: Vec<u8>, entry: fn(Vec<u8>) -> Entry, most: usize) -> Self {
        Self {
            to: entry([&start[..], &LAST].concat()),
            from: entry(start),
            most,
        }
    }

    /// The anomalies that one distribution has in an incident.
    pub(crate) fn siblings(incident: &str, name: &str, most: usize) -> Self {
        let start = [&member_prefix(incident, name), &LAST[..1]].concat();
        Self::starting_with(start, Entry::Member, most)
    }

    /// The heaviest lone rises of a member's family, for its own day and those just before.
    pub(super) fn recent_rises(member: &Member) -> impl Iterator<Item = Self> {
        let (key, day) = (
            family_key(&member.anomaly.distribution),
            (member.anomaly.started_at / DAY) as u64,
        );
        let days = day.saturating_sub(USUAL_DAYS - 1)..=day;
        days.map(move |day| Self::starting_with(of_day(key, day).into(), Entry::Lead, RISES_A_DAY))
    }

    /// The lightest rise of a member's family that was called real.
    pub(super) fn real_rise(member: &Member) -> Self {
        let start = of_real(family_key(&member.anomaly.distribution));
        Self::starting_with(start.into(), Entry::Lead, 1)
    }

    /// The incidents that a member may join, each query with whether they must have lasted until it
    /// began. If not, they began together with it.
    pub(super) fn kin(member: &Member) -> Vec<(Self, bool)> {
        let anomaly = &member.anomaly;
        let cause = Cause::of(anomaly);
        let (start, few) = (anomaly.started_at, FEW_STEPS * member.step);
        let query = |hash: [u8; HASH_BYTES], from: f64, to: f64| Self {
            from: Entry::Lead([hash, seconds(from)].concat()),
            to: Entry::Lead([hash, seconds(to + 1.0)].concat()),
            most: 4,
        };
        let is_in_bins = cause.spread != Spread::AllBins;
        // Every spike is faint when it is first found, so that says nothing of one.
        let is_faint = anomaly.score < FAINT.0 && is_in_bins && !cause.rises;
        let mut queries = Vec::new();
        for hash in traits(&anomaly.distribution, &cause, cause.spread) {
            queries.push((query(hash, start - few, anomaly.detected_at + few), false));
        }
        // Nearly all distributions have some bin in common, which hours later is no sign of one cause.
        for hash in cause
            .leaders()
            .filter(|_| is_in_bins)
            .map(|bin| of_leader(bin, &cause))
        {
            queries.push((query(lasting(hash), start - DAY, start), true));
            let slow = FAINT.1 * member.step;
            if is_faint {
                queries.push((query(hash, start - slow, start), true));
            }
            // In a backfill, the faint ones may have been placed before the first.
            if !cause.rises {
                let known_until = member.lasted_until().min(member.judged_until);
                queries.push((
                    query(hash, start, known_until.min(start + 2.0 * slow)),
                    true,
                ));
            }
        }
        if cause.spread != Spread::SomeBins && !cause.rises {
            let hash = of_family(&anomaly.distribution, &cause);
            queries.push((query(lasting(hash), start - DAY, start), true));
        }
        queries
    }

    /// All that a new member needs to find its incident.
    pub(crate) fn for_placing(member: &Member) -> impl Iterator<Item = Self> {
        Self::kin(member).into_iter().map(|(query, _)| query)
    }

    /// All that it needs to know what is usual in its family.
    pub(crate) fn for_usual(member: &Member) -> impl Iterator<Item = Self> {
        let rises = Cause::of(&member.anomaly).rises;
        let all = Self::recent_rises(member).chain([Self::real_rise(member)]);
        all.filter(move |_| rises)
    }
}

fn seconds(time: f64) -> [u8; 8] {
    (time as u64).to_be_bytes()
}

fn hash(what: &[u8], seed: u64) -> [u8; HASH_BYTES] {
    xxh3_64_with_seed(what, seed).to_be_bytes()
}

fn lasting(of_trait: [u8; HASH_BYTES]) -> [u8; HASH_BYTES] {
    hash(&of_trait, 0)
}

fn of_day(family: u32, day: u64) -> [u8; HASH_BYTES] {
    hash(&family.to_be_bytes(), day)
}

fn of_real(family: u32) -> [u8; HASH_BYTES] {
    of_day(family, u64::MAX)
}

fn of_leader(bin: &str, cause: &Cause) -> [u8; HASH_BYTES] {
    hash(bin.as_bytes(), 1 + u64::from(cause.rises))
}

fn of_family(name: &str, cause: &Cause) -> [u8; HASH_BYTES] {
    hash(family(name).as_bytes(), 3 + u64::from(cause.rises))
}

/// What an anomaly may have in common with others of its cause, if the change has this spread.
///
/// A rise is known by its leading bins, and one in all bins also by its family. A fall in all bins
/// is known by its family and by any of its bins, since one outage takes the links, their customers
/// and the site. It has nothing in common with a fall in some bins.
pub(super) fn traits(name: &str, cause: &Cause, spread: Spread) -> Vec<[u8; HASH_BYTES]> {
    let mut traits = Vec::new();
    if cause.rises || spread != Spread::AllBins {
        traits.extend(cause.leaders().map(|bin| of_leader(bin, cause)));
    }
    if cause.spread != Spread::SomeBins && spread != Spread::SomeBins {
        traits.push(of_family(name, cause));
        let bins = cause.bins.iter().filter(|_| !cause.rises);
        traits.extend(bins.map(|bin| hash(bin.bin.as_bytes(), 5)));
    }
    traits
}

impl Summary {
    /// The entries that point to it.
    pub(crate) fn leads(&self) -> Vec<Entry> {
        let lead = |parts: &[&[u8]]| Entry::Lead([&parts.concat(), self.id.as_bytes()].concat());
        let distributions = self.distributions();
        let mut leads = Vec::new();
        for hash in self.traits.iter().filter(|_| distributions > 0) {
            leads.push(lead(&[hash, &seconds(self.onset)]));
            if distributions >= SEVERAL[usize::from(self.rises)] {
                leads.push(lead(&[&lasting(*hash), &seconds(self.onset)]));
            }
        }
        let is_real = (self.judgement.as_ref()).is_some_and(|one| one.verdict == Verdict::Real);
        // What one customer calls real must not change what is routine for all.
        let is_real = is_real && !self.is_closed;
        for family in self.occupied().filter(|_| self.rises) {
            let weight = family.sums[0].weight() as f32;
            if is_real {
                let inverted = !((weight + family.sums[1].weight() as f32).to_bits());
                leads.push(lead(&[&of_real(family.key), &inverted.to_be_bytes()]));
            } else if family.distributions == 1 && weight > 0.0 {
                let name = xxh3_64(family.names.start.as_bytes()) as u32;
                let day = of_day(family.key, (self.onset / DAY) as u64);
                let numbers = [weight.to_bits(), name, hour_of(self.onset)].map(u32::to_be_bytes);
                leads.push(lead(&[&day, numbers.as_flattened()]));
            }
        }
        leads
    }
}
