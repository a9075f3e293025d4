//! Anomalies of one cause are one incident, whose sums follow them.

use forgettable::{AnomalyEnd, AnomalyKind, AnomalyOptions, Incident, Service};

use crate::common::*;
use crate::support::World;

async fn world_of(names: &[&str]) -> World {
    let world = World::new(watched()).await;
    for name in names {
        teach(&world, name).await;
    }
    world
}

async fn usual_steps(world: &World, names: &[&str], count: usize) {
    for _ in 0..count {
        for name in names {
            count_usual(world, name).await;
        }
        pass(world, STEP).await;
    }
}

/// Each incident says what its anomalies add up to.
async fn assert_sums(service: &Service) {
    let anomalies = listed(service).await;
    let mut members = 0;
    for incident in incidents(service).await {
        let options = AnomalyOptions::new().incident(&incident.id).limit(10_000);
        let own = service.anomaly_list(&options).await.unwrap();
        members += own.total;
        let own = own.anomalies;
        let names = std::collections::BTreeSet::from_iter(own.iter().map(|one| &one.distribution));
        assert_eq!(incident.distributions, names.len() as u64);
        let observed: f64 = own.iter().map(|one| one.observed).sum();
        let expected: f64 = own.iter().map(|one| one.expected).sum();
        assert!((incident.observed - observed).abs() + (incident.expected - expected).abs() < 0.01);
        assert_eq!(incident.anomalies, own[..own.len().min(5)]);
        let has_ended = own.iter().all(|one| one.ended_at.is_some());
        assert_eq!(incident.ended_at.is_some(), has_ended);
    }
    assert_eq!(members, anomalies.len());
}

fn shape(incident: &Incident) -> (AnomalyKind, u64, &str) {
    (incident.kind, incident.distributions, &incident.names)
}

#[tokio::test]
async fn three_causes_at_one_moment_are_three_incidents() {
    let links = Vec::from_iter((0..12).map(|number| format!("link:{number}")));
    let links = Vec::from_iter(links.iter().map(String::as_str));
    let world = world_of(&[&links[..], &["checkout"]].concat()).await;
    for (number, link) in links.iter().enumerate() {
        let bin = if number < 9 { "BR" } else { "DE" };
        let by = 3_000.0 + number as f64;
        world.increment(link, bin, by).await.unwrap();
        // The incident takes its members as they come.
        world.catch_up().await.unwrap();
    }
    usual_steps(&world, &links, 3).await;
    let found = incidents(&world).await;
    assert_eq!(
        Vec::from_iter(found.iter().map(shape)),
        [
            (AnomalyKind::Spike, 9, "link:*"),
            (AnomalyKind::Spike, 3, "link:*"),
            (AnomalyKind::Silence, 1, "checkout"),
        ]
    );
    assert_eq!([&found[0].bins[0].bin, &found[1].bins[0].bin], ["BR", "DE"]);
    assert_eq!(found[0].bins[0].observed, 27_036.0);
    assert_sums(&world).await;

    usual_steps(&world, &links, 4).await;
    let list = world
        .incidents(&AnomalyOptions::new().limit(1))
        .await
        .unwrap();
    assert_eq!(
        (list.total, list.under_way, list.incidents.len()),
        (3, 1, 1)
    );
    assert_eq!(list.incidents[0].ended, Some(AnomalyEnd::Recovered));
    let of_bin = AnomalyOptions::new().bin("BR").limit(2);
    let of_bin = world.anomaly_list(&of_bin).await.unwrap();
    assert_eq!((of_bin.total, of_bin.anomalies.len()), (9, 2));
    assert_sums(&world).await;
}

#[tokio::test]
async fn an_outage_of_several_families_is_one_incident_and_a_later_death_is_another() {
    let names = ["site", "customer:1", "link:1", "link:2", "link:3"];
    let world = world_of(&names).await;
    usual_steps(&world, &names, 2).await;
    usual_steps(&world, &[], 4).await;
    usual_steps(&world, &names, 12).await;
    usual_steps(&world, &names[..4], 4).await;
    let found = incidents(&world).await;
    assert_eq!(
        Vec::from_iter(found.iter().map(shape)),
        [
            (AnomalyKind::Silence, 5, "*"),
            (AnomalyKind::Silence, 1, "link:3")
        ]
    );
    let mut families = found[0].families.clone();
    families.sort();
    assert_eq!(families, ["customer:1", "link:*", "site"]);
    assert_sums(&world).await;
}

