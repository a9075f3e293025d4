//! The few weights that are not learned. docs/explanation/learning.md explains the model.

use super::constants::{CONTENDERS_PRIOR, EXPLORE, HALF_LIFE_DAYS, SCORE_POWER, TASTE_PRIOR};
use super::item_counts::{CLICKS, CREDITED, LASTING, PACES};
use super::{CatalogPolicy, Clock, Evidence, ItemCounts, Preferences};
use crate::feeds::model::Fingerprint;

/// The logarithm of the factor on the items that are no candidates. At the default focus they then
/// weigh the same together in a catalog of any size, and less as clicks come.
pub(crate) fn log_tail(site: &Evidence, items: usize) -> f64 {
    let by_size = (1_000.0 / items as f64).min(1.0);
    SCORE_POWER * (by_size * 50.0 / (50.0 + site.totals.counts[LASTING])).ln()
}

/// How far the ranker has learned from its own pages, from 0 to 1.
pub(crate) fn credited_share(site: &Evidence) -> f64 {
    let counts = &site.totals.counts;
    (counts[CREDITED[0]] / (counts[CLICKS] + 200.0)).min(1.0)
}

/// The rate at which a new item's weight in exploring falls with its age.
pub(crate) fn novelty_rate(policy: &CatalogPolicy) -> f64 {
    let slowest = std::f64::consts::LN_2 / (f64::from(HALF_LIFE_DAYS) * 86_400.0);
    policy.half_life.rate().max(slowest)
}

/// The chance that an item is still worth a slot for exploring, after its clicks and its pages.
pub(crate) fn uncertainty(site: &Evidence, item: &ItemCounts) -> f64 {
    let known = item.counts[CLICKS].max(site.expected_clicks(item, 1));
    (1.0 + known).powi(-2) * site.log_fatigue(item).exp()
}

/// The chance that a contender is still worth a slot: that its click rate may be above the usual one.
pub(crate) fn promise(site: &Evidence, item: &ItemCounts) -> f64 {
    let hope = 1.0 + 1.0 / (1.0 + site.expected_clicks(item, 1)).sqrt();
    (site.appeal(item, 1) * hope).powi(6).min(1.0) * site.log_fatigue(item).exp()
}

/// The share of the slots for exploring that is offered to contenders, given their clicks. It is at
/// most half, and those who ask for more exploring than usual get untried items for the rest.
pub(crate) fn contenders_share(explore: f64, clicks: f64) -> f64 {
    0.5 * (EXPLORE / explore).min(1.0) * clicks / (clicks + CONTENDERS_PRIOR)
}

/// The chance that a click is trained on. In a burst far above the catalog's usual traffic only the
/// first few hundred are, so that invented viewers cannot outvote the real ones.
pub(crate) fn training_chance(site: &Evidence) -> f64 {
    let totals = &site.totals;
    let age = totals
        .clicked
        .map_or(0.0, |[first, _]| site.exponent(Clock::Popularity) - first);
    // Steady traffic of that age leaves this much in a count of each pace.
    let steady = |pace: f64| -(-pace * age.max(1e-9)).exp_m1() / pace;
    let usual = totals.counts[CLICKS] * steady(PACES[0]) / steady(1.0);
    ((4.0 * usual + 200.0) / totals.counts[0].max(1.0))
        .powi(2)
        .min(1.0)
}

/// The logarithm of the viewer's taste for each category that they or the site have clicked. A
/// category may come twice, and the later one then holds.
pub(crate) fn log_tastes(
    viewer: &Preferences,
    site: &Evidence,
    categories: usize,
    rate: f64,
) -> impl Iterator<Item = (Fingerprint, f64)> {
    // A new site's clicks may all be this viewer's, so it is taken to have had some in every category.
    const SITE_PRIOR: f64 = 20.0;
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
        let of_site =
            site.categories.get(&category).unwrap_or(&0.0) + SITE_PRIOR / categories.max(1) as f64;
        let expected = total * of_site / (site.categorised + SITE_PRIOR) + TASTE_PRIOR;
        let despite_dislikes = (clicks + TASTE_PRIOR) / (clicks + TASTE_PRIOR + faded * dislikes);
        (category, (clicks / expected * despite_dislikes).ln())
    })
}
