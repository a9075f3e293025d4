//! What watching costs: an increment, the workers at a steady rate, a listing, and memory.

use std::ops::Range;
use std::time::{Duration, Instant, SystemTime};

use serde_json::json;

use crate::data::{self, MANY, increment, scattered};
use crate::load::{Load, cpu, median};
use crate::support::{Redis, Server};
use crate::{Plan, table};

/// Short, so that a brief run has steps that end. Each event then needs a visit of its own,
/// which is more than under longer steps.
const STEP_SECONDS: u64 = 10;
const STEADY_SECONDS: u64 = 4 * STEP_SECONDS;
pub const TWO_DAYS: u64 = 172_800;
const SENDERS: usize = 24;
/// One distribution in this many has an anomaly when they are listed.
const ANOMALOUS: usize = 1_000;

fn start(step: &str) -> (Redis, Server) {
    let redis = Redis::on_port(&[]);
    let server = Server::on(&redis, &["--redis-timeout=30s", "--watch", step]);
    (redis, server)
}

pub fn info(redis: &Redis, field: &str) -> f64 {
    redis.info(field).parse().unwrap()
}

pub fn wait_for_workers(server: &Server) {
    let mut calm_polls = 0;
    while calm_polls < 10 {
        std::thread::sleep(Duration::from_millis(250));
        let is_calm = server.metric("watch_lag_seconds") < 0.3;
        calm_polls = if is_calm { calm_polls + 1 } else { 0 };
    }
}

