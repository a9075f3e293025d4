//! What ten times the distributions, or ten times the bins, cost.

use std::process::Command;

use crate::data::{self, MANY, get, increment, scattered};
use crate::load::{Load, median, output_of};
use crate::support::Server;
use crate::{Plan, start, table};

fn resident_mib(server: &Server) -> f64 {
    let size = output_of(Command::new("ps").args(["-o", "rss=", "-p", &server.pid().to_string()]));
    size.trim().parse::<f64>().unwrap() / 1_024.0
}

pub fn run(plan: &Plan) {
    // Both sizes stay up and take turns, so that the machine's moods fall on both alike.
    let sizes = [MANY, 10 * MANY].map(|size| {
        let (redis, filler) = start();
        let used = || redis.info("used_memory").parse::<f64>().unwrap() / size as f64;
        let empty = used();
        data::fill_many(&filler, 0..size);
        let with_many = used();
        data::fill_one(&filler, "large", size);
        println!(
            "Among {size}, Redis takes {:.0} B for a distribution of 10 bins, and {:.0} B for a bin of a large one",
            with_many - empty,
            used() - with_many
        );
        // One that has parsed no large batch, so that its memory is that of this work alone.
        let server = Server::on(&redis, &[]);
        let top = |name: &str| get(format!("/v1/distributions/{name}?top=10"));
        let loads = [
            Load::new(
                &server.url,
                scattered(size).map(|n| increment(&format!("d{n}"), n % 10)),
            ),
            Load::new(&server.url, scattered(size).map(|n| top(&format!("d{n}")))),
            Load::new(
                &server.url,
                scattered(size).map(|bin| increment("large", bin)),
            ),
            Load::new(&server.url, [top("large")]),
            Load::new(&server.url, [get("/v1/distributions/large/sample?k=24".into())]),
        ];
        (redis, server, loads)
    });
    table(&[
        "Work",
        "100,000, a second",
        "1,000,000, a second",
        "cost ratio",
    ]);
    let names = [
        "increments, by number of distributions",
        "top 10, by number of distributions",
        "increments, by number of bins",
        "top 10, by number of bins",
        "a sample of 24, by number of bins",
    ];
    for (place, name) in names.into_iter().enumerate() {
        let run = |_| {
            sizes
                .each_ref()
                .map(|(_, _, loads)| loads[place].run(plan.seconds).rate)
        };
        let runs: Vec<[f64; 2]> = (0..plan.runs).map(run).collect();
        let [few, many] = [0, 1].map(|size| median(runs.iter().map(|run| run[size])));
        let ratio = median(runs.iter().map(|run| run[0] / run[1]));
        println!("| {name} | {few:.0} | {many:.0} | {ratio:.2} |");
    }
    let [few, many] = sizes.each_ref().map(|(_, server, _)| resident_mib(server));
    println!("\nThe service's resident memory afterwards: {few:.0} MiB and {many:.0} MiB");
}
