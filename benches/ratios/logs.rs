//! `ingest` of a synthetic access log, beside goaccess. It reads /proc, so it needs Linux.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::load::{median, output_of};
use crate::{Plan, start_beside, table};

const LINES_A_SECOND: i64 = 50;
const COUNTS: [&str; 3] = [
    "pages={request|path}",
    "referrers={referrer|host|default:direct}",
    "status:{method}={status}",
];
const AGENTS: [&str; 3] = [
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120.0.0.0 Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 17_1 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.1 Mobile/15E148 Safari/604.1",
    "Mozilla/5.0 (X11; Linux x86_64; rv:120.0) Gecko/20100101 Firefox/120.0",
];

/// Writes requests for 5,000 pages, from 500 referrers and 50,000 clients, each with a long tail.
fn write_log(path: &Path, lines: usize) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut log = BufWriter::new(File::create(path).unwrap());
    let end = jiff::Timestamp::now().as_second();
    for left in (0..lines as i64).rev() {
        let mut popular = |among: f64| among.powf(rng.random()) as u32;
        let (client, page, site) = (popular(50_000.0), popular(5_000.0), popular(500.0));
        let time = jiff::Timestamp::from_second(end - left / LINES_A_SECOND).unwrap();
        let referrer = if rng.random_bool(0.7) {
            format!("https://www.site{site}.example/section/{page}")
        } else {
            "-".to_owned()
        };
        writeln!(
            log,
            r#"198.18.{}.{} - - [{}] "{} /articles/{page}/a-title?from={} HTTP/1.1" {} {} "{referrer}" "{}""#,
            client / 256,
            client % 256,
            time.strftime("%d/%b/%Y:%T %z"),
            if rng.random_bool(0.95) { "GET" } else { "POST" },
            rng.random_range(0..3),
            [200, 200, 200, 200, 304, 404].choose(&mut rng).unwrap(),
            rng.random_range(200..90_000),
            AGENTS.choose(&mut rng).unwrap(),
        )
        .unwrap();
    }
    log.flush().unwrap();
}

struct Cost {
    seconds: f64,
    cpu_seconds: f64,
    peak_mib: f64,
}

/// The user and system time of the children that have ended. Linux counts it in hundredths of a second.
fn children_cpu_seconds() -> f64 {
    let stat = fs::read_to_string("/proc/self/stat").unwrap();
    let fields = stat.rsplit_once(") ").unwrap().1.split(' ');
    fields
        .skip(13)
        .take(2)
        .map(|ticks| ticks.parse::<f64>().unwrap() / 100.0)
        .sum()
}

fn measure(command: &mut Command) -> Cost {
    let (started, cpu_before) = (Instant::now(), children_cpu_seconds());
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    let mut peak_mib = 0;
    while child.try_wait().unwrap().is_none() {
        peak_mib = crate::memory::peak_mib(child.id()).unwrap_or(peak_mib);
        std::thread::sleep(Duration::from_millis(10));
    }
    assert!(child.wait().unwrap().success(), "{command:?}");
    Cost {
        seconds: started.elapsed().as_secs_f64(),
        cpu_seconds: children_cpu_seconds() - cpu_before,
        peak_mib: peak_mib as f64,
    }
}

/// Ingests into a new server, and checks that every line was counted.
fn ingest(binary: &str, log: &Path, lines: usize, flags: &[&str]) -> Cost {
    let (_redis, server) = start_beside(binary.as_ref());
    let policy = "/v1/distributions/pages/policy";
    server.put(policy, r#"{"half_life": "never"}"#).ok();
    let mut command = Command::new(binary);
    command.args([
        "ingest",
        "--format=combined",
        "--time-column=time",
        "--url",
        &server.url,
    ]);
    command.args(COUNTS.map(|count| format!("--count={count}")));
    let cost = measure(command.args(flags).arg(log));
    assert_eq!(server.get("/v1/distributions/pages?top=1").ok()["z"], lines);
    cost
}

fn goaccess(log: &Path, lines: usize) -> Cost {
    let report = log.with_extension("json");
    let mut command = Command::new("goaccess");
    command.args([
        "--no-global-config",
        "--no-progress",
        "--log-format=COMBINED",
        "-o",
    ]);
    let cost = measure(command.arg(&report).arg(log).stderr(Stdio::null()));
    let report: serde_json::Value = serde_json::from_slice(&fs::read(report).unwrap()).unwrap();
    assert_eq!(report["general"]["valid_requests"], lines);
    cost
}

pub fn run(plan: &Plan) {
    let folder = tempfile::tempdir().unwrap();
    let [log, gzipped, short] =
        ["a.log", "a.log.gz", "short.log"].map(|name| folder.path().join(name));
    let (lines, few) = (plan.log_lines, plan.log_lines / 5);
    write_log(&log, lines);
    write_log(&short, few);
    output_of(Command::new("gzip").args(["-1", "--keep"]).arg(&log));

    let ingest = |log: &Path, lines, flags: &[&str]| ingest(&plan.binary, log, lines, flags);
    let rows: [(&str, usize, &dyn Fn() -> Cost); 6] = [
        ("goaccess", lines, &|| goaccess(&log, lines)),
        ("`ingest`", lines, &|| ingest(&log, lines, &[])),
        ("`ingest`", few, &|| ingest(&short, few, &[])),
        ("`ingest`, gzipped", lines, &|| ingest(&gzipped, lines, &[])),
        ("`ingest --no-sort`", lines, &|| {
            ingest(&log, lines, &["--no-sort"])
        }),
        ("`ingest --no-sort`", few, &|| {
            ingest(&short, few, &["--no-sort"])
        }),
    ];
    let runs: Vec<_> = (0..plan.runs)
        .map(|_| rows.map(|(_, _, run)| run()))
        .collect();
    table(&[
        "Command",
        "Lines",
        "Lines a second",
        "× goaccess",
        "Own CPU a line, µs",
        "Peak resident, MiB",
    ]);
    for (row, (name, lines, _)) in rows.iter().enumerate() {
        let rate = |run: &[Cost; 6], row: usize| rows[row].1 as f64 / run[row].seconds;
        println!(
            "| {name} | {lines} | {:.0} | {:.1} | {:.2} | {:.0} |",
            median(runs.iter().map(|run| rate(run, row))),
            median(runs.iter().map(|run| rate(run, row) / rate(run, 0))),
            median(
                runs.iter()
                    .map(|run| run[row].cpu_seconds * 1e6 / *lines as f64)
            ),
            median(runs.iter().map(|run| run[row].peak_mib)),
        );
    }
}
