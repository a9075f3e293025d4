//! Exporting and importing a catalog's policy, its blocks, and what it and its viewers have learned.
//!
//! That can be larger than any one line may be, so it goes in parts. All counts in the parts hold at
//! the time of the catalog's latest click, so that they do not depend on its clocks.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::error::Result;
use crate::feeds::model::Fingerprint;
use crate::feeds::model::learning::{
    CatalogPolicy, CatalogPolicyChange, Clock, Clocks, ListId, Popularity, Profile, Tally,
};
use crate::feeds::service::Feeds;
use crate::feeds::store::learning::LearningState;
use crate::limits::{BLOCKS, LARGEST_COUNT, MIB};
use crate::redis::keys::Kind;
use crate::redis::list_options::ListOptions;
use crate::support::memory::Reservation;
use crate::support::sync::uninterrupted;

const VIEWERS_AT_ONCE: usize = 16;
const MEMORY_RETRIES: usize = 5;
/// Enough for a page of a chart or of lists, or for a profile, with its line.
const PART_BYTES: usize = MIB;

pub(crate) enum LearnedPart {
    /// It comes first, and replaces all that the catalog had learned.
    Start(Box<LearnedStart>),
    /// Some items of the first chart or the second, with their counts.
    Chart(usize, Vec<(Fingerprint, f64)>),
    /// Their exponents are 0.
    Lists(Vec<(ListId, Tally)>),
    Viewer(String, Profile),
}

pub(crate) struct LearnedStart {
    /// The fields that were set.
    pub policy: CatalogPolicyChange,
    pub blocks: Vec<String>,
    pub has_feedback: bool,
    /// The time of the latest click, if there was one.
    pub as_of: Option<f64>,
    /// The total of each chart.
    pub totals: [f64; 2],
}

impl LearnedPart {
    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Start(start) => start.blocks.len(),
            Self::Chart(_, items) => items.len(),
            Self::Lists(lists) => lists.iter().map(|(_, list)| list.counts.len()).sum(),
            Self::Viewer(_, profile) => profile.clicked.len(),
        }
    }

    fn bytes_with_line(&self) -> usize {
        let text_bytes = match self {
            // An id is in the part, in its JSON form and in the line, whose buffer may be half empty.
            Self::Start(start) => 4 * start.blocks.iter().map(String::len).sum::<usize>(),
            _ => 0,
        };
        PART_BYTES + 64 * self.size() + text_bytes
    }
}

impl Feeds {
    /// Sends what some catalogs have learned, and gives the number of records.
    pub(crate) async fn export_learned<Sending: Future<Output = Result<()>>>(
        &self,
        catalogs: BTreeSet<String>,
        with_viewers: bool,
        send: impl Fn(String, LearnedPart, Reservation) -> Sending,
    ) -> Result<usize> {
        let records = AtomicUsize::new(0);
        let send_part = |catalog: String, part: LearnedPart| {
            records.fetch_add(1, Ordering::Relaxed);
            let send = &send;
            async move {
                let memory = self.reserve_for_part(&part).await?;
                send(catalog, part, memory).await
            }
        };
        let mut with_feedback = HashMap::default();
        for name in catalogs {
            if let Some(state) = self.store.learning_state(&name).await? {
                self.export_counts(&name, &state, |part| send_part(name.clone(), part))
                    .await?;
                with_feedback.extend(state.has_feedback.then_some((name, state.generation)));
            }
        }
        let mut next = (with_viewers && !with_feedback.is_empty()).then(ListOptions::new);
        while let Some(options) = next {
            let page = self.store.db.list_kind(Kind::Profile, &options).await?;
            next = page.cursor.map(|cursor| options.cursor(cursor));
            // Each fetch is a task of its own, so that a slow client stalls no call in flight.
            let fetch = |viewer: String| {
                let store = self.store.clone();
                uninterrupted(async move { Ok((store.profiles(&viewer).await?, viewer)) })
            };
            let mut viewers = stream::iter(page.names)
                .map(fetch)
                .buffered(VIEWERS_AT_ONCE);
            while let Some((profiles, viewer)) = viewers.try_next().await? {
                for stored in profiles {
                    if with_feedback.get(&stored.catalog) == Some(&stored.generation) {
                        send_part(
                            stored.catalog,
                            LearnedPart::Viewer(viewer.clone(), stored.profile),
                        )
                        .await?;
                    }
                }
            }
        }
        Ok(records.into_inner())
    }

