//! The model: its constants, and how counts become weights. docs/explanation/learning.md explains and measures it.
//!
//! Weights are in clicks: an item with 20 decayed clicks and nothing else for it weighs about 20.

use std::sync::Arc;

use super::preferences::PersonalWeight;
use super::{CatalogPolicy, Clock, ListId, Personal, Popularity, Preferences, Shares, Tally};
use crate::feeds::model::Fingerprint;

pub(crate) const FOCUS: f64 = 4.0;
/// On a page of 24 this is about one slot for an untried item, and one for a contender.
pub(crate) const EXPLORE: f64 = 0.08;
pub(super) const HALF_LIFE_DAYS: u32 = 3;
pub(super) const RELATED_HALF_LIFE_DAYS: u32 = 90;
pub(super) const TASTE_HALF_LIFE_DAYS: u32 = 90;
pub(super) const SHARES: Shares = Shares {
    related: 0.5,
    segment: 0.75,
    taste: 0.5,
};

/// The second popularity, which tells what is rising, fades this many times as fast as the first.
pub(super) const FAST_FADING: f64 = 8.0;
/// Scores are raised to this power, which the default focus undoes. So a catalog with few clicks is
/// still drawn by score, and scores that span many powers of ten do not drown the clicks.
pub(crate) const SCORE_POWER: f64 = 1.0 / FOCUS;
/// One viewer's event counts no more than this, whatever its `by`. It allows for five stars.
pub(super) const MOST_BY_ONE_VIEWER: f64 = 5.0;
/// A click is linked with this many of the viewer's earlier ones.
pub(super) const LINKED_CLICKS: usize = 5;
/// A feed reads the related items of this many of the viewer's clicks.
pub(super) const RECENT_CLICKS: usize = 5;
/// Each earlier click counts this much of the one after it.
const RECENCY: f64 = 0.8;
/// What people came from counts this much of what they went on to.
const BACKWARD: f64 = 0.5;
/// A list with this many clicks gets half of its share.
const RELATED_PRIOR: f64 = 30.0;
const SEGMENT_PRIOR: f64 = 100.0;
/// The clicks that a viewer is taken to have made in every category, as the site's viewers would.
const TASTE_PRIOR: f64 = 3.0;
/// An item is established, and needs no slot for exploring, once it has this share of the clicks of
/// the least clicked item that a page would hold.
pub(crate) const ESTABLISHED: f64 = 0.75;
/// Contenders with this many clicks between them get half of their slots. One viewer's click on an
/// item that has no rival therefore does not put it on every page.
const CONTENDERS_PRIOR: f64 = 20.0;
/// Under `related_to` the shared weights are scaled by this, so that they hardly sway the related items.
const FILLER: f64 = 1e-9;

/// The weight of an item with the mean score, before any click on it. At the default focus, all
/// the unclicked items together weigh the same in a catalog of any size.
pub(crate) fn floor(total: f64, items: usize) -> f64 {
    (1_000.0 / items as f64).powf(SCORE_POWER) * 50.0 / (50.0 + total)
}

/// The factor on all that clicks give an item: its recent clicks over those that were to be expected.
pub(super) fn trend(slow: f64, fast: f64, fast_over_slow_totals: f64) -> f64 {
    (fast + 1.0) / (slow * fast_over_slow_totals + 1.0)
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

/// The logarithm of the factor by which an item's clicks lower its weight in exploring. It is never above 0.
pub(crate) fn log_uncertainty(clicks: f64) -> f64 {
    -2.0 * clicks.ln_1p()
}

/// The share of the slots for exploring that is offered to contenders, given their clicks. It is at
/// most half, and those who ask for more exploring than usual get untried items for the rest.
pub(crate) fn contenders_share(explore: f64, clicks: f64) -> f64 {
    0.5 * (EXPLORE / explore).min(1.0) * clicks / (clicks + CONTENDERS_PRIOR)
}

/// What a click adds for an earlier one of the same viewer: to the list of the earlier item, and
/// to that of its own. `place` is 0 for the click just before.
pub(super) fn link(place: usize) -> (f64, f64) {
    let onward = RECENCY.powi(place as i32);
    (onward, BACKWARD * onward)
}

/// Shrinks a small count, which may be chance. One equal to `prior` is halved, and a far larger one is kept.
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
    for (place, (click, (_, list))) in viewer.recent.iter().zip(lists).enumerate() {
        let hours = (site.as_of - click.at).max(0.0) / 3_600.0;
        let recency = RECENCY.powi(place as i32) / (1.0 + hours).sqrt().sqrt();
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
        let (related, segment) = (
            (site.total + RELATED_PRIOR) * count / list.total.max(f64::MIN_POSITIVE),
            0.0,
        );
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
    let all = (others.map(|category| (*category, 0.0, 0.0))).chain(viewer.tastes.iter().copied());
    all.map(move |(category, clicks, dislikes)| {
        let (clicks, dislikes) = (faded * clicks + TASTE_PRIOR, faded * dislikes);
        let expected = total * site.clicks_in(category) / site.categorised.max(1.0) + TASTE_PRIOR;
        let despite_dislikes = (clicks + TASTE_PRIOR) / (clicks + TASTE_PRIOR + dislikes);
        (
            category,
            2.0 * shares.taste * (clicks / expected * despite_dislikes).ln(),
        )
    })
}
