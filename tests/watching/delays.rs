//! Streams that run behind, several producers, and single events that are out of step.

use std::ops::Range;

use forgettable::AnomalyKind::{Silence, Spike};
use forgettable::PolicyChange;

use crate::common::*;
use crate::support::{START, World};

/// Producers send at these intervals, which is ten times a step.
const TICK: f64 = 30.0;

/// How far behind it is, its bin, and its events in a tick.
type Producer = (f64, &'static str, f64);

/// A watch that has learned the producers' traffic, which each has sent up to its own delay ago.
async fn taught_by(policy: PolicyChange, producers: &[Producer]) -> World {
    let world = World::new(policy).await;
    let past = (-3_200..0).flat_map(|tick| {
        let sent_at = START + f64::from(tick) * TICK;
        (producers.iter()).map(move |&(delay, bin, by)| (sent_at - delay, bin, by))
    });
    send(&world, "d", &past.collect::<Vec<_>>()).await;
    world
}

/// Each producer sends its events in two halves at each tick. None may be late.
async fn tick(world: &World, producers: &[Producer]) {
    for &(delay, bin, by) in producers {
        let half = (world.now() - delay, bin, by / 2.0);
        assert_eq!(send(world, "d", &[half; 2]).await, 0, "{bin}");
    }
    pass(world, TICK).await;
}

async fn run_calmly(world: &World, producers: &[Producer], ticks: usize) {
    for number in 0..ticks {
        tick(world, producers).await;
        assert_eq!(listed(world).await, [], "{producers:?} at tick {number}");
    }
}

async fn assert_totals(world: &World, span: Range<f64>, total: f64) {
    let steps = steps(world, "d").await;
    let within = steps
        .iter()
        .filter(|step| span.contains(&(step.at - START)));
    let totals: Vec<f64> = within.map(|step| step.observed).collect();
    assert_eq!(
        totals,
        vec![total; ((span.end - span.start) / STEP) as usize]
    );
}

#[tokio::test]
async fn one_event_of_another_time_moves_nothing() {
    for delay in [300.0, 1_500.0] {
        let stream = [(delay, "US", 20.0)];
        for offset in [None, Some(290.0), Some(-5_000.0), Some(-400.0 * DAY)] {
            let world = taught_by(watched(), &stream).await;
            run_calmly(&world, &stream, 14).await;
            match offset {
                Some(offset) => _ = send(&world, "d", &[(world.now() + offset, "US", 1.0)]).await,
                None => world.increment("d", "US", 1.0).await.unwrap(),
            }
            assert_eq!(listed(&world).await, []);
            run_calmly(&world, &stream, 66).await;
            assert_totals(&world, -delay..300.0 - delay, 200.0).await;
            // Nor has it made the watch slower to find a silence.
            pass(&world, STEP + 4.0).await;
            assert_eq!(kinds(&world).await, [Silence], "{delay} {offset:?}");
        }
    }
}

#[tokio::test]
async fn a_few_prompt_events_raise_no_silence_in_a_delayed_stream() {
    let stream = [(900.0, "US", 20.0)];
    let world = taught_by(watched(), &stream).await;
    run_calmly(&world, &stream, 44).await;
    for _ in 0..5 {
        world.increment("d", "US", 1.0).await.unwrap();
        assert_eq!(listed(&world).await, []);
    }
    run_calmly(&world, &stream, 40).await;
}

#[tokio::test]
async fn one_prompt_event_closes_nothing_while_a_shipper_pauses() {
    let stream = [(0.0, "US", 20.0)];
    let world = taught_by(watched(), &stream).await;
    run_calmly(&world, &stream, 15).await;
    pass(&world, 60.0 * TICK).await;
    world.increment("d", "US", 1.0).await.unwrap();
    pass(&world, 20.0 * TICK).await;
    let held: Vec<_> = (15..95)
        .map(|tick| (START + f64::from(tick) * TICK, "US", 20.0))
        .collect();
    assert_eq!(send(&world, "d", &held).await, 0);
    assert_eq!(listed(&world).await, []);
}

#[tokio::test]
async fn one_prompt_event_does_not_end_a_backfill() {
    let world = World::new(watched()).await;
    let log = traffic(-2_000..-1_000);
    let (first, second) = log.split_at(1_501);
    send(&world, "d", first).await;
    world.increment("d", "US", 1.0).await.unwrap();
    pass(&world, 10.0).await;
    assert_eq!(listed(&world).await, []);
    assert_eq!(send(&world, "d", second).await, 0);
    pass(&world, 10.0).await;
    assert_eq!(listed(&world).await, []);
}

#[tokio::test]
async fn one_event_that_is_a_spike_ends_a_backfill() {
    let world = World::new(watched()).await;
    send(&world, "d", &traffic(-400..-100)).await;
    world.increment("d", "BR", 3_000.0).await.unwrap();
    let found = listed(&world).await;
    let spike = found.iter().find(|one| one.kind == Spike).unwrap();
    assert_eq!((spike.started_at, spike.unfinished), (START, false));
}

#[tokio::test]
async fn one_old_event_does_not_age_a_young_watch() {
    let (world, stream) = (World::new(watched()).await, [(0.0, "US", 20.0)]);
    run_calmly(&world, &stream, 3).await;
    send(&world, "d", &[(START - 10.0 * DAY, "US", 1.0)]).await;
    run_calmly(&world, &stream, 30).await;
    assert_eq!(steps(&world, "d").await[0].at, START);
}

#[tokio::test]
async fn no_producer_is_missed_or_taken_for_a_drop() {
    for producers in [
        &[(90.0, "US", 10.0), (120.0, "DE", 10.0)][..],
        &[(0.0, "US", 10.0), (420.0, "DE", 10.0)],
        &[(0.0, "US", 2.0), (1_200.0, "DE", 18.0)],
        &[(0.0, "US", 19.0), (1_200.0, "DE", 1.0)],
        &[(0.0, "US", 8.0), (240.0, "DE", 6.0), (900.0, "JP", 6.0)],
    ] {
        let world = World::new(watched()).await;
        run_calmly(&world, producers, 560).await;
        assert_totals(&world, 0.0..50.0 * STEP, 200.0).await;

        world.increment("d", "BR", 3_000.0).await.unwrap();
        assert_eq!(kinds(&world).await, [Spike], "{producers:?}");
    }
}

#[tokio::test]
async fn a_producer_that_joins_minutes_behind_is_not_missed() {
    let both = [(0.0, "US", 20.0), (300.0, "US", 1.0)];
    let world = taught_by(watched(), &both[..1]).await;
    run_calmly(&world, &both[..1], 25).await;
    run_calmly(&world, &both, 45).await;
    assert_totals(&world, 2.0 * STEP..6.0 * STEP, 210.0).await;
}

#[tokio::test]
async fn rare_stragglers_are_counted_and_do_not_hold_up_a_silence() {
    let stream = [(0.0, "US", 10.0); 4];
    let world = taught_by(watched(), &[(0.0, "US", 40.0)]).await;
    let mut late = Vec::new();
    for _ in 0..6 {
        run_calmly(&world, &stream, 20).await;
        late.push(send(&world, "d", &[(world.now() - 1_000.0, "US", 1.0)]).await);
    }
    assert_eq!(late, [1, 1, 0, 0, 0, 0], "two teach the grace");
    pass(&world, STEP + 4.0).await;
    assert_eq!(kinds(&world).await, [Silence]);
}

#[tokio::test]
async fn a_policy_s_grace_takes_the_place_of_the_learned_one() {
    let stream = [(0.0, "US", 20.0)];
    for (grace, taken, missed) in [(0.0, 31.0, 151.0), (3_600.0, 3_700.0, 3_800.0)] {
        let world = taught_by(watched().grace(Some(seconds(grace))), &stream).await;
        run_calmly(&world, &stream, 15).await;
        for _ in 0..3 {
            let ago = |ago: f64| [(world.now() - ago, "US", 1.0)];
            assert_eq!(send(&world, "d", &ago(taken)).await, 0);
            assert_eq!(send(&world, "d", &ago(missed)).await, 1);
            world.catch_up().await.unwrap();
        }
        pass(&world, grace + STEP / 2.0).await;
        assert_eq!(listed(&world).await, []);
        pass(&world, STEP + 4.0).await;
        assert_eq!(kinds(&world).await, [Silence]);
    }
}

#[tokio::test]
async fn open_steps_take_64_kib_at_most_whatever_the_grace() {
    let policy = watched().grace(Some(seconds(7.0 * DAY)));
    let world = World::new(policy).await;
    let mut batch = world.batch();
    for (step, bin) in (-600..0).flat_map(|step| (0..10).map(move |bin| (step, bin))) {
        let at = START + f64::from(step) * STEP;
        batch.add_at("d", &format!("{bin:100}"), 1.0, at).unwrap();
    }
    world.submit(batch).await.unwrap();
    world.catch_up().await.unwrap();
    let state: usize = world.redis.command(&["HSTRLEN", "ft:w:{d}", "A"]);
    assert!((60_000..65_536 + 4_096).contains(&state), "{state}");
}
