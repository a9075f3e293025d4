//! The Rust client's buffered counter, through a proxy that spoils requests.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use forgettable::client::{Client, Counter, CounterOptions, DropReason, Dropped, Event};
use forgettable::{Feedback, Item, ReadOptions};
use serde_json::Value;

use crate::support::http_proxy::{Fault, Proxy};
use crate::support::world::half_life;
use crate::support::{Api, Redis, START, wait_until};

/// The limit is for a hang, not for speed.
const PATIENCE: Duration = Duration::from_secs(120);
const AWAY: Fault = Fault::Refuse("unavailable");

type Drops = Arc<Mutex<Vec<Dropped>>>;

fn start() -> Api {
    let configure = |config: forgettable::Config| config.default_policy(half_life("never"));
    Api::start_with(Redis::start(), configure, Default::default())
}

/// Options under which only a full batch or a flush sends anything.
fn patient() -> CounterOptions {
    (CounterOptions::new().interval(Duration::MAX)).close_timeout(PATIENCE)
}

fn counter(client: Client, options: CounterOptions) -> (Counter, Drops) {
    let drops = Drops::default();
    let seen = Arc::clone(&drops);
    let options = options.on_drop(move |dropped| seen.lock().unwrap().push(dropped.clone()));
    (client.counter(options).unwrap(), drops)
}

/// The reason for each dropped event.
fn reasons(drops: &Drops) -> Vec<DropReason> {
    let drops = drops.lock().unwrap();
    let each = |dropped: &Dropped| vec![dropped.reason; dropped.events.len()];
    drops.iter().flat_map(each).collect()
}

fn total(api: &Api, name: &str) -> f64 {
    let reads = Client::new(&api.url).snapshot(&[name], &ReadOptions::new());
    reads.unwrap()[0].z
}

fn events_in(body: &[u8]) -> Vec<Value> {
    let events = serde_json::Deserializer::from_slice(body).into_iter();
    events.map(Result::unwrap).collect()
}

#[test]
fn events_of_many_threads_count_once_through_lost_answers() {
    let api = start();
    let faults = &[
        Fault::DropAnswer,
        AWAY,
        Fault::None,
        Fault::DropAnswer,
        Fault::Refuse("outcome_unknown"),
        Fault::None,
    ];
    let proxy = Proxy::start(&api.url, faults);
    let (counter, _) = counter(Client::new(&proxy.url), patient());
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..6_000).for_each(|_| counter.increment("d", "US", 1.0)));
        }
    });
    let totals = counter.close();
    assert_eq!(
        (totals.accepted, totals.dropped, totals.pending),
        (24_000, 0, 0)
    );
    assert_eq!(total(&api, "d"), 24_000.0);
    assert_eq!(proxy.posts().len(), 3 + 4);
}

#[test]
fn feedback_for_several_catalogs_counts_once_beside_increments() {
    let (api, catalogs) = (start(), ["a/b", ".."]);
    let client = Client::new(&api.url);
    for catalog in catalogs {
        client.replace_catalog(catalog, &[Item::new("v")]).unwrap();
    }
    let faults = const { &[[Fault::DropAnswer, Fault::None]; 3] };
    let proxy = Proxy::start(&api.url, faults.as_flattened());
    let (counter, drops) = counter(Client::new(&proxy.url), patient());
    for viewer in 0..30 {
        counter.feedback("a/b", Feedback::click("v").viewer(viewer.to_string()));
        counter.feedback("..", Feedback::click("v").by(2.0));
        counter.increment("d", "US", 1.0);
    }
    assert!(counter.flush(PATIENCE));
    counter.feedback("none", Feedback::click("v"));
    assert_eq!((counter.close().accepted, total(&api, "d")), (90, 30.0));
    let clicks = catalogs.map(|catalog| client.item(catalog, "v").unwrap().clicks.round());
    assert_eq!(clicks, [30.0, 60.0]);
    let catalog = drops.lock().unwrap()[0].catalog.clone();
    assert_eq!(catalog.as_deref(), Some("none"));
    assert_eq!(reasons(&drops), [DropReason::Refused]);
}

