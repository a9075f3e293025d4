//! Decay and sampling by themselves.

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};
use forgettable::decay::HalfLife;
use forgettable::sampling::{DistinctReservoir, Pool, sample};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

const ITEMS: usize = 50_000;
const K: usize = 24;

fn decay(criterion: &mut Criterion) {
    let half_life: HalfLife = "1h".parse().unwrap();
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut group = criterion.benchmark_group("decay");
    group.bench_function("expected", |bencher| {
        bencher.iter(|| half_life.expected(black_box(20.0), black_box(Duration::from_secs(1))));
    });
    for (count, seconds) in [(20.0, 1), (20.0, 3_600), (1e6, 1), (1e12, 3_600)] {
        let elapsed = Duration::from_secs(seconds);
        group.bench_function(format!("draw {count} after {seconds} s"), |bencher| {
            bencher.iter(|| half_life.draw(black_box(count), black_box(elapsed), &mut rng));
        });
    }
}

fn sampling(criterion: &mut Criterion) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let weights: Vec<f64> = (0..ITEMS)
        .map(|item| 1e6 / (1 + item * 7_919 % ITEMS) as f64)
        .collect();
    let mut group = criterion.benchmark_group("24 of 50,000");
    group.bench_function("rand's sample_weighted", |bencher| {
        bencher
            .iter(|| rand::seq::index::sample_weighted(&mut rng, ITEMS, |item| weights[item], K));
    });
    group.bench_function("streaming", |bencher| {
        bencher.iter(|| sample(weights.iter().copied().enumerate(), K, &mut rng));
    });
    group.bench_function("streaming, distinct ids", |bencher| {
        bencher.iter(|| {
            let mut reservoir = DistinctReservoir::new(K, 1);
            for (item, weight) in weights.iter().enumerate() {
                reservoir.offer(item.to_le_bytes(), item, *weight).unwrap();
            }
            reservoir.into_sample()
        });
    });
    let dominated = weights.iter().copied().chain([1e300]).collect();
    for (name, weights) in [
        ("prepared", weights),
        ("prepared, one dominant item", dominated),
    ] {
        let pool = Pool::new(weights).unwrap();
        group.bench_function(name, |bencher| bencher.iter(|| pool.sample(K, &mut rng)));
    }
}

criterion_group!(benches, decay, sampling);
criterion_main!(benches);
