//! What one viewer was served from one catalog, in a form that keeps their next draw quick.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::mask::{Mask, MaskBranch};
use super::{Catalog, Key};

/// Up to this many seen items are handed to each draw as a list. For more, an index is kept from
/// one draw to the next, which takes far more memory.
const MOST_LISTED: usize = 1_000;

/// Items that were served together.
#[derive(Clone, Copy)]
struct ServedRun {
    /// The number of its first item among all that the viewer was served, from any catalog.
    position: u64,
    time: f64,
    /// How many servings from this catalog came before it, those that were dropped included.
    start: usize,
}

#[derive(Default)]
pub(crate) struct Served {
    /// The item of each serving, oldest first. An offset counts from the front of this.
    servings: VecDeque<Key>,
    pages: VecDeque<ServedRun>,
    /// How many servings have been dropped from the front.
    dropped: usize,
    /// Servings before this position no longer count, though the index may still cover them.
    first_position: u64,
    index: Option<Box<SeenIndex>>,
}

/// The items that a draw must leave out.
pub(super) enum Seen<'a, Keys> {
    Few(Keys),
    Many(&'a mut SeenIndex),
}

/// A run of servings, hidden in one snapshot of the catalog.
pub(super) struct SeenIndex {
    /// One for each of the catalog's groups.
    pub masks: Vec<Mask>,
    /// The serial number of the snapshot that the masks fit.
    serial: u64,
    /// The offsets of the servings that it covers.
    covered: Range<usize>,
    /// The items of those servings.
    items: HashSet<Key>,
    /// How many servings an item has beyond its first. Few have any, so this is kept apart.
    repeats: HashMap<Key, u32>,
    /// How many branches the masks would have if every item were hidden.
    most_branches: usize,
}

impl Served {
    /// Adds the items of a page, which follows all those added before.
    pub(crate) fn push(&mut self, position: u64, time: f64, keys: &[Key]) {
        if self.servings.capacity() < self.servings.len() + keys.len() {
            // Doubling would waste a third of the cache of viewers.
            self.servings
                .reserve_exact(keys.len() + self.servings.len() / 8);
        }
        self.pages.push_back(ServedRun {
            position,
            time,
            start: self.dropped + self.servings.len(),
        });
        self.servings.extend(keys);
    }

    pub(crate) fn forget_before(&mut self, position: u64) {
        self.first_position = position;
        // An index that no draw keeps up must not hold on to forgotten servings for ever.
        if self.index.is_none() || self.forgotten() > self.servings.len() / 2 {
            self.index = None;
            self.drop_forgotten();
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.servings.is_empty()
    }

    pub(crate) fn has_any_since(&self, since: f64) -> bool {
        !self.window(since).is_empty()
    }

    /// The items that were served at these positions, and after the time `since`.
    pub(crate) fn keys_at(&self, positions: Range<u64>, since: f64) -> impl Iterator<Item = Key> {
        let end = self.offset_of(positions.end);
        let start = self
            .offset_of(positions.start)
            .max(self.offset_after(since));
        self.servings.range(start.min(end)..end).copied()
    }

    /// The items that were served after the time `since`, oldest first.
    pub(super) fn since(&self, since: f64) -> std::collections::vec_deque::Iter<'_, Key> {
        self.servings.range(self.window(since))
    }

    /// The start of a page, or the end of the last one if there is no such page.
    fn start_of(&self, page: usize) -> usize {
        let end = self.dropped + self.servings.len();
        self.pages.get(page).map_or(end, |page| page.start)
    }

    /// The offset of the first serving that is not before a position.
    fn offset_of(&self, position: u64) -> usize {
        let next = self.pages.partition_point(|page| page.position <= position);
        let within = next.checked_sub(1).map_or(0, |page| {
            let page = self.pages[page];
            page.start + (position - page.position) as usize
        });
        within.min(self.start_of(next)).saturating_sub(self.dropped)
    }

    /// The offset of the first serving after a time.
    fn offset_after(&self, time: f64) -> usize {
        let page = self.pages.partition_point(|page| page.time <= time);
        self.start_of(page).saturating_sub(self.dropped)
    }

    /// Drops the servings that no longer count, and returns their number.
    fn drop_forgotten(&mut self) -> usize {
        let count = self.forgotten();
        self.servings.drain(..count);
        self.dropped += count;
        while !self.pages.is_empty() && self.start_of(1) <= self.dropped {
            self.pages.pop_front();
        }
        count
    }