#[test]
fn events_go_after_the_interval_and_when_the_counter_is_dropped() {
    let api = start();
    let client = Client::new(&api.url);
    let prompt = client.counter(patient().interval(Duration::from_millis(10)));
    let prompt = prompt.unwrap();
    for count in [1.0, 2.0] {
        prompt.increment("soon", "US", 1.0);
        wait_until("it is sent", || total(&api, "soon") == count);
    }
    let patient = client.counter(patient()).unwrap();
    patient.increment("late", "US", 1.0);
    assert_eq!((patient.totals().pending, total(&api, "late")), (1, 0.0));
    drop(patient);
    assert_eq!(total(&api, "late"), 1.0);
}

#[test]
fn events_keep_their_order_actors_and_times_by_the_servers_clock() {
    let api = start();
    let proxy = Proxy::start(&api.url, &[Fault::TooLarge, Fault::None]);
    let (counter, _) = counter(Client::new(&proxy.url), patient());
    counter.add(Event::new("d", "old").at(START - 9_000.0));
    (0..50).for_each(|actor| counter.add(Event::new("d", "}").actor(actor.to_string())));
    assert_eq!(counter.close().accepted, 51);

    let posts = proxy.posts();
    let events = Vec::from_iter(posts[1..].iter().flat_map(|post| events_in(&post.body)));
    assert!(posts.len() > 2 && events == events_in(&posts[0].body));
    let times = Vec::from_iter(events.iter().map(|event| event["at"].as_f64().unwrap()));
    assert!(times.is_sorted() && times[0] == START - 9_000.0 && times[1] < times[50]);
    // The server's clock stands at START, far from this machine's.
    assert!((times[1] - START).abs() < PATIENCE.as_secs_f64());
    let actors = events[1..]
        .iter()
        .map(|event| event["actor"].as_str().unwrap());
    assert!(actors.eq((0..50).map(|actor| actor.to_string())));
}

#[test]
fn times_can_be_left_to_the_server() {
    let api = start();
    let proxy = Proxy::start(&api.url, &[Fault::None]);
    let (counter, _) = counter(Client::new(&proxy.url), patient().add_times(false));
    counter.increment("d", "US", 1.0);
    assert_eq!(counter.close().accepted, 1);
    assert_eq!(events_in(&proxy.posts()[0].body)[0].get("at"), None);
}

#[test]
fn in_an_outage_memory_is_bounded_and_every_event_is_reported() {
    let api = start();
    let proxy = Proxy::start(&api.url, &[AWAY]);
    let options = patient().capacity_bytes(10_000);
    let (counter, drops) = counter(
        Client::new(&proxy.url),
        options.close_timeout(Duration::ZERO),
    );
    (0..1_000).for_each(|bin| counter.increment("d", &bin.to_string(), 1.0));
    // Dropped events get their times by the server's clock, which is read before the first batch.
    wait_until("a batch is sent", || !proxy.posts().is_empty());
    assert!(!counter.flush(Duration::from_millis(50)));
    let held = counter.totals().pending as usize;
    assert!((50..250).contains(&held), "{held}");
    assert_eq!(reasons(&drops), vec![DropReason::Full; 1_000 - held]);

    let totals = counter.close();
    assert_eq!(
        (totals.accepted, totals.dropped, totals.pending),
        (0, 1_000, 0)
    );
    let lines: String = (drops.lock().unwrap().iter())
        .flat_map(|dropped| dropped.events.clone())
        .collect();
    assert_eq!(api.post("/v1/increments", lines).ok()["accepted"], 1_000);
    assert_eq!(api.get("/v1/distributions/d").ok()["bin_count"], 1_000);

    counter.increment("d", "US", 1.0);
    assert_eq!(reasons(&drops)[1_000..], [DropReason::Closed]);
}

#[test]
fn a_counter_that_waits_loses_nothing_in_an_outage_longer_than_the_retries() {
    let api = start();
    let proxy = Proxy::start(&api.url, &[AWAY, AWAY, Fault::None]);
    let options = patient().capacity_bytes(10_000).wait_when_full(true);
    let (counter, _) = counter(Client::new(&proxy.url).retry_for(Duration::ZERO), options);
    (0..1_000).for_each(|_| counter.increment("d", "US", 1.0));
    assert_eq!(
        (counter.close().accepted, total(&api, "d")),
        (1_000, 1_000.0)
    );
}

