//! Training a catalog's ranker on the clicks that this instance takes, before they are counted.

use std::sync::Arc;
use std::time::Duration;

use super::Feeds;
use super::cache::{CatalogRules, CountedCatalog};
use crate::error::Result;
use crate::feeds::model::FeedOptions;
use crate::feeds::model::learning::{ClickUpdate, PageId, Preferences, Trainer};
use crate::feeds::model::ranking::{Plan, RankedRequest, ViewInputs};
use crate::support::sync::{compute, lock};

/// A lesson costs about as much as this many of the elements that `compute` counts.
const ELEMENTS_PER_LESSON: usize = 500;
/// How often a merge is tried while other instances keep getting theirs in first.
const MERGE_ATTEMPTS: usize = 5;

/// A click, with what stood before it.
pub(super) struct Choice {
    pub update: ClickUpdate,
    pub options: FeedOptions,
    pub viewer: Preferences,
    pub page: Option<PageId>,
}

impl Feeds {
    pub(super) async fn train(
        &self,
        name: &str,
        catalog: &Arc<CountedCatalog>,
        rules: &CatalogRules,
        choices: Vec<Choice>,
    ) -> Result<()> {
        // A log may cover days in a second, so its rounds cannot go by what was cached.
        let max_age = Duration::from_secs((choices.len() == 1).into());
        let learned = self.learned.get(name, max_age, None).await?;
        let plan = |choice: &Choice| Plan::new(&choice.options, &rules.policy, catalog, true);
        let plans = choices.iter().map(plan).collect::<Result<Vec<_>>>()?;
        let Some(first) = plans.first() else {
            return Ok(());
        };
        let inputs = ViewInputs {
            catalog: catalog.contents().clone(),
            blocks: rules.blocks.clone(),
        };
        let counted = self.views.get(name, &first.scope, catalog, inputs).await?;
        let wanted = || {
            plans
                .iter()
                .zip(&choices)
                .map(|(plan, choice)| plan.lists(&choice.viewer))
        };
        let mut distinct: Vec<_> = wanted().flatten().collect();
        distinct.sort_unstable();
        distinct.dedup();
        let lists: foldhash::HashMap<_, _> = self
            .learned
            .lists(name, &learned, distinct)
            .await?
            .into_iter()
            .collect();

        let size = ELEMENTS_PER_LESSON * choices.len();
        let training = move || {
            let mut lessons = Vec::new();
            for (plan, choice) in plans.into_iter().zip(choices) {
                let list = |id| (id, lists.get(&id).cloned().unwrap_or_default());
                let request = RankedRequest {
                    lists: plan.lists(&choice.viewer).into_iter().map(list).collect(),
                    plan,
                    view: counted.view.clone(),
                    viewer: Arc::new(choice.viewer),
                    evidence: Some(learned.evidence.clone()),
                    given: None,
                    now: choice.update.at,
                };
                lessons.extend(request.lesson(&choice.update, choice.page.as_ref()));
            }
            let shared = learned.evidence.read().ranker.clone();
            let mut trainer = lock(&learned.trainer);
            let trainer = trainer.get_or_insert_with(|| Box::new(Trainer::new(&shared)));
            trainer.follow(&shared);
            lessons.iter().for_each(|lesson| trainer.learn(lesson));
            lessons.len()
        };
        self.store
            .metrics
            .lessons
            .inc_by(compute(size, training).await? as u64);
        self.merge_ranker(name).await
    }

    /// Adds what this instance has learned to the stored ranker, if that is due.
    pub(super) async fn merge_ranker(&self, name: &str) -> Result<()> {
        let Some(learned) = self.learned.cache.any(name) else {
            return Ok(());
        };
        let now = self.store.db.clock.ticks();
        let change = lock(&learned.trainer)
            .as_mut()
            .and_then(|trainer| trainer.take_change(now));
        let Some(change) = change else { return Ok(()) };
        let mut stored = learned.evidence.read().ranker.clone();
        for _ in 0..MERGE_ATTEMPTS {
            let Some(merged) = change.merged_into(&stored) else {
                break;
            };
            match self
                .store
                .replace_ranker((name, learned.generation), &stored, &merged)
                .await?
            {
                Some(newer) => stored = Arc::new(newer),
                None => {
                    stored = Arc::new(merged);
                    break;
                }
            }
        }
        if let Some(trainer) = lock(&learned.trainer).as_mut() {
            trainer.follow(&stored);
        }
        Ok(())
    }
}
