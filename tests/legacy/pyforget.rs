//! pyforget's routes, as recorded from the real program.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::json;

use crate::support::{Redis, Server, assert_close, forgettable, wait_until};

fn pyforget(redis: &Redis) -> Server {
    let flags = [
        "pyforget",
        "-port=0",
        "--listen",
        "127.0.0.1",
        "--logging=debug",
        "--redis-url",
    ];
    Server::run(forgettable().args(flags).arg(redis.url()))
}

/// Stops a distribution's decay, so that what it holds can be spelled out.
fn freeze(server: &Server, name: &str) {
    server
        .put(
            &format!("/v1/distributions/{name}/policy"),
            r#"{"half_life":"never"}"#,
        )
        .ok();
}

#[test]
fn the_routes_have_the_same_bytes() {
    let redis = Redis::start();
    let server = pyforget(&redis);
    freeze(&server, "colors");
    for bin in ["red", "red", "blue", "red"] {
        let reply = server.get(&format!("/incr?key=colors&bin={bin}&N=5&rate=1"));
        let seen = (
            reply.status,
            reply.text.as_str(),
            reply.header("content-type"),
        );
        assert_eq!(seen, (200, "", Some("text/html; charset=UTF-8")));
    }
    let (red, blue) = (
        r#"{"bin": "red", "probability": 0.75}"#,
        r#"{"bin": "blue", "probability": 0.25}"#,
    );
    let missing = |what| {
        format!(r#"{{"status_code": 404, "error_message": "Could not find {what}", "data": []}}"#)
    };
    for (path, body) in [
        (
            "/dist?key=colors",
            format!(r#"{{"status_code": 200, "data": [{red}, {blue}]}}"#),
        ),
        (
            "/get?key=x&bin=x;key=+colors+;bin=red",
            format!(r#"{{"status_code": 200, "data": [{red}]}}"#),
        ),
        ("/dist?key=nope", missing("distribution in Forget Table")),
        (
            "/get?key=nope&bin=a",
            missing("distribution in Forget Table"),
        ),
        ("/get?key=colors&bin=a", missing("bin in distribution")),
    ] {
        let reply = server.get(path);
        let seen = (reply.status, reply.header("content-type"));
        assert_eq!(seen, (200, Some("application/json; charset=UTF-8")));
        assert_eq!(reply.text, body);
    }
}

#[test]
fn text_and_floats_are_handled_as_python_handles_them() {
    let redis = Redis::start();
    let server = pyforget(&redis);
    for (number, (bin, written)) in [
        ("%E6%97%A5%F0%9F%8E%89", r"\u65e5\ud83c\udf89"),
        ("%3C/a%3E", r"<\/a>"),
        ("a%01b", "a b"),
        ("%zz", "%zz"),
        ("", ""),
    ]
    .into_iter()
    .enumerate()
    {
        let key = if number == 0 {
            String::new()
        } else {
            number.to_string()
        };
        server.get(&format!("/incr?key={key}&bin={bin}"));
        let body = format!(
            r#"{{"status_code": 200, "data": [{{"bin": "{written}", "probability": 1.0}}]}}"#
        );
        assert_eq!(server.get(&format!("/dist?key={key}")).text, body);
        assert_eq!(server.get(&format!("/get?key={key}&bin={bin}")).text, body);
    }
    freeze(&server, "f");
    server
        .post(
            "/v1/distributions/f/increments",
            json!([{"bin": "a", "by": 99_999}, {"bin": "b"}]),
        )
        .ok();
    assert!(
        server
            .get("/get?key=f&bin=b")
            .text
            .contains(r#""probability": 1e-05}"#)
    );
}

#[test]
fn statuses_and_etags_are_tornados() {
    let mut redis = Redis::start();
    let server = pyforget(&redis);
    for (method, path, status) in [
        ("HEAD", "/ping", 200),
        ("GET", "/incr?key=a", 400),
        ("GET", "/dist", 400),
        ("GET", "/dist?key=%FF", 400),
        ("POST", "/incr?key=a&bin=b", 405),
        ("HEAD", "/incr?key=a&bin=b", 405),
        ("GET", "/dbsize", 404),
        ("GET", "/exit", 404),
        ("GET", "/nmostprobable", 404),
        ("GET", "/bin", 404),
    ] {
        assert_eq!(
            server.send(method, path, "").status,
            status,
            "{method} {path}"
        );
    }
    assert_eq!(redis.keys(), [""; 0]);
    server.get("/incr?key=a&bin=b");
    let knowing = server.with(
        "if-none-match",
        server.get("/dist?key=a").header("etag").unwrap(),
    );
    assert_eq!(knowing.get("/dist?key=a").status, 304);
    server.get("/incr?key=a&bin=c");
    assert_eq!(knowing.get("/dist?key=a").status, 200);

    redis.kill();
    assert_eq!(server.get("/ping").text, "OK");
    assert_eq!(
        [
            server.get("/dist?key=a").status,
            server.get("/incr?key=a&bin=b").status
        ],
        [500; 2]
    );
    let unknown = forgettable()
        .args(["pyforget", "--nope=1"])
        .output()
        .unwrap();
    assert_eq!(unknown.status.code(), Some(1));
}

#[test]
fn it_forgets_two_percent_a_second_down_to_one_and_points_to_old_keys() {
    let redis = Redis::start();
    redis.run("ZADD old 1 a");
    redis.run("MSET old_t 1700000000 old_z 1");
    let server = pyforget(&redis);
    server.get("/incr?key=d&bin=a");
    let policy = server.get("/v1/distributions/d/policy").ok();
    assert_eq!(
        (&policy["decay"], &policy["prune"]),
        (&json!("poisson"), &json!(false))
    );
    let seconds: f64 = policy["half_life"]
        .as_str()
        .unwrap()
        .trim_end_matches('s')
        .parse()
        .unwrap();
    assert_close(std::f64::consts::LN_2 / seconds, 0.02, 1e-9);
    wait_until("the command is logged", || {
        server.log().contains("import --from pyforget")
    });
}

#[test]
fn a_bin_keeps_the_floor_however_long_ago_it_faded() {
    let redis = Redis::start();
    let server = pyforget(&redis);
    // With a lifetime, increments take another way through the scripts.
    for (name, lifetime) in [("plain", "none"), ("expiring", "1d")] {
        let path = format!("/v1/distributions/{name}");
        let policy = json!({"half_life": "30s", "expire_after": lifetime});
        server.put(&format!("{path}/policy"), policy).ok();
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
        let old = json!({"bin": "news", "at": now.as_secs() - 1_800});
        server.post(&format!("{path}/increments"), old).ok();
        server.get(&format!("/incr?key={name}&bin=music"));
        let news = server.get(&format!("/get?key={name}&bin=news")).ok();
        assert_eq!(news["data"], json!([{"bin": "news", "probability": 0.5}]));
    }
}
