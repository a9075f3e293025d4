//! A count of 0 says that the source is alive.

use forgettable::AnomalyKind::Spike;
use forgettable::{HistoryOptions, ReadOptions};
use serde_json::json;

use crate::backfill::backtest_of;
use crate::common::*;
use crate::support::{START, World};

#[tokio::test]
async fn three_days_of_zeros_teach_a_watch_that_the_first_errors_are_a_spike() {
    let world = World::new(watched()).await;
    let zeros = (-864..-1).map(|step| (START + f64::from(step) * STEP, "500", 0.0));
    let mut log: Vec<Event> = zeros.collect();
    send(&world, "d", &log).await;
    let history = world.history("d", &HistoryOptions::new()).await.unwrap();
    assert!(!history.learning);
    assert!(history.steps.iter().all(|step| step.bins.is_empty()));
    assert!(
        world
            .read("d", &ReadOptions::new())
            .await
            .unwrap()
            .bins
            .is_empty()
    );

    log.push((START - STEP, "500", 1_000.0));
    send(&world, "d", &log[863..]).await;
    assert_eq!(kinds(&world).await, [Spike]);
    let (live, replayed) = (&listed(&world).await[0], &backtest_of(&log)[0]);
    assert_eq!(
        json!((&live.id, live.score)),
        json!((&replayed.id, replayed.score))
    );
}

#[tokio::test]
async fn one_old_zero_gets_a_watch_past_learning_for_its_very_first_event() {
    let world = World::new(watched()).await;
    send(&world, "d", &[(START - 2.0 * DAY, "500", 0.0)]).await;
    pass(&world, 10.0).await;
    world.increment("d", "500", 1_000.0).await.unwrap();
    assert_eq!(kinds(&world).await, [Spike]);
}

#[tokio::test]
async fn a_zero_with_no_time_starts_a_watch_even_beside_actors() {
    let world = World::new(watched().once_per(Some(seconds(DAY)))).await;
    world.increment("d", "500", 0.0).await.unwrap();
    for _ in 0..3 {
        pass(&world, STEP).await;
        let mut batch = world.batch();
        batch.add("d", "500", 0.0).unwrap();
        batch.add_from("ann", "d", "200", 1.0, None).unwrap();
        world.submit(batch).await.unwrap();
    }
    let totals: Vec<f64> = steps(&world, "d")
        .await
        .iter()
        .map(|step| step.observed)
        .collect();
    assert_eq!(totals, [0.0, 1.0, 0.0, 0.0]);
}

#[tokio::test]
async fn a_step_may_be_a_week() {
    let week = seconds(7.0 * DAY);
    let world = World::new(watched().watch(Some(week)).keep_history(100 * week)).await;
    for number in 0..60 {
        world
            .increment("d", "US", 1_000.0 + f64::from(number % 3))
            .await
            .unwrap();
        pass(&world, 7.0 * DAY).await;
    }
    assert_eq!(
        (steps(&world, "d").await.len(), listed(&world).await),
        (60, vec![])
    );
    world.increment("d", "US", 10_000.0).await.unwrap();
    assert_eq!(kinds(&world).await, [Spike]);
}
