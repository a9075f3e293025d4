//! How many items of a page share each value of the attributes that have a cap.

use super::Plan;
use crate::feeds::model::fingerprint::IdMap;
use crate::feeds::model::{Fingerprint, Item};

pub(super) struct Caps<'a> {
    plan: &'a Plan,
    /// For each value that is on the page, how many more items may have it.
    room: IdMap<usize>,
}

impl<'a> Caps<'a> {
    pub(super) fn new(plan: &'a Plan) -> Self {
        let room = IdMap::default();
        Self { plan, room }
    }

    /// Whether no more items with this value or category fit.
    pub(super) fn is_full(&self, value: Fingerprint) -> bool {
        self.room.get(&value) == Some(&0)
    }

    /// Counts an item if every cap has room for it, and returns whether it did.
    pub(super) fn admit(&mut self, item: &Item) -> bool {
        let plan = self.plan;
        if plan.caps.is_empty() {
            return true;
        }
        let values = || {
            let of_cap =
                |&(attribute, most)| item.values_of(attribute).map(move |value| (value.id, most));
            let uncategorised = item.all_categories().is_empty();
            plan.caps
                .iter()
                .flat_map(of_cap)
                .chain(uncategorised.then_some((Fingerprint::NONE, plan.most_uncategorised)))
        };
        if values().any(|(value, _)| self.is_full(value)) {
            return false;
        }
        for (value, most) in values() {
            let room = self.room.entry(value).or_insert(most);
            *room = room.saturating_sub(1);
        }
        true
    }
}
