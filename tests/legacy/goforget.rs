//! goforget's routes, as recorded from the real program.

use serde_json::{Value, json};

use crate::support::{Redis, Server};
use crate::{goforget, plant, wall_clock};

/// So slow that no count is lost in the course of a test.
const SLOW: [&str; 2] = ["-default-rate", "1e-12"];

fn start() -> (Redis, Server) {
    let redis = Redis::start();
    let server = goforget(&redis, &SLOW);
    (redis, server)
}

#[track_caller]
fn incr(server: &Server, query: &str) {
    let reply = server.get(&format!("/incr?{query}"));
    assert_eq!((reply.status, reply.text.as_str()), (200, "OK"), "{query}");
}

/// The body, with a `T` that is the present replaced by NOW.
#[track_caller]
fn body(server: &Server, path: &str) -> String {
    let before = wall_clock().floor() - 1.0;
    let reply = server.get(path);
    assert_eq!(
        reply.header("content-type"),
        Some("text/plain; charset=utf-8")
    );
    let time = reply.ok()["data"]["T"].as_f64().unwrap();
    if (before..=wall_clock() + 1.0).contains(&time) {
        reply.text.replace(&format!("\"T\":{time}"), "\"T\":NOW")
    } else {
        reply.text
    }
}

fn counts(server: &Server, path: &str) -> Value {
    let reply = server.get(path).ok();
    let bins = reply["data"]["data"].as_array().unwrap().iter();
    bins.map(|bin| json!([bin["bin"], bin["count"]])).collect()
}

fn wrapped(name: &str, rest: &str) -> String {
    format!(
        r#"{{"status_code":200,"status_txt":"","data":{{"distribution":"{name}",{rest},"prune":true}}}}"#
    )
}

