//! Imports point down the layers of docs/development/architecture.md, and each crate stays in its layer.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// From the top down. A module may import only those that come after it.
const LAYERS: &[&str] = &[
    "cli",
    "client",
    "legacy",
    "http",
    "api",
    "service",
    "store",
    "watch",
    "feed",
    "distribution",
    "support",
    "time",
    "limits",
    "error",
];

/// Imports that point down, but must not be made either.
const SHORTCUTS: &[(&str, &[&str])] = &[
    ("cli", &["store"]),
    ("client", &["legacy", "http", "store"]),
    ("legacy", &["store"]),
    ("http", &["store"]),
    ("api", &["store"]),
    ("watch", &["support"]),
    ("feed", &["support"]),
    ("distribution", &["support"]),
];

/// Crates, each with the only modules that may use it.
const CONFINED: &[(&str, &[&str])] = &[
    // A model derives its own schema and flags. Any layer may use serde.
    ("clap", &["cli", "legacy", "api", "feed", "distribution"]),
    ("ureq", &["client"]),
    ("axum", &["http", "legacy"]),
    (
        "utoipa",
        &[
            "http",
            "api",
            "service",
            "store",
            "watch",
            "feed",
            "distribution",
        ],
    ),
    // The import reads the old programs' own Redis, which is not our store.
    ("redis", &["store", "legacy"]),
    (
        "tokio",
        &[
            "cli", "client", "legacy", "http", "service", "store", "support",
        ],
    ),
];

/// The first segment of each path that begins with `root::`, such as `api` in `crate::api::Feed`.
fn names_after(root: &str, code: &str) -> BTreeSet<String> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let first_word = |text: &str| {
        text.trim_start()
            .split(|c| !is_word(c))
            .next()
            .map(str::to_owned)
    };
    let mut names = BTreeSet::new();
    for (at, start) in code.match_indices(&format!("{root}::")) {
        if code[..at].ends_with(|c| is_word(c) || c == ':' || c == '.') {
            continue;
        }
        let rest = &code[at + start.len()..];
        let mut depth = 0;
        names.extend(first_word(rest));
        // In `crate::{a::{b, c}, d}` the names are those at the first depth of braces.
        for (at, c) in rest.char_indices().take_while(|_| rest.starts_with('{')) {
            depth += i32::from(c == '{') - i32::from(c == '}');
            match (c, depth) {
                (_, 0) => break,
                ('{' | ',', 1) => names.extend(first_word(&rest[at + 1..])),
                _ => {}
            }
        }
    }
    names.remove("");
    names
}

/// What is wrong with one file, whose path is given from `src/`.
fn faults(path: &Path, source: &str) -> Vec<String> {
    let lines = source
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"));
    let code = lines.collect::<Vec<_>>().join("\n");
    let module = path
        .iter()
        .next()
        .unwrap()
        .to_str()
        .unwrap()
        .trim_end_matches(".rs");
    let place = |name: &str| LAYERS.iter().position(|layer| *layer == name);
    let Some(own_place) = place(module) else {
        return vec![format!("{module} has no place among the layers")];
    };

    let mut faults = Vec::new();
    let shortcuts = SHORTCUTS.iter().find(|(from, _)| *from == module);
    // Enough `super`s lead to the root of the crate, as `crate` does.
    let depth = path.iter().count() - usize::from(path.ends_with("mod.rs"));
    let supers = vec!["super"; depth].join("::");
    // A module of tests is one level deeper, so its `super` does not reach as far.
    let outside_tests = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
    for name in &names_after("crate", &code) | &names_after(&supers, outside_tests) {
        let allowed = match place(&name) {
            Some(other) => other >= own_place && !shortcuts.is_some_and(|s| s.1.contains(&&*name)),
            // A re-export at the root hides its layer, so only the top one may go through it.
            None => module == LAYERS[0],
        };
        faults.extend((!allowed).then(|| format!("{module} imports crate::{name}")));
    }
    for (dependency, users) in CONFINED {
        if !users.contains(&module) && !names_after(dependency, &code).is_empty() {
            faults.push(format!("{module} uses {dependency}"));
        }
    }
    faults
}

fn rust_files(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let paths = entries.flat_map(|path| {
        if path.is_dir() {
            rust_files(&path)
        } else {
            vec![path]
        }
    });
    paths
        .filter(|path| path.extension().is_some_and(|end| end == "rs"))
        .collect()
}

#[test]
fn no_layer_imports_one_above_it() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (files, mut found) = (rust_files(&src), Vec::new());
    assert!(files.len() > 100, "the source was not found");
    for file in files {
        let path = file.strip_prefix(&src).unwrap();
        if path != Path::new("lib.rs") && path != Path::new("main.rs") {
            let faults = faults(path, &fs::read_to_string(&file).unwrap());
            found.extend(
                faults
                    .iter()
                    .map(|fault| format!("{}: {fault}", path.display())),
            );
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn every_way_of_writing_a_wrong_import_is_caught() {
    for (path, source, fault) in [
        (
            "store/keys.rs",
            "use crate::service::Config;",
            "store imports crate::service",
        ),
        (
            "store/keys.rs",
            "use crate::{error::{Error, Result}, api};",
            "store imports crate::api",
        ),
        (
            "store/keys.rs",
            "use super::super::http;",
            "store imports crate::http",
        ),
        (
            "store/mod.rs",
            "let a = super::http::serve();",
            "store imports crate::http",
        ),
        (
            "store/keys.rs",
            "use crate::Service;",
            "store imports crate::Service",
        ),
        (
            "cli/mod.rs",
            "use crate::store::Kind;",
            "cli imports crate::store",
        ),
        (
            "support/glob.rs",
            "#[derive(utoipa::ToSchema)]",
            "support uses utoipa",
        ),
        ("loose.rs", "", "loose has no place among the layers"),
    ] {
        assert_eq!(faults(Path::new(path), source), [fault], "{source}");
    }
}