    /// Tries again for a while, since the parts that wait to be sent may be what leaves no room.
    async fn reserve_for_part(&self, part: &LearnedPart) -> Result<Reservation> {
        let bytes = part.bytes_with_line();
        for _ in 0..MEMORY_RETRIES {
            match self.memory.reserve(bytes) {
                Err(error) if error.is_over_budget() => {}
                outcome => return outcome,
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        self.memory.reserve(bytes)
    }

    async fn export_counts<Sending: Future<Output = Result<()>>>(
        &self,
        name: &str,
        state: &LearningState,
        send: impl Fn(LearnedPart) -> Sending,
    ) -> Result<()> {
        let (store, exponent) = (&self.store, |clock| {
            state.clocks.exponent(clock, state.latest)
        });
        let count = |chart: usize, log: f64| {
            (log - Popularity::PACES[chart] * exponent(Clock::Popularity))
                .exp()
                .min(LARGEST_COUNT)
        };
        let memory = self.memory.reservation();
        send(LearnedPart::Start(Box::new(LearnedStart {
            policy: store.policy_fields(name).await?,
            blocks: store.blocks(name, "", BLOCKS, &memory).await?,
            has_feedback: state.has_feedback,
            as_of: state.has_clicks.then_some(state.latest),
            totals: [0, 1].map(|chart| count(chart, state.log_totals[chart])),
        })))
        .await?;
        drop(memory);
        for chart in 0..Popularity::PACES.len() {
            let mut next = Some(b"0".to_vec());
            while let Some(cursor) = next {
                let mut items;
                (items, next) = store.scan_chart(name, chart, cursor).await?;
                items
                    .iter_mut()
                    .for_each(|(_, number)| *number = count(chart, *number));
                items.retain(|(_, count)| *count > 0.0);
                if !items.is_empty() {
                    send(LearnedPart::Chart(chart, items)).await?;
                }
            }
        }
        let mut next = Some(b"0".to_vec());
        while let Some(cursor) = next {
            let mut lists;
            (lists, next) = store.scan_lists(name, cursor).await?;
            for (id, list) in &mut lists {
                list.move_to(exponent(id.clock()));
                list.exponent = 0.0;
            }
            if !lists.is_empty() {
                send(LearnedPart::Lists(lists)).await?;
            }
        }
        Ok(())
    }

    /// Stores parts whose catalogs are in place.
    pub(crate) async fn import_learned(
        self: &Arc<Self>,
        parts: Vec<(String, LearnedPart)>,
    ) -> Result<()> {
        let (starts, rest): (Vec<_>, Vec<_>) =
            (parts.into_iter()).partition(|(_, part)| matches!(part, LearnedPart::Start(_)));
        // An earlier request may have started these catalogs afresh through another instance.
        rest.iter()
            .for_each(|(name, _)| self.rules.cache.expire(name));
        for parts in [starts, rest] {
            let imports = parts
                .into_iter()
                .map(|(name, part)| self.clone().import_part(name, part));
            stream::iter(imports)
                .buffer_unordered(VIEWERS_AT_ONCE)
                .try_collect::<()>()
                .await?;
        }
        Ok(())
    }

    async fn import_part(self: Arc<Self>, name: String, part: LearnedPart) -> Result<()> {
        let store = &self.store;
        let outcome = match part {
            LearnedPart::Start(start) => {
                let outcome = self.import_start(&name, *start).await;
                self.rules.cache.expire(&name);
                outcome
            }
            LearnedPart::Chart(chart, mut items) => {
                items.iter_mut().for_each(|(_, count)| *count = count.ln());
                store.restore_chart(&name, chart, &items).await
            }
            LearnedPart::Lists(lists) => store.restore_lists(&name, &lists).await,
            LearnedPart::Viewer(viewer, profile) => {
                return self.import_profile(&name, &viewer, profile).await;
            }
        };
        self.learned.cache.invalidate(&name);
        outcome
    }

    async fn import_start(&self, name: &str, start: LearnedStart) -> Result<()> {
        let (store, policy) = (&self.store, CatalogPolicy::of(&start.policy)?);
        let latest = start.as_of.unwrap_or(0.0);
        let state = LearningState {
            has_feedback: start.has_feedback,
            has_clicks: start.as_of.is_some(),
            latest,
            log_totals: start.totals.map(f64::ln),
            clocks: Clocks::starting(latest, &policy),
            ..LearningState::new(&policy)
        };
        store.restore_state(name, &state).await?;
        let mut change = CatalogPolicy::field_names()
            .fold(CatalogPolicyChange::new(), CatalogPolicyChange::reset);
        change.0.extend(start.policy.0);
        let _set = store.change_catalog_policy(name, &change).await?;

        let wanted: HashSet<&String> = start.blocks.iter().collect();
        let memory = self.memory.reservation();
        let mut lifted = store.blocks(name, "", BLOCKS, &memory).await?;
        lifted.retain(|id| !wanted.contains(id));
        store.set_blocked(name, &lifted, false).await?;
        store.set_blocked(name, &start.blocks, true).await.map(drop)
    }

    async fn import_profile(
        self: &Arc<Self>,
        catalog: &str,
        viewer: &str,
        profile: Profile,
    ) -> Result<()> {
        let store = &self.store;
        let (rules, generation) = self.rules_for_learning(catalog).await?;
        let mut present = store
            .profiles_in(Fingerprint::of(catalog), &[viewer])
            .await?
            .pop();
        while let Some(mut stored) = present {
            stored.for_generation(generation).clone_from(&profile);
            let life = rules.policy.forget_viewers_after;
            let outcomes = store
                .write_profiles(catalog, &[(viewer, stored)], life)
                .await;
            present = outcomes.into_iter().next().transpose()?.flatten();
        }
        Ok(())
    }
}
