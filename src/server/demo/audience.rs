//! The synthetic viewers of the demo's catalog: a crowd of visitors, and a few regulars to preview.

use std::ops::Range;
use std::time::Duration;

use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};
use serde_json::json;

use super::policy::create_if_missing;
use super::traffic::poisson;
use super::videos::{self, CATALOG, CATEGORIES, PER_CATEGORY, PER_SUBJECT, REGIONS};
use crate::counts::model::PolicyChange;
use crate::counts::model::decay::HalfLife;
use crate::error::Result;
use crate::feeds::model::learning::{CatalogPolicyChange, Feedback};
use crate::service::Service;

/// The dashboard offers the bins of these two as viewers and segments to preview.
const VIEWERS: &str = "synthetic:videos:viewers";
const SEGMENTS: &str = "synthetic:videos:segments";

/// The past is as busy as the present, and three half-lives of popularity long.
const PAST_SECONDS: f64 = 1_800.0;
const PAST_TICK_SECONDS: f64 = 30.0;
const SECONDS_A_VISIT: f64 = 1.5;
const SECONDS_A_REGULARS_CLICK: f64 = 120.0;
/// Visitors' ids are used in turn, so that all of them can be found and removed.
const VISITORS: usize = 200;
/// One video at a time is a hit, for this long, and begins this share of the visits.
const HIT_SECONDS: f64 = 600.0;
const HIT_SHARE: f64 = 0.12;
/// For each of the regions, the category that it likes more than the others do.
const REGIONAL_LIKINGS: [&str; REGIONS.len()] = ["comedy", "cooking", "sports", "gaming"];
/// Nobody clicks the videos that were this new at the start, which leaves some for feeds to explore.
const UNTRIED_SECONDS: f64 = 3.0 * 3_600.0;
const PINNED: usize = 291;

struct Regular {
    id: &'static str,
    /// Their favourite category comes first.
    likes: &'static [&'static str],
    muted_channel: Option<&'static str>,
    /// A category of which they have disliked a few videos.
    dislikes: Option<&'static str>,
}

#[rustfmt::skip]
const REGULARS: [Regular; 5] = [
    Regular { id: "synthetic:music-lover", likes: &["music"],             muted_channel: None,                 dislikes: Some("sports") },
    Regular { id: "synthetic:home-cook",   likes: &["cooking", "crafts"], muted_channel: Some("comedy-daily"), dislikes: None },
    Regular { id: "synthetic:sports-fan",  likes: &["sports", "travel"],  muted_channel: None,                 dislikes: None },
    Regular { id: "synthetic:gamer",       likes: &["gaming", "comedy"],  muted_channel: Some("music-club"),   dislikes: None },
    Regular { id: "synthetic:stargazer",   likes: &["science"],           muted_channel: None,                 dislikes: None },
];

impl Regular {
    fn opinions(&self) -> impl Iterator<Item = Feedback> {
        let disliked =
            (0..videos::COUNT).filter(|&video| self.dislikes == Some(category_of(video)));
        let dislikes = disliked
            .step_by(PER_SUBJECT + 1)
            .take(3)
            .map(|video| Feedback::dislike(self.id, videos::id(video)));
        dislikes.chain(
            self.muted_channel
                .map(|name| Feedback::mute(self.id, "channel", name)),
        )
    }
}

pub(super) struct Audience {
    origin: f64,
    visits: usize,
}

/// Feedback, with the counts of who gave it.
#[derive(Default)]
struct Activity {
    feedback: Vec<Feedback>,
    /// A distribution, a bin and a time.
    counts: Vec<(&'static str, &'static str, f64)>,
}

impl Audience {
    /// Loads the catalog, and sends what its viewers did before the start.
    pub(super) async fn gather(service: &Service, origin: f64, rng: &mut impl Rng) -> Result<Self> {
        service
            .replace_catalog(CATALOG, videos::all(origin)?)
            .await?;
        let policy = CatalogPolicyChange::new()
            .set("half_life", "10m")
            .set("forget_viewers_after", "1d")
            .set("pin", json!([{"id": videos::id(PINNED), "slot": 4}]));
        service.set_catalog_policy(CATALOG, &policy).await?;

        let mut from = origin - PAST_SECONDS;
        let opinions = REGULARS.iter().flat_map(Regular::opinions);
        let opinions = opinions.map(|opinion| opinion.at(from)).collect();
        service.feedback(CATALOG, opinions, None).await?;

        let mut audience = Self { origin, visits: 0 };
        while from < origin {
            let span = from..origin.min(from + PAST_TICK_SECONDS);
            audience.advance(service, &span, rng).await?;
            from = span.end;
        }
        Ok(audience)
    }

