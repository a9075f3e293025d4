//! Drawing a plain page from a catalog: one with no rules and nothing learned.
//!
//! Each slot takes a group by its share, and then one of its items by score. A pick that falls on
//! an item which must be left out hides that item and is tried again. That leaves the chances of
//! the other items in proportion, and no item can be in the way twice.

use std::sync::Arc;

use foldhash::{HashSet, HashSetExt};
use rand::Rng;

use super::answer::shown_weight;
use super::mask::Mask;
use super::served::{Seen, Served};
use super::tree::TreeEntry;
use super::weight::Weight;
use super::{Catalog, Chosen, Feed, FeedOptions, HeldItem, Item, Key, Mix, Reason, Sources, Why};
use crate::sampling::SumTree;

/// All that a draw needs. It owns its parts, so that a large one can move to another thread.
pub(crate) struct PageRequest {
    pub catalog: Arc<Catalog>,
    /// The logarithm of each group's weight.
    log_weights: Vec<f64>,
    mix: Mix,
    k: usize,
    most_per_group: usize,
    excluded: Vec<Key>,
    /// The reason to give for every item, if the page is to be explained.
    reason: Option<Reason>,
    /// The start of the page, if that is already settled. A draw then returns only the rest.
    pub settled: Vec<Arc<HeldItem>>,
}

/// What is left of one group during a draw.
struct GroupProgress {
    /// The sum of the scores that are not hidden.
    weight: Weight,
    /// How many more items its cap allows.
    allowed: usize,
}

impl PageRequest {
    /// `log_weights` has the logarithm of each group's weight, or is `None` if categories play no
    /// part.
    pub(crate) fn new(
        catalog: Arc<Catalog>,
        log_weights: Option<Vec<f64>>,
        options: &FeedOptions,
    ) -> Self {
        let reason = log_weights
            .as_ref()
            .map_or(Reason::Score, |_| Reason::Category);
        Self {
            reason: options.explain.then_some(reason),
            mix: log_weights.as_ref().map_or(Mix::Item, |_| options.mix),
            log_weights: log_weights.unwrap_or_else(|| vec![0.0; catalog.groups.len()]),
            k: options.k,
            most_per_group: options.max_per_category.unwrap_or(options.k),
            excluded: options.excluded.iter().map(Key::of).collect(),
            settled: Vec::new(),
            catalog,
        }
    }

    /// How many elements a draw will touch, besides those that a viewer was served.
    pub(crate) fn size(&self) -> usize {
        self.k + self.excluded.len() + self.catalog.groups.len()
    }

    /// Draws a page that leaves out what was served after the time `since`.
    pub(crate) fn draw_unseen(&self, served: &mut Served, since: f64, rng: &mut impl Rng) -> Feed {
        let seen = served.seen(&self.catalog, since);
        let listed = match &seen {
            Seen::Few(keys) => keys.len(),
            Seen::Many(_) => 0,
        };
        let mut left_out = HashSet::with_capacity(self.k + self.excluded.len() + listed);
        left_out.extend(&self.excluded);
        left_out.extend(self.settled.iter().map(|item| Key::of(&item.id)));
        match seen {
            Seen::Few(keys) => {
                left_out.extend(keys);
                let mut masks = Vec::new();
                masks.resize_with(self.catalog.groups.len(), Mask::default);
                self.draw_showing(&mut masks, left_out, rng).0
            }
            Seen::Many(index) => {
                left_out.retain(|key| !index.holds(*key));
                let (feed, hidden) = self.draw_showing(&mut index.masks, left_out, rng);
                // The masks are kept for the viewer's next page, which has other exclusions.
                for (group, key) in hidden {
                    index.masks[group].set(&self.catalog.groups[group].tree, key, false);
                }
                feed
            }
        }
    }

