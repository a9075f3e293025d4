//! A catalog of items, prepared for drawing feeds, and the snapshots that changes make of it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};

use super::item::{allocated, bytes_of};
use super::tree::{Tree, TreeEntry};
use super::weight::Weight;
use super::{Fingerprint, HeldItem, Item, Key};
use crate::counts::model::Selection;
use crate::limits::MIB;

/// How many changed items a catalog remembers, so that what was worked out from an earlier snapshot
/// can be corrected instead of being worked out again.
const REMEMBERED_CHANGES: usize = 4_096;
/// The items of a catalog up to this size keep their encoded form once they have been served. That
/// can double their memory, which would push the largest catalogs out of the cache.
const MOST_ENCODED_BYTES: usize = 32 * MIB;
/// Nor is it kept if the items are larger than this on average. Encoding those is mostly copying.
const MOST_ENCODED_BYTES_EACH: usize = 1_024;

/// The most that a category takes beyond its name while a catalog is built.
const BUILDING_BYTES_PER_GROUP: usize = 448;
/// An entry in a tree and in the list that the tree is built from, with a share of the branches.
const BUILDING_BYTES_PER_ENTRY: usize = 3 * size_of::<TreeEntry>();

/// What a catalog holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct CatalogSummary {
    /// Its name.
    pub name: String,
    /// How many items it has.
    pub items: usize,
    /// Its categories, that with the most items first.
    pub categories: Vec<CategorySummary>,
}

/// What one category of a catalog holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct CategorySummary {
    /// Its name; none for the items that have no category.
    pub category: Option<String>,
    /// How many items it has.
    pub items: usize,
    /// The sum of their scores.
    pub score: f64,
}

/// An id, with the item that it now stands for, or `None` if it was removed.
pub(crate) type ItemChange = (String, Option<Item>);

/// A catalog in memory. What it draws depends only on its contents, as seeded feeds need.
#[derive(Debug)]
pub(crate) struct Catalog {
    /// The named categories in order, as bins to read from a distribution. Snapshots share this for
    /// as long as they have the same groups.
    pub categories: Arc<Selection>,
    /// One for each named category, then one for the items that have none, if there are any.
    pub(super) groups: Vec<Group>,
    pub(super) by_id: Tree,
    /// How many items have times or a list of categories, which a plain draw knows nothing of.
    pub(super) items_needing_rules: usize,
    /// How many words its items have between them.
    pub(super) words: usize,
    /// The memory of the items and the names of the categories.
    content_bytes: usize,
    /// Whether there is room for items to keep their encoded form.
    may_keep_encodings: bool,
    /// A bound on the encoded forms that items kept in earlier snapshots. They stay when a catalog
    /// outgrows keeping them.
    earlier_encoded_bytes: usize,
    /// A running total of the memory that changes have replaced, and that earlier snapshots still hold.
    superseded_bytes: u64,
    /// Tells this snapshot from every other in the process that has different contents.
    pub(super) serial: u64,
    /// The latest changes that led to this snapshot, oldest first.
    edits: VecDeque<Edit>,
}

/// The items of one category. An item with several is in the group of each.
#[derive(Clone, Debug)]
pub(super) struct Group {
    pub tree: Tree,
    pub weight: Weight,
    /// How many of them have a score above 0.
    pub drawable: usize,
}

/// An item that entered a group, left it, or changed within it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Edit {
    /// The serial number of the snapshot that was changed.
    from: u64,
    pub group: usize,
    pub key: Key,
}

impl Group {
    fn new(tree: Tree) -> Self {
        Self {
            weight: tree.weight(),
            drawable: tree.counts().drawable,
            tree,
        }
    }

    fn set(&mut self, key: Key, entry: Option<TreeEntry>) {
        self.tree.set(key, entry);
        self.weight = self.tree.weight();
        self.drawable = self.tree.counts().drawable;
    }
}

impl Catalog {
    /// The items must have been checked. Of several with one id, any one is kept.
    pub(crate) fn new(items: Vec<Item>) -> Self {
        let mut entries: Vec<TreeEntry> = items.into_iter().map(TreeEntry::new).collect();
        entries.sort_unstable_by_key(|entry| entry.key);
        entries.dedup_by_key(|entry| entry.key);
        let mut members: BTreeMap<Option<&str>, Vec<TreeEntry>> = BTreeMap::new();
        let mut item_bytes = 0;
        let mut needing_rules = 0;
        for entry in &entries {
            item_bytes += bytes_of(&entry.item);
            needing_rules += usize::from(entry.item.details().needs_rules());
            for category in entry.item.group_names() {
                members.entry(category).or_default().push(entry.clone());
            }
        }
        let groups = members.into_iter().map(|(category, entries)| {
            (category.map(str::to_owned), Group::new(Tree::new(&entries)))
        });
        Self {
            words: entries.iter().map(|entry| entry.item.words().len()).sum(),
            ..Self::of_groups(
                groups.collect(),
                Tree::new(&entries),
                item_bytes,
                needing_rules,
            )
        }
    }

