//! Names that a path cannot carry, given in the query.

use forgettable::client::Client;
use forgettable::{Item, ListOptions, ReadOptions};
use serde_json::json;

use crate::support::Api;

const AWKWARD: [&str; 7] = [".", "..", "-", "a/b", "a/../b", "a\\b", "b"];

#[test]
fn every_part_of_every_path_can_be_given_in_the_query() {
    let api = Api::start();
    let (document, too_long, mut checked) = (api.get("/openapi.json").ok(), "x".repeat(3_000), 0);
    for (path, item) in document["paths"].as_object().unwrap() {
        let parts: Vec<_> = path.split(['{', '}']).skip(1).step_by(2).collect();
        let dashed = (parts.iter()).fold(path.clone(), |path, part| {
            path.replace(&format!("{{{part}}}"), "-")
        });
        for (method, operation) in item.as_object().unwrap() {
            for part in &parts {
                let documented = |place: &str| {
                    let mut all = operation["parameters"].as_array().unwrap().iter();
                    all.find(|one| one["name"] == *part && one["in"] == place)
                        .unwrap()
                };
                assert_eq!(documented("query")["required"], false);
                assert!(
                    documented("path")["description"]
                        .to_string()
                        .contains("rewrite")
                );

                // The refusal of a name for its length shows that the handler got it.
                let to = if path.ends_with("compare") {
                    "&to=d"
                } else if method == "delete" && path.ends_with("{name}") {
                    "&whole=true"
                } else {
                    ""
                };
                let target = format!("{dashed}?{part}={too_long}{to}");
                let body = if path.ends_with("verdict") {
                    r#"{"verdict": "seen"}"#
                } else if path.contains("silences") && method == "put" {
                    r#"{"match": "d", "until": "1h"}"#
                } else if path.ends_with("merge") {
                    r#"{"from": "anon"}"#
                } else if matches!(&**method, "put" | "post" | "patch") {
                    "{}"
                } else {
                    ""
                };
                api.send(&method.to_uppercase(), &target, body).refused(
                    400,
                    "invalid_input",
                    "3000 bytes",
                );
                checked += 1;
            }
        }
    }
    assert!(checked >= 19, "{checked}");
}

#[test]
fn a_dash_alone_is_a_name_and_a_name_given_twice_is_refused() {
    let api = Api::start();
    for name in ["-", "d"] {
        let events = json!([{"bin": "-"}, {"bin": ".."}, {"bin": "x"}]);
        api.post(&format!("/v1/distributions/{name}/increments"), events)
            .ok();
    }
    for (target, mentions) in [
        ("d?name=d", "write - in its place"),
        ("d?bin=..", "unknown parameter"),
        ("-?name=d&bin=..", "unknown parameter"),
        ("-?name=d&name=d", "more than once"),
        ("-?name=&whole=true", "empty"),
        ("d", "whole=true"),
        ("-?name=d", "whole=true"),
        ("d?whole=false", "whole=true"),
        ("-?name=%FF", "UTF-8"),
    ] {
        api.delete(&format!("/v1/distributions/{target}"))
            .refused(400, "invalid_input", mentions);
    }
    // These are what some clients make of the bins `..` and `.`.
    for rewritten in ["d/", "d/bins", "d/bins/"] {
        api.delete(&format!("/v1/distributions/{rewritten}"))
            .refused(404, "not_found", "no route");
    }
    api.delete("/v1/distributions/-/bins/-?bin=..").ok();
    api.delete("/v1/distributions/-/bins/-?name=d").ok();
    let bins = |target: &str| api.get(&format!("/v1/distributions/{target}")).ok()["bins"].clone();
    assert_eq!(bins("-?bin=..")[0]["count"], 0);
    assert_eq!(bins("-?bin=-")[0]["count"], 1);
    assert_eq!(bins("-?name=d&bin=..")[0]["count"], 1);
    assert_eq!(bins("-?name=d&bin=-")[0]["count"], 0);
}

#[test]
fn the_client_deletes_just_what_it_was_asked_to() {
    let api = Api::start();
    let client = Client::new(&api.url);
    for name in AWKWARD {
        AWKWARD
            .iter()
            .for_each(|bin| client.increment(name, bin, 1.0).unwrap());
        client
            .replace_catalog(name, &AWKWARD.map(Item::new))
            .unwrap();
    }
    for (done, name) in AWKWARD.into_iter().enumerate() {
        let gone = AWKWARD[(done + 1) % AWKWARD.len()];
        client.delete_bin(name, gone).unwrap();
        let read = client.read(name, &ReadOptions::new()).unwrap();
        assert_eq!(
            (&*read.name, read.bin_count, read.count(gone)),
            (name, 6, 0.0)
        );
        client.delete_item(name, gone).unwrap();
        assert_eq!(client.catalog_summary(name).unwrap().items, 6);
        client.delete(name).unwrap();
        client.delete_catalog(name).unwrap();
        assert_eq!(
            client.list(&ListOptions::new()).unwrap().names.len(),
            6 - done
        );
    }
}
