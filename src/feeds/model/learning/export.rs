//! What a catalog has learned, as an export spells it.
//!
//! That can be larger than any one line may be, so it goes in parts. All counts in the parts hold at
//! the time of the catalog's latest click, so that they do not depend on its clocks.

use serde::{Deserialize, Serialize};

use super::{
    CatalogPolicy, CatalogPolicyChange, Click, Count, ItemCounts, ListId, Profile, Ranker,
    StatsRow, Tally, Taste,
};
use crate::error::{Error, Result};
use crate::feeds::model::Fingerprint;
use crate::limits::{self, LARGEST_COUNT, check_name};
use crate::time::check_event_time;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LearnedPart {
    /// It comes first, and replaces all that the catalog had learned.
    Start(Box<LearnedStart>),
    /// Some items with their counts. The sums over all items are under a fingerprint of zeros.
    Items(Vec<(Fingerprint, ItemCounts)>),
    Ranker(Box<Ranker>),
    Stats(Vec<StatsRow>),
    /// These two are in place of `Items` in the exports of learned feeds 1.
    Popular(Vec<(Fingerprint, f64)>),
    Rising(Vec<(Fingerprint, f64)>),
    Lists(Vec<ExportedList>),
    Viewer(ExportedViewer),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LearnedStart {
    /// The fields that were set.
    #[serde(deserialize_with = "without_shares")]
    pub policy: CatalogPolicyChange,
    pub blocks: Vec<String>,
    pub has_feedback: bool,
    /// The time of the latest click, if there was one.
    pub as_of: Option<f64>,
    /// The totals of `Popular` and `Rising`.
    #[serde(default, skip_serializing)]
    pub totals: [f64; 2],
}

/// Learned feeds 1 had three shares, in whose place the ranker now has weights.
fn without_shares<'de, D: serde::Deserializer<'de>>(
    input: D,
) -> Result<CatalogPolicyChange, D::Error> {
    let mut policy = CatalogPolicyChange::deserialize(input)?;
    for field in ["related_share", "segment_share", "taste_share"] {
        policy.0.remove(field);
    }
    Ok(policy)
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ExportedList {
    #[serde(rename = "of")]
    pub id: ListId,
    total: f64,
    /// Each entry with its count, and the part of that which it inherited.
    counts: Vec<(Fingerprint, f64, f64)>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ExportedViewer {
    pub id: String,
    clicked: Vec<(String, f64)>,
    /// For each click, what it counted and whether it raised another. Without it, each counted 1.
    #[serde(default)]
    counted: Vec<(f64, bool)>,
    disliked: Vec<String>,
    muted: Vec<(String, String)>,
    taste: Vec<Taste>,
    taste_as_of: f64,
}

impl LearnedPart {
    /// Its number of entries.
    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Start(start) => start.blocks.len(),
            Self::Items(items) => 8 * items.len(),
            Self::Ranker(ranker) => ranker.latest.numbers().len(),
            Self::Stats(rows) => 16 * rows.len(),
            Self::Popular(counts) | Self::Rising(counts) => counts.len(),
            Self::Lists(lists) => lists.iter().map(|list| list.counts.len()).sum(),
            Self::Viewer(viewer) => viewer.clicked.len(),
        }
    }

    pub(crate) fn check(&self, now: f64) -> Result<()> {
        match self {
            Self::Start(start) => start.check(now),
            Self::Items(items) => items.iter().try_for_each(|(_, item)| {
                let ages = item.clicked.into_iter().flatten().map(f64::abs);
                ages.chain(item.counts).try_for_each(check_count)
            }),
            Self::Ranker(_) => Ok(()),
            Self::Stats(rows) => rows.iter().try_for_each(|row| {
                check_name("a variant", &row.variant)?;
                check_event_time(f64::from(row.hour) * 3_600.0, now)
            }),
            Self::Popular(counts) | Self::Rising(counts) => {
                counts.iter().try_for_each(|(_, count)| check_count(*count))
            }
            Self::Lists(lists) => lists.iter().try_for_each(ExportedList::check),
            Self::Viewer(viewer) => viewer.check(now),
        }
    }
}

impl LearnedStart {
    fn check(&self, now: f64) -> Result<()> {
        CatalogPolicy::of(&self.policy)?;
        limits::check_repeats("blocks", self.blocks.len(), limits::BLOCKS)?;
        for id in &self.blocks {
            check_name("a block", id)?;
        }
        if let Some(time) = self.as_of {
            check_event_time(time, now)?;
        }
        self.totals.into_iter().try_for_each(check_count)
    }
}

impl ExportedList {
    pub(crate) fn new(id: ListId, tally: &Tally) -> Self {
        let entry = |entry: &Count| (entry.id, entry.count, entry.inherited);
        Self {
            id,
            total: tally.total,
            counts: tally.counts.iter().map(entry).collect(),
        }
    }

    pub(crate) fn tally(&self) -> Tally {
        let entry = |&(id, count, inherited)| Count {
            id,
            count,
            inherited,
        };
        Tally::with_counts(self.total, self.counts.iter().map(entry).collect())
    }

    fn check(&self) -> Result<()> {
        limits::check_repeats("a list", self.counts.len(), self.id.capacity())?;
        for &(_, count, inherited) in &self.counts {
            check_count(count)?;
            check_count(inherited)?;
            check_count(count - inherited)?;
        }
        check_count(self.total)
    }
}

impl ExportedViewer {
    pub(crate) fn new(id: String, profile: Profile) -> Self {
        let counted = profile
            .clicked
            .iter()
            .map(|click| (click.by, click.is_raise))
            .collect();
        let clicks = profile.clicked.into_iter();
        Self {
            id,
            counted,
            clicked: clicks.map(|click| (click.item, click.at)).collect(),
            disliked: profile.disliked,
            muted: profile.muted,
            taste: profile.taste,
            taste_as_of: profile.as_of,
        }
    }

    pub(crate) fn profile(&self) -> Profile {
        let counted = self
            .counted
            .iter()
            .copied()
            .chain(std::iter::repeat((1.0, false)));
        let clicks = self.clicked.iter().cloned().zip(counted);
        Profile {
            clicked: clicks
                .map(|((item, at), (by, is_raise))| Click {
                    item,
                    at,
                    tag: 0,
                    by,
                    is_raise,
                })
                .collect(),
            disliked: self.disliked.clone(),
            muted: self.muted.clone(),
            taste: self.taste.clone(),
            as_of: self.taste_as_of,
        }
    }

    fn check(&self, now: f64) -> Result<()> {
        check_name("viewer", &self.id)?;
        for (_, at) in &self.clicked {
            check_event_time(*at, now)?;
        }
        if self.taste_as_of != 0.0 {
            check_event_time(self.taste_as_of, now)?;
        }
        self.profile().check()
    }
}

fn check_count(count: f64) -> Result<()> {
    match count {
        0.0..=LARGEST_COUNT => Ok(()),
        _ => Err(Error::invalid("it has a count that is not from 0 to 1e30")),
    }
}
