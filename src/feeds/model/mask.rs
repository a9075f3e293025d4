//! Hiding some of a tree's items from a draw, without copying the tree.

use rand::Rng;

use super::Key;
use super::tree::{Branch, FANOUT, Tree, TreeEntry};
use super::weight::Weight;

/// The hidden items of one tree. It has the tree's shape along the paths that lead to them.
#[derive(Debug, Default)]
pub(super) enum Mask {
    #[default]
    Clear,
    /// A bit for each entry of the leaf, set if it is hidden.
    Leaf(u64),
    Branch(Box<MaskBranch>),
}

#[derive(Debug)]
pub(super) struct MaskBranch {
    /// The sum of the scores that still show under each child. Each is summed afresh after a
    /// change, since subtracting a dominant score would leave only rounding error.
    weights: [Weight; FANOUT],
    children: [Mask; FANOUT],
    hidden: usize,
}

impl MaskBranch {
    fn clear(branch: &Branch) -> Box<Self> {
        Box::new(Self {
            weights: branch.weights,
            children: Default::default(),
            hidden: 0,
        })
    }

    /// Changes the mask of one child, and brings the totals up to date.
    fn edit(&mut self, branch: &Branch, digit: usize, change: impl FnOnce(&mut Mask, &Tree)) {
        let mask = &mut self.children[digit];
        let tree = &branch.children[digit];
        self.hidden -= mask.hidden();
        change(mask, tree);
        self.hidden += mask.hidden();
        self.weights[digit] = mask.weight(tree);
    }
}

impl Mask {
    /// How many items it hides. One whose score is 0 never counts as hidden.
    pub(super) fn hidden(&self) -> usize {
        match self {
            Self::Clear => 0,
            Self::Leaf(bits) => bits.count_ones() as usize,
            Self::Branch(mask) => mask.hidden,
        }
    }

    /// The sum of the scores that still show.
    pub(super) fn weight(&self, tree: &Tree) -> Weight {
        match (self, tree) {
            (Self::Leaf(bits), Tree::Leaf(entries)) => Weight::of_scores(showing(entries, *bits)),
            (Self::Branch(mask), _) => Weight::sum(&mask.weights),
            _ => tree.weight(),
        }
    }

    /// An item that still shows, in proportion to its score. `total` is [`Mask::weight`].
    pub(super) fn pick<'a>(
        &self,
        mut tree: &'a Tree,
        mut total: Weight,
        rng: &mut impl Rng,
    ) -> Option<&'a TreeEntry> {
        let mut mask = Some(self);
        loop {
            let branch = match tree {
                Tree::Branch(branch) => branch,
                Tree::Leaf(entries) => {
                    let bits = mask.map_or(0, Self::bits);
                    return entries.get(total.pick_score(showing(entries, bits), rng)?);
                }
            };
            let (weights, masks) = match mask {
                Some(Self::Branch(mask)) => (&mask.weights, Some(&mask.children)),
                _ => (&branch.weights, None),
            };
            let digit = total.pick_part(weights, rng)?;
            tree = &branch.children[digit];
            total = weights[digit];
            mask = masks.map(|masks| &masks[digit]);
        }
    }

    /// Hides one item, or shows it again.
    pub(super) fn set(&mut self, tree: &Tree, key: Key, hidden: bool) {
        self.set_at(tree, key, hidden, 0);
    }

    fn set_at(&mut self, tree: &Tree, key: Key, hidden: bool, depth: usize) {
        match tree {
            Tree::Leaf(entries) => {
                let bit = bits_of(entries, &|other| other == key);
                *self = Self::Leaf(self.bits() & !bit | if hidden { bit } else { 0 });
            }
            Tree::Branch(branch) => {
                let mut mask = match std::mem::take(self) {
                    Self::Branch(mask) => mask,
                    _ => MaskBranch::clear(branch),
                };
                mask.edit(branch, key.digit(depth), |mask, child| {
                    mask.set_at(child, key, hidden, depth + 1);
                });
                *self = Self::Branch(mask);
            }
        }
        if self.hidden() == 0 {
            *self = Self::Clear;
        }
    }

    /// Fits the mask to a tree in which the item under `key` was added, changed or removed. It
    /// must be called for every such key before the mask is used again.
    pub(super) fn repair(&mut self, tree: &Tree, key: Key, is_hidden: &impl Fn(Key) -> bool) {
        self.repair_at(tree, key, is_hidden, 0);
    }

    fn repair_at(&mut self, tree: &Tree, key: Key, is_hidden: &impl Fn(Key) -> bool, depth: usize) {
        match (&mut *self, tree) {
            (Self::Branch(mask), Tree::Branch(branch)) => {
                mask.edit(branch, key.digit(depth), |mask, child| {
                    mask.repair_at(child, key, is_hidden, depth + 1);
                });
            }
            (Self::Clear, _) if is_hidden(key) => self.set_at(tree, key, true, depth),
            (Self::Clear, _) => {}
            // Entries have moved within a leaf, or a leaf has been split or made by merging.
            _ => *self = Self::covering(tree, is_hidden),
        }
    }

    fn covering(tree: &Tree, is_hidden: &impl Fn(Key) -> bool) -> Self {
        match tree {
            Tree::Leaf(entries) => Self::Leaf(bits_of(entries, is_hidden)),
            Tree::Branch(branch) => {
                let mut mask = MaskBranch::clear(branch);
                for digit in 0..FANOUT {
                    mask.edit(branch, digit, |mask, child| {
                        *mask = Self::covering(child, is_hidden);
                    });
                }
                Self::Branch(mask)
            }
        }
    }

    fn bits(&self) -> u64 {
        match self {
            Self::Leaf(bits) => *bits,
            _ => 0,
        }
    }
}

/// The scores of a leaf, with 0 for those that are hidden.
fn showing(entries: &[TreeEntry], bits: u64) -> impl Iterator<Item = f64> + Clone {
    let score = move |(index, entry): (usize, &TreeEntry)| match bits >> index & 1 {
        0 => entry.score,
        _ => 0.0,
    };
    entries.iter().enumerate().map(score)
}

fn bits_of(entries: &[TreeEntry], is_hidden: &impl Fn(Key) -> bool) -> u64 {
    let bit = |entry: &TreeEntry| u64::from(entry.score > 0.0 && is_hidden(entry.key));
    entries
        .iter()
        .rev()
        .fold(0, |bits, entry| bits << 1 | bit(entry))
}
