//! How the dashboard's files are served. `tests/browser` drives the pages themselves.

use std::fs;

use crate::support::Server;

#[test]
fn every_file_is_served_without_a_token_under_a_strict_policy() {
    let server = Server::serve(&["--write-token", "w", "--read-token", "r"]);
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/http/dashboard")).unwrap() {
        let file = entry.unwrap().path();
        let path = match file.file_name().unwrap().to_str().unwrap() {
            name if name.ends_with(".rs") => continue,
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
    let unlisted = server.get("/dashboard/mod.rs");
    unlisted.refused(404, "not_found", "mod.rs");
}
