//! Imports follow docs/development/architecture.md: they point down, and form no circle.

mod imports;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use imports::Source;

/// The folders of `src/`, from the bottom up. One may import only those before it.
const FOLDERS: &str = "error limits time support sampling api redis upgrade web transport console input \
    watch counts feeds dropin transfer service client dashboard server cli lib";

/// These do no I/O, so that a rehearsal runs the same code as the service.
const PURE: [&str; 6] = [
    "sampling/",
    "counts/model/",
    "feeds/model/",
    "watch/detector/",
    "watch/incidents/",
    "watch/live/",
];
/// All that they may import, besides each other.
const FOR_PURE: [&str; 5] = ["error", "limits", "time", "api/", "support/glob"];

/// Crates, each with a part of the paths of the only files that may use it.
const CONFINED: [(&str, &[&str]); 3] = [
    ("ureq", &["transport/", "/client"]),
    ("axum", &["web/", "/routes", "dropin/", "dashboard/"]),
    // The import reads the old programs' own Redis, which is not our store.
    (
        "redis",
        &["redis/", "/store/", "/outbox/", "transfer/old_programs/"],
    ),
];

fn height(file: &str) -> Option<usize> {
    let folder = file.split(['/', '.']).next();
    FOLDERS
        .split_whitespace()
        .position(|name| Some(name) == folder)
}

fn begins_with_any(file: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| file.starts_with(start))
}

fn is_allowed(file: &str, target: &str) -> bool {
    let is_pure = begins_with_any(file, &PURE);
    if target.ends_with(".rs") {
        let is_pure_target = begins_with_any(target, &PURE) || begins_with_any(target, &FOR_PURE);
        return height(target) <= height(file) && (is_pure_target || !is_pure);
    }
    match CONFINED.iter().find(|(name, _)| *name == target) {
        Some((_, users)) => users.iter().any(|part| file.contains(part)),
        None => !(is_pure && target == "tokio"),
    }
}

/// The files that lie on a circle, or between two: those that are left when files that import none
/// of the others, or that none of the others imports, are taken away again and again.
fn on_circles<'a>(dependencies: &BTreeMap<&'a str, BTreeSet<&'a str>>) -> BTreeSet<&'a str> {
    let mut left: BTreeSet<&str> = dependencies.keys().copied().collect();
    loop {
        let imported: BTreeSet<&str> = left
            .iter()
            .flat_map(|file| &dependencies[file])
            .copied()
            .collect();
        let stays = |file: &&str| imported.contains(file) && !dependencies[file].is_disjoint(&left);
        let next: BTreeSet<&str> = left.iter().copied().filter(stays).collect();
        if next.len() == left.len() {
            return left;
        }
        left = next;
    }
}

fn faults(source: &Source) -> Vec<String> {
    let dependencies = source.dependencies();
    let mut faults = Vec::new();
    for (file, targets) in &dependencies {
        if height(file).is_none() {
            faults.push(format!("{file} is in no known folder"));
        }
        let wrong = targets.iter().filter(|target| !is_allowed(file, target));
        faults.extend(wrong.map(|target| format!("{file} uses {target}")));
    }
    let circles = on_circles(&dependencies);
    if !circles.is_empty() {
        faults.push(format!("a circle: {}", Vec::from_iter(circles).join(" ")));
    }
    faults
}

fn read_rust_files(dir: &Path, prefix: &str, files: &mut BTreeMap<String, String>) {
    for entry in fs::read_dir(dir).unwrap() {
        let path = entry.unwrap().path();
        let name = format!("{prefix}{}", path.file_name().unwrap().display());
        if path.is_dir() {
            read_rust_files(&path, &format!("{name}/"), files);
        } else if name.ends_with(".rs") && name != "main.rs" {
            files.insert(name, fs::read_to_string(path).unwrap());
        }
    }
}

#[test]
fn imports_point_down_and_form_no_circle() {
    let mut files = BTreeMap::new();
    read_rust_files(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("src"),
        "",
        &mut files,
    );
    files.retain(|name, _| !name.ends_with("/tests.rs") && !name.contains("/tests/"));
    assert!(files.len() > 100, "the source was not found");

    let source = Source::new(files.iter().map(|(name, text)| (&**name, &**text)));
    let faults = faults(&source);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_way_of_writing_a_wrong_import_is_caught() {
    let rest = [
        ("lib.rs", "pub use service::Service;"),
        ("error.rs", ""),
        ("redis/mod.rs", "pub(crate) use reply::Fields;"),
        ("redis/reply.rs", "use super::keys::Kind;"),
        ("service/mod.rs", ""),
    ];
    let upwards = "redis/keys.rs uses service/mod.rs";
    for (file, text, fault) in [
        ("redis/keys.rs", "use crate::service::Config;", upwards),
        (
            "redis/keys.rs",
            "use crate::{error::{Error, Result}, service};",
            upwards,
        ),
        (
            "redis/keys.rs",
            "use super::super::service as front;",
            upwards,
        ),
        ("redis/keys.rs", "let a = crate::service::open();", upwards),
        ("redis/keys.rs", "use crate::Service;", upwards),
        (
            "redis/keys.rs",
            "use super::Fields;",
            "a circle: redis/keys.rs redis/reply.rs",
        ),
        (
            "redis/keys.rs",
            "use axum::Router;",
            "redis/keys.rs uses axum",
        ),
        (
            "counts/model/decay.rs",
            "use crate::redis::Fields;",
            "counts/model/decay.rs uses redis/reply.rs",
        ),
        (
            "counts/model/decay.rs",
            "tokio::spawn(task);",
            "counts/model/decay.rs uses tokio",
        ),
        ("loose.rs", "", "loose.rs is in no known folder"),
    ] {
        let source = Source::new(rest.into_iter().chain([(file, text)]));
        assert_eq!(faults(&source), [fault], "{text}");
    }
}
