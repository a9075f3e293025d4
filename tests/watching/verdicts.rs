//! A verdict stays on its incident, and teaches the watches.

use forgettable::{AnomalyEnd, AnomalyKind, ErrorKind, Incident, Verdict};

use crate::common::*;
use crate::support::World;

async fn usual_steps(world: &World, count: usize) {
    for _ in 0..count {
        usual_step(world, "d").await;
    }
}

async fn latest(world: &World) -> Incident {
    let id = listed(world).await.pop().unwrap().incident;
    world.incident(&id).await.unwrap()
}

async fn judge_latest(world: &World, verdict: Verdict) -> Incident {
    let id = latest(world).await.id;
    world.give_verdict(&id, verdict, None).await.unwrap()
}

#[tokio::test]
async fn seen_is_shown_to_the_next_person_and_ends_nothing() {
    let world = taught().await;
    pass(&world, 3.0 * STEP).await;
    let id = latest(&world).await.id;
    let giving = world.give_verdict(&id, Verdict::Seen, Some("on it"));
    giving.await.unwrap();
    pass(&world, 3.0 * STEP).await;
    let incident = latest(&world).await;
    assert_eq!(
        (
            incident.verdict,
            incident.comment.as_deref(),
            incident.ended_at
        ),
        (Some(Verdict::Seen), Some("on it"), None)
    );
    let again = world.give_verdict(&id, Verdict::Real, None).await.unwrap();
    assert_eq!(again.comment, incident.comment);
    for missing in ["0123456789abcdef", "!", ""] {
        let error = world
            .give_verdict(missing, Verdict::Seen, None)
            .await
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NotFound);
    }
}

#[tokio::test]
async fn an_expected_spike_ends_and_its_like_is_normal_but_not_a_larger_one_or_another_bin() {
    // The verdict may come while the spike's step is open, or once that has been learned.
    for steps_before_verdict in [0, 12] {
        let world = taught().await;
        world.increment("d", "US", 1_000.0).await.unwrap();
        usual_steps(&world, steps_before_verdict).await;
        let judged = judge_latest(&world, Verdict::Expected).await;
        assert!(judged.ended_at.is_some());
        usual_steps(&world, 24).await;
        assert_eq!(latest(&world).await, judged);

        for (bin, by, anomalies) in [("US", 1_100.0, 1), ("JP", 900.0, 2), ("US", 8_000.0, 3)] {
            world.increment("d", bin, by).await.unwrap();
            usual_steps(&world, 24).await;
            assert_eq!(listed(&world).await.len(), anomalies, "{bin} {by}");
        }
        assert!(
            !world
                .redis
                .keys()
                .iter()
                .any(|key| key.ends_with("rulings"))
        );
    }
}

#[tokio::test]
async fn a_silence_that_is_called_expected_stays_ended() {
    let world = taught().await;
    pass(&world, 6.0 * STEP).await;
    let judged = judge_latest(&world, Verdict::Expected).await;
    assert_eq!(judged.ended, Some(AnomalyEnd::NewNormal));
    for _ in 0..12 {
        pass(&world, DAY / 4.0).await;
    }
    assert_eq!(incidents(&world).await, [judged]);
}

#[tokio::test]
async fn expected_maintenance_excuses_another_as_brief_but_not_a_long_outage() {
    let world = taught().await;
    for (steps, anomalies) in [(2.0, 1), (2.0, 1), (12.0, 2)] {
        pass(&world, steps * STEP).await;
        usual_steps(&world, 24).await;
        assert_eq!(listed(&world).await.len(), anomalies);
        judge_latest(&world, Verdict::Expected).await;
    }
}

#[tokio::test]
async fn after_a_lasting_fall_is_called_expected_an_outage_is_still_found() {
    let world = taught().await;
    let halved_steps = async |count: usize| {
        for _ in 0..count {
            for (bin, mean) in USUAL {
                world.increment("d", bin, mean / 2.0).await.unwrap();
            }
            pass(&world, STEP).await;
        }
    };
    halved_steps(12).await;
    judge_latest(&world, Verdict::Expected).await;
    halved_steps(200).await;
    assert_eq!(kinds(&world).await, [AnomalyKind::Drop]);
    pass(&world, 3.0 * STEP).await;
    assert_eq!(
        kinds(&world).await,
        [AnomalyKind::Drop, AnomalyKind::Silence]
    );
}

#[tokio::test]
async fn what_was_called_real_is_reported_however_often_it_comes() {
    let found = async |verdict: Verdict| {
        let world = taught().await;
        for burst in 0..25 {
            world.increment("d", "US", 600.0).await.unwrap();
            usual_steps(&world, 8).await;
            if burst == 0 {
                judge_latest(&world, verdict).await;
            }
        }
        listed(&world).await.len()
    };
    assert_eq!(found(Verdict::Real).await, 25);
    // Without that, so many are soon taken for noise.
    assert!(found(Verdict::Seen).await < 15);
}
