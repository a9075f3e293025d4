//! Paged work against a plain model, while instances and Redis die in the middle of it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use forgettable::{CompareOptions, Config, Decay, ManualClock, PolicyChange, ReadOptions, Service};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::paging::{
    COPYING, FIRST_PASS, KEYS, SECOND_PASS, SWEEPING, first_member, slow, unfinished,
    until_finished,
};
use crate::support::world::half_life;
use crate::support::{Redis, START, assert_close};
use crate::{rng, stored_totals};

/// One set's counts as of now, swept at every tick of the clock.
#[derive(Clone)]
struct Model {
    counts: BTreeMap<String, f64>,
    half_life: f64,
}

/// A count that is long dead beside any in these tests. When its bin goes is up to the service.
const DEAD: f64 = 1e-100;

impl Model {
    fn live(&self) -> impl Iterator<Item = f64> {
        self.counts.values().copied().filter(|count| *count > DEAD)
    }

    fn allows_bins(&self, bins: usize) -> bool {
        (self.live().count()..=self.counts.len()).contains(&bins)
    }
}

/// A distribution that is only ever touched by instances that die as soon as they have answered.
struct Run {
    redis: Redis,
    clock: ManualClock,
    own: Model,
    baseline: Option<Model>,
}

impl Run {
    fn start(redis: Redis) -> Self {
        let own = Model {
            counts: BTreeMap::new(),
            half_life: 60.0,
        };
        Self {
            redis,
            clock: ManualClock::new(START),
            own,
            baseline: None,
        }
    }

    fn on_a_doomed_instance<T>(&self, action: impl AsyncFnOnce(Service) -> T) -> T {
        let config = Config::new(self.redis.url()).clock(self.clock.clone());
        let config = config.redis_timeout(Duration::from_secs(60));
        let config = config.default_policy(half_life("60s").decay(Decay::Expected));
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        let runtime = runtime.unwrap();
        runtime.block_on(async { action(Service::connect(config).await.unwrap()).await })
    }

    fn models(&mut self) -> impl Iterator<Item = &mut Model> {
        [&mut self.own].into_iter().chain(&mut self.baseline)
    }

    fn pass(&mut self, seconds: f64) {
        self.clock.advance(seconds);
        for Model { counts, half_life } in self.models() {
            counts
                .values_mut()
                .for_each(|count| *count *= (-seconds / *half_life).exp2());
        }
    }

    fn add(&mut self, events: &[(String, f64)], age: f64) {
        self.on_a_doomed_instance(async |service| {
            let mut batch = service.batch();
            for (bin, by) in events {
                match age {
                    0.0 => batch.add("d", bin, *by).unwrap(),
                    _ => batch.add_at("d", bin, *by, service.now() - age).unwrap(),
                }
            }
            service.submit(batch).await.unwrap();
        });
        for Model { counts, half_life } in self.models() {
            for (bin, by) in events {
                *counts.entry(bin.clone()).or_default() += by * (-age / *half_life).exp2();
            }
        }
    }

    fn delete(&mut self, bin: &str) {
        let found = self.on_a_doomed_instance(async |service| service.delete_bin("d", bin).await);
        let held = self.own.counts.get(bin);
        assert!(found.unwrap() == held.is_some() || held.is_some_and(|count| *count <= DEAD));
        self.models().for_each(|model| _ = model.counts.remove(bin));
    }

    /// The instance dies once the policy is in force, without doing the rest of the work.
    fn change_policy(&self, change: PolicyChange, is_in_force: impl Fn(&[u8]) -> bool) {
        self.on_a_doomed_instance(async |service| {
            let changing =
                tokio::spawn(async move { service.set_policy("d", change).await.unwrap() });
            while !is_in_force(&first_member(&self.redis, KEYS[0])) {
                assert!(!changing.is_finished(), "the change failed");
                tokio::task::yield_now().await;
            }
        });
    }

    fn set_half_life(&mut self, seconds: f64) {
        let change = half_life(&seconds.to_string());
        self.change_policy(change, |member| member[4..12] == seconds.to_le_bytes());
        self.own.half_life = seconds;
    }

    fn toggle_baseline(&mut self) {
        let adds = self.baseline.is_none();
        let change = if adds {
            slow("100s")
        } else {
            PolicyChange::new().baseline_half_life(None)
        };
        self.change_policy(change, |member| (member[3] & 16 != 0) == adds);
        self.baseline = adds.then(|| Model {
            half_life: 100.0,
            ..self.own.clone()
        });
    }

    fn check_read(&self, options: &ReadOptions, place: &str) {
        for (least, options) in [(0.0, options.clone()), (1.0, options.clone().floor())] {
            let read = self.on_a_doomed_instance(async |service| service.read("d", &options).await);
            let (read, counts) = (read.unwrap(), &self.own.counts);
            let mut sizes: Vec<f64> = self.own.live().map(|count| count.max(least)).collect();
            assert!(self.own.allows_bins(read.bin_count), "{place}");
            let dead = (read.bin_count - sizes.len()) as f64;
            assert_close(read.z, sizes.iter().sum::<f64>() + least * dead, 0.02);
            for bin in &read.bins {
                let held = counts.get(&bin.bin).copied();
                let due = held.map_or(0.0, |count| count.max(least));
                let has_gone = bin.count == 0.0 && held.is_some_and(|count| count <= DEAD);
                assert!(
                    (bin.count - due).abs() <= 1e-9 * due + DEAD || has_gone,
                    "{place}: {bin:?} is not {due}"
                );
            }
            sizes.sort_by(|a, b| b.total_cmp(a));
            for (bin, due) in read.bins.iter().zip(&sizes[..10]) {
                assert_close(bin.count, *due, 1e-9);
            }
        }
    }