    fn forgotten(&self) -> usize {
        self.offset_of(self.first_position)
    }

    /// The offsets of the servings that count, for a draw that looks back to the time `since`.
    fn window(&self, since: f64) -> Range<usize> {
        self.forgotten().max(self.offset_after(since))..self.servings.len()
    }

    /// How many elements the next draw will have to touch for this viewer.
    pub(crate) fn backlog(&self, catalog: &Catalog, since: f64) -> usize {
        let window = self.window(since);
        let catching_up = self.index.as_ref().and_then(|index| {
            let moved = index.covered.start.abs_diff(window.start) + window.end - index.covered.end;
            // A hash set that is full moves every element when it takes one more.
            let is_full = index.items.len() + moved > index.items.capacity();
            let rehashed = if is_full { index.items.len() } else { 0 };
            Some(moved + rehashed + catalog.edits_since(index.serial)?.len())
        });
        catching_up.unwrap_or(window.len())
    }

    /// What was served after the time `since`. An index is first brought up to date.
    pub(super) fn seen(
        &mut self,
        catalog: &Catalog,
        since: f64,
    ) -> Seen<'_, impl ExactSizeIterator<Item = Key>> {
        let window = self.window(since);
        if window.len() <= MOST_LISTED {
            return Seen::Few(self.servings.range(window).copied());
        }
        let mut kept = self.index.take();
        kept.take_if(|index| index.covered.end <= window.start || !index.follow(catalog));
        let mut index = kept.unwrap_or_else(|| SeenIndex::new(catalog, window.start));
        let old = index.covered.clone();
        for offset in (window.start..old.start).chain(old.end..window.end) {
            index.add(catalog, self.servings[offset]);
        }
        for offset in old.start..window.start {
            index.remove(catalog, self.servings[offset]);
        }
        let dropped = self.drop_forgotten();
        index.covered = window.start - dropped..window.end - dropped;
        Seen::Many(self.index.insert(index))
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let index = self.index.as_ref().map_or(0, |index| {
            // Few hidden items have a branch of the mask to themselves, and fewer have several.
            let branches = index.most_branches.min(index.items.len());
            branches * size_of::<MaskBranch>()
                + index.masks.len() * size_of::<Mask>()
                + index.items.capacity() * (size_of::<Key>() + 4)
                + index.repeats.capacity() * (size_of::<(Key, u32)>() + 4)
        });
        self.servings.capacity() * size_of::<Key>()
            + self.pages.capacity() * size_of::<ServedRun>()
            + index
    }
}

impl SeenIndex {
    fn new(catalog: &Catalog, start: usize) -> Box<Self> {
        let branches = catalog
            .groups
            .iter()
            .map(|group| group.tree.counts().branches);
        Box::new(Self {
            masks: catalog.groups.iter().map(|_| Mask::Clear).collect(),
            serial: catalog.serial,
            covered: start..start,
            items: HashSet::default(),
            repeats: HashMap::default(),
            most_branches: branches.sum(),
        })
    }

    pub(super) fn holds(&self, key: Key) -> bool {
        self.items.contains(&key)
    }

    /// Fits the masks to a later snapshot of the catalog. Returns false if its changes are not known.
    fn follow(&mut self, catalog: &Catalog) -> bool {
        let Some(edits) = catalog.edits_since(self.serial) else {
            return false;
        };
        let is_hidden = |key| self.items.contains(&key);
        for edit in edits {
            self.masks[edit.group].repair(&catalog.groups[edit.group].tree, edit.key, &is_hidden);
        }
        self.serial = catalog.serial;
        true
    }

    fn add(&mut self, catalog: &Catalog, key: Key) {
        if !self.items.insert(key) {
            *self.repeats.entry(key).or_default() += 1;
        }
        self.set_hidden(catalog, key, true);
    }

    fn remove(&mut self, catalog: &Catalog, key: Key) {
        match self.repeats.entry(key) {
            Entry::Occupied(mut count) if *count.get() > 1 => *count.get_mut() -= 1,
            Entry::Occupied(count) => {
                count.remove();
            }
            Entry::Vacant(_) => {
                self.items.remove(&key);
                self.set_hidden(catalog, key, false);
            }
        }
    }

    fn set_hidden(&mut self, catalog: &Catalog, key: Key, hidden: bool) {
        let item = catalog.drawable(key);
        if let Some(group) = item.and_then(|item| catalog.group_of(item)) {
            self.masks[group].set(&catalog.groups[group].tree, key, hidden);
        }
    }
}
