//! How the dashboard's files are served. `tests/browser` drives the pages themselves.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::Server;

const ASSETS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/dashboard/assets");

fn files_under(dir: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(dir).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(files_under(&path));
        } else {
            files.push(path);
        }
    }
    files
}

#[test]
fn every_file_is_served_without_a_token_under_a_strict_policy() {
    let server = Server::serve(&["--write-token", "w", "--read-token", "r"]);
    for file in files_under(Path::new(ASSETS)) {
        let path = match file.strip_prefix(ASSETS).unwrap().to_str().unwrap() {
            "index.html" => "/".to_owned(),
            name => format!("/dashboard/{name}"),
        };
        let reply = server.get(&path);
        assert_eq!(reply.text, fs::read_to_string(&file).unwrap(), "{path}");
        let policy = reply.header("content-security-policy").unwrap();
        assert!(policy.starts_with("default-src 'none';") && !policy.contains("unsafe"));
        assert_eq!(reply.header("x-content-type-options"), Some("nosniff"));
    }
    assert_eq!(server.get("/dashboard/watches").status, 401);
    for name in ["mod.rs", "index.html", "shell", "shell/missing.js"] {
        let reply = server.get(&format!("/dashboard/{name}"));
        reply.refused(404, "not_found", name);
    }
}

#[test]
fn a_page_is_told_whether_its_token_may_write() {
    let server = Server::serve(&["--write-token", "w", "--read-token", "r"]);
    assert_eq!(server.get("/dashboard/rights").ok()["write"], false);
    for (token, may_write) in [("w", true), ("r", false), ("unknown", false)] {
        let caller = server.with("authorization", &format!("Bearer {token}"));
        assert_eq!(caller.get("/dashboard/rights").ok()["write"], may_write);
    }
}
