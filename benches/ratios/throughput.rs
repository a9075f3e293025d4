//! Requests a second, beside bare Redis and goforget.

use crate::data::{self, MANY, get, increment, scattered};
use crate::load::{Load, Measured, Request, bare, median};
use crate::support::{Http, Redis, Server};
use crate::{Plan, start, start_beside, table};

const BATCH_EVENTS: usize = 50_000;

struct Row {
    name: &'static str,
    ours: Load,
    theirs: Option<Load>,
    /// A batch is held against pipelined Redis, event for command.
    events_each: usize,
}

/// One run of one row.
struct Run {
    bare: Measured,
    ours: Measured,
    theirs: Option<Measured>,
    beside: Option<Measured>,
}

fn rows(url: &str, goforget: Option<&str>) -> Vec<Row> {
    let row = |name, ours: Vec<Request>, theirs: Vec<Request>| Row {
        name,
        ours: Load::new(url, ours),
        theirs: goforget
            .filter(|_| !theirs.is_empty())
            .map(|url| Load::new(url, theirs)),
        events_each: 1,
    };
    let old_increment = |name: &str, bin| get(format!("/incr?distribution={name}&field=bin{bin}"));
    let old_read = |name: &str| get(format!("/dist?distribution={name}"));
    let read = |name: &str| get(format!("/v1/distributions/{name}"));
    // Of every ten requests, the first `writes` are increments and the rest reads.
    let spread =
        |writes: usize, write: &dyn Fn(&str, usize) -> Request, read: &dyn Fn(&str) -> Request| {
            let request = |(step, name): (usize, usize)| {
                if step % 10 < writes {
                    write(&format!("d{name}"), step / 10 % 10)
                } else {
                    read(&format!("d{name}"))
                }
            };
            scattered(MANY).enumerate().map(request).collect()
        };
    let spread_row = |name, writes| {
        row(
            name,
            spread(writes, &increment, &read),
            spread(writes, &old_increment, &old_read),
        )
    };
    let batch = (
        "POST",
        "/v1/distributions/batched/increments".to_owned(),
        data::batch(BATCH_EVENTS, 260),
    );
    vec![
        row(
            "single increments, one distribution of 260 bins",
            (0..260).map(|bin| increment("hot", bin)).collect(),
            (0..260).map(|bin| old_increment("hot", bin)).collect(),
        ),
        spread_row("single increments over 100,000 distributions", 10),
        Row {
            events_each: BATCH_EVENTS,
            ..row(
                "events in batches of 50,000 into 260 bins",
                vec![batch],
                vec![],
            )
        },
        row(
            "whole read of 260 bins",
            vec![read("hot")],
            vec![old_read("hot")],
        ),
        row("top 10 of 90,000 bins", vec![read("large?top=10")], vec![]),
        row(
            "feed of 24 from 50,000 items",
            vec![get("/v1/catalogs/videos/feed?distribution=taste".into())],
            vec![],
        ),
        spread_row("reads over 100,000 distributions", 0),
        spread_row("nine writes to one read over 100,000", 9),
    ]
}

/// Stores the data. Gives the bytes that Redis takes for a distribution of ten bins.
fn fill((redis, server): &(Redis, Server)) -> f64 {
    let used = || redis.info("used_memory").parse::<f64>().unwrap();
    let empty = used();
    data::fill_many(server, 0..MANY);
    let bytes = (used() - empty) / MANY as f64;
    for (name, bins) in [("hot", 260), ("taste", 30), ("large", 90_000)] {
        data::fill_one(server, name, bins);
    }
    server.put("/v1/catalogs/videos", data::catalog()).ok();
    bytes
}

pub fn run(plan: &Plan) {
    let (own, beside) = (start(), plan.beside.as_deref().map(start_beside));
    let (bytes, bytes_beside) = (fill(&own), beside.as_ref().map(fill));
    let (redis, server) = own;
    if let Some(url) = &plan.goforget {
        data::fill_goforget(&Http::new(url));
    }

    table(&[
        "Work",
        "a second",
        "p99, ms",
        "bare, a second",
        "× bare",
        "goforget, a second",
        "its p99, ms",
        "× goforget",
        "the other build, × bare",
    ]);
    let rows_beside = beside.as_ref().map(|(_, server)| rows(&server.url, None));
    let rows = rows(&server.url, plan.goforget.as_deref());
    for (place, row) in rows
        .iter()
        .enumerate()
        .filter(|(_, row)| row.name.contains(&plan.rows))
    {
        let depth = if row.events_each > 1 { 64 } else { 1 };
        let runs = (0..plan.runs).map(|_| Run {
            bare: bare(&redis, depth, plan.seconds),
            ours: row.ours.run(plan.seconds),
            beside: (rows_beside.as_ref()).map(|rows| rows[place].ours.run(plan.seconds)),
            theirs: row.theirs.as_ref().map(|load| load.run(plan.seconds)),
        });
        let runs: Vec<Run> = runs.collect();
        let rate = |run: &Run| run.ours.rate * row.events_each as f64;
        let cell = |digits: usize, figure: &dyn Fn(&Run) -> Option<f64>| {
            let figures: Option<Vec<f64>> = runs.iter().map(figure).collect();
            figures.map_or_else(String::new, |figures| {
                format!("{:.digits$}", median(figures))
            })
        };
        let cells = [
            cell(0, &|run| Some(rate(run))),
            cell(1, &|run| Some(run.ours.p99_ms)),
            cell(0, &|run| Some(run.bare.rate)),
            cell(2, &|run| Some(rate(run) / run.bare.rate)),
            cell(0, &|run| Some(run.theirs?.rate)),
            cell(1, &|run| Some(run.theirs?.p99_ms)),
            cell(1, &|run| Some(rate(run) / run.theirs?.rate)),
            cell(2, &|run| {
                Some(run.beside?.rate * row.events_each as f64 / run.bare.rate)
            }),
        ];
        println!("| {} | {} |", row.name, cells.join(" | "));
    }
    println!("\nRedis memory for a distribution of 10 bins: {bytes:.0} B");
    if let Some(bytes) = bytes_beside {
        println!("With the other build: {bytes:.0} B");
    }
}