#[test]
fn the_reads_have_the_same_bytes() {
    let (_redis, server) = start();
    incr(&server, "distribution=colors&field=red&N=3");
    incr(&server, "distribution=colors&field=blue");
    let (red, blue) = (
        r#"{"bin":"red","count":3,"p":0.75}"#,
        r#"{"bin":"blue","count":1,"p":0.25}"#,
    );
    let colors = |bins: &str| {
        wrapped(
            "colors",
            &format!(r#""Z":4,"T":NOW,"data":[{bins}],"rate":1e-12"#),
        )
    };
    for (path, bins) in [
        ("/dist?distribution=colors", format!("{red},{blue}")),
        (
            "/dist?distribution=colors&rate=&x=1&distribution=other",
            format!("{red},{blue}"),
        ),
        (
            "/get?distribution=colors&field=red&field=red",
            red.to_owned(),
        ),
        (
            "/get?distribution=colors&field=nope",
            r#"{"bin":"nope","count":0,"p":0}"#.to_owned(),
        ),
        ("/nmostprobable?distribution=colors&N=1&N=2", red.to_owned()),
        ("/nmostprobable?distribution=colors&N=0", String::new()),
        (
            "/nmostprobable?distribution=colors&N=-1",
            format!("{red},{blue}"),
        ),
        (
            "/nmostprobable?distribution=colors&n=1",
            format!("{red},{blue}"),
        ),
    ] {
        assert_eq!(body(&server, path), colors(&bins), "{path}");
    }
    for (path, rest) in [
        (
            "/dist?distribution=nope",
            r#""Z":0,"T":0,"data":[],"rate":0"#,
        ),
        (
            "/get?distribution=nope&field=a",
            r#""Z":0,"T":NOW,"data":[{"bin":"a","count":0,"p":0}],"rate":1e-12"#,
        ),
        (
            "/nmostprobable?distribution=nope",
            r#""Z":0,"T":NOW,"data":[],"rate":1e-12"#,
        ),
    ] {
        assert_eq!(body(&server, path), wrapped("nope", rest));
    }
}

#[test]
fn increments_take_every_recorded_form() {
    let (_redis, server) = start();
    for (number, (queries, expected)) in [
        (vec!["field=a&field=b&N=2"], json!([["b", 2], ["a", 2]])),
        (vec!["field=a&field=a&N="], json!([["a", 2]])),
        (vec!["field=", "field"], json!([["", 2]])),
        (
            vec!["field=a&N=%2B2", "field=b&N=010"],
            json!([["b", 10], ["a", 2]]),
        ),
        (
            vec!["field=a&N=10", "field=a&N=-3&rate=anything"],
            json!([["a", 7]]),
        ),
        (
            vec!["field=a&N=2", "field=b", "field=a&N=-9"],
            json!([["b", 1]]),
        ),
        (vec!["field=a&N=0", "field=b&N=-5"], json!([])),
        (
            vec!["field=a&N=9007199254740993"],
            json!([["a", 1u64 << 53]]),
        ),
        (
            vec!["field=a&N=100000000000000000"],
            json!([["a", 10u64.pow(17)]]),
        ),
        (vec!["field=+a+%20"], json!([[" a  ", 1]])),
    ]
    .into_iter()
    .enumerate()
    {
        for query in &queries {
            incr(&server, &format!("distribution={number}&{query}"));
        }
        assert_eq!(
            counts(&server, &format!("/dist?distribution={number}")),
            expected,
            "{queries:?}"
        );
    }
    assert_eq!(
        server.post("/incr?distribution=p&field=a", "N=5").text,
        "OK"
    );
    for method in ["PUT", "DELETE", "OPTIONS", "HEAD"] {
        assert_eq!(
            server
                .send(method, "/incr?distribution=p&field=a", "")
                .status,
            405
        );
    }
    assert_eq!(server.put("/dist?distribution=p", "").ok()["data"]["Z"], 1);
}

#[test]
fn text_and_floats_are_written_as_go_writes_them() {
    let (_redis, server) = start();
    incr(
        &server,
        "distribution=t&field=caf%C3%A9%3C%3E%26%22%01%E2%80%A8&field=%FF&field=%FE",
    );
    let text = body(&server, "/dist?distribution=t&rate=0.000001");
    assert!(
        text.contains(r#""café\u003c\u003e\u0026\"\u0001\u2028""#),
        "{text}"
    );
    assert_eq!(
        text.matches(r#"{"bin":"\ufffd","count":1,"#).count(),
        2,
        "{text}"
    );
    assert!(text.contains(r#""rate":0.000001,"#), "{text}");
    incr(&server, "distribution=f&field=a&N=10000000");
    assert!(body(&server, "/dist?distribution=f").contains(r#""p":1}"#));
    incr(&server, "distribution=f&field=b");
    assert!(body(&server, "/dist?distribution=f").contains(r#""p":9.9999990000001e-8}"#));
}

#[test]
fn errors_are_500s_in_the_recorded_order() {
    let (mut redis, server) = start();
    let fails = |path: &str, status_txt: &str| {
        let reply = server.get(path);
        let expected = format!(r#"{{"status_code":500,"status_txt":"{status_txt}","data":null}}"#);
        assert_eq!((reply.status, reply.text), (500, expected), "{path}");
    };
    fails("/dist?x=%zz", "INVALID_URI");
    fails("/incr?distribution=a;field=b", "INVALID_URI");
    fails(
        "/incr?distribution=&distribution=a&N=x",
        "MISSING_ARG_DISTRIBUTION",
    );
    fails("/get?distribution=a&rate=x", "MISSING_ARG_FIELD");
    fails(
        "/nmostprobable?distribution=a&rate=x&N=x",
        "CANNOT_PARSE_RATE",
    );
    fails("/nmostprobable?distribution=a&N=x", "INVALID_ARG_N");
    for n in ["x", "1.5", "1e3", "+2", "9223372036854775808"] {
        fails(
            &format!("/incr?distribution=a&field=b&N={n}"),
            "COULDNT_PARSE_N",
        );
    }
    for rate in ["1e999", "inf", "NaN", "1e300", "-1", "0.001abc"] {
        fails(
            &format!("/dist?distribution=a&rate={rate}"),
            "CANNOT_PARSE_RATE",
        );
    }
    assert!(
        server
            .post("/incr", "distribution=a&field=b")
            .text
            .contains("MISSING_ARG_DISTRIBUTION")
    );

    redis.kill();
    fails("/dist?distribution=a", "COULD_NOT_RETRIEVE_DISTRIBUTION");
    fails(
        "/nmostprobable?distribution=a",
        "COULD_NOT_RETRIEVE_DISTRIBUTION",
    );
    fails("/get?distribution=a&field=b", "COULD_NOT_RETRIEVE_FIELD");
    fails("/dbsize", "COULD_NOT_READ_SIZE");
    let reply = server.get("/incr?distribution=a&field=b");
    assert_eq!((reply.status, reply.text.as_str()), (500, "FAIL"));
}

#[test]
fn the_top_is_sorted_and_ties_favour_the_greater_name() {
    let (_redis, server) = start();
    incr(&server, "distribution=d&field=a&field=b&field=c&field=d");
    assert_eq!(
        counts(&server, "/nmostprobable?distribution=d&N=2"),
        json!([["d", 1], ["c", 1]])
    );
    for n in [5, 12, 3, 9, 2, 7, 11, 4, 10, 6, 8] {
        incr(&server, &format!("distribution=d&field=f{n}&N={n}"));
    }
    let expected: Value = (3..=12)
        .rev()
        .map(|n| json!([format!("f{n}"), n]))
        .collect();
    assert_eq!(counts(&server, "/nmostprobable?distribution=d"), expected);
}

#[test]
fn a_rate_shapes_one_answer_and_stores_nothing() {
    let (redis, server) = start();
    plant(
        &server,
        "d",
        0.5,
        true,
        wall_clock() - 100.0,
        json!([["a", 5_000], ["b", 2]]),
    );
    let stored = || redis.command::<Vec<u8>>(&["DUMP", "ft:d:{d}"]);
    let before = stored();
    assert_eq!(
        counts(&server, "/dist?distribution=d&rate=0"),
        json!([["a", 5_000], ["b", 2]])
    );
    assert_eq!(
        counts(&server, "/dist?distribution=d&rate=1000000"),
        json!([["b", 0], ["a", 0]])
    );
    for (spelling, rate) in [
        ("1e-3", 0.001),
        ("%20.001", 0.001),
        ("0x1p-10", 1.0 / 1024.0),
        ("1_0", 10.0),
    ] {
        let reply = server
            .get(&format!("/get?distribution=d&field=a&rate={spelling}"))
            .ok();
        assert_eq!(reply["data"]["rate"].as_f64(), Some(rate));
    }
    assert_eq!(stored(), before);

    // A bin that has just decayed away is listed once, with nothing.
    assert_eq!(counts(&server, "/dist?distribution=d")[1], json!(["b", 0]));
    assert_eq!(
        counts(&server, "/dist?distribution=d")
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn dbsize_counts_distributions_and_names_cannot_clash() {
    let (redis, server) = start();
    redis.run("MSET some 1 other 2 keys 3");
    incr(&server, "distribution=colors&field=a");
    incr(&server, "distribution=colors._Z&field=a");
    assert_eq!(
        server.get("/dbsize").text,
        r#"{"status_code":200,"status_txt":"","data":2}"#
    );
    assert_eq!(server.get("/dist?distribution=colors").ok()["data"]["Z"], 1);
}

#[test]
fn other_paths_are_answered_as_go_answers_them() {
    let (_redis, server) = start();
    for path in ["/ping", "/dist/", "/DIST", "/exit"] {
        let reply = server.get(path);
        assert_eq!(
            (reply.status, reply.text.as_str()),
            (404, "404 page not found\n"),
            "{path}"
        );
    }
    let moved = server.get("//dist?distribution=a");
    assert_eq!(
        (moved.status, moved.header("location")),
        (301, Some("/dist?distribution=a"))
    );
}

#[test]
fn exit_needs_its_flag() {
    let redis = Redis::start();
    let mut server = goforget(&redis, &["-allow-exit"]);
    assert_eq!(server.get("/exit").text, "OK");
    assert_eq!(server.wait().code(), Some(0));
}

#[test]
fn our_routes_tokens_and_metrics_work_beside_the_old_ones() {
    let redis = Redis::start();
    let server = goforget(
        &redis,
        &[SLOW[0], SLOW[1], "-write-token", "w", "--read-token=r"],
    );
    let (reader, writer) = (
        server.with("authorization", "Bearer r"),
        server.with("authorization", "Bearer w"),
    );
    let add = "/incr?distribution=d&field=a&N=3";
    assert_eq!(
        [
            server.get(add).status,
            reader.get(add).status,
            writer.get(add).status
        ],
        [401, 403, 200]
    );
    assert_eq!(
        writer.with("sec-fetch-site", "cross-site").get(add).status,
        403
    );
    assert_eq!(server.get("/dist?distribution=d").status, 401);
    writer
        .post("/v1/distributions/d/increments", r#"{"bin":"a"}"#)
        .ok();
    assert_eq!(
        reader.get("/v1/distributions/d/sample").ok()["bins"],
        json!([{"bin": "a", "count": 4, "p": 1.0}])
    );
    assert_eq!(reader.get("/dist?distribution=d").ok()["data"]["Z"], 4);
    assert_eq!(reader.metric("events_total"), 2.0);
    assert_eq!(server.get("/").status, 200);

    let plain = Server::on(&redis, &[]);
    for path in [add, "/dist?distribution=d", "/dbsize", "/ping"] {
        plain.get(path).refused(404, "not_found", "no route");
    }
}

#[test]
fn no_update_is_lost_while_readers_write_back() {
    let (_redis, server) = start();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..100).for_each(|_| incr(&server, "distribution=d&field=a&field=b")));
            scope.spawn(|| (0..100).for_each(|_| drop(server.get("/dist?distribution=d").ok())));
        }
    });
    assert_eq!(
        counts(&server, "/dist?distribution=d"),
        json!([["b", 400], ["a", 400]])
    );
    assert!(
        server.metric("write_back_commits_total") + server.metric("write_back_aborts_total") > 0.0
    );
}

#[test]
fn a_distribution_with_a_half_life_ignores_rate_and_takes_no_decrement() {
    let (_redis, server) = start();
    let event = json!({"bin": "a", "by": 1_000, "at": wall_clock() - 2e5});
    server.post("/v1/distributions/d/increments", event).ok();
    let read = server.get("/dist?distribution=d&rate=0.000001").ok()["data"].take();
    assert_eq!((&read["Z"], &read["rate"]), (&json!(1), &json!(0)));
    assert_eq!(server.get("/incr?distribution=d&field=a&N=-1").text, "FAIL");
}
