//! The demo's watched distributions: a site with a daily cycle, links that come and go, and pages
//! that one crawler hits together, which makes one incident of them.
//!
//! Each anomaly raises its distribution's alarm line for weeks, so a fault that came again and
//! again would soon go unreported. The site therefore has its faults once, around the start. After
//! that the links take turns, and each is deleted and launched afresh before its next turn.

use std::ops::Range;
use std::time::Duration;

use rand::Rng;

use super::policy::create_if_missing;
use super::traffic::{DAY, Fault, Life, Source};
use crate::counts::model::PolicyChange;
use crate::counts::model::decay::HalfLife;
use crate::error::Result;
use crate::service::Service;

const MINUTE: f64 = 60.0;

const SITE_STEP: f64 = 10.0 * MINUTE;
/// The expected band is wide until a whole week has been seen.
const SITE_PAST: f64 = 9.0 * DAY;
const SITE_HISTORY: Duration = Duration::from_secs(3 * 86_400);

const LINK_STEP: f64 = 10.0;
/// One link is launched at each such interval.
const LINK_TURN: f64 = 5.0 * MINUTE;
/// A link's age at its fault. That comes after its 48 steps of learning, and outlasts a turn, so
/// one fault is always under way.
const LINK_FAULT: Range<f64> = 12.0 * MINUTE..18.0 * MINUTE;

const PAGE_STEP: f64 = MINUTE;
/// The age of the pages at the start, and their ages while the crawler is at work.
const PAGE_PAST: f64 = 100.0 * MINUTE;
const PAGE_FAULT: Range<f64> = 88.0 * MINUTE..145.0 * MINUTE;

const CLIENTS: &[&str] = &["phone", "laptop", "tablet", "unknown", "crawler"];
const COUNTRIES: &[&str] = &["US", "IN", "JP", "DE", "PT", "BR"];
const REFERRERS: &[&str] = &["search", "direct", "email", "social", "forum"];
const STATUSES: &[&str] = &["200", "304", "302", "301", "404", "403", "500"];

/// Each with its bins, its events a second, its busiest hour, and a fault with the minutes from
/// the start in which it lasts.
type Measure = (
    &'static str,
    &'static [&'static str],
    f64,
    f64,
    Option<(Fault, Range<f64>)>,
);

#[rustfmt::skip]
const SITE: [Measure; 7] = [
    ("synthetic:site:visits",    COUNTRIES,                               9.0, 19.0, Some((Fault::Spike, -50.0..60.0))),
    ("synthetic:site:checkouts", &["card", "wallet", "invoice"],          0.6, 18.0, Some((Fault::Silence, -120.0..-30.0))),
    ("synthetic:site:plays",     &["phone", "laptop", "tv", "tablet"],    2.0, 21.0, Some((Fault::Drop, -70.0..40.0))),
    ("synthetic:site:responses", STATUSES,                                2.0, 17.0, Some((Fault::Mix, -40.0..50.0))),
    ("synthetic:site:searches",  &["en", "es", "hi", "ja"],               1.5, 15.0, None),
    ("synthetic:site:signups",   &["free", "plus", "team"],               0.2, 13.0, None),
    ("synthetic:site:uploads",   &["photo", "video", "audio"],            0.5, 11.0, None),
];

/// The youngest at the start comes first. The third falls silent within a step of the start.
const LINKS: [(&str, Fault); 8] = [
    ("synthetic:link:giveaway", Fault::Mix),
    ("synthetic:link:trailer", Fault::Spike),
    ("synthetic:link:newsletter", Fault::Silence),
    ("synthetic:link:podcast", Fault::Drop),
    ("synthetic:link:survey", Fault::Mix),
    ("synthetic:link:recipe", Fault::Spike),
    ("synthetic:link:webinar", Fault::Silence),
    ("synthetic:link:coupon", Fault::Drop),
];

/// The busiest comes first.
const PAGES: [&str; 12] = [
    "synthetic:page:home",
    "synthetic:page:pricing",
    "synthetic:page:docs",
    "synthetic:page:blog",
    "synthetic:page:download",
    "synthetic:page:help",
    "synthetic:page:gallery",
    "synthetic:page:news",
    "synthetic:page:about",
    "synthetic:page:jobs",
    "synthetic:page:press",
    "synthetic:page:terms",
];

pub(super) fn sources(origin: f64) -> Vec<Source> {
    let sources = site(origin).chain(links(origin)).chain(pages(origin));
    sources.collect()
}

fn pages(origin: f64) -> impl Iterator<Item = Source> {
    let born = ((origin - PAGE_PAST) / PAGE_STEP).floor() * PAGE_STEP;
    let page = move |(rank, name)| Source {
        name,
        bins: CLIENTS,
        events_a_second: 24.0 / (rank + 2) as f64,
        step: PAGE_STEP,
        born,
        life: Life::Relaunched { every: DAY },
        fault: Some((Fault::Spike, PAGE_FAULT)),
    };
    PAGES.into_iter().enumerate().map(page)
}

pub(super) fn site(origin: f64) -> impl Iterator<Item = Source> {
    let born = ((origin - SITE_PAST) / SITE_STEP).floor() * SITE_STEP;
    let age = move |minutes: f64| SITE_PAST + minutes * MINUTE;
    SITE.into_iter().map(
        move |(name, bins, events_a_second, peak_hour, fault)| Source {
            name,
            bins,
            events_a_second,
            step: SITE_STEP,
            born,
            life: Life::Daily { peak_hour },
            fault: fault.map(|(fault, minutes)| (fault, age(minutes.start)..age(minutes.end))),
        },
    )
}

pub(super) fn links(origin: f64) -> impl Iterator<Item = Source> {
    let next_step = ((origin / LINK_STEP).floor() + 1.0) * LINK_STEP;
    let youngest_born = next_step - LINK_FAULT.start + 2.0 * LINK_TURN;
    let every = LINKS.len() as f64 * LINK_TURN;
    LINKS
        .into_iter()
        .enumerate()
        .map(move |(index, (name, fault))| Source {
            name,
            bins: REFERRERS,
            events_a_second: 20.0,
            step: LINK_STEP,
            born: youngest_born - index as f64 * LINK_TURN,
            life: Life::Relaunched { every },
            fault: Some((fault, LINK_FAULT)),
        })
}

pub(super) async fn backfill(
    service: &Service,
    sources: &[Source],
    until: f64,
    rng: &mut impl Rng,
) -> Result<()> {
    for source in sources {
        advance(
            service,
            std::slice::from_ref(source),
            &(source.born..until),
            rng,
        )
        .await?;
    }
    Ok(())
}

/// Counts the events between two times.
pub(super) async fn advance(
    service: &Service,
    sources: &[Source],
    span: &Range<f64>,
    rng: &mut impl Rng,
) -> Result<()> {
    let mut batch = service.batch();
    for source in sources {
        let launched = source.launched_by(span.end);
        if launched > span.start {
            service.delete(source.name).await?;
        }
        create_if_missing(service, source.name, policy(source)?).await?;
        for event in source.events(span.start.max(launched)..span.end, rng) {
            batch.add_at(source.name, event.bin, event.by, event.at)?;
        }
    }
    service.submit(batch).await.map(drop)
}

fn policy(source: &Source) -> Result<PolicyChange> {
    let step = Duration::from_secs_f64(source.step);
    Ok(PolicyChange::new()
        .half_life(HalfLife::new(6 * step)?)
        .baseline_half_life(Some(HalfLife::new(144 * step)?))
        .watch(Some(step))
        .keep_history(SITE_HISTORY))
}
