//! The service's speed as ratios to bare Redis in the same run. `docs/explanation/performance.md` has the method.

#[path = "../../tests/support/mod.rs"]
pub mod support;

mod data;
mod fairness;
mod feeds;
mod growth;
mod learning;
mod load;
mod logs;
mod memory;
mod patterns;
mod replicas;
mod routes;
mod sampler;
mod spread;
mod stalls;
mod storm;
mod throughput;
mod watch;

use clap::Parser;
use support::{Redis, Server};

#[derive(Parser)]
struct Plan {
    /// The parts to run; all of them if none is named
    parts: Vec<Part>,
    /// The URL of a goforget to run beside
    #[arg(long, value_name = "URL")]
    goforget: Option<String>,
    /// Another build of forgettable to run beside, in throughput and spread
    #[arg(long, value_name = "BINARY")]
    beside: Option<std::path::PathBuf>,
    /// Only the rows of routes, throughput, learning, memory or patterns whose name has this in it; or of feeds: speed, million, values
    #[arg(long, default_value = "")]
    rows: String,
    /// For memory and logs: another build to measure
    #[arg(long, value_name = "PATH", default_value = env!("CARGO_BIN_EXE_forgettable"))]
    binary: String,
    /// For patterns and watch: how many distributions, over 10,000. A storm has a tenth as many
    #[arg(long, default_value_t = 1_000_000)]
    distributions: usize,
    /// For watch: the increments a second. Its rows are increments and scale
    #[arg(long, default_value_t = 3_000)]
    watch_rate: usize,
    /// For learning: the items of the large catalog
    #[arg(long, default_value_t = 1_000_000)]
    items: usize,
    /// For logs: the length of the log
    #[arg(long, default_value_t = 2_000_000)]
    log_lines: usize,
    /// How often each figure is measured; the median is reported
    #[arg(long, default_value_t = 3)]
    runs: usize,
    /// The length of each run
    #[arg(long, default_value_t = 4)]
    seconds: u32,
    /// Added by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    Sampler,
    Routes,
    Throughput,
    Replicas,
    Growth,
    Logs,
    Spread,
    Stalls,
    Patterns,
    Fairness,
    Memory,
    Feeds,
    Learning,
    Watch,
    Storm,
}

/// A Redis on loopback that keeps nothing on disk, and one instance on it.
fn start() -> (Redis, Server) {
    let redis = Redis::on_port(&[]);
    let server = Server::on(&redis, &["--redis-timeout", "30s"]);
    (redis, server)
}

/// The same with another build.
fn start_beside(binary: &std::path::Path) -> (Redis, Server) {
    let redis = Redis::on_port(&[]);
    let flags = [
        "serve",
        "--listen=127.0.0.1:0",
        "--redis-timeout=30s",
        "--redis-url",
    ];
    let server = Server::run(
        std::process::Command::new(binary)
            .args(flags)
            .arg(redis.url()),
    );
    (redis, server)
}

fn table(headings: &[&str]) {
    println!(
        "\n| {} |\n|{}",
        headings.join(" | "),
        "---|".repeat(headings.len())
    );
}

fn main() {
    let plan = Plan::parse();
    let all = <Part as clap::ValueEnum>::value_variants();
    for part in if plan.parts.is_empty() {
        all
    } else {
        &plan.parts
    } {
        match part {
            Part::Sampler => sampler::run(&plan),
            Part::Routes => routes::run(&plan),
            Part::Throughput => throughput::run(&plan),
            Part::Replicas => replicas::run(&plan),
            Part::Logs => logs::run(&plan),
            Part::Spread => spread::run(&plan),
            Part::Stalls => stalls::run(&plan),
            Part::Patterns => patterns::run(&plan),
            Part::Growth => growth::run(&plan),
            Part::Fairness => fairness::run(&plan),
            Part::Memory => memory::run(&plan),
            Part::Watch => watch::run(&plan),
            Part::Storm => storm::run(&plan),
            Part::Learning => learning::run(&plan),
            Part::Feeds => feeds::run(&plan),
        }
    }
}
