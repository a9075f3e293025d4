//! A server with some of everything, and the files that go with it. All data is synthetic.

use std::time::SystemTime;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use tempfile::TempDir;

use crate::support::{Redis, Server};
use crate::watch::wait_for_workers;
use crate::{data, start};

pub struct Site {
    pub redis: Redis,
    pub server: Server,
    pub files: TempDir,
    pub incident: String,
}

impl Site {
    /// It has a distribution of `size` bins and a catalog of as many items; a tenth as many other
    /// distributions and clicks; and a hundredth as many watches, which are all in one incident.
    pub fn new(size: usize) -> Self {
        let (redis, server) = start();
        let mut site = Self {
            redis,
            server,
            files: TempDir::new().unwrap(),
            incident: String::new(),
        };
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() as usize;
        site.count(size);
        site.teach(size, now);
        site.watch(size / 100, now);
        site
    }

    pub fn file(&self, name: &str) -> String {
        std::fs::read_to_string(self.files.path().join(name)).unwrap()
    }

    fn write(&self, name: &str, lines: impl Iterator<Item = impl ToString>) -> String {
        let text: String = lines.map(|line| line.to_string() + "\n").collect();
        std::fs::write(self.files.path().join(name), &text).unwrap();
        text
    }

    fn count(&self, size: usize) {
        let policy = r#"{"baseline_half_life":"1d"}"#;
        self.server
            .put("/v1/distributions/wide/policy", policy)
            .ok();
        data::fill_one(&self.server, "wide", size);
        data::fill_many(&self.server, 0..size / 10);
        let event = |name| json!({"distribution": format!("d{name}"), "bin": "bin1"});
        self.write("events.jsonl", (0..size / 10).map(event));
        let export = self.server.get("/v1/export?prefix=d").text;
        self.write("export.jsonl", export.lines());
    }

    fn teach(&self, size: usize, now: usize) {
        let item = |id: usize| {
            json!({"id": format!("i{id}"), "category": format!("bin{}", id % 30),
                "score": 1e6 / (1 + id) as f64, "data": {"title": format!("Item {id}")}})
        };
        let items = self.write("items.jsonl", (0..size).map(item));
        self.server.put("/v1/catalogs/c", items).ok();
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        let clicks = Vec::from_iter((0..size / 10).map(|click| {
            let item = (size as f64).powf(rng.random()) as usize;
            (now - size + click, click % (size / 100), item)
        }));
        let row = |(at, viewer, item): &_| format!("{at},v{viewer},i{item}");
        let header = ["time,viewer,item".to_owned()].into_iter();
        self.write("clicks.csv", header.chain(clicks.iter().map(row)));
        let event = |(at, viewer, item): &_| {
            format!(r#"{{"at":{at},"viewer":"v{viewer}","item":"i{item}"}}"#)
        };
        let events: String = clicks.iter().map(event).collect();
        self.server.post("/v1/catalogs/c/feedback", events).ok();
    }

    fn watch(&mut self, watches: usize, now: usize) {
        for name in 0..watches {
            let path = format!("/v1/distributions/w{name}/policy");
            self.server.put(&path, r#"{"watch":"1h"}"#).ok();
        }
        let event = |name, bin: &str, by, at| {
            json!({"distribution": format!("w{name}"), "bin": bin, "by": by, "at": at}).to_string()
        };
        let usual = (1..=100).rev().flat_map(|hour| {
            (0..watches).map(move |name| event(name, "US", 10, now - 3_600 * hour))
        });
        data::send(&self.server, usual);
        wait_for_workers(&self.server);
        let burst = (0..watches).map(|name| event(name, "BR", 500, now));
        data::send(&self.server, burst);
        wait_for_workers(&self.server);
        let incidents = self.server.get("/v1/incidents").ok();
        self.incident = incidents["incidents"][0]["id"].as_str().unwrap().to_owned();
    }
}
