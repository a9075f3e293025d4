//! Tokens, other origins, and keeping secrets out of sight.

use crate::common::*;
use crate::support::{Http, Redis, Server, forgettable, wait_until};

/// Every secret in these tests has this in it.
const SECRET: &str = "31337";

fn bearer(http: &Http, token: &str) -> Http {
    http.with("authorization", &format!("Bearer {token}"))
}

#[test]
fn a_write_token_guards_writes_only() {
    let redis = Redis::start();
    let server = serve(&redis.url(), &[PATIENT, "--write-token=pen"]);
    let refused = server.post(ADD, ONE);
    refused.refused(401, "unauthorized", "needs a token");
    assert_eq!(refused.header("www-authenticate"), Some("Bearer"));
    for wrong in ["pe", "penn", "PEN"] {
        bearer(&server, wrong)
            .post(ADD, ONE)
            .refused(401, "unauthorized", "not one");
    }
    assert!(redis.keys().is_empty());
    bearer(&server, "pen").post(ADD, ONE).ok();
    assert_eq!(server.get(D).ok()["z"], 1);
}

/// Takes the routes from the server's own description, so that a new one cannot be forgotten.
#[test]
fn with_a_read_token_every_route_but_the_probes_is_guarded() {
    let redis = Redis::start();
    let server = serve(
        &redis.url(),
        &[PATIENT, "--write-token=pen", "--read-token=eye"],
    );
    let description = server.get("/openapi.json").ok();
    let routes = description["paths"].as_object().unwrap();
    assert!(routes.len() > 15);
    for (pattern, methods) in routes {
        for method in methods.as_object().unwrap().keys() {
            let (path, method) = (pattern.replace(['{', '}'], ""), method.to_uppercase());
            let status = |http: &Http| http.send(&method, &path, "").status;
            if ["/healthz", "/readyz", "/openapi.json"].contains(&&*path) {
                assert_eq!(status(&server), 200);
                continue;
            }
            assert_eq!(status(&server), 401, "{method} {path}");
            let is_read = method == "GET" || path.ends_with("/feed");
            let with_read_token = status(&bearer(&server, "eye"));
            assert!(
                with_read_token != 401 && (with_read_token == 403) != is_read,
                "{method} {path}"
            );
            assert!(![401, 403].contains(&status(&bearer(&server, "pen"))));
        }
    }
}

#[test]
fn a_page_on_another_origin_writes_only_if_allowed() {
    let redis = Redis::start();
    let server = serve(
        &redis.url(),
        &[PATIENT, "--cors-origin=https://app.example/"],
    );
    let allowed_to = |reply: &crate::support::Reply| {
        reply
            .header("access-control-allow-origin")
            .map(str::to_owned)
    };
    let preflight = |page: &Http| {
        page.with("access-control-request-method", "POST")
            .send("OPTIONS", ADD, "")
    };
    for origin in [
        "https://other.example",
        "https://app.example.other.example",
        "http://app.example",
        "null",
    ] {
        let page = server.with("origin", origin);
        page.post(ADD, ONE)
            .refused(403, "forbidden", "--cors-origin");
        assert_eq!(preflight(&page).status, 403);
        assert_eq!(allowed_to(&page.get("/v1/distributions")), None);
    }
    server
        .with("sec-fetch-site", "same-site")
        .delete(D)
        .refused(403, "forbidden", "origin");
    assert!(redis.keys().is_empty());

    let page = server.with("origin", "https://app.example");
    let granted = preflight(&page);
    assert_eq!(granted.status, 204);
    assert!(
        granted
            .header("access-control-allow-headers")
            .unwrap()
            .contains("idempotency-key")
    );
    for reply in [granted, page.post(ADD, ONE), page.post(ADD, "nonsense")] {
        assert_eq!(allowed_to(&reply).unwrap(), "https://app.example");
        assert_eq!(reply.header("vary"), Some("origin"));
    }
    server.with("origin", &server.url).post(ADD, ONE).ok();
    let behind_a_proxy = server.with("origin", "https://front.example");
    behind_a_proxy
        .with("sec-fetch-site", "same-origin")
        .post(ADD, ONE)
        .ok();
    let open = serve(&redis.url(), &[PATIENT, "--cors-origin=*"]);
    open.with("origin", "https://other.example")
        .post(ADD, ONE)
        .ok();
    assert_eq!(total(&server, "d"), 4.0);
}

#[test]
fn no_secret_reaches_a_log_an_answer_or_the_metrics() {
    let mut redis = Redis::on_port(&["--requirepass", "redis31337"]);
    let url = redis.url().replace("//", "//default:redis31337@");
    let mut command = serve_command(&[
        "--redis-url",
        &url,
        "--log-level=debug",
        "--write-token=w31337",
    ]);
    let server = Server::run(command.env("FORGETTABLE_READ_TOKEN", "r31337"));
    let writer = bearer(&server, "w31337");
    wait_until("a write is taken", || writer.post(ADD, ONE).status == 200);
    let mut seen = vec![
        bearer(&server, "r31337").post(ADD, ONE),
        bearer(&server, "x31337").get(D),
    ];
    redis.kill();
    seen.extend([
        writer.post(ADD, ONE),
        writer.get(D),
        server.get("/readyz"),
        writer.get("/metrics"),
    ]);
    let seen = format!("{seen:?}{}", server.log());
    assert!(seen.contains("Redis is unavailable"));
    for secret in ["redis31337", "w31337", "r31337", "x31337"] {
        assert!(!seen.contains(secret), "{seen}");
    }
}

#[test]
fn no_secret_reaches_the_help() {
    for command in ["serve", "show", "export", "import"] {
        let mut help = forgettable();
        for name in [
            "REDIS_URL",
            "REDIS_PASSWORD",
            "WRITE_TOKEN",
            "READ_TOKEN",
            "TOKEN",
        ] {
            help.env(format!("FORGETTABLE_{name}"), SECRET);
        }
        let text =
            String::from_utf8(help.args([command, "--help"]).output().unwrap().stdout).unwrap();
        assert!(text.contains("TOKEN") && !text.contains(SECRET), "{text}");
    }
}

#[test]
fn no_secret_reaches_a_complaint_about_the_settings() {
    let dir = tempfile::tempdir().unwrap();
    let complaint = |flags: &[&str]| {
        let said = refusal(serve_command(flags).env("XDG_DATA_HOME", dir.path()));
        assert!(
            !said
                .replace(dir.path().to_str().unwrap(), "")
                .contains(SECRET),
            "{said}"
        );
        said
    };
    for flag in [
        "--redis-url=redis://:a/31337@127.0.0.1",
        "--redis-url=redis://:a,31337@127.0.0.1",
        "--redis-url=http://:31337@127.0.0.1",
        "--write-token=31337 with a space",
        "--read-token=31337",
    ] {
        complaint(&[flag]);
    }
    let file = dir.path().join("config.toml");
    for line in [
        "write_token = a31337",
        "write_token = 31337",
        "write_token = \"31337",
        "read_token = [\"31337\"]",
        "write_tokn = \"31337\"",
        "redis_password = 31337.5",
        "redis_url = [31337]",
        "redis_url = redis://:31337@127.0.0.1",
    ] {
        std::fs::write(&file, format!("prune = true\n{line}\n")).unwrap();
        let said = complaint(&["--config", file.to_str().unwrap()]);
        assert!(said.contains("line 2"), "{said}");
    }
}
