//! What a feed needs to know of a viewer.

use foldhash::HashSet;

use super::Profile;
use super::habit::{Habit, habits};
use crate::feeds::model::fingerprint::IdMap;
use crate::feeds::model::{Fingerprint, Item};

/// A feed reads the related items and the words of this many of the viewer's clicks.
const RECENT_CLICKS: usize = 8;
/// A viewer who has clicked this often in a day teaches the ranker no more that day.
const DAILY_LESSONS: usize = 200;

/// A [`Profile`] in the form that is quickest to draw with. It holds no text.
#[derive(Debug, Default)]
pub(crate) struct Preferences {
    /// Each item that they clicked and have not disliked, the latest first.
    pub clicked: Vec<OwnItem>,
    /// One for each of those.
    pub habits: Vec<Habit>,
    /// The time of their click [`DAILY_LESSONS`] back.
    busy_since: Option<f64>,
    pub disliked: Vec<Fingerprint>,
    /// Categories, each with their clicks and their dislikes at the time `as_of`.
    pub tastes: Vec<(Fingerprint, f64, f64)>,
    pub as_of: f64,
    /// The values that they muted, and the attributes of those.
    pub mutes: HashSet<Fingerprint>,
    muted_attributes: Vec<Fingerprint>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct OwnItem {
    pub item: Fingerprint,
    /// When they last clicked it, and what all their clicks on it come to.
    pub at: f64,
    pub times: f32,
}

impl Preferences {
    pub(crate) fn of(profile: &Profile) -> Self {
        let disliked: Vec<_> = profile
            .disliked
            .iter()
            .map(|id| Fingerprint::of(id))
            .collect();
        let mut clicked: Vec<OwnItem> = Vec::with_capacity(profile.clicked.len());
        let mut places = IdMap::default();
        places.reserve(profile.clicked.len() + disliked.len());
        places.extend(disliked.iter().map(|id| (*id, usize::MAX)));
        let mut history = Vec::with_capacity(profile.clicked.len());
        for click in profile.clicked.iter().rev() {
            let item = Fingerprint::of(&click.item);
            let place = *places.entry(item).or_insert_with(|| {
                clicked.push(OwnItem {
                    item,
                    at: click.at,
                    times: 0.0,
                });
                clicked.len() - 1
            });
            history.push(place);
            if let Some(own) = clicked.get_mut(place) {
                own.times += click.by.max(1.0) as f32;
            }
        }
        let habits = habits(&profile.clicked, &history, clicked.len());
        let mutes = profile
            .muted
            .iter()
            .map(|(name, value)| (Fingerprint::of_attribute(name), value));
        let mut muted_attributes: Vec<_> = mutes.clone().map(|(attribute, _)| attribute).collect();
        muted_attributes.sort_unstable();
        muted_attributes.dedup();
        let tastes = profile.taste.iter();
        Self {
            clicked,
            habits,
            busy_since: profile
                .clicked
                .iter()
                .nth_back(DAILY_LESSONS)
                .map(|click| click.at),
            disliked,
            tastes: tastes
                .map(|t| (Fingerprint::of_category(&t.category), t.clicks, t.dislikes))
                .collect(),
            as_of: profile.as_of,
            mutes: mutes
                .map(|(attribute, value)| attribute.with_value(value))
                .collect(),
            muted_attributes,
        }
    }

    /// The clicks whose related lists a feed reads.
    pub(crate) fn recent(&self) -> &[OwnItem] {
        &self.clicked[..self.clicked.len().min(RECENT_CLICKS)]
    }

    pub(crate) fn may_teach(&self, now: f64) -> bool {
        self.busy_since.is_none_or(|since| now - since >= 86_400.0)
    }

    /// Whether they make no difference to any feed.
    pub(crate) fn is_empty(&self) -> bool {
        self.clicked.is_empty() && self.disliked.is_empty() && self.mutes.is_empty()
    }

    pub(crate) fn has_muted(&self, item: &Item) -> bool {
        let mut values = self
            .muted_attributes
            .iter()
            .flat_map(|attribute| item.values_of(*attribute));
        values.any(|value| self.mutes.contains(&value.id))
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let triples = self.clicked.capacity() + self.tastes.len() + self.mutes.len();
        size_of::<Self>() + 8 * (self.disliked.len() + 3 * triples) + size_of_val(&*self.habits)
    }
}
