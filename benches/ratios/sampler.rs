//! The sampler alone, beside `rand`'s.

use std::hint::black_box;
use std::time::{Duration, Instant};

use forgettable::sampling::{Pool, sample};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use crate::load::median;
use crate::{Plan, data, table};

fn microseconds<T>(mut draw: impl FnMut(&mut Xoshiro256PlusPlus) -> T) -> f64 {
    let (mut rng, started, mut draws) = (Xoshiro256PlusPlus::seed_from_u64(1), Instant::now(), 0.0);
    while started.elapsed() < Duration::from_millis(300) {
        black_box(draw(&mut rng));
        draws += 1.0;
    }
    started.elapsed().as_secs_f64() * 1e6 / draws
}

pub fn run(plan: &Plan) {
    let weights: Vec<f64> = data::scattered(50_000)
        .map(|item| 1e6 / (1 + item) as f64)
        .collect();
    let pool = Pool::new(weights.iter().copied()).unwrap();
    let runs = (0..plan.runs).map(|_| {
        [
            microseconds(|rng| {
                rand::seq::index::sample_weighted(rng, 50_000, |item| weights[item], 24)
            }),
            microseconds(|rng| sample(weights.iter().copied().enumerate(), 24, rng)),
            microseconds(|rng| pool.sample(24, rng)),
        ]
    });
    let runs: Vec<[f64; 3]> = runs.collect();
    table(&["24 of 50,000", "µs", "× `sample_weighted`"]);
    for (place, name) in ["rand's `sample_weighted`", "streaming", "prepared"]
        .iter()
        .enumerate()
    {
        let time = median(runs.iter().map(|run| run[place]));
        println!(
            "| {name} | {time:.1} | {:.1} |",
            median(runs.iter().map(|run| run[0] / run[place]))
        );
    }
}
