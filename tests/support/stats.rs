//! Statistical checks. Each would fail a correct program with chance [`FALSE_ALARM`], were its
//! seed chosen at random, and every tolerance follows from that.

use std::collections::BTreeMap;
use std::fmt::Debug;

use statrs::distribution::{ChiSquared, ContinuousCDF, Normal};

pub const FALSE_ALARM: f64 = 1e-6;

/// How many standard errors an estimate may be off, either way.
pub fn standard_errors() -> f64 {
    Normal::standard().inverse_cdf(1.0 - FALSE_ALARM / 2.0)
}

/// Checks the mean of independent values whose variance is at most `variance`.
#[track_caller]
pub fn assert_mean(values: &[f64], mean: f64, variance: f64) {
    let n = values.len() as f64;
    let off = values.iter().map(|value| value - mean).sum::<f64>() / n;
    let allowed = standard_errors() * (variance / n).sqrt();
    assert!(
        off.abs() <= allowed,
        "the mean is {}, not {mean} ± {allowed}",
        mean + off
    );
}

/// Checks the mean and the variance of values that should be `Binomial(trials, chance)`.
#[track_caller]
pub fn assert_binomial(values: &[f64], trials: f64, chance: f64) {
    let (mean, variance) = (trials * chance, trials * chance * (1.0 - chance));
    assert_mean(values, mean, variance);
    let fourth_moment = variance * (1.0 + 3.0 * (trials - 2.0) * chance * (1.0 - chance));
    let squares: Vec<f64> = values.iter().map(|value| (value - mean).powi(2)).collect();
    assert_mean(&squares, variance, fourth_moment - variance * variance);
}

/// Checks how often something of a known chance happened.
#[track_caller]
pub fn assert_share(hits: usize, tries: usize, chance: f64) {
    let share = hits as f64 / tries as f64;
    let allowed = standard_errors() * (chance * (1.0 - chance) / tries as f64).sqrt();
    assert!(
        (share - chance).abs() <= allowed,
        "the share is {share}, not {chance} ± {allowed}"
    );
}

/// Pearson's test of outcomes against their exact chances. Rare outcomes are pooled.
#[track_caller]
pub fn assert_fits<T: Ord + Debug>(outcomes: impl IntoIterator<Item = T>, law: &BTreeMap<T, f64>) {
    let mut seen: BTreeMap<T, f64> = BTreeMap::new();
    for outcome in outcomes {
        assert!(
            law.get(&outcome).is_some_and(|chance| *chance > 0.0),
            "{outcome:?} is impossible"
        );
        *seen.entry(outcome).or_default() += 1.0;
    }
    let n: f64 = seen.values().sum();
    let cells = law
        .iter()
        .map(|(outcome, chance)| (n * chance, *seen.get(outcome).unwrap_or(&0.0)));
    let mut cells: Vec<(f64, f64)> = cells.collect();
    cells.sort_by(|a, b| b.0.total_cmp(&a.0));
    while let [.., pool, last] = &mut cells[..]
        && last.0 < 20.0
    {
        *pool = (pool.0 + last.0, pool.1 + last.1);
        cells.pop();
    }
    assert!(cells.len() > 1, "there are too few draws to test");
    let statistic: f64 = cells
        .iter()
        .map(|(due, seen)| (seen - due).powi(2) / due)
        .sum();
    let chance = ChiSquared::new((cells.len() - 1) as f64)
        .unwrap()
        .sf(statistic);
    assert!(
        chance >= FALSE_ALARM,
        "χ² is {statistic} on {} cells (p = {chance})",
        cells.len()
    );
}

/// The exact chance of each order of up to `k` draws. `next` gives each item's weight for the
/// next draw, given those drawn so far.
pub fn order_law(k: usize, next: &impl Fn(&[usize]) -> Vec<f64>) -> BTreeMap<Vec<usize>, f64> {
    let (mut open, mut law) = (vec![(Vec::new(), 1.0)], BTreeMap::new());
    while let Some((drawn, chance)) = open.pop() {
        let weights = next(&drawn);
        let total: f64 = weights.iter().sum();
        if drawn.len() == k || total == 0.0 {
            law.insert(drawn, chance);
            continue;
        }
        for (item, weight) in weights
            .into_iter()
            .enumerate()
            .filter(|(_, weight)| *weight > 0.0)
        {
            open.push(([&drawn[..], &[item]].concat(), chance * (weight / total)));
        }
    }
    law
}

/// The law of plain weighted sampling without replacement.
pub fn sampling_law(weights: &[f64], k: usize) -> BTreeMap<Vec<usize>, f64> {
    order_law(k, &|drawn| {
        let left =
            |(item, weight): (usize, &f64)| if drawn.contains(&item) { 0.0 } else { *weight };
        weights.iter().enumerate().map(left).collect()
    })
}