    /// A bound on what [`Catalog::new`] takes beyond the items that it is given.
    pub(crate) fn bytes_to_build(items: &[Item]) -> usize {
        let mut categories = foldhash::HashSet::default();
        let mut bytes = 0;
        for item in items {
            bytes += allocated(16 + size_of::<HeldItem>()) + BUILDING_BYTES_PER_ENTRY / 2;
            for category in item.group_names() {
                bytes += BUILDING_BYTES_PER_ENTRY;
                if categories.insert(category) {
                    bytes += BUILDING_BYTES_PER_GROUP + 2 * category.map_or(0, str::len);
                }
            }
        }
        bytes
    }

    fn of_groups(
        mut groups: BTreeMap<Option<String>, Group>,
        by_id: Tree,
        item_bytes: usize,
        items_needing_rules: usize,
    ) -> Self {
        groups.retain(|_, group| group.tree.counts().items > 0);
        let unnamed = groups.remove(&None);
        let named: Vec<String> = groups.keys().flatten().cloned().collect();
        Self {
            content_bytes: item_bytes + bytes_of_names(&named),
            may_keep_encodings: true,
            earlier_encoded_bytes: 0,
            superseded_bytes: 0,
            categories: Arc::new(Selection {
                top: Some(0),
                named,
                ..Selection::default()
            }),
            groups: groups.into_values().chain(unnamed).collect(),
            by_id,
            items_needing_rules,
            words: 0,
            serial: next_serial(),
            edits: VecDeque::new(),
        }
    }

    /// A snapshot with the changes made. It shares nearly all of its memory with this one.
    pub(crate) fn changed(&self, changes: Vec<ItemChange>) -> Self {
        let mut next = Self {
            categories: self.categories.clone(),
            groups: self.groups.clone(),
            by_id: self.by_id.clone(),
            items_needing_rules: self.items_needing_rules,
            words: self.words,
            content_bytes: self.content_bytes,
            may_keep_encodings: self.may_keep_encodings,
            earlier_encoded_bytes: self.encoded_bytes(),
            superseded_bytes: self.superseded_bytes + self.bytes_superseded_by(&changes) as u64,
            serial: next_serial(),
            edits: self.edits.clone(),
        };
        let mut new_groups: BTreeMap<Option<String>, Group> = BTreeMap::new();
        for (id, item) in changes {
            let key = Key::of(&id);
            let new = item.map(TreeEntry::new);
            let old = next.by_id.get(key).map(|entry| entry.item.clone());
            let leaving = old.as_ref().map(|item| (item, None));
            let entering = new.as_ref().map(|entry| (&entry.item, Some(entry.clone())));
            for (item, entry) in leaving.into_iter().chain(entering) {
                let needs_rules = usize::from(item.details().needs_rules());
                if entry.is_some() {
                    next.content_bytes += bytes_of(item);
                    next.items_needing_rules += needs_rules;
                    next.words += item.words().len();
                } else {
                    next.content_bytes -= bytes_of(item);
                    next.items_needing_rules -= needs_rules;
                    next.words -= item.words().len();
                }
                for category in item.group_names() {
                    if let Some(group) = self.group_named(category) {
                        next.groups[group].set(key, entry.clone());
                        let from = self.serial;
                        next.edits.push_back(Edit { from, group, key });
                    } else {
                        let group = new_groups.entry(category.map(str::to_owned));
                        let group = group.or_insert_with(|| Group::new(Tree::new(&[])));
                        group.set(key, entry.clone());
                    }
                }
            }
            next.by_id.set(key, new);
        }
        if new_groups.is_empty() && next.edits.len() == self.edits.len() {
            next.serial = self.serial;
        }
        let emptied = |group: &Group| group.drawable == 0 && group.tree.counts().items == 0;
        if new_groups.is_empty() && !next.groups.iter().any(emptied) {
            next.forget_old_edits();
            return next;
        }
        let names = &self.categories.named;
        new_groups.extend(self.group_names().zip(next.groups));
        let item_bytes = next.content_bytes - bytes_of_names(names);
        Self {
            words: next.words,
            may_keep_encodings: next.may_keep_encodings,
            earlier_encoded_bytes: next.earlier_encoded_bytes,
            superseded_bytes: next.superseded_bytes + bytes_of_names(names) as u64,
            ..Self::of_groups(new_groups, next.by_id, item_bytes, next.items_needing_rules)
        }
    }

    /// A bound on the items and the parts of trees that a snapshot with these changes does not share.
    fn bytes_superseded_by(&self, changes: &[ItemChange]) -> usize {
        let mut item_bytes = 0;
        let mut paths = 0;
        for (id, new) in changes {
            let old = self.by_id.get(Key::of(id)).map(|entry| &**entry.item);
            item_bytes += old.map_or(0, bytes_of);
            let groups = old.into_iter().chain(new).flat_map(Item::group_names);
            paths += 1 + groups.count();
        }
        let copies = 1 + usize::from(self.encoded_bytes() > 0);
        copies * item_bytes + self.tree_bytes().min(paths * self.by_id.path_bytes())
    }

