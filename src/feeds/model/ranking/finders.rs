//! How a learned feed finds items that have no clicks: by their words, their score or their date.

use crate::feeds::model::fingerprint::IdMap;
use crate::feeds::model::{Fingerprint, Item};

/// A word keeps this many of its items. One that has more says too little to find any by.
const ITEMS_PER_WORD: usize = 64;
/// How many of the newest items, and of those with the highest scores, are always candidates.
const LEADS: usize = 16;

/// An index of one layer of a view.
#[derive(Default)]
pub(super) struct Finders {
    /// For each word, how many items have it, and which.
    words: IdMap<(usize, Vec<Fingerprint>)>,
    /// By score and by date, the highest first.
    leads: [Vec<(f64, Fingerprint)>; 2],
}

impl Finders {
    /// The most that one word of one item takes.
    pub(super) const BYTES_PER_WORD: usize = 128;

    /// `is_above_mean` says whether its score is.
    pub(super) fn add(&mut self, id: Fingerprint, item: &Item, is_above_mean: bool) {
        for word in item.words() {
            let (count, items) = self.words.entry(*word).or_default();
            *count += 1;
            match *count {
                ..=ITEMS_PER_WORD => items.push(id),
                _ => *items = Vec::new(),
            }
        }
        self.add_lead(0, is_above_mean.then_some(item.score), id);
        self.add_lead(1, item.details().published, id);
    }

    fn add_lead(&mut self, kind: usize, value: Option<f64>, id: Fingerprint) {
        let (leads, Some(value)) = (&mut self.leads[kind], value) else {
            return;
        };
        let place = leads.partition_point(|other| *other > (value, id));
        if place < LEADS {
            leads.insert(place, (value, id));
            leads.truncate(LEADS);
        }
    }

    /// Takes on the leads of the layer below, but for those that this one has replaced.
    pub(super) fn inherit_leads(
        &mut self,
        below: &Self,
        is_replaced: impl Fn(Fingerprint) -> bool,
    ) {
        for (kind, leads) in below.leads.iter().enumerate() {
            for (value, id) in leads.iter().filter(|(_, id)| !is_replaced(*id)) {
                self.add_lead(kind, Some(*value), *id);
            }
        }
    }

    pub(super) fn leads(&self) -> impl Iterator<Item = Fingerprint> {
        self.leads.iter().flatten().map(|(_, id)| *id)
    }

    pub(super) fn with_word(&self, word: Fingerprint) -> (usize, &[Fingerprint]) {
        self.words
            .get(&word)
            .map_or((0, &[]), |(count, items)| (*count, items))
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let items: usize = self.words.values().map(|(_, items)| items.capacity()).sum();
        48 * self.words.capacity() + 8 * items + 64 * LEADS
    }
}
