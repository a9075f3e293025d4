//! Eight days of history, and the windows that sum a part of it by bin.

use forgettable::client::Client;
use forgettable::{ErrorKind, HistoryOptions, Service, Window};
use serde_json::{Value, json};

use crate::common::*;
use crate::support::{Api, Redis, START, World, forgettable};

const HOUR: f64 = 3_600.0;

fn between(since: f64, until: f64) -> HistoryOptions {
    HistoryOptions::new().since(since).until(until)
}

#[track_caller]
fn assert_true_to(window: &Window, events: &[Event]) {
    let sent = |bin: Option<&str>| -> f64 {
        let within = events.iter().filter(|(at, name, _)| {
            (window.since..window.until).contains(at) && bin.is_none_or(|bin| bin == *name)
        });
        within.map(|event| event.2).sum()
    };
    assert_eq!(window.observed, sent(None));
    let (mut observed, mut expected) = (window.other.observed, window.other.expected);
    for bin in &window.bins {
        assert!(
            bin.partial || bin.observed == sent(Some(&bin.bin)),
            "{bin:?}"
        );
        observed += bin.observed;
        expected += bin.expected;
    }
    assert_eq!(observed, window.observed);
    assert!((expected - window.expected).abs() < 1e-6, "{window:?}");
}

/// Sends events of the past, and then shows that the source is up to date.
async fn backfill(world: &World, name: &str, events: &[Event]) {
    if !events.is_empty() {
        send(world, name, events).await;
    }
    for _ in 0..3 {
        world.increment(name, "US", 0.0).await.unwrap();
    }
}

async fn all_of(service: &Service, name: &str) -> Vec<forgettable::HistoryStep> {
    let all = HistoryOptions::new().since(0.0);
    service.history(name, &all).await.unwrap().steps
}

#[tokio::test]
async fn eight_days_are_kept_and_any_part_of_them_is_summed_by_country() {
    let world = World::new(watched()).await;
    let mut events = countries(&COUNTRIES, 100_000.0, STEP, START - 9.0 * DAY..START);
    events.retain(|(at, bin, _)| *bin != "AU" || *at < START - HOUR);
    backfill(&world, "d", &events).await;
    let unvisited = all_of(&world, "d").await;
    for day in events.chunk_by(|a, b| (a.0 / DAY).floor() == (b.0 / DAY).floor()) {
        send(&world, "by days", day).await;
        world.catch_up().await.unwrap();
    }
    backfill(&world, "by days", &[]).await;
    pass(&world, 0.0).await;

    let history = all_of(&world, "d").await;
    assert_eq!(history, unvisited);
    assert_eq!(history, all_of(&world, "by days").await);
    assert!(history.is_sorted_by(|a, b| a.at + a.length.as_secs_f64() == b.at));
    let (hours, recent) = history.split_at(7 * 24 - 1);
    assert_eq!(hours[0].at, START - 8.0 * DAY);
    assert!(hours.iter().all(|hour| hour.length == seconds(HOUR)));
    assert!(recent.iter().all(|step| step.length == seconds(STEP)));
    // Whoever does not ask for more gets the steps of the last day, as before there were others.
    assert_eq!(steps(&world, "d").await, recent[recent.len() - 289..]);

    for days in [0.0, 1.0, 7.0] {
        let until = START - days * DAY;
        let window = HistoryOptions::new().until(until);
        let window = world.window("d", &window).await.unwrap();
        assert_true_to(&window, &events);
        assert_eq!((window.since, window.until), (until - HOUR, until));
        assert_eq!((window.bins.len(), window.other.observed), (12, 0.0));
        assert!(window.complete && !window.learning);
        for bin in &window.bins {
            let went_dark = bin.bin == "AU" && days == 0.0;
            assert!(!bin.partial && (bin.observed == 0.0) == went_dark);
            let usual = window.observed * share_of(&bin.bin);
            assert!((bin.expected / usual - 1.0).abs() < 0.25, "{days} {bin:?}");
        }
    }
    let uneven = between(START - 3.0 * DAY - 100.0, START - 700.0);
    let window = world.window("d", &uneven).await.unwrap();
    assert_true_to(&window, &events);
    assert_eq!(window.since, START - 3.0 * DAY - HOUR);
    assert_eq!((window.until, window.complete), (START - 600.0, true));

    let too_long = between(START - 30.0 * DAY, START);
    let window = world.window("d", &too_long).await.unwrap();
    assert_true_to(&window, &events);
    assert_eq!((window.since, window.complete), (hours[0].at, false));
    for since in [START - 8.5 * DAY, START + 1.0] {
        let outside = world.window("d", &between(since, since + HOUR)).await;
        assert_eq!(outside.unwrap_err().kind(), ErrorKind::OutsideHistory);
    }

    let shorter = watched().keep_history(seconds(DAY / 2.0));
    world.set_policy("d", shorter).await.unwrap();
    usual_step(&world, "d").await;
    assert_eq!(all_of(&world, "d").await.len(), 145);
    assert!(world.redis.command::<usize>(&["HLEN", "ft:w:{d}"]) <= 8);
}

#[tokio::test]
async fn of_the_open_step_only_the_part_that_has_passed_is_expected() {
    let world = taught().await;
    for _ in 0..3 {
        usual_step(&world, "d").await;
    }
    let open = HistoryOptions::new().since(START + 3.0 * STEP);
    for quarters in [1.0, 2.0, 3.0] {
        pass(&world, STEP / 4.0).await;
        let window = world.window("d", &open).await.unwrap();
        assert_eq!(window.until, START + (3.0 + quarters / 4.0) * STEP);
        assert_eq!(window.observed, 50.0 * (quarters - 1.0));
        assert!(
            (window.expected / quarters - 50.0).abs() < 3.0,
            "{window:?}"
        );
        assert_eq!((window.bins.len(), window.complete), (3, true));
        world.increment("d", "US", 50.0).await.unwrap();
    }
}

