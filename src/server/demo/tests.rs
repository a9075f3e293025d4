//! The demo at other times than the present. `tests/api/demo.rs` has its first minute.

use std::collections::BTreeSet;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::traffic::{DAY, Fault, Source};
use super::*;
use crate::server::private_redis::PrivateRedis;
use crate::service::config::Config;
use crate::time::ManualClock;
use crate::watch::detector::{AnomalyKind, Detector, Report, Step, step_index};
use crate::watch::service::{AnomalyOptions, HistoryOptions};

const START: f64 = 1_800_000_003.5;

fn planted(source: &Source) -> Option<AnomalyKind> {
    source.fault.as_ref().map(|(fault, _)| match fault {
        Fault::Spike => AnomalyKind::Spike,
        Fault::Drop => AnomalyKind::Drop,
        Fault::Silence => AnomalyKind::Silence,
        Fault::Mix => AnomalyKind::Mix,
    })
}

async fn on_a_private_redis(test: impl AsyncFnOnce(Service, ManualClock)) {
    let dir = TempDir::new().unwrap();
    let clock = ManualClock::new(START);
    let redis = PrivateRedis::start(Some(dir.path()), None).await.unwrap();
    let config = Config::new(redis.url()).clock(clock.clone());
    test(Service::connect(config).await.unwrap(), clock).await;
    redis.stop().await.unwrap();
}

#[test]
fn whenever_it_starts_the_site_has_its_planted_faults_and_no_others() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(SEED);
    // These starts go round the clock and round the week together.
    for origin in (0..8).map(|turn| START + f64::from(turn) * DAY * 9.0 / 8.0) {
        for source in watched::site(origin) {
            let length = Duration::from_secs_f64(source.step);
            let mut detector = Detector::new(length);
            let mut report = Report::without_rows();
            let end = step_index(origin, length) as f64 * source.step;
            let events = source.events(source.born..end, &mut rng);
            for events in events.chunk_by(|a, b| a.at == b.at) {
                let mut step = Step::new(step_index(events[0].at, length));
                for event in events {
                    step.add(length, event.at, event.bin, event.by);
                }
                detector.close(source.name, &step, &mut report);
            }
            let found: Vec<_> = report.anomalies.iter().map(|found| found.kind).collect();
            let wanted = Vec::from_iter(planted(&source));
            assert_eq!(found, wanted, "{} at {origin}", source.name);
        }
    }
}

/// A link starts afresh at each launch, so once all have been launched again, every later round is
/// like this one.
#[tokio::test]
async fn one_link_is_always_learning_and_another_has_its_fault() {
    on_a_private_redis(async |service, clock| {
        let links = Vec::from_iter(watched::links(START));
        let mut rng = service.counts.seeds.rng(Some(SEED));
        watched::backfill(&service, &links, START, &mut rng)
            .await
            .unwrap();
        let mut faults = BTreeSet::new();
        let mut learners = BTreeSet::new();
        for _ in 0..80 {
            let from = clock.now();
            clock.advance(45.0);
            watched::advance(&service, &links, &(from..clock.now()), &mut rng)
                .await
                .unwrap();
            service.catch_up().await.unwrap();
            let listed = service.anomalies(&AnomalyOptions::new()).await.unwrap();
            let under_way = Vec::from_iter(listed.iter().filter(|one| one.ended_at.is_none()));
            assert!(
                !under_way.is_empty(),
                "{} s after the start",
                clock.now() - START
            );
            for anomaly in under_way {
                let link = links
                    .iter()
                    .find(|link| link.name == anomaly.distribution)
                    .unwrap();
                assert_eq!(Some(anomaly.kind), planted(link), "{anomaly:?}");
                faults.insert((link.name, link.launched_by(clock.now()) as i64));
            }
            let by_launch = |link: &&Source| link.launched_by(clock.now()) as i64;
            let youngest = links.iter().max_by_key(by_launch).unwrap().name;
            let history = service.history(youngest, &HistoryOptions::new()).await;
            assert!(history.unwrap().learning, "{youngest}");
            learners.insert(youngest);
        }
        // An hour holds twelve turns, and the end of the fault before them.
        assert_eq!((faults.len(), learners.len()), (13, links.len()));
    })
    .await;
}

#[tokio::test]
async fn after_a_suspend_it_starts_afresh() {
    on_a_private_redis(async |service, clock| {
        let mut rng = service.counts.seeds.rng(Some(SEED));
        let mut run = Run::begin(&service, &mut rng).await.unwrap();
        clock.advance(DAY);
        run.advance(&service, &mut rng).await.unwrap();
        service.catch_up().await.unwrap();

        let of_visits = AnomalyOptions::new().since(0.0).matching("*:visits");
        let [spike] = &service.anomalies(&of_visits).await.unwrap()[..] else {
            panic!("there should be one anomaly");
        };
        assert_eq!((spike.kind, spike.ended_at), (AnomalyKind::Spike, None));
        assert!(spike.started_at > clock.now() - 3_600.0);
    })
    .await;
}
