//! Random writes, reads, deletions and changes of policy, against a plain model in memory.

use std::collections::BTreeMap;
use std::time::Duration;

use forgettable::{Decay, ErrorKind, PolicyChange, ReadOptions, Service};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::rng;
use crate::support::World;
use crate::support::world::half_life;

const DEAD_BELOW: f64 = 0.001;
const DEFAULT_HALF_LIFE: f64 = 3_600.0;

/// Counts as of now. Every tick of the clock sweeps them all, as the service never does.
struct Model {
    counts: BTreeMap<String, f64>,
    half_life: f64,
    prune: bool,
    pinned: bool,
    expire_after: Option<f64>,
    idle: f64,
    /// The most that a bin may lack for having been dropped while dead. When that happens is
    /// up to the service.
    slack: f64,
}

impl Model {
    fn new() -> Self {
        Self {
            counts: BTreeMap::new(),
            half_life: DEFAULT_HALF_LIFE,
            prune: false,
            pinned: false,
            expire_after: None,
            idle: 0.0,
            slack: 0.0,
        }
    }

    fn total(&self) -> f64 {
        self.counts.values().sum()
    }

    fn shown(&self, bin: &str) -> f64 {
        match self.counts.get(bin) {
            None => 0.0,
            Some(&count) if self.prune => {
                if count < DEAD_BELOW {
                    0.0
                } else {
                    count
                }
            }
            Some(&count) => count,
        }
    }
}

#[tokio::test]
async fn the_service_agrees_with_the_model() {
    let policy = half_life("1h").decay(Decay::Expected);
    let world = World::new(policy).await;
    let other = Service::connect(world.config().default_policy(policy))
        .await
        .unwrap();
    for seed in 0..12 {
        let (mut rng, mut models) = (rng(seed), BTreeMap::<String, Model>::new());
        for step in 0..350 {
            let service = *[&world.service, &other].choose(&mut rng).unwrap();
            let name = format!("{seed}{}", ["}", "a", "{b"].choose(&mut rng).unwrap());
            let bin = format!("b{}", rng.random_range(0..6));
            let place = format!("seed {seed}, step {step}, {name}, {bin}");
            match rng.random_range(0..100) {
                0..40 => {
                    let by = *[0.001, 0.5, 1.0, 7.0, 1e4, 1e15].choose(&mut rng).unwrap();
                    let age = *[0.0, 0.0, -100.0, 30.0, 5e3, 1e6].choose(&mut rng).unwrap();
                    let mut batch = service.batch();
                    match age {
                        0.0 => batch.add(&name, &bin, by).unwrap(),
                        _ => batch
                            .add_at(&name, &bin, by, world.clock.now() - age)
                            .unwrap(),
                    }
                    service.submit(batch).await.unwrap();
                    let model = models.entry(name).or_insert_with(Model::new);
                    *model.counts.entry(bin).or_default() +=
                        by * (-age.max(0.0) / model.half_life).exp2();
                    model.idle = 0.0;
                    let long_dead = DEAD_BELOW.min(1e-9 * model.total());
                    model.slack += if model.prune { DEAD_BELOW } else { long_dead };
                }
                40..55 => {
                    let seconds = *[0.25, 30.0, 900.0, 4e4, 4e6].choose(&mut rng).unwrap();
                    world.clock.advance(seconds);
                    models.retain(|_, model| {
                        let left = (-seconds / model.half_life).exp2();
                        model.counts.values_mut().for_each(|count| *count *= left);
                        model.slack *= left;
                        model.idle += seconds;
                        model.expire_after.is_none_or(|most| model.idle < most)
                    });
                }
                55..63 => {
                    let model = models.entry(name.clone()).or_insert_with(Model::new);
                    (model.pinned, model.idle) = (true, 0.0);
                    let change = match rng.random_range(0..4) {
                        0 => {
                            let choices =
                                [("60s", 60.0), ("1d", 86_400.0), ("never", f64::INFINITY)];
                            let (text, seconds) = *choices.choose(&mut rng).unwrap();
                            model.half_life = seconds;
                            half_life(text).baseline_half_life(None)
                        }
                        // Turning it off again would show whichever dead bins were not yet dropped.
                        1 => {
                            model.prune = true;
                            PolicyChange::new().prune(true)
                        }
                        2 => {
                            model.expire_after = rng.random_bool(0.5).then_some(5e4);
                            PolicyChange::new()
                                .expire_after(model.expire_after.map(Duration::from_secs_f64))
                        }
                        _ => {
                            let slower =
                                model.half_life.is_finite().then(|| "30d".parse().unwrap());
                            PolicyChange::new().baseline_half_life(slower)
                        }
                    };
                    service.set_policy(&name, change).await.unwrap();
                }
                63..68 => {
                    let deleted = service.delete_bin(&name, &bin).await.unwrap();
                    let model = models.get_mut(&name);
                    let slack = model.as_ref().map_or(0.0, |model| model.slack);
                    match model.and_then(|model| model.counts.remove(&bin)) {
                        Some(held) => assert!(deleted || held <= slack, "{place}"),
                        None => assert!(!deleted, "{place}"),
                    }
                    // If the other bins were dead and have gone, so has the distribution.
                    let has_gone = service.policy(&name).await.is_err();
                    models.retain(|other, model| {
                        let may_go = model.counts.values().all(|count| *count <= slack);
                        let goes = model.counts.is_empty() || (has_gone && may_go);
                        *other != name || model.pinned || !goes
                    });
                }
                68..70 => {
                    let deleted = service.delete(&name).await.unwrap();
                    assert_eq!(deleted, models.remove(&name).is_some(), "{place}");
                }
                _ => {
                    let read = service.read(&name, &ReadOptions::new()).await;
                    let Some(model) = models.get(&name) else {
                        assert_eq!(read.unwrap_err().kind(), ErrorKind::NotFound, "{place}");
                        continue;
                    };
                    let read = read.unwrap();
                    assert!(read.bins.is_sorted_by(|a, b| a.count >= b.count), "{place}");
                    assert!(
                        read.bins.iter().all(|bin| bin.p == bin.count / read.z),
                        "{place}"
                    );
                    assert!(!read.forgotten, "{place}");
                    for bin in (0..6).map(|bin| format!("b{bin}")) {
                        let (ours, due) = (read.count(&bin), model.shown(&bin));
                        let at_edge =
                            model.prune && ours.max(due) <= 1.001 * DEAD_BELOW + model.slack;
                        let close = (ours - due).abs() <= 1e-9 * due + model.slack + 1e-40;
                        assert!(close || at_edge, "{place}: {bin} is {ours}, not {due}");
                    }
                    let key = format!("ft:d:{{{}}}", name.replace('{', "%7B").replace('}', "%7D"));
                    let (z, sum) = crate::stored_totals(&world.redis, &key);
                    assert!(
                        (z - sum).abs() <= 1e-9 * sum,
                        "{place}: z is {z}, the sum {sum}"
                    );
                }
            }
        }
    }
}
