//! Deleting a bin of a watched distribution leaves its name nowhere.

use forgettable::{AnomalyKind, HistoryStep};

use crate::common::*;
use crate::support::{START, World};

const SECRET: &str = "ann@example.com";

fn without_secret(mut steps: Vec<HistoryStep>) -> Vec<HistoryStep> {
    for step in &mut steps {
        step.bins.retain(|bin| bin.bin != SECRET);
    }
    steps
}

#[tokio::test]
async fn the_name_leaves_the_journal_the_model_the_history_and_the_anomalies() {
    let world = World::new(watched()).await;
    // It is a usual bin for a day, in which it spikes once. Then it spikes again.
    let mut events = traffic(-288..0);
    let own = |step: i64| {
        (
            START + step as f64 * STEP,
            SECRET,
            if step == -50 { 5_000.0 } else { 70.0 },
        )
    };
    events.extend((-288..0).map(own));
    send(&world, "d", &events).await;
    usual_step(&world, "d").await;
    world.increment("d", SECRET, 50_000.0).await.unwrap();
    let before = listed(&world).await;
    assert_eq!(
        before
            .iter()
            .filter(|one| one.bins[0].bin == SECRET && one.kind == AnomalyKind::Spike)
            .count(),
        2
    );
    world.increment("d", SECRET, 1.0).await.unwrap();
    let history = steps(&world, "d").await;
    assert_eq!(
        world.redis.keys_with(SECRET),
        [
            "ft:a:{anomalies}",
            "ft:a:{anomalies}:incidents",
            "ft:d:{d}",
            "ft:w:{d}"
        ]
    );

    assert!(world.delete_bin("d", SECRET).await.unwrap());
    assert_eq!(world.redis.keys_with(SECRET), [""; 0]);
    let after = listed(&world).await;
    let ids = |anomalies: &[forgettable::Anomaly]| {
        Vec::from_iter(anomalies.iter().map(|one| one.id.clone()))
    };
    assert_eq!(ids(&after), ids(&before));
    // The steps that were final keep their totals and their other bins, and later ones follow them.
    let (kept, total) = (
        without_secret(history[..280].to_vec()),
        observed(&world, "d").await,
    );
    assert_eq!(total, history.iter().map(|step| step.observed).sum::<f64>());
    assert_eq!(steps(&world, "d").await[..280], kept);
    for _ in 0..40 {
        usual_step(&world, "d").await;
    }
    let later = steps(&world, "d").await;
    assert!(later.is_sorted_by(|a, b| b.at - a.at == STEP));
    assert_eq!(
        later.iter().find(|step| step.at == kept[279].at),
        Some(&kept[279])
    );
    assert!(!world.delete_bin("d", SECRET).await.unwrap());
}

#[tokio::test]
async fn a_bin_that_only_the_history_still_names_can_be_deleted() {
    let world = World::new(watched().half_life("60s".parse().unwrap())).await;
    send(&world, "d", &[(START - 200.0 * STEP, SECRET, 90.0)]).await;
    send(&world, "d", &traffic(-200..0)).await;
    usual_step(&world, "d").await;
    assert_eq!(world.redis.keys_with(SECRET), ["ft:w:{d}"]);
    assert!(world.delete_bin("d", SECRET).await.unwrap());
    assert_eq!(world.redis.keys_with(SECRET), [""; 0]);
}