#[test]
fn a_batch_in_doubt_is_never_sent_under_a_new_key() {
    let api = start();
    let proxy = Proxy::start(&api.url, &[Fault::DropAnswer, Fault::None]);
    let (counter, drops) = counter(Client::new(&proxy.url).retry_for(Duration::ZERO), patient());
    for _ in 0..2 {
        counter.increment("d", "US", 1.0);
        assert!(counter.flush(PATIENCE));
    }
    assert_eq!(reasons(&drops), [DropReason::InDoubt]);
    assert_eq!((counter.close().accepted, total(&api, "d")), (1, 2.0));
}

#[test]
fn closing_tells_a_batch_in_doubt_from_those_never_sent() {
    let api = start();
    let proxy = Proxy::start(&api.url, &[Fault::DropAnswer]);
    let options = patient().close_timeout(Duration::ZERO);
    let (counter, drops) = counter(Client::new(&proxy.url), options);
    counter.increment("d", "US", 1.0);
    counter.flush(Duration::ZERO);
    wait_until("it is counted", || total(&api, "d") == 1.0);
    counter.increment("d", "JP", 1.0);
    counter.close();
    assert_eq!(reasons(&drops), [DropReason::InDoubt, DropReason::Closed]);
}

#[test]
fn a_bad_event_or_distribution_costs_no_other() {
    let api = start();
    api.redis.run("SET ft:d:{d3} theirs");
    let (counter, drops) = counter(Client::new(&api.url), patient());
    counter.increment("d0", "US", f64::NAN);
    counter.increment("d0", &"x".repeat(100_000), 1.0);
    counter.increment("d0", "", 1.0);
    (0..20).for_each(|event| counter.increment(&format!("d{}", event % 10), "US", 1.0));
    assert_eq!(counter.close().accepted, 18);
    let (invalid, refused) = (DropReason::Invalid, DropReason::Refused);
    assert_eq!(
        reasons(&drops),
        [invalid, invalid, invalid, refused, refused]
    );
    assert!(drops.lock().unwrap()[2].message.contains("bin is empty"));
    assert_eq!((total(&api, "d0"), total(&api, "d9")), (2.0, 2.0));
}

#[test]
fn a_panic_in_the_report_stops_nothing() {
    let api = start();
    let options = patient().on_drop(|_| panic!("on purpose"));
    let counter = Client::new(&api.url).counter(options).unwrap();
    counter.increment("d", "", 1.0);
    assert!(counter.flush(PATIENCE));
    counter.increment("d", "US", 1.0);
    assert_eq!(counter.close().accepted, 1);
}

#[test]
fn with_no_settings_a_swallowed_batch_is_sent_again_under_its_key() {
    let api = start();
    let proxy = Proxy::start(&api.url, &[Fault::Swallow, Fault::None]);
    let (counter, _) = counter(Client::new(&proxy.url), CounterOptions::new());
    counter.increment("d", "US", 1.0);
    wait_until("the first is counted", || total(&api, "d") == 1.0);
    // These come while a request is under way, so they go together.
    (0..49).for_each(|_| counter.increment("d", "US", 1.0));
    wait_until("all are sent unasked", || counter.totals().accepted == 50);
    let mut posts = proxy.posts();
    assert_eq!(posts[0], posts[1]);
    posts.dedup();
    assert_eq!((posts.len(), total(&api, "d")), (2, 50.0));
}

#[test]
fn a_count_of_0_is_accepted() {
    let api = start();
    let client = Client::new(&api.url);
    let events = [0.0, 3.0].map(|by| Event::new("d", "US").by(by));
    assert_eq!(client.submit(events).unwrap().accepted, 2);
    let (counter, _) = counter(client, patient());
    counter.increment("d", "US", 0.0);
    assert_eq!((counter.close().accepted, total(&api, "d")), (1, 3.0));
}
