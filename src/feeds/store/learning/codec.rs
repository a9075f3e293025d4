//! The bytes of a catalog's learning state and of its lists.

use crate::feeds::model::Fingerprint;
use crate::feeds::model::learning::{CatalogPolicy, Clocks, Count, ListId, Tally};
use crate::redis::bytes::{Packer, Unpacker};

const FORMAT: u8 = 1;
const HAS_FEEDBACK: u8 = 1;
const HAS_CLICKS: u8 = 2;
/// Follows the total of a wide list. It makes the length odd, which that of no other list is.
const WIDE: u8 = 1;

/// All that a catalog has learned but for its top lists and lists, and what tells when those change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct LearningState {
    pub has_feedback: bool,
    pub has_clicks: bool,
    /// Random, and new whenever everything is replaced.
    pub generation: u64,
    /// Random, and new whenever the policy or the blocks change.
    pub rules_stamp: u64,
    /// Rises with every write.
    pub revision: f64,
    /// The time of the latest click.
    pub latest: f64,
    /// As in a [`TopList`](crate::feeds::model::learning::TopList), for each of the two.
    pub log_totals: [f64; 2],
    pub clocks: Clocks,
}

impl LearningState {
    /// The state of a catalog that has none yet.
    pub(crate) fn new(policy: &CatalogPolicy) -> Self {
        Self {
            has_feedback: false,
            has_clicks: false,
            generation: rand::random(),
            rules_stamp: rand::random(),
            revision: 0.0,
            latest: 0.0,
            log_totals: [f64::NEG_INFINITY; 2],
            clocks: Clocks::starting(0.0, policy),
        }
    }

    pub(super) fn pack(&self) -> Vec<u8> {
        let flags =
            HAS_FEEDBACK * u8::from(self.has_feedback) + HAS_CLICKS * u8::from(self.has_clicks);
        let mut packed = Packer::default();
        packed.bytes([FORMAT, flags]);
        packed.bytes(self.generation.to_le_bytes());
        packed.bytes(self.rules_stamp.to_le_bytes());
        packed.float(self.revision).float(self.latest);
        packed.float(self.log_totals[0]).float(self.log_totals[1]);
        packed.float(self.clocks.since);
        for number in self.clocks.exponents.into_iter().chain(self.clocks.rates) {
            packed.float(number);
        }
        packed.0
    }

    pub(super) fn unpack(bytes: &[u8]) -> Option<Self> {
        let mut rest = Unpacker(bytes);
        let [_format, flags] = rest.take()?;
        Some(Self {
            has_feedback: flags & HAS_FEEDBACK != 0,
            has_clicks: flags & HAS_CLICKS != 0,
            generation: u64::from_le_bytes(rest.take()?),
            rules_stamp: u64::from_le_bytes(rest.take()?),
            revision: rest.float()?,
            latest: rest.float()?,
            log_totals: [rest.float()?, rest.float()?],
            clocks: Clocks {
                since: rest.float()?,
                exponents: [rest.float()?, rest.float()?],
                rates: [rest.float()?, rest.float()?],
            },
        })
    }
}

/// The field that holds a list: a letter, and a fingerprint.
pub(super) fn list_field(list: ListId) -> Vec<u8> {
    let (letter, id) = match list {
        ListId::Related(item) => (b'r', item),
        ListId::Segment(segment) => (b's', segment),
        ListId::Categories => (b'c', Fingerprint::NONE),
    };
    [&[letter][..], &id.to_bytes()].concat()
}

/// `None` for a field that is not a list.
pub(super) fn list_of_field(field: &[u8]) -> Option<ListId> {
    let (letter, id) = field.split_first()?;
    let id = Fingerprint::from_bytes(id.try_into().ok()?);
    match letter {
        b'r' => Some(ListId::Related(id)),
        b's' => Some(ListId::Segment(id)),
        b'c' => Some(ListId::Categories),
        _ => None,
    }
}

pub(super) fn pack_tally(tally: &Tally) -> Vec<u8> {
    let mut packed = Packer::default();
    packed.float(tally.exponent).float(tally.total);
    if tally.is_wide {
        packed.bytes([WIDE]);
    }
    for entry in &tally.counts {
        packed.fingerprint(entry.id);
        for number in [entry.count, entry.inherited] {
            if tally.is_wide {
                packed.float(number);
            } else {
                packed.bytes((number as f32).to_le_bytes());
            }
        }
    }
    packed.0
}

/// No bytes stand for an empty list.
pub(super) fn unpack_tally(bytes: &[u8]) -> Option<Tally> {
    if bytes.is_empty() {
        return Some(Tally::default());
    }
    let mut rest = Unpacker(bytes);
    let exponent = rest.float()?;
    let total = rest.float()?;
    let is_wide = bytes.len() % 2 == 1;
    if is_wide && rest.take()? != [WIDE] {
        return None;
    }
    let number = |rest: &mut Unpacker| {
        if is_wide {
            return rest.float();
        }
        Some(f32::from_le_bytes(rest.take()?).into())
    };
    let mut counts = rest.rest(|rest| {
        Some(Count {
            id: rest.fingerprint()?,
            count: number(rest)?,
            inherited: number(rest)?,
        })
    })?;
    counts.shrink_to_fit();
    Some(Tally {
        exponent,
        total,
        counts,
        is_wide,
    })
}