    fn check_baseline_and_totals(&self, place: &str) {
        let trending = self.on_a_doomed_instance(async |service| {
            let trending = service
                .trending("d", &CompareOptions::new().min_count(0.0))
                .await;
            until_finished(&service, &self.redis).await;
            trending
        });
        for key in &KEYS[..1 + usize::from(self.baseline.is_some())] {
            let (z, sum) = stored_totals(&self.redis, key);
            assert!(
                (z - sum).abs() <= 1e-9 * sum,
                "{place}: {key} has z {z} and the sum {sum}"
            );
        }
        let Some(model @ Model { counts, .. }) = &self.baseline else {
            return;
        };
        let (bins, z) = (trending.unwrap().bins, counts.values().sum::<f64>());
        assert!(model.allows_bins(bins.len()), "{place}");
        for bin in bins {
            let due = counts[&bin.bin] / z;
            assert!(
                (bin.baseline_p - due).abs() <= 1e-9 * due + 1e-30,
                "{place}: {bin:?}, not {due}"
            );
        }
    }
}

#[test]
fn counts_agree_with_the_model_while_instances_and_redis_die_in_the_middle_of_the_work() {
    let mut met = BTreeSet::new();
    // One size is read whole in a call, and the other in part or by a scan.
    for (seed, bins) in [(1, 1_900), (2, 4_500)] {
        let mut run = Run::start(Redis::start_with(&["--appendonly", "yes"]));
        let mut rng = rng(seed);
        let all: Vec<_> = (0..bins)
            .map(|bin| (format!("b{bin}"), 1e9 / (1 + bin % 700) as f64))
            .collect();
        run.add(&all, 0.0);
        for round in 0..9 {
            match round % 3 {
                0 => run.toggle_baseline(),
                1 => {
                    // Bins are refilled shortly before the rescale, so that they still count after it.
                    run.pass(run.own.half_life * 740.0);
                    run.add(&all, 0.0);
                    run.pass(run.own.half_life * 20.0);
                    run.add(&all[..1], 0.0);
                }
                _ => {
                    run.add(&[("dominant".to_owned(), 1e15)], 0.0);
                    run.delete("dominant");
                }
            }
            for step in 0..28 {
                let (state, place) = (
                    unfinished(&run.redis, KEYS[0]),
                    format!("{bins} bins, round {round}, step {step}"),
                );
                let bin = format!("b{}", rng.random_range(0..bins + bins / 4));
                let action = [
                    "add",
                    "read",
                    "delete",
                    "top",
                    "restart",
                    "half-life",
                    "add",
                ][(round + step) % 7];
                match action {
                    "add" => {
                        let by = *[0.5, 3e3, 1e9].choose(&mut rng).unwrap();
                        let more =
                            (0..20).map(|_| (format!("b{}", rng.random_range(0..2 * bins)), by));
                        run.add(
                            &more.collect::<Vec<_>>(),
                            *[0.0, 30.0].choose(&mut rng).unwrap(),
                        );
                    }
                    "delete" => run.delete(&bin),
                    "read" => run.check_read(&ReadOptions::new(), &place),
                    "top" => run.check_read(&ReadOptions::new().top(10).bin(bin), &place),
                    "half-life" => run.set_half_life(if run.own.half_life == 60.0 {
                        45.0
                    } else {
                        60.0
                    }),
                    _ if state == 0 => {}
                    _ => run.redis.restart(),
                }
                let jobs = [COPYING, FIRST_PASS, SECOND_PASS]
                    .into_iter()
                    .filter(|job| state & job != 0);
                met.extend(jobs.map(|job| (job, action)));
                run.pass(0.25);
            }
            run.check_baseline_and_totals(&format!("{bins} bins, round {round}"));
        }
    }
    assert_eq!(met.len(), 3 * 6, "not every action met every job: {met:?}");
}

#[test]
fn a_rescale_that_is_due_waits_for_work_that_a_dead_instance_left() {
    let mut run = Run::start(Redis::start());
    let all: Vec<_> = (0..5_000).map(|bin| (format!("b{bin}"), 5.0)).collect();
    run.add(&all, 0.0);
    run.toggle_baseline();
    for job in [COPYING, FIRST_PASS] {
        assert_eq!(unfinished(&run.redis, KEYS[0]) & !SWEEPING, job);
        run.pass(60.0 * 2_000.0);
        run.add(&all[..10], 0.0);
        run.check_read(&ReadOptions::new().top(10), "after the wait");
    }
    run.check_baseline_and_totals("at the end");
}

#[test]
fn new_bins_do_not_outrun_the_filling_of_a_baseline() {
    let mut run = Run::start(Redis::start());
    let bins = |range: std::ops::Range<usize>| {
        range
            .map(|bin| (format!("b{bin}"), 5.0))
            .collect::<Vec<_>>()
    };
    run.add(&bins(0..3_000), 0.0);
    run.toggle_baseline();
    assert_eq!(unfinished(&run.redis, KEYS[0]), COPYING);
    run.add(&bins(3_000..6_000), 0.0);
    assert_eq!(unfinished(&run.redis, KEYS[0]), 0);
    run.check_baseline_and_totals("after the flood");
}
