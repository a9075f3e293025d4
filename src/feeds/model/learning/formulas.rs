//! How counts become weights. docs/explanation/learning.md explains and measures the model.
//!
//! Weights are in clicks: an item with 20 decayed clicks and nothing else for it weighs about 20.

use std::sync::Arc;

use super::constants::{
    CONTENDERS_PRIOR, EXPLORE, FILLER, HALF_LIFE_DAYS, RECENCY, RELATED_PRIOR, SCORE_POWER,
    SEGMENT_PRIOR, TASTE_PRIOR,
};
use super::preferences::PersonalWeight;
use super::{CatalogPolicy, Clock, ListId, Personal, Popularity, Preferences, Shares, Tally};
use crate::feeds::model::Fingerprint;

/// The weight of an item with the mean score, before any click on it. At the default focus, all
/// the unclicked items together weigh the same in a catalog of any size.
pub(crate) fn floor(total: f64, items: usize) -> f64 {
    (1_000.0 / items as f64).powf(SCORE_POWER) * 50.0 / (50.0 + total)
}

/// The factor on the floor of a category's items.
pub(crate) fn category_prior(site: &Popularity, category: Fingerprint, share_of_items: f64) -> f64 {
    let expected = site.categorised * share_of_items;
    match category {
        Fingerprint::NONE => 1.0,
        _ => ((site.clicks_in(category) + 10.0) / (expected + 10.0)).powf(SCORE_POWER),
    }
}

/// The rate at which a new item's weight in exploring falls with its age.
pub(crate) fn novelty_rate(policy: &CatalogPolicy) -> f64 {
    let slowest = std::f64::consts::LN_2 / (f64::from(HALF_LIFE_DAYS) * 86_400.0);
    policy.half_life.rate().max(slowest)
}

/// The logarithm of the factor by which an item's clicks lower its weight in exploring. It is never
/// above 0.
pub(crate) fn log_uncertainty(clicks: f64) -> f64 {
    -2.0 * clicks.ln_1p()
}

/// The share of the slots for exploring that is offered to contenders, given their clicks. It is at
/// most half, and those who ask for more exploring than usual get untried items for the rest.
pub(crate) fn contenders_share(explore: f64, clicks: f64) -> f64 {
    0.5 * (EXPLORE / explore).min(1.0) * clicks / (clicks + CONTENDERS_PRIOR)
}

/// Shrinks a small count, which may be chance. One equal to `prior` is halved, and a far larger one
/// is kept.
fn shrunk(count: f64, prior: f64) -> f64 {
    count * count / (count + prior)
}

/// What a source with a share weighs, where popularity weighs 1.
fn odds(share: f64) -> f64 {
    share / (1.0 - share).max(FILLER)
}

/// The weights from the lists of the viewer's recent clicks, in their order, and of their segment.
pub(crate) fn personal(
    viewer: &Preferences,
    lists: &[(ListId, Arc<Tally>)],
    site: &Popularity,
    shares: Shares,
) -> Personal {
    let mut personal = Personal::default();
    personal
        .items
        .reserve(lists.iter().map(|(_, list)| list.counts.len()).sum());
    let scale = site.total + RELATED_PRIOR;

    let exponent = site.exponent(Clock::Related);
    for (index, (click, (_, list))) in viewer.recent.iter().zip(lists).enumerate() {
        let hours = (site.as_of - click.at).max(0.0) / 3_600.0;
        let recency = RECENCY.powi(index as i32) / (1.0 + hours).sqrt().sqrt();
        let each =
            scale * odds(shares.related) * recency / (list.total_at(exponent) + RELATED_PRIOR);
        for (id, count) in list.counts_at(exponent) {
            personal.items.entry(id).or_default().related += each * shrunk(count, 0.5);
        }
    }
    if let Some((ListId::Segment(_), list)) = lists.last() {
        let exponent = site.exponent(Clock::Popularity);
        let each = scale * odds(shares.segment) / (list.total_at(exponent) + SEGMENT_PRIOR);
        for (id, count) in list.counts_at(exponent) {
            personal.items.entry(id).or_default().segment = each * shrunk(count, 10.0);
        }
    }
    personal
}

/// The weights for `related_to`, from that item's list.
pub(crate) fn related_to(list: &Tally, site: &Popularity) -> Personal {
    let weight = |(id, count): (Fingerprint, f64)| {
        let related = (site.total + RELATED_PRIOR) * count / list.total.max(f64::MIN_POSITIVE);
        let segment = 0.0;
        (id, PersonalWeight { related, segment })
    };
    Personal {
        shared_part: FILLER,
        items: list.counts_at(list.exponent).map(weight).collect(),
    }
}

/// The logarithm of the factor for each category that the viewer or the site has clicked. A
/// category may come twice, and the later one then holds.
pub(crate) fn log_tastes(
    viewer: &Preferences,
    site: &Popularity,
    shares: Shares,
    rate: f64,
) -> impl Iterator<Item = (Fingerprint, f64)> {
    let faded = (-rate * (site.as_of - viewer.as_of).max(0.0)).exp();
    let total: f64 = viewer
        .tastes
        .iter()
        .map(|(_, clicks, _)| faded * clicks)
        .sum();
    let others = site.categories.keys().filter(move |_| total > 0.0);
    let all = others
        .map(|category| (*category, 0.0, 0.0))
        .chain(viewer.tastes.iter().copied());
    all.map(move |(category, clicks, dislikes)| {
        let clicks = faded * clicks + TASTE_PRIOR;
        let dislikes = faded * dislikes;
        let expected = total * site.clicks_in(category) / site.categorised.max(1.0) + TASTE_PRIOR;
        let despite_dislikes = (clicks + TASTE_PRIOR) / (clicks + TASTE_PRIOR + dislikes);
        (
            category,
            2.0 * shares.taste * (clicks / expected * despite_dislikes).ln(),
        )
    })
}
