//! A set of items that can be changed, and drawn from by score, in logarithmic time.
//!
//! It is a trie on a hash of the id, with the sum of the scores under each branch. Its shape and
//! its sums depend only on the items that it holds, not on the order in which they came, as seeded
//! feeds need. A changed copy shares all but one path with the original, so feeds that are using
//! the original are not disturbed.

use std::sync::Arc;

use super::weight::Weight;
use super::{Fingerprint, HeldItem, Item, Key};

/// The children of a branch: one for each hexadecimal digit of a key.
pub(super) const FANOUT: usize = 16;
/// The most items in a leaf. A [`Mask`](super::mask::Mask) has one bit of a `u64` for each.
const LEAF_ITEMS: usize = 64;

/// An item, with what a draw needs to know of it kept beside the pointer.
#[derive(Clone, Debug)]
pub(super) struct TreeEntry {
    pub key: Key,
    pub score: f64,
    pub item: Arc<HeldItem>,
}

impl TreeEntry {
    pub(super) fn new(item: Item) -> Self {
        Self {
            key: Key::of(&item.id),
            score: item.score,
            item: Arc::new(HeldItem::new(item)),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Tree {
    /// In order of key.
    Leaf(Arc<[TreeEntry]>),
    /// Always holds more than [`LEAF_ITEMS`].
    Branch(Arc<Branch>),
}

#[derive(Clone, Debug)]
pub(super) struct Branch {
    /// The sum of the scores under each child.
    pub weights: [Weight; FANOUT],
    pub children: [Tree; FANOUT],
    counts: TreeCounts,
}

/// How much a tree holds.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct TreeCounts {
    pub items: usize,
    /// The items whose score is not 0.
    pub drawable: usize,
    pub branches: usize,
}

impl TreeCounts {
    fn plus(self, other: Self) -> Self {
        Self {
            items: self.items + other.items,
            drawable: self.drawable + other.drawable,
            branches: self.branches + other.branches,
        }
    }

    fn minus(self, other: Self) -> Self {
        Self {
            items: self.items - other.items,
            drawable: self.drawable - other.drawable,
            branches: self.branches - other.branches,
        }
    }
}

impl Tree {
    /// The entries must be in order of key, with no key twice.
    pub(super) fn new(entries: &[TreeEntry]) -> Self {
        Self::build(entries, 0)
    }

    fn build(mut entries: &[TreeEntry], depth: usize) -> Self {
        if entries.len() <= LEAF_ITEMS {
            return Self::Leaf(entries.into());
        }
        let children: [Self; FANOUT] = std::array::from_fn(|digit| {
            let end = entries.partition_point(|entry| entry.key.digit(depth) <= digit);
            let (own, rest) = entries.split_at(end);
            entries = rest;
            Self::build(own, depth + 1)
        });
        let itself = TreeCounts {
            branches: 1,
            ..TreeCounts::default()
        };
        Self::Branch(Arc::new(Branch {
            weights: children.each_ref().map(Self::weight),
            counts: children
                .iter()
                .map(Self::counts)
                .fold(itself, TreeCounts::plus),
            children,
        }))
    }

    pub(super) fn counts(&self) -> TreeCounts {
        match self {
            Self::Leaf(entries) => TreeCounts {
                items: entries.len(),
                drawable: entries.iter().filter(|entry| entry.score > 0.0).count(),
                branches: 0,
            },
            Self::Branch(branch) => branch.counts,
        }
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Self::Leaf(entries) => entries.len(),
            Self::Branch(branch) => branch.counts.items,
        }
    }

    /// The entry that has so many before it in order of key.
    pub(super) fn nth(&self, mut index: usize) -> Option<&TreeEntry> {
        let children = match self {
            Self::Leaf(entries) => return entries.get(index),
            Self::Branch(branch) => &branch.children,
        };
        for child in children {
            match index.checked_sub(child.len()) {
                Some(rest) => index = rest,
                None => return child.nth(index),
            }
        }
        None
    }

    /// The sum of all the scores.
    pub(super) fn weight(&self) -> Weight {
        match self {
            Self::Leaf(entries) => Weight::of_scores(entries.iter().map(|entry| entry.score)),
            Self::Branch(branch) => Weight::sum(&branch.weights),
        }
    }

    pub(super) fn get(&self, key: Key) -> Option<&TreeEntry> {
        self.leaf_of(key).iter().find(|entry| entry.key == key)
    }

    pub(super) fn find(&self, id: Fingerprint) -> Option<&TreeEntry> {
        let leaf = self.leaf_of(Key::lowest_with(id));
        let found = leaf.binary_search_by_key(&id, |entry| entry.key.fingerprint());
        leaf.get(found.ok()?)
    }

    pub(super) fn find_by_prefix(&self, prefix: u32) -> Option<Fingerprint> {
        let leaf = self.leaf_of(Key::lowest_with(Fingerprint(u64::from(prefix) << 32)));
        leaf.iter()
            .map(|entry| entry.key.fingerprint())
            .find(|id| id.prefix() == prefix)
    }

    fn leaf_of(&self, key: Key) -> &[TreeEntry] {
        let mut tree = self;
        let mut depth = 0;
        loop {
            match tree {
                Self::Leaf(entries) => return entries,
                Self::Branch(branch) => tree = &branch.children[key.digit(depth)],
            }
            depth += 1;
        }
    }

    /// Puts an entry under its key, or with `None` removes what is there.
    pub(super) fn set(&mut self, key: Key, entry: Option<TreeEntry>) {
        self.set_at(key, entry, 0);
    }

    fn set_at(&mut self, key: Key, entry: Option<TreeEntry>, depth: usize) {
        match self {
            Self::Leaf(old) => {
                let mut entries = old.to_vec();
                entries.retain(|other| other.key != key);
                let index = entries.partition_point(|other| other.key < key);
                entries.splice(index..index, entry);
                *self = Self::build(&entries, depth);
            }
            Self::Branch(branch) => {
                let branch = Arc::make_mut(branch);
                let digit = key.digit(depth);
                let child = &mut branch.children[digit];
                let others = branch.counts.minus(child.counts());
                child.set_at(key, entry, depth + 1);
                branch.counts = others.plus(child.counts());
                branch.weights[digit] = child.weight();
                if branch.counts.items <= LEAF_ITEMS {
                    let mut entries = Vec::new();
                    self.for_each(&mut |entry| entries.push(entry.clone()));
                    *self = Self::Leaf(entries.into());
                }
            }
        }
    }

    pub(super) fn first_entries(&self, count: usize) -> Vec<&TreeEntry> {
        let (mut found, mut unvisited) = (Vec::with_capacity(count), vec![self]);
        while found.len() < count
            && let Some(tree) = unvisited.pop()
        {
            match tree {
                Self::Leaf(entries) => found.extend(entries.iter().take(count - found.len())),
                Self::Branch(branch) => unvisited.extend(branch.children.iter().rev()),
            }
        }
        found
    }

    /// Visits the entries in order of key.
    pub(super) fn for_each<'a>(&'a self, visit: &mut impl FnMut(&'a TreeEntry)) {
        match self {
            Self::Leaf(entries) => entries.iter().for_each(visit),
            Self::Branch(branch) => branch.children.iter().for_each(|c| c.for_each(visit)),
        }
    }

    /// Adds the items that only one of two trees has, or that differ between them, and may add one
    /// twice. It skips what the trees share, and stops early once it has found more than `most`.
    pub(super) fn differences(&self, other: &Self, most: usize, found: &mut Vec<Fingerprint>) {
        match (self, other) {
            _ if found.len() > most => {}
            (Self::Leaf(a), Self::Leaf(b)) if Arc::ptr_eq(a, b) => {}
            (Self::Branch(a), Self::Branch(b)) if Arc::ptr_eq(a, b) => {}
            (Self::Branch(a), Self::Branch(b)) => {
                let pairs = a.children.iter().zip(&b.children);
                pairs.for_each(|(a, b)| a.differences(b, most, found));
            }
            _ => {
                // The two may be deep within their trees, where `get` cannot start.
                let [a, b] = [self, other].map(|tree| {
                    let mut items = foldhash::HashSet::default();
                    tree.for_each(&mut |entry| {
                        items.insert((entry.key, Arc::as_ptr(&entry.item)));
                    });
                    items
                });
                found.extend(a.symmetric_difference(&b).map(|(key, _)| key.fingerprint()));
            }
        }
    }

    /// About how much of the tree a change to one item copies: a full leaf, and the branches above it.
    pub(super) fn path_bytes(&self) -> usize {
        let branches = self.counts().branches;
        let depth = branches.checked_ilog(FANOUT).map_or(0, |log| log + 2);
        depth as usize * size_of::<Branch>() + LEAF_ITEMS * size_of::<TreeEntry>()
    }

    /// The memory of the tree itself, without that of its items.
    pub(super) fn heap_bytes(&self) -> usize {
        // Each branch and each leaf begins with the two counters of its `Arc`.
        let branch = size_of::<Branch>() + 16 * (1 + FANOUT);
        let counts = self.counts();
        counts.items * size_of::<TreeEntry>() + counts.branches * branch
    }
}
