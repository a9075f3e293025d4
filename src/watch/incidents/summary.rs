//! An incident as it is stored. It has sums for each family of names and no list of members, so its
//! size is the same for 300 of them as for 300,000.

use super::cause::{Cause, Spread};
use super::incident::Judgement;
use super::member::Member;
use super::names::{Names, family};
use super::sums::Sums;
use crate::watch::detector::codec::{Codec, Stored, stored, stored_as_index};

const VERSION: u8 = 1;
pub(crate) const ID_BYTES: usize = 16;
/// The families that come after so many share one more.
const OWN_FAMILIES: usize = 7;
const OTHER_FAMILIES: u32 = 0;
pub(super) const MOST_FAMILIES: usize = OWN_FAMILIES + 1;

stored_as_index!(Spread: Spread::ALL);

/// The part of an incident that is in one family of names.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Family {
    pub key: u32,
    pub names: Names,
    pub distributions: i64,
    /// The weight under which a rise in this family was routine when this began, or 0 if none was.
    pub usual: f64,
    /// Of its anomalies that are not silenced, and of those that are.
    pub sums: [Sums; 2],
}
stored!(Family: key, names, distributions, usual, sums);

pub(super) fn family_key(name: &str) -> u32 {
    (xxhash_rust::xxh3::xxh3_64(family(name).as_bytes()) as u32).max(OTHER_FAMILIES + 1)
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Summary {
    pub id: String,
    pub(super) rises: bool,
    pub(super) spread: Spread,
    /// The start of the anomaly that began it, or of the earliest if it is a fall in some bins.
    pub(super) onset: f64,
    /// The hashes of the bins and families by which anomalies may join it.
    pub(super) traits: Vec<[u8; 8]>,
    /// One that has lost its members stays, so that each name keeps its place.
    pub(super) families: Vec<Family>,
    pub judgement: Option<Judgement>,
    /// Whether it takes no more members, because its verdict came from someone who may judge only some names.
    pub is_closed: bool,
}
stored!(Summary: id, rises, spread, onset, traits, families, judgement, is_closed);

impl Summary {
    /// The incident that a member names, before it has any.
    pub(super) fn begun_by(member: &Member) -> Self {
        Self {
            id: member.anomaly.incident.clone(),
            rises: Cause::of(&member.anomaly).rises,
            onset: member.anomaly.started_at,
            ..Self::default()
        }
    }

    /// The same incident with no members, to which some of them can be added again.
    pub(crate) fn emptied(&self) -> Self {
        let empty = |family: &Family| Family {
            key: family.key,
            usual: family.usual,
            ..Family::default()
        };
        Self {
            families: self.families.iter().map(empty).collect(),
            ..self.clone()
        }
    }

    pub(super) fn occupied(&self) -> impl Iterator<Item = &Family> + Clone {
        self.families.iter().filter(|one| one.distributions > 0)
    }

    pub(super) fn all_sums(&self) -> impl Iterator<Item = &Sums> {
        self.families.iter().flat_map(|family| &family.sums)
    }

    pub(crate) fn anomalies(&self) -> usize {
        self.all_sums().map(Sums::anomalies).sum::<i64>() as usize
    }

    pub(super) fn distributions(&self) -> i64 {
        self.occupied().map(|family| family.distributions).sum()
    }

    /// Whether an alert would still be firing. What a backfill left unfinished does not keep it so.
    pub(crate) fn is_open(&self) -> bool {
        (self.all_sums()).any(|sums| sums.under_way + sums.awaited > 0)
    }

    /// The time until which it is known to have lasted.
    pub(crate) fn lasted_until(&self) -> f64 {
        let until = |sums: &Sums| match sums.under_way {
            0 => sums.until,
            _ => f64::INFINITY,
        };
        self.all_sums().map(until).fold(0.0, f64::max)
    }

    pub(super) fn family_of(&mut self, name: &str) -> &mut Family {
        let own = family_key(name);
        let has = |key| self.families.iter().position(|family| family.key == key);
        let key = match has(own) {
            None if self.families.len() >= OWN_FAMILIES => OTHER_FAMILIES,
            _ => own,
        };
        let index = has(key).unwrap_or_else(|| {
            self.families.push(Family {
                key,
                ..Family::default()
            });
            self.families.len() - 1
        });
        &mut self.families[index]
    }

    /// `is_alone` says that the incident has no other anomaly of its distribution.
    pub(crate) fn add(&mut self, member: &Member, is_alone: bool) {
        let name = &member.anomaly.distribution;
        let family = self.family_of(name);
        if family.distributions == 0 {
            family.names = Names::one(name);
        }
        family.names.widen(&Names::one(name));
        family.distributions += i64::from(is_alone);
        family.sums[usize::from(member.anomaly.silenced)].add(&Sums::of(member));
    }

    pub(super) fn remove(&mut self, member: &Member, is_alone: bool) {
        let family = self.family_of(&member.anomaly.distribution);
        family.distributions -= i64::from(is_alone);
        family.sums[usize::from(member.anomaly.silenced)].remove(&Sums::of(member));
        if family.sums.iter().all(|sums| sums.anomalies() == 0) {
            (family.distributions, family.names) = Default::default();
        }
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut bytes = vec![VERSION];
        let _ = self.clone().code(&mut Codec::Write(&mut bytes));
        bytes
    }

    /// Whether a text has the form of the id of an anomaly or an incident.
    pub(crate) fn is_id(text: &str) -> bool {
        text.len() == ID_BYTES && text.bytes().all(|byte| byte.is_ascii_hexdigit())
    }

    pub(crate) fn is_newer(bytes: &[u8]) -> bool {
        bytes.first().is_some_and(|&version| version > VERSION)
    }

    pub(crate) fn decode(bytes: &[u8]) -> Option<Self> {
        let mut summary = Self::default();
        summary.code(&mut Codec::Read(bytes.strip_prefix(&[VERSION])?))?;
        Some(summary)
    }
}
