//! Making one viewer of two, as when an anonymous visitor logs in.
//!
//! The two are in different slots of a cluster, so this copies and then erases. Copying again changes
//! nothing, so a merge that fails can simply be repeated, and one that is overtaken by a click copies again.

use std::time::Duration;

use foldhash::HashSet;

use super::Feeds;
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::feeds::model::learning::EventContext;
use crate::feeds::model::{FeedOptions, Fingerprint};
use crate::feeds::store::viewers::{Erasure, Recorded, ServedPage, Serving, StoredProfile};
use crate::limits::check_name;

const MOST_COPIES: usize = 20;

impl Feeds {
    /// Returns whether anything was held on `from`.
    pub(crate) async fn merge_viewers(&self, viewer: &str, from: &str) -> Result<bool> {
        check_name("viewer", viewer)?;
        check_name("from", from)?;
        if viewer == from {
            return Err(Error::invalid(
                "from is the viewer themselves; name the other id",
            ));
        }
        let mut version = Vec::new();
        for _ in 0..MOST_COPIES {
            match self.store.forget_unchanged_viewer(from, &version).await? {
                Erasure::Done(was_held) => {
                    self.viewers.remove(from);
                    return Ok(was_held);
                }
                Erasure::Changed(present) => version = present,
            }
            self.copy_viewer(viewer, from).await?;
        }
        Err(Error::unavailable(format!(
            "viewer {} keeps getting feeds or feedback, so they were not erased; merge again",
            quoted(from)
        )))
    }

    async fn copy_viewer(&self, viewer: &str, from: &str) -> Result<()> {
        for stored in self.store.profiles(from).await? {
            unless_gone(self.copy_profile(viewer, &stored).await)?;
        }
        let memory = self.memory.reservation();
        let own = self.store.servings(viewer, &memory).await?;
        let known: HashSet<_> = own.iter().map(|one| (one.stamp.0, &one.item)).collect();
        let mut others = self.store.servings(from, &memory).await?;
        others.retain(|one| !known.contains(&(one.stamp.0, &one.item)));
        for page in others.chunk_by(|a, b| a.stamp == b.stamp) {
            unless_gone(self.copy_page(viewer, page).await)?;
        }
        Ok(())
    }

    async fn copy_profile(&self, viewer: &str, other: &StoredProfile) -> Result<()> {
        let name = &other.catalog;
        let catalog = self.catalogs.get(name).await?;
        let rules = self.rules.get(name, Duration::ZERO).await?;
        if rules.generation != Some(other.generation) {
            return Ok(());
        }
        let context = EventContext {
            catalog: &catalog,
            policy: &rules.policy,
            now: self.now(),
            tag: 0,
        };
        let absorb = |_: &str, own: &mut StoredProfile| {
            own.for_generation(other.generation)
                .absorb(&other.profile, context);
            true
        };
        let own = self
            .store
            .profiles_in(Fingerprint::of(name), &[viewer])
            .await?;
        let own = [viewer].into_iter().zip(own).collect();
        self.store
            .update_profiles(name, own, rules.policy.forget_viewers_after, absorb)
            .await?;
        Ok(())
    }

    /// The page keeps its stamp, so a click on it is still credited, and only once.
    async fn copy_page(&self, viewer: &str, servings: &[Serving]) -> Result<()> {
        let Some(first) = servings.first() else {
            return Ok(());
        };
        let catalog = self.catalogs.get(&first.catalog).await?;
        let items: Vec<_> = servings
            .iter()
            .filter_map(|one| catalog.find(Fingerprint::of(&one.item)).cloned())
            .collect();
        let mut locked = self.viewers.lock(viewer, &first.catalog).await?;
        let mut rest = &items[..];
        while !rest.is_empty() {
            let page = ServedPage {
                viewer,
                catalog: &first.catalog,
                stamp: first.stamp,
                seen_for: FeedOptions::new().seen_for,
                items: ServedPage::fitting(rest),
                anyway: true,
                request: None,
                kept: None,
            };
            match self.store.record(&page, locked.cached()).await {
                Ok(Recorded::No) => {}
                Ok(_) => rest = &rest[page.items.len()..],
                Err(error) => return locked.unlock(Err(error)),
            }
        }
        locked.unlock(Ok(()))
    }
}

/// What was held for a catalog that has been deleted counts for nothing.
fn unless_gone(outcome: Result<()>) -> Result<()> {
    outcome.or_else(|error| {
        if error.kind() == ErrorKind::NotFound {
            Ok(())
        } else {
            Err(error)
        }
    })
}
