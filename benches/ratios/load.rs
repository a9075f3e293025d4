//! Making load with wrk and redis-benchmark, and measuring it.

use std::io::{BufWriter, Write};
use std::process::Command;

use tempfile::NamedTempFile;

use crate::support::{Redis, Server};

pub const CONNECTIONS: u32 = 64;

#[derive(Clone, Copy)]
pub struct Measured {
    pub requests: f64,
    pub rate: f64,
    pub p99_ms: f64,
}

/// One request: its method, path and body.
pub type Request = (&'static str, String, String);

pub struct Load {
    url: String,
    requests: NamedTempFile,
    connections: u32,
}

impl Load {
    pub fn new(url: &str, requests: impl IntoIterator<Item = Request>) -> Self {
        let file = NamedTempFile::new().unwrap();
        let mut out = BufWriter::new(file.as_file());
        for (method, path, body) in requests {
            writeln!(out, "{method}\t{path}\t{body}").unwrap();
        }
        drop(out);
        Self {
            url: url.to_owned(),
            requests: file,
            connections: CONNECTIONS,
        }
    }

    pub fn connections(self, connections: u32) -> Self {
        Self {
            connections,
            ..self
        }
    }

    pub fn run(&self, seconds: u32) -> Measured {
        let mut wrk = Command::new("wrk");
        wrk.args([
            "--threads=1",
            "--timeout=20s",
            &format!("--duration={seconds}s"),
        ])
        .arg(format!("--connections={}", self.connections))
        .arg(concat!(
            "--script=",
            env!("CARGO_MANIFEST_DIR"),
            "/benches/ratios/load.lua"
        ))
        .args([&self.url, "--"])
        .arg(self.requests.path());
        let output = output_of(&mut wrk);
        let result = output
            .lines()
            .find_map(|line| line.strip_prefix("result "))
            .unwrap();
        let numbers: Vec<f64> = result
            .split(' ')
            .map(|number| number.parse().unwrap())
            .collect();
        assert_eq!(numbers[3], 0.0, "some requests failed:\n{output}");
        Measured {
            requests: numbers[0],
            rate: numbers[0] / numbers[1] * 1e6,
            p99_ms: numbers[2] / 1e3,
        }
    }
}

/// ZINCRBY into 260 members, `depth` commands at a time on each connection.
pub fn bare(redis: &Redis, depth: u32, seconds: u32) -> Measured {
    let commands = seconds * if depth == 1 { 60_000 } else { 400_000 };
    let flags = format!(
        "-h 127.0.0.1 -p {} -c {CONNECTIONS} -P {depth} -n {commands}",
        redis.port()
    );
    let mut benchmark = Command::new("redis-benchmark");
    benchmark
        .args(flags.split(' '))
        .args("-r 260 --csv ZINCRBY bare 1 __rand_int__".split(' '));
    let output = output_of(&mut benchmark);
    let columns: Vec<&str> = output.lines().last().unwrap().split(',').collect();
    let number = |column: usize| columns[column].trim_matches('"').parse().unwrap();
    Measured {
        requests: commands.into(),
        rate: number(1),
        p99_ms: number(6),
    }
}

/// The sum of a pair of user and system times, which begins at this field of a process's statistics.
fn cpu_seconds(pid: u32, field: usize) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let ticks = stat.split(' ').skip(field).take(2);
    ticks
        .map(|ticks| ticks.parse::<f64>().unwrap() / 100.0)
        .sum()
}

/// The CPU seconds of Redis and of the server.
pub fn cpu(redis: &Redis, server: &Server) -> [f64; 2] {
    [redis.pid(), server.pid()].map(|pid| cpu_seconds(pid, 13))
}

/// The CPU seconds of the programs that this one has run to their end.
pub fn cpu_of_children() -> f64 {
    cpu_seconds(std::process::id(), 15)
}

pub fn output_of(command: &mut Command) -> String {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
    assert!(output.status.success(), "{program} failed: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    (values[values.len() / 2] + values[(values.len() - 1) / 2]) / 2.0
}
