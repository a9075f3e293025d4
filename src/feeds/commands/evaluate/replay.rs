//! Scores a feed and its baselines on each click, and then lets them learn from it.

use std::sync::Arc;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::baselines::Baselines;
use super::report::Report;
use crate::feeds::commands::clicks::feedback_of;
use crate::feeds::model::learning::{CatalogPolicy, Feedback, Simulation};
use crate::feeds::model::{Catalog, FeedOptions, Item};
use crate::input::spool::Spooled;

pub(super) struct Replay {
    simulation: Simulation,
    /// The clicks of the latest time. None of them may help to predict another, so they wait.
    simultaneous: Vec<Feedback>,
    options: FeedOptions,
    baselines: Baselines,
    /// The feed and the uniform draw have one each, so that the feed's settings do not change the latter.
    generators: [Xoshiro256PlusPlus; 2],
    pub report: Report,
}

impl Replay {
    pub(super) fn new(
        items: Vec<Item>,
        clicks: u64,
        policy: CatalogPolicy,
        options: FeedOptions,
        seed: u64,
    ) -> Self {
        Self {
            report: Report::new(clicks, items.len(), options.k),
            baselines: Baselines::new(&items, options.rules.repeat == Some(true)),
            simultaneous: Vec::new(),
            simulation: Simulation::new(Arc::new(Catalog::new(items)), policy),
            options,
            generators: [seed, !seed].map(Xoshiro256PlusPlus::seed_from_u64),
        }
    }

    /// Asks for the pages that the click's viewer would have got just before it.
    pub(super) fn score(&mut self, click: &Spooled) -> crate::Result<()> {
        let Feedback {
            viewer,
            segment,
            at,
            ..
        } = feedback_of(click);
        self.learn_before(at)?;
        self.options.viewer = viewer;
        self.options.segment = segment;
        let k = self.options.k;
        let viewer = self.options.viewer.as_deref();
        let now = at.unwrap_or_default();
        let [for_feed, for_uniform] = &mut self.generators;
        let baselines = &self.baselines;
        let feed = self.simulation.feed(&self.options, now, for_feed)?;
        let page = feed
            .items()
            .filter_map(|item| baselines.index_of(&item.id))
            .collect();
        let rivals = baselines.pages(k, viewer, now, for_uniform);
        let clicked = baselines.index_of(click.texts[0]);
        self.report.repeats +=
            u64::from(clicked.is_some_and(|item| baselines.is_spent(viewer, item)));
        self.report.warnings.extend(
            feed.warnings()
                .iter()
                .map(|warning| warning.message.clone()),
        );
        self.report.add(clicked, page, rivals);
        Ok(())
    }

    pub(super) fn learn(&mut self, click: &Spooled) -> crate::Result<()> {
        self.learn_before(click.at)?;
        self.simultaneous.push(feedback_of(click));
        Ok(())
    }

    fn learn_before(&mut self, time: Option<f64>) -> crate::Result<()> {
        if self
            .simultaneous
            .first()
            .is_none_or(|event| event.at == time)
        {
            return Ok(());
        }
        for event in self.simultaneous.drain(..) {
            let at = event.at.unwrap_or_default();
            self.simulation.feedback(&event, at)?;
            if let Some(item) = event.item().and_then(|id| self.baselines.index_of(id)) {
                self.baselines
                    .click(item, event.viewer.as_deref(), event.by, at);
            }
        }
        Ok(())
    }
}
