//! The lines of an export that hold what a catalog has learned.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::feeds::model::Fingerprint;
use crate::feeds::model::learning::{
    CatalogPolicy, CatalogPolicyChange, Click, Count, ListId, Profile, Tally, Taste,
};
use crate::feeds::service::{LearnedPart, LearnedStart};
use crate::limits::{self, LARGEST_COUNT, check_name};
use crate::time::check_event_time;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub(super) enum Part {
    Start {
        policy: CatalogPolicyChange,
        blocks: Vec<String>,
        has_feedback: bool,
        as_of: Option<f64>,
        totals: [f64; 2],
    },
    Popular(Vec<(Id, f64)>),
    Rising(Vec<(Id, f64)>),
    Lists(Vec<List>),
    Viewer {
        id: String,
        clicked: Vec<(String, f64)>,
        disliked: Vec<String>,
        muted: Vec<(String, String)>,
        taste: Vec<Taste>,
        taste_as_of: f64,
    },
}

/// A fingerprint in hexadecimal.
#[derive(Serialize, Deserialize)]
pub(super) struct Id(#[serde(with = "hex")] [u8; 8]);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct List {
    of: Subject,
    total: f64,
    /// Each entry with its count, and the part of that which it inherited.
    counts: Vec<(Id, f64, f64)>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Subject {
    Item(Id),
    Segment(Id),
    Categories,
}

impl Id {
    fn of(id: Fingerprint) -> Self {
        Self(id.to_bytes())
    }

    fn fingerprint(&self) -> Fingerprint {
        Fingerprint::from_bytes(self.0)
    }
}

impl Part {
    pub(super) fn of(part: &LearnedPart) -> Self {
        let counts = |items: &[(Fingerprint, f64)]| {
            items
                .iter()
                .map(|(id, count)| (Id::of(*id), *count))
                .collect()
        };
        match part {
            LearnedPart::Start(start) => Self::Start {
                policy: start.policy.clone(),
                blocks: start.blocks.clone(),
                has_feedback: start.has_feedback,
                as_of: start.as_of,
                totals: start.totals,
            },
            LearnedPart::Chart(0, items) => Self::Popular(counts(items)),
            LearnedPart::Chart(_, items) => Self::Rising(counts(items)),
            LearnedPart::Lists(lists) => Self::Lists(lists.iter().map(List::of).collect()),
            LearnedPart::Viewer(id, profile) => Self::Viewer {
                id: id.clone(),
                clicked: (profile
                    .clicked
                    .iter()
                    .map(|click| (click.item.clone(), click.at)))
                .collect(),
                disliked: profile.disliked.clone(),
                muted: profile.muted.clone(),
                taste: profile.taste.clone(),
                taste_as_of: profile.as_of,
            },
        }
    }

    /// Checks every value.
    pub(super) fn into_learned(self, now: f64) -> Result<LearnedPart> {
        let chart = |place, items: Vec<(Id, f64)>| {
            let items = items
                .iter()
                .map(|(id, count)| Ok((id.fingerprint(), checked(*count)?)));
            Ok(LearnedPart::Chart(place, items.collect::<Result<_>>()?))
        };
        match self {
            Self::Start {
                policy,
                blocks,
                has_feedback,
                as_of,
                totals,
            } => {
                CatalogPolicy::of(&policy)?;
                limits::check_repeats("blocks", blocks.len(), limits::BLOCKS)?;
                blocks.iter().try_for_each(|id| check_name("a block", id))?;
                as_of.map_or(Ok(()), |time| check_event_time(time, now))?;
                totals
                    .into_iter()
                    .try_for_each(|total| checked(total).map(drop))?;
                Ok(LearnedPart::Start(Box::new(LearnedStart {
                    policy,
                    blocks,
                    has_feedback,
                    as_of,
                    totals,
                })))
            }
            Self::Popular(items) => chart(0, items),
            Self::Rising(items) => chart(1, items),
            Self::Lists(lists) => Ok(LearnedPart::Lists(
                lists.iter().map(List::checked).collect::<Result<_>>()?,
            )),
            Self::Viewer {
                id,
                clicked,
                disliked,
                muted,
                taste,
                taste_as_of: as_of,
            } => {
                check_name("viewer", &id)?;
                let mut times =
                    (clicked.iter().map(|(_, at)| *at)).chain((as_of != 0.0).then_some(as_of));
                times.try_for_each(|time| check_event_time(time, now))?;
                let clicked = clicked
                    .into_iter()
                    .map(|(item, at)| Click { item, at, tag: 0 })
                    .collect();
                let profile = Profile {
                    clicked,
                    disliked,
                    muted,
                    taste,
                    as_of,
                };
                profile.check().map(|()| LearnedPart::Viewer(id, profile))
            }
        }
    }
}

impl List {
    fn of((id, list): &(ListId, Tally)) -> Self {
        let entry = |entry: &Count| (Id::of(entry.id), entry.count, entry.inherited);
        Self {
            of: match *id {
                ListId::Related(item) => Subject::Item(Id::of(item)),
                ListId::Segment(segment) => Subject::Segment(Id::of(segment)),
                ListId::Categories => Subject::Categories,
            },
            total: list.total,
            counts: list.counts.iter().map(entry).collect(),
        }
    }

    fn checked(&self) -> Result<(ListId, Tally)> {
        let id = match &self.of {
            Subject::Item(item) => ListId::Related(item.fingerprint()),
            Subject::Segment(segment) => ListId::Segment(segment.fingerprint()),
            Subject::Categories => ListId::Categories,
        };
        limits::check_repeats("a list", self.counts.len(), id.capacity())?;
        let entry = |&(ref id, count, inherited): &(Id, f64, f64)| {
            [count, inherited, count - inherited]
                .into_iter()
                .try_for_each(|part| checked(part).map(drop))?;
            Ok(Count {
                id: id.fingerprint(),
                count,
                inherited,
            })
        };
        let (total, counts) = (
            checked(self.total)?,
            self.counts.iter().map(entry).collect::<Result<_>>()?,
        );
        Ok((id, Tally::with_counts(total, counts)))
    }
}

fn checked(count: f64) -> Result<f64> {
    match count {
        0.0..=LARGEST_COUNT => Ok(count),
        _ => Err(Error::invalid("it has a count that is not from 0 to 1e30")),
    }
}