#[tokio::test]
async fn a_quiet_link_is_held_against_its_own_calm_days() {
    let world = World::new(watched()).await;
    let mut events = countries(&COUNTRIES[..3], 20.0, STEP, START - 8.0 * DAY..START);
    events.extend([-3.0 * DAY, -STEP].map(|ago| (START + ago, "bot", 3_000.0)));
    events.retain(|(at, bin, _)| *bin != "US" || *at < START - DAY);
    backfill(&world, "d", &events).await;
    let options = between(START - DAY, START);
    let window = world.window("d", &options).await.unwrap();
    assert_true_to(&window, &events);
    let bin = |name| window.bins.iter().find(|bin| bin.bin == name).unwrap();
    assert_eq!((bin("bot").observed, bin("bot").expected), (3_000.0, 0.0));
    assert_eq!(bin("US").observed, 0.0);
    // Its share is 6/11, and 140 events tell that to within 0.13 at three standard errors.
    assert!((bin("US").expected / window.expected - 6.0 / 11.0).abs() < 0.13);
    assert!(window.other.expected < 0.01, "{window:?}");
}

#[tokio::test]
async fn among_many_bins_a_count_is_true_or_says_that_it_may_be_short() {
    let world = World::new(watched()).await;
    let name = |number| &*format!("referrer {number}").leak();
    let names: Vec<&str> = (0..60).map(name).collect();
    let mut events = countries(&names, 100_000.0, STEP, START - 2.0 * DAY..START);
    events.push((START - 2.0 * STEP, "bot", 50_000.0));
    backfill(&world, "d", &events).await;
    for span in [HOUR, 2.0 * DAY] {
        let options = between(START - span, START);
        let window = world.window("d", &options).await.unwrap();
        assert_true_to(&window, &events);
        let partial = window.bins.iter().filter(|bin| bin.partial);
        let partial: Vec<_> = partial.map(|bin| (&*bin.bin, bin.observed)).collect();
        assert_eq!(partial, [("bot", 50_000.0)]);
        assert!(window.bins.len() > 8 && window.other.observed > 0.0);
    }
}

#[tokio::test]
async fn an_erased_name_leaves_the_coarse_rows_and_its_events_stay_in_other() {
    let world = World::new(watched()).await;
    let names = ["US", "ann@example.com", "DE", "JP"];
    let events = countries(&names, 100_000.0, STEP, START - 5.0 * DAY..START);
    backfill(&world, "d", &events).await;
    pass(&world, 0.0).await;
    let all = between(START - 5.0 * DAY, START);
    let before = world.window("d", &all).await.unwrap();
    assert!(world.delete_bin("d", names[1]).await.unwrap());
    assert_eq!(world.redis.keys_with(names[1]), [""; 0]);
    for _ in 0..60 {
        usual_step(&world, "d").await;
    }
    let after = world.window("d", &all).await.unwrap();
    assert_true_to(&after, &events);
    assert_eq!(after.bins.len(), 3);
    assert_eq!(after.other.observed, before.bins[1].observed);
    assert!((after.other.expected / before.bins[1].expected - 1.0).abs() < 0.01);
}

#[test]
fn the_route_the_client_the_command_and_an_import_give_the_same_window() {
    let api = Api::start_with(
        Redis::start(),
        |config| config.default_policy(watched()),
        Default::default(),
    );
    let events = countries(&COUNTRIES, 5_000.0, STEP, START - 4.0 * DAY..START);
    let event = |(at, bin, by): &Event| forgettable::client::Event::new("d", *bin).by(*by).at(*at);
    let client = Client::new(&api.url);
    client.submit(events.iter().map(event)).unwrap();
    let path = "/v1/distributions/d/window";
    let answer = api.get(&format!("{path}?since=3d&until=2h")).ok();
    let options = HistoryOptions::new().within(seconds(3.0 * DAY));
    let window = client.window("d", &options.until_ago(seconds(2.0 * HOUR)));
    assert_true_to(window.as_ref().unwrap(), &events);
    assert_eq!(json!(window.unwrap()), answer);

    let run = |more: &[&str]| {
        let mut command = forgettable();
        command.args(["window", "d", "--since=3d", "--until=2h", "--url", &api.url]);
        String::from_utf8(command.args(more).output().unwrap().stdout).unwrap()
    };
    let printed: Value = serde_json::from_str(&run(&["--json"])).unwrap();
    assert_eq!(printed, answer);
    let table = run(&[]);
    let first = table.lines().nth(2).unwrap().split_whitespace().take(2);
    let count = answer["bins"][0]["observed"].to_string();
    assert_eq!(Vec::from_iter(first), ["US", &count], "{table}");

    let copy = Api::start();
    copy.post("/v1/import", api.get("/v1/export").text).ok();
    for route in ["window?since=3d&until=2h", "history?since=0&until=1h"] {
        let path = format!("/v1/distributions/d/{route}");
        assert_eq!(copy.get(&path).ok(), api.get(&path).ok());
    }

    api.get(&format!("{path}?until=5d"))
        .refused(404, "outside_history", "2025-12-31T09:00:00Z");
    api.get(&format!("{path}?since=1h&until=2h"))
        .refused(400, "invalid_input", "before until");
    api.get("/v1/distributions/none/window")
        .refused(404, "not_found", "none");
}
