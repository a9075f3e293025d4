//! Tokens, other origins, and keeping secrets out of sight.

use std::collections::BTreeSet;

use serde_json::{Value, json};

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

fn with_tokens(redis: &Redis, tables: &str) -> Server {
    let config = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&config, tables).unwrap();
    let mut command = serve_command(&[PATIENT, AGES, "--write-token=pen"]);
    command
        .env("FORGETTABLE_REDIS_URL", redis.url())
        .env("FORGETTABLE_CONFIG", config.path());
    let server = Server::run(command.env("C42_TOKEN", "c42"));
    wait_until_ready(&server);
    server
}

#[test]
fn a_customers_token_pages_through_their_names_and_learns_of_no_others() {
    let redis = Redis::start();
    let table = "[[token]]\ntoken_env = 'C42_TOKEN'\ncan = ['read']\nmatch = 'link:c42:*'";
    let server = with_tokens(&redis, table);
    let event = |n: usize| json!({"distribution": format!("link:c{}:{n}", 41 + n % 3), "bin": "a"});
    bearer(&server, "pen")
        .post("/v1/increments", lines(30, event))
        .ok();
    // Otherwise the customer would only have to leave their token out.
    assert_eq!(server.get("/v1/distributions").status, 401);

    let customer = bearer(&server, "c42");
    let (mut names, mut cursor) = (BTreeSet::new(), Some(String::new()));
    while let Some(place) = cursor {
        let page = customer
            .get(&format!("/v1/distributions?limit=3&cursor={place}"))
            .ok();
        names.extend(
            page["names"]
                .as_array()
                .unwrap()
                .iter()
                .map(Value::to_string),
        );
        cursor = page["cursor"].as_str().map(str::to_owned);
    }
    let own = (1..30).step_by(3).map(|n| format!("\"link:c42:{n}\""));
    assert_eq!(names, own.collect());
    assert_eq!(customer.get("/v1/merged?match=link:*").ok()["matched"], 10);

    for route in [
        "distributions/",
        "distributions?prefix=",
        "merged?match=",
        "snapshot?name=",
    ] {
        let answer = |name: &str| {
            let reply = customer.get(&format!("/v1/{route}{name}"));
            let mut json = reply.json();
            json["as_of"].take();
            (reply.status, json.to_string().replace(name, ""))
        };
        assert_eq!(answer("link:c41:0"), answer("link:c41:missing"), "{route}");
    }
}

#[test]
fn a_token_in_several_tables_holds_each_right_on_that_tables_names() {
    let redis = Redis::start();
    let tables = r#"token = [
        { token = "c42", can = ["write"], match = "a*" },
        { token = "c42", can = ["read", "feed"], match = "b*" },
    ]"#;
    let server = with_tokens(&redis, tables);
    let (owner, customer) = (bearer(&server, "pen"), bearer(&server, "c42"));
    let events = |names: &[&str]| {
        lines(
            names.len(),
            |n| json!({"distribution": names[n], "bin": "x"}),
        )
    };
    owner.post("/v1/increments", events(&["a", "b", "c"])).ok();
    assert_eq!(
        customer.get("/v1/distributions").ok()["names"],
        json!(["a", "b"])
    );

    let refused = customer.post("/v1/increments?on_invalid=skip", events(&["a", "b"]));
    refused.refused(403, "forbidden", "\"b\" is outside");
    assert_eq!(total(&owner, "a"), 1.0);
    customer.delete("/v1/distributions?match=*").ok();
    assert_eq!(
        owner.get("/v1/distributions").ok()["names"],
        json!(["b", "c"])
    );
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
        .delete_whole(D)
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
        "token = \"31337\"",
        "token = [\"31337\"]",
        "token = [{ token = 31337, can = ['read'] }]",
        "token = [{ token = '31337 ', can = ['read'] }]",
        "token = [{ token = 'a', can = ['31337'] }]",
        "token = [{ token_env = 'a31337', can = ['read'] }]",
        "token = [{ tokn = '31337', can = ['read'] }]",
        "redis_password = 31337.5",
        "redis_url = [31337]",
        "redis_url = redis://:31337@127.0.0.1",
    ] {
        std::fs::write(&file, format!("prune = true\n{line}\n")).unwrap();
        let said = complaint(&["--config", file.to_str().unwrap()]);
        assert!(said.contains("line 2"), "{said}");
    }
}

#[test]
fn a_token_with_a_match_neither_exports_nor_imports_viewers() {
    let redis = Redis::start();
    let tables = "[[token]]\ntoken = 'mine'\ncan = ['write']\nmatch = 'c*'\n\
                  [[token]]\ntoken = 'all'\ncan = ['write']\n";
    let server = with_tokens(&redis, tables);
    let (scoped, admin) = (bearer(&server, "mine"), bearer(&server, "all"));
    scoped.put("/v1/catalogs/c", r#"{"id":"v"}"#).ok();
    scoped
        .post("/v1/catalogs/c/feedback", r#"{"viewer":"bob","item":"v"}"#)
        .ok();
    let (own, whole) = (scoped.get("/v1/export").text, admin.get("/v1/export").text);
    assert!(own.contains(r#""part":{"items""#) && !own.contains("bob") && whole.contains("bob"));
    scoped
        .post("/v1/import", whole)
        .refused(403, "forbidden", "viewers");
    scoped.post("/v1/import", own).ok();
}
