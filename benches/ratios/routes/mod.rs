//! Every route and command, and the Python client, on a small site and a large one.
//!
//! The cost is the CPU time of Redis, the server, and the command or Python, in single increments.
//! One request is sent at a time, so none shares its work with another.

mod site;

use std::process::{Command, Stdio};
use std::time::Instant;

use site::Site;

use crate::load::{cpu, cpu_of_children, output_of};
use crate::{Plan, table};

const WORK: &str = include_str!("work.txt");
const SIZES: [usize; 2] = [1_000, 90_000];

fn lines() -> impl Iterator<Item = &'static str> + Clone {
    WORK.lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// A request's method, path and body.
fn parts(step: &str) -> [&str; 3] {
    let mut words = step.splitn(3, ' ');
    [(); 3].map(|()| words.next().unwrap_or(""))
}

fn assert_all_routes_are_timed(site: &Site) {
    let document = site.server.get("/openapi.json").ok();
    for (route, methods) in document["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys() {
            let is_this = |step| {
                let [verb, target, _] = parts(step);
                let path = target.split('?').next().unwrap_or("").split('/');
                let fits =
                    |(wanted, given): (&str, &str)| wanted.starts_with('{') || wanted == given;
                verb.eq_ignore_ascii_case(method)
                    && path.clone().count() == route.split('/').count()
                    && route.split('/').zip(path).all(fits)
            };
            let mut steps = lines().flat_map(|line| line.split(" ; "));
            assert!(steps.any(is_this), "add {method} {route} to work.txt");
        }
    }
}

struct Timer<'a> {
    site: &'a Site,
    serial: usize,
    seconds: f64,
}

impl Timer<'_> {
    fn run_once(&mut self, line: &str) {
        self.serial += 1;
        let line = line.replace("SERIAL", &self.serial.to_string());
        let line = line.replace("INCIDENT", &self.site.incident);
        for step in line.trim_start_matches("$ ").split(" ; ") {
            if line.starts_with('$') {
                let mut command = self.site.server.command(&Vec::from_iter(step.split(' ')));
                output_of(command.current_dir(&self.site.files).stdout(Stdio::null()));
                continue;
            }
            let [method, path, body] = parts(step);
            let file = body.strip_prefix('@').map(|name| self.site.file(name));
            let reply = (self.site.server).send(method, path, file.as_deref().unwrap_or(body));
            assert!(reply.status < 300, "{step}: {}", reply.text);
        }
    }

    /// Returns how often the line ran, and the CPU seconds of the program that ran it.
    fn repeat(&mut self, line: &str, seconds: f64) -> (f64, f64) {
        if let Some(statement) = line.strip_prefix(">>> ") {
            let root = env!("CARGO_MANIFEST_DIR");
            let mut python = Command::new("python3");
            python
                .args(["-B", &format!("{root}/benches/ratios/routes/repeat.py")])
                .args([statement, &seconds.to_string()])
                .env("PYTHONPATH", format!("{root}/clients/python/src"))
                .env("FORGETTABLE_URL", &self.site.server.url)
                .current_dir(&self.site.files);
            let output = output_of(&mut python);
            let (times, seconds) = output.trim().split_once(' ').unwrap();
            return (times.parse().unwrap(), seconds.parse().unwrap());
        }
        let (started, before, mut times) = (Instant::now(), cpu_of_children(), 0.0);
        while times == 0.0 || started.elapsed().as_secs_f64() < seconds {
            self.run_once(line);
            times += 1.0;
        }
        (times, cpu_of_children() - before)
    }

    /// The CPU seconds of one run of a line.
    fn cost(&mut self, line: &str) -> f64 {
        // The first run fills caches. A line that is to show their cost starts with a write.
        self.repeat(line, 0.0);
        let used = |site: &Site| cpu(&site.redis, &site.server).iter().sum::<f64>();
        let before = used(self.site);
        let (times, of_client) = self.repeat(line, self.seconds);
        (used(self.site) - before + of_client) / times
    }
}

pub fn run(plan: &Plan) {
    let wanted = lines().filter(|line| line.contains(&plan.rows));
    let costs = SIZES.map(|size| {
        let site = Site::new(size);
        assert_all_routes_are_timed(&site);
        let mut timer = Timer {
            site: &site,
            serial: 100_000,
            seconds: f64::from(plan.seconds) / 4.0,
        };
        let single = lines().next().unwrap();
        let unit = (0..4).map(|_| timer.cost(single)).sum::<f64>() / 4.0;
        println!(
            "With {size} bins and items, a single increment takes {:.0} µs",
            unit * 1e6
        );
        Vec::from_iter(wanted.clone().map(|line| timer.cost(line) / unit))
    });
    let mut rows = Vec::from_iter(wanted.zip(costs[0].iter().zip(&costs[1])));
    rows.sort_by(|a, b| b.1.1.total_cmp(a.1.1));
    table(&[
        "Work, the worst first",
        "small",
        "large",
        "large over small",
    ]);
    for (line, (small, large)) in rows {
        println!(
            "| `{line}` | {small:.1} | {large:.1} | {:.1} |",
            large / small
        );
    }
}
