//! The bytes of what a catalog has learned.

use crate::feeds::model::Fingerprint;
use crate::feeds::model::learning::{
    CatalogPolicy, Clocks, Count, ItemCounts, ListId, Ranker, StatsRow, Tally, Weights,
};
use crate::redis::bytes::{Packer, Unpacker};

const FORMAT: u8 = 2;
const RANKER_FORMAT: u8 = 1;
/// The format and the steps, which tell one stored ranker from the next.
pub(super) const RANKER_HEADER_BYTES: usize = 9;
const HAS_FEEDBACK: u8 = 1;
const HAS_CLICKS: u8 = 2;
/// Follows the total of a wide list. It makes the length odd, which that of no other list is.
const WIDE: u8 = 1;

/// All that a catalog has learned but for its counts, lists and ranker, and what tells when those change.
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
    /// The totals of the two top lists of format 1, until those are converted.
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

/// A field of the hash, other than the state.
#[derive(Clone, Copy)]
pub(super) enum Field {
    Item(Fingerprint),
    List(ListId),
    Ranker,
}

impl Field {
    pub(super) fn bytes(self) -> Vec<u8> {
        let (letter, id) = match self {
            Self::Item(item) => (b'i', item),
            Self::List(ListId::Related(item)) => (b'r', item),
            Self::List(ListId::Segment(segment)) => (b's', segment),
            Self::List(ListId::Categories) => (b'c', Fingerprint::NONE),
            Self::Ranker => return b"w".into(),
        };
        [&[letter][..], &id.to_bytes()].concat()
    }

    pub(super) fn parse(field: &[u8]) -> Option<Self> {
        let (letter, id) = field.split_first()?;
        let id = id.try_into().ok().map(Fingerprint::from_bytes);
        Some(match letter {
            b'i' => Self::Item(id?),
            b'r' => Self::List(ListId::Related(id?)),
            b's' => Self::List(ListId::Segment(id?)),
            b'c' => Self::List(ListId::Categories),
            b'w' => Self::Ranker,
            _ => return None,
        })
    }
}

pub(super) fn pack_counts(item: &ItemCounts) -> Vec<u8> {
    let clicked = item.clicked.unwrap_or([f64::INFINITY, f64::NEG_INFINITY]);
    let numbers = item.counts.into_iter().chain([item.at]).chain(clicked);
    numbers.flat_map(f64::to_le_bytes).collect()
}

pub(super) fn unpack_counts(bytes: &[u8]) -> Option<ItemCounts> {
    let numbers = Unpacker(bytes).rest(Unpacker::float)?;
    let (counts, &[at, first, last]) = numbers.split_first_chunk()? else {
        return None;
    };
    Some(ItemCounts {
        at,
        clicked: (first <= last).then_some([first, last]),
        counts: *counts,
    })
}

pub(super) fn pack_ranker(ranker: &Ranker) -> Vec<u8> {
    let mut packed = Packer(vec![RANKER_FORMAT]);
    packed.bytes(ranker.steps.to_le_bytes());
    for weight in [&ranker.latest, &ranker.served]
        .into_iter()
        .flat_map(Weights::numbers)
    {
        packed.bytes(weight.to_le_bytes());
    }
    packed.0
}

pub(super) fn unpack_ranker(bytes: &[u8]) -> Option<Ranker> {
    let mut rest = Unpacker(bytes.strip_prefix(&[RANKER_FORMAT])?);
    let steps = u64::from_le_bytes(rest.take()?);
    let mut latest = rest.rest(|rest| rest.take().map(f32::from_le_bytes))?;
    let served = latest.split_off(latest.len() / 2);
    Some(Ranker {
        steps,
        latest: latest.try_into().ok()?,
        served: served.try_into().ok()?,
    })
}

pub(super) fn pack_row(row: &StatsRow) -> Vec<u8> {
    let mut packed = Packer::default();
    packed
        .bytes(row.hour.to_le_bytes())
        .bytes(row.tag.to_le_bytes());
    for count in [row.pages, row.shown, row.clicked] {
        packed.float(count as f64);
    }
    packed.bytes(&row.variant);
    packed.0
}

pub(super) fn unpack_row(bytes: &[u8]) -> Option<StatsRow> {
    let mut rest = Unpacker(bytes);
    Some(StatsRow {
        hour: u32::from_le_bytes(rest.take()?),
        tag: u32::from_le_bytes(rest.take()?),
        pages: rest.float()? as u64,
        shown: rest.float()? as u64,
        clicked: rest.float()? as u64,
        variant: str::from_utf8(rest.0).ok()?.to_owned(),
    })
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

pub(super) fn unpack_tally(bytes: &[u8]) -> Option<Tally> {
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