#[tokio::test]
async fn a_pattern_sees_only_its_own_part_of_an_incident() {
    let names = ["link:a:1", "link:a:2", "link:b:1", "site"];
    let world = world_of(&names).await;
    for (name, by) in names.iter().zip([1_000.0, 2_000.0, 4_000.0, 8_000.0]) {
        world.increment(name, "BR", by).await.unwrap();
    }
    let whole = incidents(&world).await.remove(0);
    for (glob, names, observed) in [
        ("*", "*", 15_000.0),
        ("link:*", "link:*", 7_000.0),
        ("link:a:*", "link:a:*", 3_000.0),
        ("*:1", "link:*:1", 5_000.0),
        ("link:?:2", "link:a:2", 2_000.0),
        ("site", "site", 8_000.0),
    ] {
        let list = world.incidents(&AnomalyOptions::new().matching(glob)).await;
        let [part] = &list.unwrap().incidents[..] else {
            panic!("{glob}")
        };
        assert_eq!((&part.id, &*part.names), (&whole.id, names), "{glob}");
        assert_eq!(part.bins[0].observed, observed, "{glob}");
        assert_eq!(part.anomalies.len() as u64, part.distributions);
    }
    let none = AnomalyOptions::new().matching("link:c*");
    assert_eq!(world.incidents(&none).await.unwrap().total, 0);
}

#[tokio::test]
async fn deleted_distributions_leave_their_incident_and_the_last_takes_it_along() {
    let names = Vec::from_iter((0..12).map(|number| format!("link:n{number}")));
    let names = Vec::from_iter(names.iter().map(String::as_str));
    let world = world_of(&names).await;
    for (number, name) in names.iter().enumerate() {
        let by = 20_000.0 - 1_000.0 * number as f64;
        world.increment(name, "BR", by).await.unwrap();
    }
    world.catch_up().await.unwrap();
    for (number, name) in names.iter().enumerate() {
        assert_eq!(incidents(&world).await[0].distributions, 12 - number as u64);
        assert_sums(&world).await;
        world.delete(name).await.unwrap();
    }
    assert_eq!(incidents(&world).await, []);
    assert_eq!(world.redis.keys_with("link:n"), [""; 0]);
    assert!(
        !world
            .redis
            .keys()
            .iter()
            .any(|key| key.contains("anomalies"))
    );
}

#[tokio::test]
async fn instances_that_find_anomalies_at_once_agree_on_one_incident() {
    let names = Vec::from_iter((0..60).map(|number| format!("link:{number}")));
    let names = Vec::from_iter(names.iter().map(String::as_str));
    let world = world_of(&names).await;
    let other = Service::connect(world.config()).await.unwrap();
    for names in names.chunks(6) {
        let (one, two) = names.split_at(3);
        let spike = async |service: &Service, names: &[&str]| {
            for name in names {
                service.increment(name, "BR", 3_000.0).await.unwrap();
                service.catch_up().await.unwrap();
            }
        };
        tokio::join!(spike(&world, one), spike(&other, two));
    }
    other.catch_up().await.unwrap();
    let found = incidents(&world).await;
    assert_eq!(
        Vec::from_iter(found.iter().map(shape)),
        [(AnomalyKind::Spike, 60, "link:*")]
    );
    assert_sums(&other).await;
}

#[tokio::test]
async fn a_larger_spike_is_queued_ahead_of_a_storm_that_came_before_it() {
    let mut world = World::new(watched()).await;
    start_instance(&mut world).await;
    let names = Vec::from_iter((0..100).map(|number| format!("link:{number}")));
    for name in names.iter().map(String::as_str).chain(["checkout"]) {
        send(&world, name, &[(world.clock.now() - DAY, "US", 0.0)]).await;
        world.increment(name, "US", 1.0).await.unwrap();
    }
    world.catch_up().await.unwrap();
    for name in &names {
        world.increment(name, "BR", 500.0).await.unwrap();
    }
    world.clock.advance(5.0);
    // No one of its increments is larger than those of the storm.
    for _ in 0..10 {
        world.increment("checkout", "error", 500.0).await.unwrap();
    }
    let queues = (0..16).map(|number| format!("ft:q:{{{number}}}"));
    let entries = queues.map(|key| {
        world
            .redis
            .command::<Vec<String>>(&["ZRANGE", &key, "0", "-1"])
    });
    let own = entries
        .into_iter()
        .find(|all| all.iter().any(|entry| entry.contains("checkout")))
        .unwrap();
    assert!(own.len() > 1 && own[0].contains("checkout"), "{own:?}");
}