    /// Sends what the viewers did between two times.
    pub(super) async fn advance(
        &mut self,
        service: &Service,
        span: &Range<f64>,
        rng: &mut impl Rng,
    ) -> Result<()> {
        let seconds = span.end - span.start;
        let mut activity = Activity::default();
        for _ in 0..poisson(seconds / SECONDS_A_VISIT, rng) as usize {
            let visitor = self.next_visitor();
            // They come as a stranger, or in time there would be nothing that they had not clicked.
            service.forget_viewer(&visitor).await?;
            activity.add_visit(&visitor, span.end, self.hit_at(span.end), rng);
        }
        for regular in &REGULARS {
            if poisson(seconds / SECONDS_A_REGULARS_CLICK, rng) > 0.0 {
                activity.add_click(regular, span.end, rng);
            }
        }
        activity.send(service).await
    }

    /// The start falls in the middle of a hit's time.
    fn hit_at(&self, time: f64) -> usize {
        let turn = ((time - self.origin + PAST_SECONDS) / HIT_SECONDS).round();
        turn as usize * 47 % videos::COUNT
    }

    fn next_visitor(&mut self) -> String {
        self.visits += 1;
        visitor(self.visits % VISITORS)
    }
}

pub(super) async fn clear(service: &Service) -> Result<()> {
    service.delete_catalog(CATALOG).await?;
    let regulars = REGULARS.iter().map(|regular| regular.id.to_owned());
    for viewer in (0..VISITORS).map(visitor).chain(regulars) {
        service.forget_viewer(&viewer).await?;
    }
    for name in [VIEWERS, SEGMENTS] {
        service.delete(name).await?;
    }
    Ok(())
}

impl Activity {
    /// A visitor finds one video, and goes on to a few others on its subject.
    fn add_visit(&mut self, visitor: &str, at: f64, hit: usize, rng: &mut impl Rng) {
        let region = rng.random_range(0..REGIONS.len());
        let first = if rng.random_bool(HIT_SHARE) {
            pick(hit..hit + 1, |_| 1.0, rng)
        } else {
            pick(0..videos::COUNT, |video| liking(region, video), rng)
        };
        let Some(first) = first else { return };
        let subject = first - first % PER_SUBJECT;
        let later = (0..rng.random_range(1..=3))
            .filter_map(|_| pick(subject..subject + PER_SUBJECT, |_| 1.0, rng));
        for video in std::iter::once(first).chain(later) {
            let click = Feedback::click(videos::id(video)).viewer(visitor);
            self.feedback.push(click.segment(REGIONS[region]).at(at));
            self.counts.push((SEGMENTS, REGIONS[region], at));
        }
    }

    /// A regular clicks only every other video. One that they have clicked is not offered to them
    /// again, so the rest are what keeps their page to their taste, however long the demo runs.
    fn add_click(&mut self, regular: &Regular, at: f64, rng: &mut impl Rng) {
        let weight = |video: usize| match regular
            .likes
            .iter()
            .position(|name| *name == category_of(video))
        {
            _ if !video.is_multiple_of(2) => 0.0,
            Some(0) => 3.0,
            Some(_) => 1.0,
            None => 0.0,
        };
        if let Some(video) = pick(0..videos::COUNT, weight, rng) {
            let click = Feedback::click(videos::id(video)).viewer(regular.id);
            self.feedback.push(click.at(at));
            self.counts.push((VIEWERS, regular.id, at));
        }
    }

    async fn send(self, service: &Service) -> Result<()> {
        if self.feedback.is_empty() {
            return Ok(());
        }
        service.feedback(CATALOG, self.feedback, None).await?;
        let policy = PolicyChange::new().half_life(HalfLife::new(Duration::from_secs(3_600))?);
        for name in [VIEWERS, SEGMENTS] {
            create_if_missing(service, name, policy.prune(false)).await?;
        }
        let mut batch = service.batch();
        for (name, bin, at) in self.counts {
            batch.add_at(name, bin, 1.0, at)?;
        }
        service.submit(batch).await.map(drop)
    }
}

fn visitor(number: usize) -> String {
    format!("synthetic:visitor-{number}")
}

fn category_of(video: usize) -> &'static str {
    CATEGORIES[video / PER_CATEGORY].name
}

/// How much a region likes a video's category.
fn liking(region: usize, video: usize) -> f64 {
    let everyones = 1.0 / (video / PER_CATEGORY + 3) as f64;
    everyones + f64::from(category_of(video) == REGIONAL_LIKINGS[region])
}

/// One of some videos, by its appeal and a weight. There is none if none has any weight.
fn pick(among: Range<usize>, weight: impl Fn(usize) -> f64, rng: &mut impl Rng) -> Option<usize> {
    let known: Vec<usize> = among
        .filter(|&video| videos::age(video) > UNTRIED_SECONDS)
        .collect();
    let chosen = known.choose_weighted(rng, |&video| videos::appeal(video) * weight(video));
    chosen.ok().copied()
}
