//! Exporting and importing a catalog's policy, its blocks, and what it and its viewers have learned.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::Feeds;
use crate::error::Result;
use crate::feeds::model::Fingerprint;
use crate::feeds::model::learning::{
    CatalogPolicy, CatalogPolicyChange, Clocks, ExportedViewer, LearnedPart, LearnedStart,
};
use crate::feeds::store::learning::{FIRST_CURSOR, LearningState};
use crate::feeds::store::viewers::StoredProfile;
use crate::limits::BLOCKS;
use crate::redis::keys::Kind;
use crate::redis::list_options::ListOptions;
use crate::support::sync::uninterrupted;

const PARTS_AT_ONCE: usize = 16;
const ROWS_PER_PART: usize = 500;

impl Feeds {
    /// Passes what some catalogs have learned to `send`, each part with its catalog's name.
    pub(crate) async fn export_learned<Sending: Future<Output = Result<()>>>(
        &self,
        catalogs: BTreeSet<String>,
        with_viewers: bool,
        send: impl Fn(String, LearnedPart) -> Sending,
    ) -> Result<()> {
        // The generation of each catalog that has had feedback.
        let mut generations = HashMap::default();
        for name in catalogs {
            self.flush(&name).await;
            let Some(state) = self.store.learning_state(&name).await? else {
                continue;
            };
            self.export_counts(&name, &state, |part| send(name.clone(), part))
                .await?;
            if state.has_feedback {
                generations.insert(name, state.generation);
            }
        }
        let mut next = (with_viewers && !generations.is_empty()).then(ListOptions::new);
        while let Some(options) = next {
            let page = self.store.db.list_kind(Kind::Profile, &options).await?;
            next = page.cursor.map(|cursor| options.cursor(cursor));
            // Each fetch is a task of its own, so that a slow client stalls no call in flight.
            let fetch = |viewer: String| {
                let store = self.store.clone();
                uninterrupted(async move { Ok((store.profiles(&viewer).await?, viewer)) })
            };
            let mut viewers = stream::iter(page.names).map(fetch).buffered(PARTS_AT_ONCE);
            while let Some((profiles, viewer)) = viewers.try_next().await? {
                for stored in profiles {
                    if generations.get(&stored.catalog) == Some(&stored.generation) {
                        let exported = ExportedViewer::new(viewer.clone(), stored.profile);
                        send(stored.catalog, LearnedPart::Viewer(exported)).await?;
                    }
                }
            }
        }
        Ok(())
    }

    async fn export_counts<Sending: Future<Output = Result<()>>>(
        &self,
        name: &str,
        state: &LearningState,
        send: impl Fn(LearnedPart) -> Sending,
    ) -> Result<()> {
        if self.store.has_old_counts(name).await? {
            self.store.upgrade_learning(name).await?;
        }
        let memory = self.memory.reservation();
        let start = LearnedStart {
            policy: self.store.policy_fields(name).await?,
            blocks: self.store.blocks(name, "", BLOCKS, &memory).await?,
            has_feedback: state.has_feedback,
            as_of: state.has_clicks.then_some(state.latest),
            totals: [0.0; 2],
        };
        send(LearnedPart::Start(Box::new(start))).await?;
        drop(memory);

        let mut next = Some(FIRST_CURSOR.to_vec());
        while let Some(cursor) = next {
            let parts;
            (parts, next) = self.store.scan_learned(name, state, cursor).await?;
            for part in parts {
                send(part).await?;
            }
        }
        let (_, mut rows) = self.store.stats(name, 0).await?;
        rows.retain(|row| row.pages > 0);
        for some in rows.chunks(ROWS_PER_PART) {
            send(LearnedPart::Stats(some.to_vec())).await?;
        }
        Ok(())
    }

    /// Stores parts whose catalogs have been imported.
    pub(crate) async fn import_learned(
        self: &Arc<Self>,
        parts: Vec<(String, LearnedPart)>,
    ) -> Result<()> {
        let (starts, rest): (Vec<_>, Vec<_>) = parts
            .into_iter()
            .partition(|(_, part)| matches!(part, LearnedPart::Start(_)));
        // An earlier request may have started these catalogs afresh through another instance.
        for (name, _) in &rest {
            self.rules.cache.expire(name);
        }
        for parts in [starts, rest] {
            let imports = parts
                .into_iter()
                .map(|(name, part)| self.clone().import_part(name, part));
            let importing = stream::iter(imports).buffer_unordered(PARTS_AT_ONCE);
            importing.try_collect::<()>().await?;
        }
        Ok(())
    }

    async fn import_part(self: Arc<Self>, name: String, part: LearnedPart) -> Result<()> {
        let outcome = match part {
            LearnedPart::Start(start) => {
                let outcome = self.import_start(&name, *start).await;
                self.rules.cache.expire(&name);
                outcome
            }
            LearnedPart::Viewer(viewer) => return self.import_viewer(&name, &viewer).await,
            part => self.store.restore_part(&name, &part).await,
        };
        self.learned.cache.invalidate(&name);
        outcome
    }

    async fn import_start(&self, name: &str, start: LearnedStart) -> Result<()> {
        let policy = CatalogPolicy::of(&start.policy)?;
        let latest = start.as_of.unwrap_or(0.0);
        let state = LearningState {
            has_feedback: start.has_feedback,
            has_clicks: start.as_of.is_some(),
            latest,
            log_totals: start.totals.map(f64::ln),
            clocks: Clocks::starting(latest, &policy),
            ..LearningState::new(&policy)
        };
        self.backlog.take(name);
        self.store.restore_state(name, &state).await?;
        let mut change = CatalogPolicy::field_names()
            .fold(CatalogPolicyChange::new(), CatalogPolicyChange::reset);
        change.0.extend(start.policy.0);
        let _fields = self.store.change_catalog_policy(name, &change).await?;

        let wanted: HashSet<&String> = start.blocks.iter().collect();
        let memory = self.memory.reservation();
        let mut lifted = self.store.blocks(name, "", BLOCKS, &memory).await?;
        lifted.retain(|id| !wanted.contains(id));
        self.store.set_blocked(name, &lifted, false).await?;
        self.store.set_blocked(name, &start.blocks, true).await?;
        Ok(())
    }

    async fn import_viewer(&self, catalog: &str, viewer: &ExportedViewer) -> Result<()> {
        let (rules, generation) = self.rules.get_for_learning(catalog).await?;
        let viewers = [viewer.id.as_str()];
        let profiles = self
            .store
            .profiles_in(Fingerprint::of(catalog), &viewers)
            .await?;
        let profiles = viewers.into_iter().zip(profiles).collect();
        let replace = |_: &str, stored: &mut StoredProfile| {
            *stored.for_generation(generation) = viewer.profile();
            true
        };
        let life = rules.policy.forget_viewers_after;
        self.store
            .update_profiles(catalog, profiles, life, replace)
            .await?;
        Ok(())
    }
}
