//! Pages of names.

use serde_json::{Value, json};

use crate::support::Api;

#[test]
fn pages_of_any_size_give_every_name_once() {
    let api = Api::start();
    let mut names: Vec<String> = (0..300).map(|n| format!("link:{n}")).collect();
    let others = (0..2_000).map(|n| format!("user:{n}"));
    let events = names
        .iter()
        .cloned()
        .chain(others)
        .map(|name| json!({"distribution": name, "bin": "a"}));
    api.post("/v1/increments", events.collect::<Value>()).ok();
    names.sort();
    for limit in [1, 7, 300, 10_000] {
        let (mut listed, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(at) = cursor {
            let page = api
                .get(&format!(
                    "/v1/distributions?prefix=link:&limit={limit}&cursor={at}"
                ))
                .ok();
            let found: Vec<String> = serde_json::from_value(page["names"].clone()).unwrap();
            assert!(found.len() <= limit);
            listed.extend(found);
            cursor = page["cursor"].as_str().map(str::to_owned);
        }
        listed.sort();
        assert_eq!(listed, names, "with limit {limit}");
    }
    api.get("/v1/distributions?cursor=x")
        .refused(400, "invalid_input", "cursor");
}

#[test]
fn deleting_each_page_while_listing_misses_no_name() {
    let api = Api::start();
    for limit in [1, 20] {
        let events = (0..500).map(|name| json!({"distribution": name, "bin": "a"}));
        api.post("/v1/increments", events.collect::<Value>()).ok();
        let mut cursor = Some(String::new());
        while let Some(at) = cursor {
            let page = api
                .get(&format!("/v1/distributions?limit={limit}&cursor={at}"))
                .ok();
            for name in page["names"].as_array().unwrap() {
                api.delete_whole(&format!("/v1/distributions/{}", name.as_str().unwrap()))
                    .ok();
            }
            cursor = page["cursor"].as_str().map(str::to_owned);
        }
        assert_eq!(api.redis.keys(), [""; 0], "with limit {limit}");
    }
}
