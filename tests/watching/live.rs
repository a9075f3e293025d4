//! From an increment to a listed anomaly.

use forgettable::AnomalyKind::{Drop, Mix, Silence, Spike};
use forgettable::{AnomalyEnd, AnomalyOptions, HistoryOptions, ReadOptions, Service};
use futures_util::future::join_all;

use crate::common::*;
use crate::support::cluster::Cluster;
use crate::support::world::half_life;
use crate::support::{START, World};

#[tokio::test]
async fn a_spike_is_listed_inside_its_step_and_keeps_its_id_until_it_ends() {
    let world = taught().await;
    pass(&world, 20.0).await;
    world.increment("d", "US", 100.0).await.unwrap();
    assert_eq!(listed(&world).await, []);
    world.increment("d", "BR", 3_000.0).await.unwrap();
    let [first] = &listed(&world).await[..] else {
        panic!()
    };
    assert_eq!((first.kind, first.ended_at), (Spike, None));
    assert_eq!((first.started_at, first.detected_at), (START, START + 20.0));
    assert_eq!((first.observed, &*first.bins[0].bin), (3_101.0, "BR"));

    world.increment("d", "BR", 3_000.0).await.unwrap();
    assert_eq!(listed(&world).await[0].observed, 6_101.0);
    pass(&world, STEP).await;
    world.increment("d", "BR", 2_000.0).await.unwrap();
    assert_eq!(listed(&world).await[0].observed, 8_101.0);
    pass(&world, STEP).await;
    for _ in 0..20 {
        usual_step(&world, "d").await;
    }
    let [last] = &listed(&world).await[..] else {
        panic!()
    };
    assert_eq!((&last.id, last.detected_at), (&first.id, first.detected_at));
    assert!(
        last.score > first.score && last.ended_at.is_some(),
        "{last:?}"
    );
    assert_eq!(world.anomalies(&AnomalyOptions::new()).await.unwrap(), []);
}

#[tokio::test]
async fn a_burst_on_a_quiet_link_is_listed_at_once() {
    let world = World::new(watched()).await;
    for _ in 0..10 {
        world.increment("d", "US", 1.0).await.unwrap();
        pass(&world, DAY).await;
    }
    assert_eq!(listed(&world).await, []);
    for _ in 0..60 {
        world.increment("d", "US", 1.0).await.unwrap();
    }
    assert_eq!(kinds(&world).await, [Spike]);
}

#[tokio::test]
async fn the_clock_alone_finds_a_silence_and_traffic_ends_it() {
    let world = taught().await;
    usual_step(&world, "d").await;
    for _ in 0..4 {
        pass(&world, STEP).await;
    }
    let [silence] = &listed(&world).await[..] else {
        panic!()
    };
    assert_eq!(
        (silence.kind, silence.started_at, silence.ended_at),
        (Silence, START + STEP, None)
    );
    for _ in 0..20 {
        usual_step(&world, "d").await;
    }
    let [ended] = &listed(&world).await[..] else {
        panic!()
    };
    assert_eq!(
        (&ended.id, ended.ended_at),
        (&silence.id, Some(START + 5.0 * STEP))
    );
}

#[tokio::test]
async fn a_drop_and_a_change_of_mix_are_listed_when_their_step_ends() {
    for (events, kind) in [
        ([("US", 15.0), ("DE", 5.0)], Drop),
        ([("US", 10.0), ("JP", 190.0)], Mix),
    ] {
        let world = taught().await;
        for (bin, by) in events {
            world.increment("d", bin, by).await.unwrap();
        }
        pass(&world, STEP).await;
        assert_eq!(listed(&world).await, []);
        pass(&world, 4.0).await;
        assert_eq!(kinds(&world).await, [kind]);
    }
}

#[tokio::test]
async fn a_silence_is_taken_back_when_the_events_were_only_delayed() {
    let world = taught().await;
    pass(&world, 6.0 * STEP).await;
    assert_eq!(kinds(&world).await, [Silence]);
    assert_eq!(send(&world, "d", &traffic(0..6)).await, 0);
    assert_eq!(listed(&world).await, []);
}

#[tokio::test]
async fn an_event_for_a_step_that_was_learned_counts_in_the_distribution_alone() {
    let world = World::new(watched().grace(Some(seconds(60.0)))).await;
    teach(&world, "d").await;
    let total = || async { world.read("d", &ReadOptions::new()).await.unwrap().z };
    let before = (total().await, observed(&world, "d").await);
    let (too_late, straggler) = ((START - 3.0 * STEP, "US", 5.0), (START - 1.0, "US", 2.0));
    assert_eq!(send(&world, "d", &[too_late, straggler]).await, 1);
    world.catch_up().await.unwrap();
    assert_eq!(
        (total().await, observed(&world, "d").await),
        (before.0 + 7.0, before.1 + 2.0)
    );
}

#[tokio::test]
async fn an_idle_watch_leaves_the_queue() {
    let world = World::new(watched()).await;
    world.increment("d", "US", 1.0).await.unwrap();
    assert!(
        world
            .redis
            .keys()
            .iter()
            .any(|key| key.starts_with("ft:q:"))
    );
    pass(&world, 2.0 * STEP).await;
    assert_eq!(world.redis.keys(), ["ft:d:{d}", "ft:w:{d}"]);
}

