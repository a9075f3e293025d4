//! `explain`.

use serde_json::{Value, json};

use crate::support::{Api, START};
use crate::*;

#[test]
fn an_explanation_adds_up_to_the_weight_that_orders_the_page() {
    let api = Api::start();
    let item = |n: usize| {
        let categories = [vec!["a"], vec!["a", "b"], vec!["b"], vec![]];
        json!({"id": format!("v{n}"), "score": 1 + n % 7, "categories": categories[n % 4], "published": START - DAY * (n % 5) as f64})
    };
    load(&api, (0..200).map(item));
    send(
        &api,
        (0..300).map(
            |n| json!({"viewer": n % 31, "item": format!("v{}", n * n % 59), "segment": n % 3}),
        ),
    );
    let feed = api
        .get(&format!(
            "{FEED}?viewer=7&segment=1&order=top&k=200&age_half_life=1d&explain=true"
        ))
        .ok();
    let reasons: Vec<&Value> = feed["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| &item["why"])
        .collect();
    let number = |value: &Value| value.as_f64().unwrap();
    for why in &reasons {
        let sum: f64 = why["sources"]
            .as_object()
            .unwrap()
            .values()
            .map(number)
            .sum();
        assert_close(
            &why["weight"],
            sum * number(&why["taste"]) * number(&why["age"]),
        );
    }
    assert!(
        reasons.is_sorted_by(|a, b| number(&a["weight"]) >= number(&b["weight"]) * (1.0 - 1e-8))
    );
    for source in ["popularity", "segment", "related"] {
        assert!(
            reasons
                .iter()
                .any(|why| number(&why["sources"][source]) > 0.0),
            "{source}"
        );
    }
}

#[test]
fn an_item_that_is_too_old_for_a_float_is_not_explained_as_weightless() {
    let api = Api::start();
    load(
        &api,
        [json!({"id": "old", "published": START - 365.0 * DAY})],
    );
    let feed = api
        .get(&format!("{FEED}?age_half_life=1h&explain=true"))
        .ok();
    let why = &feed["items"][0]["why"];
    assert_eq!(
        [&why["weight"], &why["age"]],
        [f64::MIN_POSITIVE; 2].map(Value::from).each_ref()
    );
}
