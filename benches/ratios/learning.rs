//! Learned feeds and feedback: their speed, and what they take in Redis. All data is synthetic.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::data::{get, scattered};
use crate::fairness::longest_call_ms;
use crate::feeds::print_row;
use crate::load::{Load, Request, bare, median};
use crate::support::{Redis, Server};
use crate::{Plan, start, table};

const VIEWERS: usize = 20_000;
const CLICKS_EACH: usize = 10;
const SMALL: usize = 50_000;
/// More distinct clicks than any run sends, since a repeated one would be cheaper.
const CLICKS_PER_SECOND: usize = 30_000;

/// A catalog, whose name is its number of items.
struct Site {
    items: usize,
    rng: Xoshiro256PlusPlus,
}

impl Site {
    fn new(server: &Server, items: usize) -> Self {
        let item = |id: usize| {
            let data = format!(r#"{{"title":"A synthetic video, number {id}"}}"#);
            let attributes = format!(r#"{{"channel":{},"region":{}}}"#, id % 997, id % 100);
            format!(
                r#"{{"id":"video{id:06}","category":"bin{}","attributes":{attributes},"data":{data}}}"#,
                id % 30
            )
        };
        server
            .put(
                &format!("/v1/catalogs/{items}"),
                (0..items).map(item).collect::<String>(),
            )
            .ok();
        let mut site = Self {
            items,
            rng: Xoshiro256PlusPlus::seed_from_u64(1),
        };
        for _ in 0..CLICKS_EACH {
            let clicks: String = scattered(VIEWERS)
                .map(|viewer| site.click(viewer))
                .collect();
            server
                .post(&format!("/v1/catalogs/{items}/feedback"), clicks)
                .ok();
        }
        site
    }

    /// The chance of an item falls as one over its number, as in Zipf's law.
    fn click(&mut self, viewer: usize) -> String {
        let (item, items) = (
            (self.items as f64).powf(self.rng.random()) as usize,
            self.items,
        );
        format!(
            r#"{{"viewer":"{items}:{viewer}","item":"video{item:06}","segment":{}}}"#,
            viewer % 8
        )
    }

    fn feeds(&self, server: &Server, more: fn(usize) -> String) -> Load {
        let items = self.items;
        let feed = |viewer| {
            get(format!(
                "/v1/catalogs/{items}/feed?viewer={items}:{viewer}{}",
                more(viewer)
            ))
        };
        Load::new(&server.url, scattered(VIEWERS).map(feed))
    }

    fn single_clicks(&mut self, server: &Server, seconds: u32) -> Load {
        let path = format!("/v1/catalogs/{}/feedback", self.items);
        let viewers = scattered(VIEWERS)
            .cycle()
            .take(CLICKS_PER_SECOND * seconds as usize);
        let clicks: Vec<Request> = viewers
            .map(|viewer| ("POST", path.clone(), self.click(viewer)))
            .collect();
        Load::new(&server.url, clicks)
    }

    /// Leaves every viewer with one page served, and known to the instance, so that each run starts alike.
    fn rewind(&self, redis: &Redis, server: &Server) {
        let forget =
            "for _, key in ipairs(redis.call('KEYS', 'ft:v:*')) do redis.call('DEL', key) end";
        redis.command::<()>(&["EVAL", forget, "0"]);
        let (feeds, before) = (
            self.feeds(server, |_| String::new()),
            server.metric("feeds_total"),
        );
        while server.metric("feeds_total") < before + 1.5 * VIEWERS as f64 {
            feeds.run(2);
        }
    }
}

pub fn run(plan: &Plan) {
    let (redis, server) = start();
    let before = memory(&redis);
    let mut small = Site::new(&server, SMALL);
    sizes(&redis, memory(&redis) - before);
    let large = Site::new(&server, plan.items);
    let (plain, filtered): (fn(_) -> _, fn(_) -> _) =
        (|_| String::new(), |_| "&filter=region:7".to_owned());
    let rows = [
        ("50,000 items", &small, plain),
        ("the same, with a segment and a cap", &small, |viewer| {
            format!("&segment={}&max_per=channel:2", viewer % 8)
        }),
        (
            "the same, with a filter that keeps 1 in 100",
            &small,
            filtered,
        ),
        ("the large catalog", &large, plain),
        ("the same, with that filter", &large, filtered),
        (
            "the same, with 100 filters that each keep 99 in 100",
            &large,
            |viewer| format!("&filter=region!:{}", viewer % 100),
        ),
    ];
    let rows = rows.iter().filter(|(name, ..)| name.contains(&plan.rows));
    let mut runs = vec![Vec::new(); 6];
    for _ in 0..plan.runs {
        for ((_, site, more), runs) in rows.clone().zip(&mut runs) {
            site.rewind(&redis, &server);
            let feeds = site.feeds(&server, *more);
            for viewer in 0..100 {
                server
                    .get(&format!(
                        "/v1/catalogs/{}/feed?k=1{}",
                        site.items,
                        more(viewer)
                    ))
                    .ok();
            }
            runs.push((bare(&redis, 1, plan.seconds), feeds.run(plan.seconds)));
        }
    }
    table(&[
        "A learned, recorded feed of 24, over 20,000 viewers",
        "a second",
        "p99, ms",
        "× bare",
    ]);
    rows.zip(&runs)
        .for_each(|((name, ..), runs)| print_row(name, runs));

    let mut feedback = || {
        (
            bare(&redis, 1, plan.seconds),
            small.single_clicks(&server, plan.seconds).run(plan.seconds),
        )
    };
    print_row(
        "single events of feedback",
        &Vec::from_iter((0..plan.runs).map(|_| feedback())),
    );
    let batch: String = (0..VIEWERS).map(|viewer| small.click(viewer)).collect();
    let longest = longest_call_ms(&redis, || {
        server
            .post(&format!("/v1/catalogs/{SMALL}/feedback"), &batch)
            .ok();
        server
            .get(&format!("/v1/catalogs/{SMALL}/feed?max_age=0"))
            .ok();
    });
    println!(
        "\nThe longest Redis call for 20,000 clicks in one request, and a feed after them, took {longest:.0} ms"
    );
}

fn memory(redis: &Redis) -> f64 {
    redis.info("used_memory").parse().unwrap()
}

fn sizes(redis: &Redis, all: f64) {
    let usage = |key: &str| redis.command::<f64>(&["MEMORY", "USAGE", key, "SAMPLES", "0"]);
    let key = |part: &str| format!("ft:c:{{{SMALL}}}:{part}");
    let clicked = redis.command::<f64>(&["ZCARD", &key("ranks")]);
    let learned: f64 = ["learned", "ranks", "index"]
        .map(|part| usage(&key(part)))
        .iter()
        .sum();
    let viewer = median((0..99).map(|viewer| usage(&format!("ft:f:{{{SMALL}:{viewer}}}"))));
    println!(
        "\nIn Redis, a viewer with {CLICKS_EACH} clicks takes {viewer:.0} B, and each of the {clicked} items \
         that were clicked {:.0} B besides the item itself. With the catalog, it all takes {:.0} MB",
        learned / clicked,
        all / 1e6
    );
}
