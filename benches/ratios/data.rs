//! The synthetic data, and the requests that go with it.

use serde_json::{Value, json};

use crate::load::Request;
use crate::support::Http;

pub const MANY: usize = 100_000;

/// Visits `0..count` in a scattered order, since 7,919 is prime.
pub fn scattered(count: usize) -> impl Iterator<Item = usize> + Clone {
    (0..count).map(move |step| step * 7_919 % count)
}

pub fn increment(name: &str, bin: usize) -> Request {
    (
        "POST",
        format!("/v1/distributions/{name}/increments"),
        format!(r#"{{"bin":"bin{bin}"}}"#),
    )
}

pub fn get(path: String) -> Request {
    ("GET", path, String::new())
}

pub fn send(server: &Http, events: impl Iterator<Item = String>) {
    let mut events = events.peekable();
    while events.peek().is_some() {
        server
            .post(
                "/v1/increments",
                events.by_ref().take(100_000).collect::<String>(),
            )
            .ok();
    }
}

/// One distribution with a long tail, about half of it under the floor of 1.
pub fn fill_one(server: &Http, name: &str, bins: usize) {
    server
        .put(
            &format!("/v1/distributions/{name}/policy"),
            r#"{"max_bins":1000000}"#,
        )
        .ok();
    let by = |bin: usize| if bins < 1_000 { 1e5 } else { bins as f64 / 2.0 } / (1 + bin) as f64;
    let event = |bin| json!({"distribution": name, "bin": format!("bin{bin}"), "by": by(bin)});
    send(server, (0..bins).map(|bin| event(bin).to_string()));
}

/// The distributions `d0`, `d1`, … of ten bins each. Their scores have every digit, as forward
/// decay leaves them.
pub fn fill_many(server: &Http, names: std::ops::Range<usize>) {
    let events =
        names.flat_map(|name| (0..10).map(move |bin| (name, bin, 1e3 / 7.0 / f64::from(1 + bin))));
    send(
        server,
        events.map(|(name, bin, by)| {
            format!(r#"{{"distribution":"d{name}","bin":"bin{bin}","by":{by}}}"#)
        }),
    );
}

/// 50,000 items in 30 categories, each with a title.
pub fn catalog() -> String {
    let item = |id: usize| {
        json!({"id": format!("video{id:06}"), "category": format!("bin{}", id % 30),
            "score": 1e6 / (1 + id) as f64, "data": {"title": format!("A synthetic video, number {id}")}})
    };
    scattered(50_000).map(item).collect::<Value>().to_string()
}

/// A list of events that fall in turn into so many bins.
pub fn batch(events: usize, bins: usize) -> String {
    let event = |number| json!({"bin": format!("bin{}", number % bins)});
    (0..events).map(event).collect::<Value>().to_string()
}

/// The same distributions in a goforget.
pub fn fill_goforget(goforget: &Http) {
    let fields = |bins: usize| {
        (0..bins)
            .map(|bin| format!("&field=bin{bin}"))
            .collect::<String>()
    };
    let fill = |name: &str, fields: &str| {
        assert_eq!(
            goforget
                .get(&format!("/incr?distribution={name}&N=1000{fields}"))
                .text,
            "OK"
        );
    };
    fill("hot", &fields(260));
    std::thread::scope(|scope| {
        for first in 0..8 {
            let (fill, ten) = (&fill, fields(10));
            scope.spawn(move || {
                (first..MANY)
                    .step_by(8)
                    .for_each(|name| fill(&format!("d{name}"), &ten))
            });
        }
    });
}
