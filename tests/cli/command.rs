//! Runs the real binary, in a folder of its own.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Output, Stdio};

use serde_json::Value;

pub use crate::support::feed_ids;
use crate::support::{Api, START, forgettable};

pub struct Shell {
    folder: tempfile::TempDir,
    pub url: String,
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A server whose clock stands at `now`, and a shell whose commands reach it.
pub fn serve_at(now: f64) -> (Api, Shell) {
    let server = Api::start();
    server.clock.advance(now - START);
    let shell = Shell::at(&server.url);
    (server, shell)
}

/// Splits at spaces, except within single quotes.
fn words(line: &str) -> Vec<&str> {
    let parts = line.split('\'').enumerate();
    parts
        .flat_map(|(index, part)| match index % 2 {
            0 => part.split(' ').filter(|word| !word.is_empty()).collect(),
            _ => vec![part],
        })
        .collect()
}

impl Shell {
    pub fn at(url: &str) -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
            url: url.to_owned(),
        }
    }

    /// With a URL that has no host, so that any attempt to reach a server fails.
    pub fn offline() -> Self {
        Self::at("http://")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn start(&self, line: &str) -> Child {
        forgettable()
            .args(words(line))
            .current_dir(self.folder.path())
            .env("FORGETTABLE_URL", &self.url)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    pub fn run(&self, line: &str) -> Ran {
        self.pipe("", line)
    }

    pub fn pipe(&self, input: &str, line: &str) -> Ran {
        let mut child = self.start(line);
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            // A command that fails early need not read it all.
            scope.spawn(move || stdin.write_all(input.as_bytes()).ok());
            Ran::of(child)
        })
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.run(&format!("{line} --json")).json()
    }

    #[track_caller]
    pub fn counts(&self, name: &str) -> BTreeMap<String, f64> {
        let read = self.json(&format!("show '{name}'"));
        let bins = read["bins"].as_array().unwrap().iter();
        bins.map(|bin| {
            (
                bin["bin"].as_str().unwrap().to_owned(),
                bin["count"].as_f64().unwrap(),
            )
        })
        .collect()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Ran {
    pub fn of(child: Child) -> Self {
        child.wait_with_output().unwrap().into()
    }

    #[track_caller]
    pub fn ok(&self) -> &str {
        assert_eq!(self.code, Some(0), "{self:?}");
        &self.stdout
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(self.ok()).unwrap()
    }

    #[track_caller]
    pub fn json_lines(&self) -> Vec<Value> {
        self.ok()
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// Checks the exit code, and that stderr holds each of the phrases.
    #[track_caller]
    pub fn says(&self, code: i32, phrases: &[&str]) -> &Self {
        assert_eq!(self.code, Some(code), "{self:?}");
        for phrase in phrases {
            assert!(self.stderr.contains(phrase), "no {phrase:?} in {self:?}");
        }
        self
    }
}

/// One text field of each object in a list.
#[track_caller]
pub fn texts(objects: &[Value], field: &str) -> Vec<String> {
    objects
        .iter()
        .map(|object| object[field].as_str().unwrap().to_owned())
        .collect()
}

pub fn counts_of<const N: usize>(counts: [(&str, u32); N]) -> BTreeMap<String, f64> {
    counts
        .map(|(bin, count)| (bin.to_owned(), count.into()))
        .into()
}
