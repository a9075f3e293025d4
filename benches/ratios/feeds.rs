//! Feeds: their speed, and what changing catalogs, heavy viewers and large values do to them.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::data::{self, get, increment, scattered};
use crate::fairness::longest_call_ms;
use crate::load::{Load, Measured, bare, median};
use crate::support::{Http, Redis, Server};
use crate::{Plan, start, table};

const VIEWERS: usize = 20_000;
const MILLION: &str = "/v1/catalogs/million";
const MILLION_FEED: &str = "/v1/catalogs/million/feed?distribution=taste";
/// How many items a heavy viewer has been served when the measuring starts.
const HEAVY: usize = 50_000;

pub fn run(plan: &Plan) {
    let (redis, server) = start();
    data::fill_one(&server, "taste", 30);
    if "speed".contains(&plan.rows) {
        speed(plan, &redis, &server);
    }
    let other = Server::on(&redis, &["--redis-timeout", "30s"]);
    if "million".contains(&plan.rows) {
        let million = items(1_000_000, 0);
        server.put(MILLION, &million).ok();
        under_change(plan, &server, &other, &million);
        heavy_viewers(&server, &other);
        heavy_neighbours(plan, &server);
    }
    if "values".contains(&plan.rows) {
        large_values(&redis, &server);
    }
}