#[tokio::test]
async fn an_instance_that_was_not_told_of_a_watch_still_feeds_it() {
    let world = World::new(half_life("never")).await;
    world.increment("d", "US", 7.0).await.unwrap();
    world.set_policy("d", watched()).await.unwrap();
    let other = Service::connect(world.config()).await.unwrap();
    let mut batch = other.batch();
    batch.idempotency_key("once").unwrap();
    for name in ["plain", "d", "also plain"] {
        batch.add(name, "US", 2.0).unwrap();
    }
    other.submit(batch.clone()).await.unwrap();
    assert_eq!(other.submit(batch).await.unwrap().repeated, 3);
    other.increment("d", "US", 1.0).await.unwrap();
    assert_eq!(observed(&world, "d").await, 3.0);
    assert_eq!(world.read("d", &ReadOptions::new()).await.unwrap().z, 10.0);
}

#[tokio::test]
async fn a_history_has_every_step_of_its_window_and_forgets_the_rest() {
    let world = World::new(watched().keep_history(seconds(DAY / 2.0))).await;
    let events = traffic(-600..0);
    for some in events.chunks(50) {
        send(&world, "d", some).await;
        world.catch_up().await.unwrap();
    }
    world.increment("d", "US", 1.0).await.unwrap();
    let history = world.history("d", &HistoryOptions::new()).await.unwrap();
    assert_eq!(
        (history.step, history.learning, history.steps.len()),
        (seconds(STEP), false, 145)
    );
    for (step, number) in history.steps.iter().zip(-144..0) {
        let at = START + f64::from(number) * STEP;
        let sent = events
            .iter()
            .filter(|event| (at..at + STEP).contains(&event.0));
        assert_eq!(
            (step.at, step.observed),
            (at, sent.map(|event| event.2).sum())
        );
        assert!(
            step.low < step.expected && step.expected < step.high,
            "{step:?}"
        );
        assert_eq!(step.bins[0].bin, "US");
    }
    let window = HistoryOptions::new()
        .since(START - 100.5 * STEP)
        .until(START - 90.0 * STEP);
    assert_eq!(
        world.history("d", &window).await.unwrap().steps,
        history.steps[43..54]
    );
    // The head, the state, an entry of the journal, and pages of 32 steps.
    assert!(world.redis.command::<usize>(&["HLEN", "ft:w:{d}"]) <= 3 + 144 / 32 + 2);
}

#[tokio::test]
async fn a_quiet_history_shows_its_empty_steps_up_to_now() {
    let world = World::new(watched()).await;
    for _ in 0..3 {
        world.increment("d", "US", 1.0).await.unwrap();
        pass(&world, 40.0 * STEP).await;
    }
    let steps = steps(&world, "d").await;
    let sent = (0..120).map(|n| (START + f64::from(n) * STEP, f64::from(n % 40 == 0)));
    let shown: Vec<_> = steps.iter().map(|step| (step.at, step.observed)).collect();
    assert_eq!(shown, sent.collect::<Vec<_>>());
}

/// Three instances race for every watch, and must end where one instance does alone.
async fn instances_share_the_work(url: String, world: &World) {
    let config = || {
        forgettable::Config::new(&url)
            .redis_timeout(seconds(60.0))
            .clock(world.clock.clone())
    };
    let connecting =
        (0..3).map(|_| Service::connect(config().key_prefix("shared:").default_policy(watched())));
    let instances: Vec<Service> = join_all(connecting)
        .await
        .into_iter()
        .map(Result::unwrap)
        .collect();
    let names: Vec<String> = (0..12).map(|n| format!("link:{n}")).collect();
    let mut events = traffic(-400..-100);
    events.insert(600, (events[600].0, "BR", 5_000.0));
    for (turn, some) in events.chunks(100).enumerate() {
        for name in &names {
            send(&instances[turn % 3], name, some).await;
            send(world, name, some).await;
        }
        join_all(instances.iter().map(Service::catch_up)).await;
    }
    world.clock.advance(5.0);
    for _ in 0..2 {
        join_all(instances.iter().map(Service::catch_up)).await;
    }
    let alone = listed(world).await;
    assert_eq!(alone.len(), names.len());
    // An incident has the id of whichever of its anomalies was found first.
    let mut shared = listed(&instances[0]).await;
    assert!(shared.iter().all(|one| one.incident == shared[0].incident));
    shared
        .iter_mut()
        .for_each(|one| one.incident.clone_from(&alone[0].incident));
    assert_eq!(shared, alone);
    for name in &names {
        assert_eq!(steps(&instances[1], name).await, steps(world, name).await);
        assert!(instances[2].delete(name).await.unwrap());
    }
    assert_eq!(listed(&instances[0]).await, []);
}

#[tokio::test(flavor = "multi_thread")]
async fn instances_share_the_work_on_one_server() {
    let world = World::new(watched()).await;
    instances_share_the_work(world.redis.url(), &world).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn instances_share_the_work_on_a_cluster() {
    let (world, cluster) = (World::new(watched()).await, Cluster::of(3, 0));
    instances_share_the_work(cluster.nodes[0].url(), &world).await;
}

#[tokio::test]
async fn an_anomaly_says_why_it_ended() {
    let world = taught().await;
    world.increment("d", "BR", 3_000.0).await.unwrap();
    let spike = &listed(&world).await[0];
    assert_eq!((spike.ended, spike.unfinished), (None, false));
    for _ in 0..20 {
        usual_step(&world, "d").await;
    }
    assert_eq!(listed(&world).await[0].ended, Some(AnomalyEnd::Recovered));

    let mut rise = traffic(-2_000..-600);
    rise[1_800..].iter_mut().for_each(|event| event.2 *= 5.0);
    send(&world, "rise", &rise).await;
    assert_eq!(listed(&world).await[0].ended, Some(AnomalyEnd::NewNormal));
}
