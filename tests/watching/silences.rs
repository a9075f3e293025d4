//! A silence marks the anomalies in it, and its time teaches nothing.

use forgettable::{AnomalyKind, ErrorKind, SilenceRequest};

use crate::common::*;
use crate::support::{START, World};

/// Two weeks in which the traffic falls to a third on the sixth day, and again a week later.
fn two_holidays() -> (Vec<Event>, [f64; 2]) {
    let holidays = [START - 9.0 * DAY, START - 2.0 * DAY];
    let mut events = traffic(-14 * 288..0);
    for (at, _, by) in &mut events {
        if holidays.iter().any(|day| (*day..day + DAY).contains(at)) {
            *by = (*by / 3.0).round();
        }
    }
    (events, holidays)
}

#[tokio::test]
async fn a_silenced_holiday_is_listed_and_does_not_blunt_the_same_day_a_week_later() {
    let world = World::new(watched()).await;
    let (events, [holiday, week_later]) = two_holidays();
    let silence = SilenceRequest::lasting("silenced*", seconds(DAY)).from(holiday);
    world.set_silence("holiday", &silence).await.unwrap();
    for events in events.chunks(2_000) {
        send(&world, "silenced", events).await;
        send(&world, "plain", events).await;
        world.catch_up().await.unwrap();
    }
    let found = listed(&world).await;
    let of = |name: &str| {
        let own = found.iter().filter(|one| one.distribution == name);
        Vec::from_iter(own.map(|one| (one.kind, one.started_at, one.ended_at, one.silenced)))
    };
    let drop = |day: f64, silenced| (AnomalyKind::Drop, day, Some(day + DAY), silenced);
    assert_eq!(
        of("silenced"),
        [drop(holiday, true), drop(week_later, false)]
    );
    // Without the silence, the second is taken for a weekly habit.
    assert_eq!(of("plain"), [drop(holiday, false)]);
}

#[tokio::test]
async fn a_fault_that_outlasts_its_silence_is_no_longer_silenced() {
    let world = taught().await;
    usual_step(&world, "d").await;
    let silence = SilenceRequest::lasting("d", seconds(6.0 * STEP));
    world.set_silence("maintenance", &silence).await.unwrap();
    pass(&world, 6.0 * STEP + 10.0).await;
    let [during] = &incidents(&world).await[..] else {
        panic!()
    };
    assert!(during.silenced && during.anomalies[0].silenced);

    pass(&world, STEP).await;
    let [after] = &incidents(&world).await[..] else {
        panic!()
    };
    assert_eq!(
        (&after.id, after.ended_at, after.silenced),
        (&during.id, None, false)
    );
}

#[tokio::test]
async fn what_is_under_way_is_silenced_at_once_and_heard_again_when_that_is_lifted() {
    let world = taught().await;
    teach(&world, "e").await;
    pass(&world, 3.0 * STEP).await;
    let marks = async || {
        Vec::from_iter(
            listed(&world)
                .await
                .into_iter()
                .map(|one| (one.distribution, one.silenced))
                .collect::<std::collections::BTreeMap<_, _>>()
                .into_values(),
        )
    };
    assert_eq!(marks().await, [false, false]);

    let silence = SilenceRequest::lasting("d", seconds(DAY)).comment("moving house");
    let stored = world.set_silence("move", &silence).await.unwrap();
    assert_eq!(world.silences().await.unwrap(), [stored]);
    assert_eq!(marks().await, [true, false]);
    pass(&world, 3.0 * STEP).await;
    assert_eq!(marks().await, [true, false]);
    assert!(!incidents(&world).await[0].silenced);

    assert!(world.delete_silence("move").await.unwrap());
    assert_eq!(world.silences().await.unwrap(), []);
    // A fall is heard again once a step has shown that it goes on.
    assert_eq!(marks().await, [true, false]);
    pass(&world, 2.0 * STEP).await;
    assert_eq!(marks().await, [false, false]);
    assert!(!world.delete_silence("move").await.unwrap());
}

#[tokio::test]
async fn maintenance_whose_silence_is_lifted_as_it_ends_is_still_not_heard_or_learned() {
    let world = taught().await;
    usual_step(&world, "d").await;
    let silence = SilenceRequest::lasting("d", seconds(DAY));
    world.set_silence("maintenance", &silence).await.unwrap();
    pass(&world, 48.0 * STEP).await;
    world.delete_silence("maintenance").await.unwrap();
    for _ in 0..8 {
        assert!(incidents(&world).await.iter().all(|one| one.silenced));
        usual_step(&world, "d").await;
    }
    // Four hours at the same time of last week would be a habit.
    let week = traffic(57..7 * 288 + 1);
    world.clock.advance((7.0 * 288.0 + 1.0 - 57.0) * STEP);
    send(&world, "d", &week).await;
    usual_step(&world, "d").await;
    pass(&world, 36.0 * STEP).await;
    let found = listed(&world).await;
    assert_eq!(
        Vec::from_iter(found.iter().map(|one| one.silenced)),
        [true, false]
    );
}

#[tokio::test]
async fn silences_are_checked_and_limited_and_old_ones_go() {
    let world = World::new(watched()).await;
    let hour = |glob: &str| SilenceRequest::lasting(glob, seconds(3_600.0));
    for wrong in [
        hour(""),
        hour("*").comment("x".repeat(1_001)),
        hour("*").from(f64::NAN),
        SilenceRequest::until("*", START - 1.0),
        SilenceRequest::until("*", START * 1e3),
    ] {
        let error = world.set_silence("s", &wrong).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput, "{wrong:?}");
    }
    world.set_silence("s", &hour("a*")).await.unwrap();
    world.set_silence("s", &hour("b*")).await.unwrap();
    assert_eq!(world.silences().await.unwrap()[0].glob, "b*");
    world.clock.advance(31.0 * DAY);
    assert_eq!(world.silences().await.unwrap(), []);

    world.set_silence("t", &hour("*")).await.unwrap();
    world.delete_silence("t").await.unwrap();
    assert_eq!(world.redis.keys(), [""; 0]);
}