/// A synthetic item in one of 30 categories, with a title and so many more bytes.
fn item(id: usize, padding: usize) -> String {
    let (score, padding) = (1e6 / (1 + id) as f64, "x".repeat(padding));
    let data = format!(r#"{{"title":"A synthetic video, number {id}{padding}"}}"#);
    let category = id % 30;
    format!(r#"{{"id":"video{id:06}","category":"bin{category}","score":{score},"data":{data}}}"#)
}

fn items(count: usize, padding: usize) -> String {
    (0..count).map(|id| item(id, padding)).collect()
}

/// Does `work`, while another thread repeats `disturb`.
fn meanwhile<T>(mut disturb: impl FnMut() + Send, work: impl FnOnce() -> T) -> T {
    let going_on = AtomicBool::new(true);
    std::thread::scope(|scope| {
        let working = scope.spawn(|| {
            while going_on.load(SeqCst) {
                disturb();
            }
        });
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        going_on.store(false, SeqCst);
        working.join().unwrap();
        outcome.unwrap()
    })
}

fn milliseconds(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64() * 1e3
}

fn speed(plan: &Plan, redis: &Redis, server: &Server) {
    server.put("/v1/catalogs/videos", data::catalog()).ok();
    data::fill_many(server, 0..VIEWERS);
    let shared = "/v1/catalogs/videos/feed?distribution=taste";
    let personal = |viewer| get(format!("{shared}&distribution=d{viewer}&viewer=v{viewer}"));
    let rows = [
        ("shared", Load::new(&server.url, [get(shared.into())])),
        (
            "from the site's and a viewer's distribution, recorded, over 20,000 viewers",
            Load::new(&server.url, scattered(VIEWERS).map(personal)),
        ),
    ];
    table(&["Feed of 24 from 50,000", "a second", "p99, ms", "× bare"]);
    for (name, load) in rows {
        let run = |_| (bare(redis, 1, plan.seconds), load.run(plan.seconds));
        let runs: Vec<(Measured, Measured)> = (0..plan.runs).map(run).collect();
        print_row(name, &runs);
    }
}

/// Each run is a pair: what to compare with, and what was measured.
pub fn print_row(name: &str, runs: &[(Measured, Measured)]) {
    let rate = median(runs.iter().map(|(_, run)| run.rate));
    let p99 = median(runs.iter().map(|(_, run)| run.p99_ms));
    let ratio = median(runs.iter().map(|(base, run)| run.rate / base.rate));
    println!("| {name} | {rate:.0} | {p99:.1} | {ratio:.2} |");
}

fn under_change(plan: &Plan, server: &Server, other: &Server, million: &str) {
    server.get(MILLION_FEED).ok();
    let feeds = Load::new(&server.url, [get(MILLION_FEED.into())]);
    let run = || feeds.run(plan.seconds);
    let changing = |through: &Http| {
        let mut ids = scattered(1_000_000);
        let change = || {
            let id = ids.next().unwrap_or_default();
            through.post(&format!("{MILLION}/items"), item(id, 1)).ok();
            std::thread::sleep(Duration::from_millis(200));
        };
        meanwhile(change, run)
    };
    let runs = (0..plan.runs).map(|_| [run(), changing(server), changing(other)]);
    let runs: Vec<[Measured; 3]> = runs.collect();
    table(&["Feeds from 1,000,000", "a second", "p99, ms", "× quiet"]);
    let names = [
        "quiet",
        "an item changes every 200 ms, through this instance",
        "the same, through another",
    ];
    for (column, name) in names.into_iter().enumerate() {
        let pairs: Vec<_> = runs.iter().map(|run| (run[0], run[column])).collect();
        print_row(name, &pairs);
    }

    // The run starts when the replacement is in Redis, so it covers this instance's loading of it.
    let quiet = run();
    other.put(MILLION, million).ok();
    let loads = server.metric("catalog_loads_total");
    print_row("while a replacement loads", &[(quiet, run())]);
    assert_eq!(server.metric("catalog_loads_total"), loads + 1.0);

    let takedowns = (0..5).map(|_| {
        let first = || server.get(&format!("{MILLION}/feed?k=1&seed=1")).ok()["items"][0].take();
        let shown = first();
        let id = shown["id"].as_str().unwrap();
        other.delete(&format!("{MILLION}/items/{id}")).ok();
        milliseconds(|| while first() == shown {})
    });
    let slowest = takedowns.fold(0.0, f64::max);
    println!("\nThe slowest of five takedowns through another instance showed in {slowest:.0} ms");
}

/// Serves a viewer about [`HEAVY`] items, which the draw makes the heaviest ones.
fn make_heavy(server: &Http, feed: &str, viewer: &str) {
    for _ in 0..HEAVY / 10_000 {
        let reply = server.get(&format!("{feed}&k=10000&viewer={viewer}"));
        assert_eq!(reply.status, 200);
    }
    // An instance takes a page into the viewer's index only when it draws the next one.
    server.get(&format!("{feed}&k=1&viewer={viewer}")).ok();
}

fn heavy_viewers(server: &Server, other: &Server) {
    const PAGES: usize = 200;
    let small = "/v1/catalogs/small/feed?distribution=taste";
    let size = HEAVY + 1 + 24 * (PAGES + 1);
    server.put("/v1/catalogs/small", items(size, 0)).ok();
    table(&[
        "A viewer served 50,000 items of",
        "a feed, ms",
        "a new viewer's, ms",
        "× new",
        "the first on another instance, ms",
    ]);
    let rows = [
        ("1,000,000", MILLION_FEED),
        ("a catalog that they then use up", small),
    ];
    for (row, (name, feed)) in rows.into_iter().enumerate() {
        let time = |through: &Http, viewer: &str| {
            let path = format!("{feed}&viewer={viewer}");
            milliseconds(|| assert_eq!(through.get(&path).status, 200))
        };
        let viewer = format!("heavy{row}");
        make_heavy(server, feed, &viewer);
        other.get(feed).ok();
        let first = time(other, &viewer);
        let pair = |page| {
            (
                time(server, &viewer),
                time(server, &format!("new{row}:{page}")),
            )
        };
        let (heavy, new): (Vec<f64>, Vec<f64>) = (0..PAGES).map(pair).unzip();
        let (heavy, new) = (median(heavy), median(new));
        let ratio = heavy / new;
        println!("| {name} | {heavy:.2} | {new:.2} | {ratio:.2} | {first:.0} |");
    }
}

fn heavy_neighbours(plan: &Plan, server: &Server) {
    let feeds = |prefix: &str, viewers: usize| {
        let feed = |viewer| get(format!("{MILLION_FEED}&viewer={prefix}{viewer}"));
        Load::new(&server.url, (0..viewers).map(feed)).connections(16)
    };
    (0..16).for_each(|viewer| make_heavy(server, MILLION_FEED, &format!("busy{viewer}")));
    let increments = Load::new(&server.url, (0..260).map(|bin| increment("hot", bin)));
    let increments = increments.connections(8);
    table(&[
        "Beside 16 feeds at once, for",
        "feeds a second",
        "p99 of increments, ms",
    ]);
    for (name, feeds) in [
        ("new viewers", feeds("passing", 200_000)),
        ("viewers served 50,000 or more", feeds("busy", 16)),
    ] {
        let (feeds, increments) = std::thread::scope(|scope| {
            let feeding = scope.spawn(|| feeds.run(plan.seconds));
            let increments = increments.run(plan.seconds);
            (feeding.join().unwrap(), increments)
        });
        println!("| {name} | {:.0} | {:.1} |", feeds.rate, increments.p99_ms);
    }
}

fn large_values(redis: &Redis, server: &Server) {
    let longest = |method, path: &str, body: &str| {
        let send = || assert_eq!(server.send(method, path, body).status, 200);
        format!("{:.0}", longest_call_ms(redis, send))
    };
    table(&[
        "Longest Redis call, ms",
        "replacing",
        "loading",
        "updating all",
        "deleting",
    ]);
    let path = "/v1/catalogs/large";
    for (name, count, padding) in [
        ("200,000 small items", 200_000, 0),
        ("1,000 items of 100 kB", 1_000, 100_000),
        ("2 items of 50 MB", 2, 50_000_000),
    ] {
        let body = items(count, padding);
        server.put(path, &body).ok();
        let cells = [
            longest("PUT", path, &body),
            longest("GET", path, ""),
            longest("POST", &format!("{path}/items"), &body),
            longest("DELETE", &format!("{path}?whole=true"), ""),
        ];
        println!("| {name} | {} |", cells.join(" | "));
    }

    let long_ids = (0..HEAVY).map(|id| json!({"id": format!("{id:0512}")}).to_string());
    server.put(path, long_ids.collect::<String>()).ok();
    server.get(path).ok();
    let feed = format!("{path}/feed?mix=item");
    let serving = longest_call_ms(redis, || make_heavy(server, &feed, "long"));
    let erasing = longest("DELETE", "/v1/viewers/long", "");
    println!(
        "\nFor a viewer served 50,000 ids of 512 bytes, 10,000 at a time, the longest call took \
         {serving:.0} ms, and erasing them {erasing} ms"
    );
}
