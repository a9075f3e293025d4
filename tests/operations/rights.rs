//! Every route against every right, from one table. A route that is not in it fails the tests.

use std::collections::BTreeSet;
use std::time::UNIX_EPOCH;

use serde_json::{Value, json};

use self::Names::{Filtered, Given, Hidden, WholeServer};
use self::Needs::{Feed, Nothing, Read, Write};
use crate::common::*;
use crate::support::{Http, Redis, Reply, Server, forgettable, wait_until};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Needs {
    Nothing,
    Read,
    Feed,
    Write,
}

/// What a token with a `match` gets.
#[derive(Clone, Copy, PartialEq)]
enum Names {
    /// A 403 if `@` in the request stands for a name outside it.
    Given,
    /// An answer without this text, which other callers do get.
    Filtered(&'static str),
    /// A 404 if the id in the path is that of something outside it.
    Hidden,
    /// A 403.
    WholeServer,
}

const THEIRS: Names = Filtered("theirs");
const BOTH: Names = Filtered(r#""matched":2"#);
const EVENTS: &str = r#"[{"distribution":"mine","bin":"a"},{"distribution":"@","bin":"a"}]"#;
const SILENCE: &str = r#"{"match":"@","from":"2d","until":"1h"}"#;
const ITEM: &str = r#"{"id":"v1"}"#;
const CATALOG_EXPORT: &str = "the export of the catalog @";
const DISTRIBUTION_EXPORT: &str = "the export of the distribution @";
const LEARNED_EXPORT: &str = "the export of the catalog mine, with what @ has learned";

/// The method and the pattern, the rest of the request, and what it needs. `{name}` is `@`, and a
/// row that begins with a program's name is for that drop-in alone.
#[rustfmt::skip]
const TABLE: &[(&str, &str, &str, Needs, Names)] = &[
    ("GET /healthz",                              "", "", Nothing, Given),
    ("GET /readyz",                               "", "", Nothing, Given),
    ("GET /openapi.json",                         "", "", Nothing, Given),
    ("GET /",                                     "", "", Nothing, Given),
    ("GET /dashboard/{*file}",                    "", "", Nothing, Given),
    ("GET /dashboard/rights",                     "", "", Nothing, Given),
    ("GET /dashboard/watches",                    "", "", Read, THEIRS),
    ("GET /dashboard/watches",                    "name=mine&name=theirs", "", Read, THEIRS),
    ("GET /dashboard/watches",                    "match=*", "", Read, Filtered(r#""active":2"#)),
    ("GET /metrics",                              "", "", Read, WholeServer),
    ("GET /v1/anomalies",                         "", "", Read, THEIRS),
    ("GET /v1/anomalies",                         "match=theirs&format=prometheus", "", Read, THEIRS),
    ("GET /v1/anomalies/prometheus",              "match=*", "", Read, THEIRS),
    ("GET /v1/incidents",                         "", "", Read, THEIRS),
    ("GET /v1/incidents",                         "match=theirs", "", Read, THEIRS),
    ("GET /v1/incidents/{id}",                    "", "", Read, Hidden),
    ("POST /v1/incidents/{id}/verdict",           "", r#"{"verdict":"seen"}"#, Write, Hidden),
    ("PUT /v1/silences/{id}",                     "", SILENCE, Write, Given),
    ("GET /v1/silences",                          "", "", Read, THEIRS),
    ("DELETE /v1/silences/{id}",                  "", "", Write, Hidden),
    ("GET /v1/distributions",                     "", "", Read, THEIRS),
    ("GET /v1/distributions",                     "prefix=t", "", Read, THEIRS),
    ("GET /v1/distributions/{name}",              "", "", Read, Given),
    ("GET /v1/distributions/{name}/sample",       "", "", Read, Given),
    ("GET /v1/distributions/{name}/compare",      "to=mine", "", Read, Given),
    ("GET /v1/distributions/{name}/compare",      "name=mine&to=@", "", Read, Given),
    ("GET /v1/distributions/{name}/trending",     "", "", Read, Given),
    ("GET /v1/distributions/{name}/policy",       "", "", Read, Given),
    ("GET /v1/distributions/{name}/history",      "", "", Read, Given),
    ("GET /v1/distributions/{name}/window",       "", "", Read, Given),
    ("GET /v1/snapshot",                          "name=mine&n%61me=@", "", Read, Given),
    ("GET /v1/snapshot/prometheus",               "name=@&name=mine", "", Read, Given),
    ("GET /v1/merged",                            "name=mine&name=@", "", Read, Given),
    ("GET /v1/merged",                            "match=*", "", Read, THEIRS),
    ("GET /v1/merged",                            "match=*", "", Read, BOTH),
    ("GET /v1/catalogs",                          "match=*", "", Read, THEIRS),
    ("GET /v1/catalogs/{name}",                   "", "", Read, Given),
    ("GET /v1/catalogs/{name}/items/{id}",        "", "", Read, Given),
    ("GET /v1/catalogs/{name}/policy",            "", "", Read, Given),
    ("GET /v1/catalogs/{name}/stats",             "", "", Read, Given),
    ("GET /v1/catalogs/{name}/items",             "search=v", "", Read, Given),
    ("GET /v1/catalogs/{name}/blocks",            "", "", Read, Given),
    ("GET /v1/catalogs/{name}/feed",              "", "", Read, Given),
    ("GET /v1/catalogs/{name}/feed",              "name=mine&distribution=mine&distribution=@", "", Read, Given),
    ("GET /v1/catalogs/{name}/feed",              "viewer=bob", "", Feed, Given),
    ("GET /v1/catalogs/{name}/feed",              "viewer=bob&record=false", "", Feed, Given),
    ("POST /v1/catalogs/{name}/feed",             "", "", Read, Given),
    ("POST /v1/catalogs/{name}/feed",             "", r#"{"viewer":"bob"}"#, Feed, Given),
    ("POST /v1/catalogs/{name}/feed",             "name=mine", r#"{"viewer":7,"record":false,"distribution":"@"}"#, Feed, Given),
    ("POST /v1/catalogs/{name}/feedback",         "", r#"{"viewer":"bob","item":"v1"}"#, Feed, Given),
    ("GET /v1/viewers/{id}",                      "", "", Write, WholeServer),
    ("DELETE /v1/viewers/{id}",                   "", "", Write, WholeServer),
    ("POST /v1/viewers/{id}/merge",               "", r#"{"from":"anon"}"#, Write, WholeServer),
    ("GET /v1/export",                            "", "", Write, THEIRS),
    ("POST /v1/import",                           "", DISTRIBUTION_EXPORT, Write, Given),
    ("POST /v1/import",                           "", CATALOG_EXPORT, Write, Given),
    ("POST /v1/import",                           "", LEARNED_EXPORT, Write, Given),
    ("POST /v1/increments",                       "", EVENTS, Write, Given),
    ("POST /v1/increments",                       "on_invalid=skip", EVENTS, Write, Given),
    ("POST /v1/distributions/{name}/increments",  "", ONE, Write, Given),
    ("PUT /v1/distributions/{name}/policy",       "", "{}", Write, Given),
    ("PUT /v1/policies",                          "match=*", r#"{"max_bins":9}"#, Write, BOTH),
    ("DELETE /v1/distributions",                  "match=*&dry_run=true", "", Write, BOTH),
    ("DELETE /v1/distributions",                  "match=*", "", Write, BOTH),
    ("DELETE /v1/distributions/{name}",           "whole=true", "", Write, Given),
    ("DELETE /v1/distributions/{name}/bins/{bin}", "", "", Write, Given),
    ("PUT /v1/catalogs/{name}",                   "", ITEM, Write, Given),
    ("DELETE /v1/catalogs/{name}",                "whole=true", "", Write, Given),
    ("POST /v1/catalogs/{name}/items",            "", ITEM, Write, Given),
    ("PATCH /v1/catalogs/{name}/items/{id}",      "", r#"{"score":2}"#, Write, Given),
    ("DELETE /v1/catalogs/{name}/items/{id}",     "", "", Write, Given),
    ("PUT /v1/catalogs/{name}/policy",            "", "{}", Write, Given),
    ("PUT /v1/catalogs/{name}/blocks/{id}",       "", "", Write, Given),
    ("DELETE /v1/catalogs/{name}/blocks/{id}",    "", "", Write, Given),
    ("pyforget GET /ping",                        "", "", Nothing, Given),
    ("pyforget GET /get",                         "key=@&bin=v1", "", Read, WholeServer),
    ("pyforget GET /dist",                        "key=@", "", Read, WholeServer),
    ("pyforget GET /incr",                        "key=@&bin=v1", "", Write, WholeServer),
    ("goforget ANY /get",                         "distribution=@&field=v1", "", Read, WholeServer),
    ("goforget ANY /dist",                        "distribution=@", "", Read, WholeServer),
    ("goforget ANY /nmostprobable",               "distribution=@", "", Read, WholeServer),
    ("goforget ANY /dbsize",                      "", "", Read, WholeServer),
    ("goforget ANY /incr",                        "distribution=@&field=v1", "", Write, WholeServer),
    // It comes last, since it ends the server.
    ("goforget ANY /exit",                        "", "", Write, WholeServer),
];

#[derive(Clone, Copy)]
struct Row {
    method: &'static str,
    pattern: &'static str,
    query: &'static str,
    body: &'static str,
    needs: Needs,
    names: Names,
}

fn rows_of(program: &str) -> Vec<Row> {
    let row = |&(route, query, body, needs, names): &(&'static str, _, _, _, _)| {
        let route = route.strip_prefix(program).unwrap_or(route).trim_start();
        let (method, pattern) = route.split_once(' ').unwrap();
        let is_served = pattern.starts_with('/');
        is_served.then_some(Row {
            method,
            pattern,
            query,
            body,
            needs,
            names,
        })
    };
    TABLE.iter().filter_map(row).collect()
}

impl Row {
    /// The request for a name: with the name in the path, and with it in the query.
    fn targets(&self, name: &str) -> Vec<String> {
        let target = |in_path: &str, more: &str| {
            let path = self.pattern.replace("{name}", in_path);
            let path = path.replace("silences/{id}", "silences/@");
            let path = path.replace("incidents/{id}", "incidents/of-@");
            let path = path.replace("{id}", "v1").replace("{bin}", "v1");
            let path = path.replace("{*file}", "app.js");
            format!("{path}?{}{more}", self.query).replace('@', name)
        };
        if !self.pattern.contains("{name}") || self.query.starts_with("name=") {
            return vec![target("-", "")];
        }
        vec![target("@", ""), target("-", "&name=@")]
    }
}

#[derive(Clone, Copy, Debug)]
struct Caller {
    token: &'static str,
    /// `Nothing` for no token, or one that the server does not know.
    can: Needs,
    is_scoped: bool,
}

#[rustfmt::skip]
const CALLERS: [Caller; 8] = [
    Caller { token: "",             can: Nothing, is_scoped: false },
    Caller { token: "unknown",      can: Nothing, is_scoped: false },
    Caller { token: "scoped-read",  can: Read,    is_scoped: true },
    Caller { token: "scoped-feed",  can: Feed,    is_scoped: true },
    Caller { token: "scoped-write", can: Write,   is_scoped: true },
    Caller { token: "read",         can: Read,    is_scoped: false },
    Caller { token: "feed",         can: Feed,    is_scoped: false },
    Caller { token: "write",        can: Write,   is_scoped: false },
];

impl Caller {
    fn table(&self) -> String {
        let right = format!("{:?}", self.can).to_lowercase();
        // The pattern has no prefix, by which Redis could do the filtering for a faulty route.
        let glob = if self.is_scoped {
            "match = '*mine'"
        } else {
            ""
        };
        format!(
            "[[token]]\ntoken = '{}'\ncan = ['{right}']\n{glob}\n",
            self.token
        )
    }

    fn client(&self, http: &Http) -> Http {
        match self.token {
            "" => http.clone(),
            token => http.with("authorization", &format!("Bearer {token}")),
        }
    }

    fn status(&self, row: &Row, name: &str, reads_are_open: bool) -> u16 {
        let has_right = [self.can, Nothing].contains(&row.needs)
            || self.can == Write
            || (row.needs == Read && reads_are_open);
        let is_outside = row.names == WholeServer || (row.names == Given && name != "mine");
        if !has_right {
            return if self.can == Nothing { 401 } else { 403 };
        }
        if self.is_scoped && is_outside && row.needs != Nothing {
            return 403;
        }
        if self.is_scoped && row.names == Hidden && name != "mine" {
            return 404;
        }
        200
    }
}

/// A server with a distribution and a catalog called `mine`, and the same called `theirs`.
struct Site {
    server: Server,
    owner: Http,
    rows: Vec<Row>,
    export: String,
    _redis: Redis,
}

fn set_silence(owner: &Http, name: &str) {
    (owner.put(&format!("/v1/silences/{name}"), SILENCE.replace('@', name))).ok();
}

impl Site {
    fn start(program: &str, callers: &[Caller]) -> Self {
        let (redis, config) = (Redis::start(), tempfile::NamedTempFile::new().unwrap());
        let known = callers.iter().filter(|caller| caller.can != Nothing);
        std::fs::write(&config, known.map(Caller::table).collect::<String>()).unwrap();
        let mut command = forgettable();
        command
            .args([program, "--listen=127.0.0.1:0", "--redis-url", &redis.url()])
            .args([PATIENT, "--watch=1m", "--baseline-half-life=7d"])
            .args(["--log-format=json", "--log-level=debug"])
            .args((program == "goforget").then_some("-allow-exit"))
            .env("FORGETTABLE_CONFIG", config.path());
        let server = Server::run(&mut command);
        wait_until_ready(&server);
        let owner = server.with("authorization", "Bearer write");
        let long_ago = UNIX_EPOCH.elapsed().unwrap().as_secs() - 7_200;
        for name in ["mine", "theirs"] {
            let events = json!([{"bin": "v1", "by": 0, "at": long_ago}, {"bin": "v1"}, {"bin": name, "by": 5_000}]);
            (owner.post(&format!("/v1/distributions/{name}/increments"), events)).ok();
            let catalog = format!("/v1/catalogs/{name}");
            owner.put(&catalog, ITEM).ok();
            let click = json!({"viewer": "v1", "item": "v1"});
            owner.post(&format!("{catalog}/feedback"), click).ok();
            owner.put(&format!("{catalog}/blocks/v1"), "").ok();
            set_silence(&owner, name);
        }
        wait_until("both have an anomaly", || {
            let listed = owner.get("/v1/anomalies").text;
            listed.contains("mine") && listed.contains("theirs")
        });
        let export = owner.get("/v1/export").text;
        Self {
            server,
            owner,
            rows: rows_of(program),
            export,
            _redis: redis,
        }
    }

    /// An export of those of the site's records that are wanted.
    fn export_of(&self, is_wanted: impl Fn(&Value) -> bool) -> String {
        let mut lines = self.export.lines();
        let first = lines.next().unwrap();
        let records = lines.filter(|line| is_wanted(&serde_json::from_str(line).unwrap()));
        let records: Vec<&str> = records.collect();
        assert!(!records.is_empty());
        format!(
            "{first}\n{}\n{{\"end\":{}}}",
            records.join("\n"),
            records.len()
        )
    }

    fn send(&self, http: &Http, row: &Row, target: &str, name: &str) -> Reply {
        let body = match row.body {
            DISTRIBUTION_EXPORT => self.export_of(|line| line["distribution"] == name),
            CATALOG_EXPORT => self.export_of(|line| line["catalog"] == name),
            // Viewers' records are refused under any `match`, which access.rs checks.
            LEARNED_EXPORT => self.export_of(|line| {
                let is_learned = line["learned"] == name && line["part"]["viewer"].is_null();
                line["catalog"] == "mine" || is_learned
            }),
            body => body.replace('@', name),
        };
        let mut target = target.to_owned();
        if target.contains("incidents/of-") {
            let listed = self
                .owner
                .get(&format!("/v1/incidents?match={name}"))
                .json();
            let id = listed["incidents"][0]["id"].as_str().unwrap();
            target = target.replace(&format!("of-{name}"), id);
        }
        http.send(&row.method.replace("ANY", "GET"), &target, body)
    }

    fn check(&self, row: &Row, caller: &Caller, name: &str, reads_are_open: bool) {
        let http = caller.client(&self.server);
        let expected = caller.status(row, name, reads_are_open);
        for target in row.targets(name) {
            let case = format!("{} {target} {} by {caller:?}", row.method, row.body);
            let reply = self.send(&http, row, &target, name);
            assert_eq!(reply.status, expected, "{case}: {:.300}", reply.text);
            if expected != 200 && row.method == "GET" {
                let head = Row {
                    method: "HEAD",
                    ..*row
                };
                assert_eq!(
                    self.send(&http, &head, &target, name).status,
                    expected,
                    "{case}"
                );
            }
            if let (Filtered(text), 200) = (row.names, expected) {
                let is_shown = reply.text.contains(text);
                assert_eq!(is_shown, !caller.is_scoped, "{case}: {:.300}", reply.text);
            }
            if expected == 200 && row.method == "DELETE" {
                self.owner.post("/v1/import", &self.export).ok();
                set_silence(&self.owner, name);
            }
        }
    }

    fn check_all(&self, callers: &[Caller], reads_are_open: bool) {
        for row in &self.rows {
            let names = if [Given, Hidden].contains(&row.names) {
                &["mine", "theirs"][..]
            } else {
                &["mine"]
            };
            for caller in callers {
                for name in names {
                    self.check(row, caller, name, reads_are_open);
                }
            }
        }
    }
}

#[test]
fn the_table_has_every_route_and_the_description_agrees_with_it() {
    for program in ["serve", "goforget", "pyforget"] {
        let site = Site::start(program, &[]);
        let mut served = BTreeSet::new();
        for line in site
            .server
            .log()
            .lines()
            .filter(|line| line.contains("\"serving\""))
        {
            let entry: Value = serde_json::from_str(line).unwrap();
            served.insert(json!([entry["method"], entry["route"]]).to_string());
        }
        let tested = site
            .rows
            .iter()
            .map(|row| json!([row.method, row.pattern]).to_string());
        assert_eq!(served, tested.collect(), "{program}");

        let document = site.server.get("/openapi.json").ok();
        let documented = |row: &&Row| row.pattern.starts_with("/v1/") || row.pattern == "/metrics";
        for row in site.rows.iter().filter(documented) {
            let operation = &document["paths"][row.pattern][row.method.to_lowercase()];
            let right = format!("{:?}", row.needs).to_lowercase();
            let stated = operation["x-rights"].as_array().unwrap();
            assert!(stated.contains(&json!(right)), "{}", row.pattern);
            assert!(operation["description"].as_str().unwrap().contains(&right));
            assert!(operation["responses"]["401"].is_object());
            assert!(operation["responses"]["403"].is_object());
        }
    }
}

#[test]
fn each_token_gets_what_its_right_and_its_match_allow() {
    for program in ["goforget", "pyforget"] {
        Site::start(program, &CALLERS).check_all(&CALLERS, false);
    }
}

#[test]
fn while_no_token_is_set_for_reading_anyone_reads_and_nothing_more() {
    let mut callers = CALLERS.to_vec();
    callers.retain(|caller| caller.can != Read);
    for program in ["goforget", "pyforget"] {
        Site::start(program, &callers).check_all(&callers, true);
    }
}

#[test]
fn with_no_token_set_a_foreign_host_gets_no_data_and_a_foreign_page_changes_none() {
    for program in ["goforget", "pyforget"] {
        let site = Site::start(program, &[]);
        let rebound = site.server.with("host", "rebound.example:8080");
        let rebound = rebound.with("origin", "http://rebound.example:8080");
        let foreign = site.server.with("sec-fetch-site", "cross-site");
        for row in &site.rows {
            let target = &row.targets("mine")[0];
            let status = |http| site.send(http, row, target, "mine").status;
            let refused_if = |is_refused| if is_refused { 403 } else { 200 };
            assert_eq!(
                status(&rebound),
                refused_if(row.needs != Nothing),
                "{target}"
            );
            let is_preview = target.contains("record=false") || row.body.contains("record");
            let is_guarded = [Feed, Write].contains(&row.needs) && !is_preview;
            assert_eq!(status(&foreign), refused_if(is_guarded), "{target}");
        }
    }
}