/// Gives each distribution a report of `by` events, from so many seconds ago. A report of none
/// starts a watch's learning, which one event would not.
pub fn fill(server: &Server, names: impl Iterator<Item = usize>, ago: u64, by: u8) {
    let at = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() - ago;
    let event = |name| format!(r#"{{"distribution":"d{name}","bin":"bin0","by":{by},"at":{at}}}"#);
    data::send(server, names.map(event));
    wait_for_workers(server);
    // A backfill is visited again once it has ended, and is then idle.
    std::thread::sleep(Duration::from_secs(2));
    wait_for_workers(server);
}

/// The distribution of each event of the steady traffic.
fn steady_names(plan: &Plan) -> impl Iterator<Item = usize> {
    let events = plan.watch_rate * STEADY_SECONDS as usize;
    scattered(plan.distributions)
        .collect::<Vec<_>>()
        .into_iter()
        .cycle()
        .take(events)
}

/// The workers run meanwhile, so their share of the two cores is in the figures.
fn increments(plan: &Plan) {
    table(&[
        "Single increments",
        "plain, a second",
        "watched, a second",
        "× the time",
        "× the CPU of Redis and server",
    ]);
    for names in [1, 1_000, MANY.min(plan.distributions)] {
        let builds = ["none", "5m"].map(|step| {
            let (redis, server) = start(step);
            fill(&server, 0..names, TWO_DAYS, 0);
            let requests =
                scattered(names.max(260)).map(|n| increment(&format!("d{}", n % names), n % 260));
            (Load::new(&server.url, requests), redis, server)
        });
        let measure = |(load, redis, server): &(Load, Redis, Server)| {
            let before: f64 = cpu(redis, server).iter().sum();
            let measured = load.run(plan.seconds);
            wait_for_workers(server);
            let used = cpu(redis, server).iter().sum::<f64>() - before;
            (measured.rate, used / measured.requests)
        };
        let runs: Vec<_> = (0..plan.runs)
            .map(|_| builds.each_ref().map(measure))
            .collect();
        let of_runs = |figure: fn(&[(f64, f64); 2]) -> f64| median(runs.iter().map(figure));
        println!(
            "| over {names} | {:.0} | {:.0} | {:.2} | {:.2} |",
            of_runs(|[plain, _]| plain.0),
            of_runs(|[_, watched]| watched.0),
            of_runs(|[plain, watched]| plain.0 / watched.0),
            of_runs(|[plain, watched]| watched.1 / plain.1),
        );
    }
}

/// Sends a burst, and gives the seconds until it is listed.
fn time_to_list(server: &Server, name: usize) -> f64 {
    let started = Instant::now();
    server
        .post(
            &format!("/v1/distributions/d{name}/increments"),
            json!({"bin": "burst", "by": 500}),
        )
        .ok();
    while server.get(&format!("/v1/anomalies?match=d{name}")).ok()["anomalies"] == json!([]) {
        assert!(
            started.elapsed().as_secs() < 120,
            "the burst on d{name} was not listed"
        );
        std::thread::sleep(Duration::from_millis(50));
    }
    started.elapsed().as_secs_f64()
}

/// Makes some of the names anomalous, and gives the milliseconds of a listing.
fn time_listing(server: &Server, names: Range<usize>) -> f64 {
    let burst = |name| {
        json!({"distribution": format!("d{name}"), "bin": "burst", "by": 500 + name % 997})
            .to_string()
    };
    data::send(server, names.step_by(ANOMALOUS).map(burst));
    wait_for_workers(server);
    median((0..200).map(|_| {
        let started = Instant::now();
        let listed = server.get("/v1/anomalies?limit=20");
        let elapsed = started.elapsed().as_secs_f64();
        assert_ne!(listed.ok()["anomalies"], json!([]));
        1e3 * elapsed
    }))
}

fn steady_traffic(plan: &Plan, redis: &Redis, server: &Server) {
    let names: &[usize] = &steady_names(plan).collect::<Vec<_>>();
    let events = names.len();
    let (started, before, visits) = (
        Instant::now(),
        cpu(redis, server),
        server.metric("watch_visits_total"),
    );
    let (mut lags, mut listings) = (Vec::new(), Vec::new());
    std::thread::scope(|scope| {
        for sender in 0..SENDERS {
            let client = crate::support::Http::new(&server.url);
            scope.spawn(move || {
                for number in (sender..events).step_by(SENDERS) {
                    let due = Duration::from_secs_f64(number as f64 / plan.watch_rate as f64);
                    std::thread::sleep(due.saturating_sub(started.elapsed()));
                    let (_, path, body) = increment(&format!("d{}", names[number]), number % 10);
                    assert_eq!(client.post(&path, body).status, 200);
                }
            });
        }
        while started.elapsed().as_secs() < STEADY_SECONDS {
            listings.push(time_to_list(server, 1 + listings.len()));
            lags.push(server.metric("watch_lag_seconds"));
            // An uneven pause, so that the bursts fall at every moment of a second.
            std::thread::sleep(Duration::from_millis(370));
        }
    });
    let (elapsed, after) = (started.elapsed().as_secs_f64(), cpu(redis, server));
    let most = |values: &[f64]| values.iter().copied().fold(0.0, f64::max);
    println!("| increments a second | {:.0} |", events as f64 / elapsed);
    println!(
        "| visits a second | {:.0} |",
        (server.metric("watch_visits_total") - visits) / elapsed
    );
    println!(
        "| lag, median and longest, s | {:.2}, {:.2} |",
        median(lags.clone()),
        most(&lags)
    );
    println!(
        "| from a burst to its listing, median and longest, s | {:.2}, {:.2} |",
        median(listings.clone()),
        most(&listings)
    );
    let [of_redis, of_server] = [0, 1].map(|process| (after[process] - before[process]) / elapsed);
    println!("| cores used by Redis, and by the server | {of_redis:.2}, {of_server:.2} |");
}

fn scale(plan: &Plan) {
    let (names, tenth) = (plan.distributions, plan.distributions / 10);
    let bytes_each = |(redis, server): &(Redis, Server)| {
        // The first half also pays for what Redis allocates once, such as scripts and buffers.
        let [half, whole] = [0..tenth / 2, tenth / 2..tenth].map(|names| {
            fill(server, names.clone(), TWO_DAYS, 0);
            fill(server, names, TWO_DAYS / 2, 1);
            info(redis, "used_memory")
        });
        (whole - half) / (tenth / 2) as f64
    };
    let watched = start(&format!("{STEP_SECONDS}s"));
    let added = bytes_each(&watched) - bytes_each(&start("none"));
    let (redis, server) = &watched;
    table(&[&format!("{names} watched distributions"), ""]);
    println!("| bytes of `used_memory` that a quiet watch adds | {added:.0} |");

    let among_tenth = time_listing(server, 0..tenth);
    fill(server, tenth..names, TWO_DAYS, 0);
    let among_all = time_listing(server, tenth..names);
    println!(
        "| a listing, × its time at {tenth} | {:.2} ({among_all:.2} ms) |",
        among_all / among_tenth
    );

    // With a second report behind it, the next gives a watch a day to learn and a day to judge.
    fill(
        server,
        steady_names(plan).filter(|name| *name >= tenth),
        TWO_DAYS / 2,
        1,
    );
    // Those that had a burst have more steps open, and stay queued until the hour for stragglers is over.
    while server.metric("watch_queued") > names.div_ceil(ANOMALOUS) as f64 + 1.0 {
        wait_for_workers(server);
    }
    let commands = info(redis, "total_commands_processed");
    std::thread::sleep(Duration::from_secs(3));
    println!(
        "| Redis commands a second when all are idle | {:.0} |",
        (info(redis, "total_commands_processed") - commands) / 3.0
    );
    steady_traffic(plan, redis, server);
}

pub fn run(plan: &Plan) {
    if "increments".contains(&plan.rows) {
        increments(plan);
    }
    if "scale".contains(&plan.rows) {
        scale(plan);
    }
}
