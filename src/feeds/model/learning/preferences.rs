//! What a feed needs to know of a viewer, and the weights that are theirs alone.

use foldhash::HashSet;

use super::{Profile, constants};
use crate::feeds::model::fingerprint::IdMap;
use crate::feeds::model::{Fingerprint, Item};

/// A [`Profile`] in the form that is quickest to draw with. It holds no text.
#[derive(Debug, Default)]
pub(crate) struct Preferences {
    /// What they clicked or disliked.
    pub hidden: Vec<Fingerprint>,
    /// Their last few clicks, latest first, without the items that they disliked.
    pub recent: Vec<RecentClick>,
    /// Categories, each with their clicks and their dislikes at the time `as_of`.
    pub tastes: Vec<(Fingerprint, f64, f64)>,
    pub as_of: f64,
    /// The values that they muted, and the attributes of those.
    pub mutes: HashSet<Fingerprint>,
    muted_attributes: Vec<Fingerprint>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct RecentClick {
    pub item: Fingerprint,
    pub at: f64,
}

/// The weights that one feed adds to those that all viewers share.
#[derive(Debug)]
pub(crate) struct Personal {
    /// The factor on the shared weights.
    pub shared_part: f64,
    pub(crate) items: IdMap<PersonalWeight>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PersonalWeight {
    pub related: f64,
    pub segment: f64,
}

impl Default for Personal {
    fn default() -> Self {
        let items = IdMap::default();
        Self {
            shared_part: 1.0,
            items,
        }
    }
}

impl Preferences {
    pub(crate) fn of(profile: &Profile) -> Self {
        let mut recent: Vec<RecentClick> = Vec::new();
        for click in profile.clicked.iter().rev() {
            let item = Fingerprint::of(&click.item);
            let at = click.at;
            if recent.len() == constants::RECENT_CLICKS {
                break;
            }
            if recent.iter().all(|other| other.item != item)
                && !profile.disliked.contains(&click.item)
            {
                recent.push(RecentClick { item, at });
            }
        }
        let hidden = profile
            .clicked
            .iter()
            .map(|click| &click.item)
            .chain(&profile.disliked);
        let mutes = profile
            .muted
            .iter()
            .map(|(name, value)| (Fingerprint::of_attribute(name), value));
        let mut muted_attributes: Vec<_> = mutes.clone().map(|(attribute, _)| attribute).collect();
        muted_attributes.sort_unstable();
        muted_attributes.dedup();
        let tastes = profile.taste.iter();
        Self {
            hidden: hidden.map(|id| Fingerprint::of(id)).collect(),
            recent,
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

    /// Whether they make no difference to any feed.
    pub(crate) fn is_empty(&self) -> bool {
        self.hidden.is_empty() && self.mutes.is_empty()
    }

    pub(crate) fn has_muted(&self, item: &Item) -> bool {
        let mut values = self
            .muted_attributes
            .iter()
            .flat_map(|attribute| item.values_of(*attribute));
        values.any(|value| self.mutes.contains(&value.id))
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let words =
            self.hidden.len() + 2 * self.recent.len() + 3 * (self.tastes.len() + self.mutes.len());
        size_of::<Self>() + 8 * words
    }
}