    /// The edits to one snapshot are dropped together, since only some of them would mislead.
    fn forget_old_edits(&mut self) {
        if let Some(last) = self.edits.len().checked_sub(REMEMBERED_CHANGES + 1) {
            let from = self.edits[last].from;
            self.edits.retain(|edit| edit.from > from);
            self.edits.shrink_to_fit();
        }
    }

    /// What has changed since an earlier snapshot, if that is known and the groups are the same.
    pub(super) fn edits_since(&self, serial: u64) -> Option<impl ExactSizeIterator<Item = &Edit>> {
        let first = self.edits.partition_point(|edit| edit.from < serial);
        let next_from = self.edits.get(first).map_or(self.serial, |edit| edit.from);
        (next_from == serial).then(|| self.edits.range(first..))
    }

    pub(crate) fn group_count(&self) -> usize {
        self.groups.len()
    }

    /// The category of each group, and then `None` for ever.
    fn group_names(&self) -> impl Iterator<Item = Option<String>> {
        let named = self.categories.named.iter().cloned();
        named.map(Some).chain(std::iter::repeat(None))
    }

    /// The fingerprint of each group's category.
    pub(crate) fn group_fingerprints(&self) -> impl Iterator<Item = Fingerprint> {
        let names = self.categories.named.iter();
        let named = names.map(|name| Fingerprint::of_category(name));
        named.chain([Fingerprint::NONE]).take(self.groups.len())
    }

    pub(crate) fn item_count(&self) -> usize {
        self.by_id.counts().items
    }

    pub(crate) fn find(&self, id: Fingerprint) -> Option<&Arc<HeldItem>> {
        Some(&self.by_id.find(id)?.item)
    }

    pub(super) fn find_by_prefix(&self, prefix: u32) -> Option<Fingerprint> {
        self.by_id.find_by_prefix(prefix)
    }

    pub(crate) fn for_each<'a>(&'a self, mut visit: impl FnMut(Fingerprint, &'a Arc<HeldItem>)) {
        self.by_id
            .for_each(&mut |entry| visit(entry.key.fingerprint(), &entry.item));
    }

    /// The group of an item that has no list of categories.
    pub(super) fn group_of(&self, item: &Item) -> Option<usize> {
        self.group_named(item.category.as_deref())
    }

    fn group_named(&self, category: Option<&str>) -> Option<usize> {
        let named = &self.categories.named;
        match category {
            Some(category) => named
                .binary_search_by(|name| name.as_str().cmp(category))
                .ok(),
            None => (named.len() < self.groups.len()).then_some(named.len()),
        }
    }

    /// The item under a key, unless there is none or its score is 0.
    pub(super) fn drawable(&self, key: Key) -> Option<&Item> {
        let entry = self.by_id.get(key).filter(|entry| entry.score > 0.0)?;
        Some(&entry.item)
    }

    pub(crate) fn summary(&self, name: &str) -> CatalogSummary {
        let summary = |(category, group): (_, &Group)| CategorySummary {
            category,
            items: group.tree.counts().items,
            score: group.weight.saturated(),
        };
        let mut categories: Vec<_> = self.group_names().zip(&self.groups).map(summary).collect();
        categories.sort_by_key(|category| std::cmp::Reverse(category.items));
        CatalogSummary {
            name: name.to_owned(),
            items: self.by_id.counts().items,
            categories,
        }
    }

    /// Keeps items from holding on to their encoded form. It must come before any feed is drawn.
    pub(crate) fn forgo_encodings(&mut self) {
        self.may_keep_encodings = false;
    }

    pub(super) fn keeps_encodings(&self) -> bool {
        let most = MOST_ENCODED_BYTES.min(self.item_count() * MOST_ENCODED_BYTES_EACH);
        self.may_keep_encodings && self.content_bytes <= most
    }

    /// A bound on the encoded forms of the items, which feeds add one by one.
    fn encoded_bytes(&self) -> usize {
        if self.keeps_encodings() {
            return self.content_bytes;
        }
        self.earlier_encoded_bytes
    }

    fn tree_bytes(&self) -> usize {
        let groups = self.groups.iter().map(|group| group.tree.heap_bytes());
        self.by_id.heap_bytes() + groups.sum::<usize>()
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.content_bytes + self.encoded_bytes() + self.tree_bytes() + self.unshared_bytes()
    }

    /// The part of its memory that no other snapshot shares.
    pub(crate) fn unshared_bytes(&self) -> usize {
        size_of::<Self>()
            + self.groups.capacity() * size_of::<Group>()
            + self.edits.capacity() * size_of::<Edit>()
    }

    /// The difference between two snapshots bounds what the earlier holds and the later does not.
    pub(crate) fn superseded_bytes(&self) -> u64 {
        self.superseded_bytes
    }
}

/// Each number is higher than the one before.
fn next_serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

fn bytes_of_names(names: &[String]) -> usize {
    let bytes = |name: &String| size_of::<String>() + allocated(name.len());
    names.iter().map(bytes).sum()
}