    /// Draws from the items that the masks show, but for those in `left_out`. Also returns the
    /// items that it hid on the way, each with its group.
    fn draw_showing(
        &self,
        masks: &mut [Mask],
        mut left_out: HashSet<Key>,
        rng: &mut impl Rng,
    ) -> (Feed, Vec<(usize, Key)>) {
        let groups = &self.catalog.groups;
        let available = self.available(masks, &left_out);
        let mut progress = self.start(masks);
        let share = |(group, progress)| self.log_share(group, progress);
        let mut shares = SumTree::new(progress.iter().enumerate().map(share));

        let wanted = available.min(self.k.saturating_sub(self.settled.len()));
        let mut drawn = Vec::<&TreeEntry>::with_capacity(wanted);
        let mut hidden = Vec::new();
        while drawn.len() < wanted
            && let Some(group) = shares.pick(rng)
        {
            let tree = &groups[group].tree;
            let mask = &mut masks[group];
            let left = &mut progress[group];
            let mut share_changed = true;
            while let Some(entry) = mask.pick(tree, left.weight, rng) {
                if left_out.insert(entry.key) {
                    drawn.push(entry);
                    left.allowed -= 1;
                    share_changed = left.allowed == 0;
                    break;
                }
                mask.set(tree, entry.key, true);
                hidden.push((group, entry.key));
                left.weight = mask.weight(tree);
                // By category, the group keeps the slot and only the item is picked again. By
                // item, the group is picked again too, as its share included the hidden item.
                if self.mix == Mix::Item {
                    break;
                }
            }
            if share_changed {
                shares.set(group, self.log_share(group, left));
            }
        }
        let items = drawn.iter().map(|entry| entry.item.clone()).collect();
        let mut feed = Feed::new(&self.catalog, items, available - drawn.len());
        if let Some(reason) = self.reason {
            feed.reasons = feed
                .items()
                .map(|item| self.explain(item, reason))
                .collect();
        }
        (feed, hidden)
    }

    fn explain(&self, item: &Item, reason: Reason) -> Why {
        let log_taste = self
            .catalog
            .group_of(item)
            .map_or(0.0, |group| self.log_weights[group]);
        Why {
            chosen: Chosen::Draw,
            reason,
            weight: shown_weight(item.score.ln() + log_taste),
            sources: Sources {
                score: item.score,
                popularity: 0.0,
                segment: 0.0,
                related: 0.0,
            },
            taste: shown_weight(log_taste),
            age: 1.0,
        }
    }

    fn start(&self, masks: &[Mask]) -> Vec<GroupProgress> {
        let groups = self.catalog.groups.iter().zip(masks);
        let mut progress: Vec<GroupProgress> = groups
            .map(|(group, mask)| GroupProgress {
                weight: match mask {
                    Mask::Clear => group.weight,
                    _ => mask.weight(&group.tree),
                },
                allowed: self.most_per_group,
            })
            .collect();
        for group in self
            .settled
            .iter()
            .filter_map(|item| self.catalog.group_of(item))
        {
            progress[group].allowed = progress[group].allowed.saturating_sub(1);
        }
        progress
    }

    /// The logarithm of a group's part in the next pick.
    fn log_share(&self, group: usize, progress: &GroupProgress) -> f64 {
        match self.mix {
            _ if progress.allowed == 0 || progress.weight.is_zero() => f64::NEG_INFINITY,
            Mix::Category => self.log_weights[group],
            Mix::Item => self.log_weights[group] + progress.weight.ln(),
        }
    }

    /// How many items have a positive weight, and are neither hidden nor in `left_out`.
    fn available(&self, masks: &[Mask], left_out: &HashSet<Key>) -> usize {
        let catalog = &self.catalog;
        let has_weight = |group: &usize| self.log_weights[*group].is_finite();
        let showing = |group: usize| catalog.groups[group].drawable - masks[group].hidden();
        let showing: usize = (0..masks.len()).filter(has_weight).map(showing).sum();
        // Finding an item's group is slow, and needless when every group has a weight.
        let all_have_weight = (0..masks.len()).all(|group| has_weight(&group));
        let counts = |item: &&Item| {
            all_have_weight
                || catalog
                    .group_of(item)
                    .is_some_and(|group| has_weight(&group))
        };
        let items = left_out.iter().filter_map(|key| catalog.drawable(*key));
        showing - items.filter(counts).count()
    }
}
