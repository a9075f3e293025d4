//! The tables: their checks, their changes, and the way to their URLs.

use super::released::{Released, leave_in_outbox};
use super::*;
use crate::common::{refusal, serve_command};
use crate::reloading::reload;
use crate::support::{Redis, wait_until};

#[test]
fn a_wrong_table_stops_the_start_and_shows_no_secret() {
    let url = "http://127.0.0.1:9/t0ken";
    for (alerts, says) in [
        (
            "[[alert]]\nmatch = \"*\"".to_owned(),
            "either webhook or alertmanager",
        ),
        (format!("[[alert]]\nwebhook = \"{url}\""), "needs a glob"),
        (
            table(url, &format!("alertmanager = \"{url}\"")),
            "either webhook or alertmanager",
        ),
        (table("127.0.0.1:9/t0ken", ""), "must be like http://"),
        (
            table("http://127.0.0.1:99999/t0ken", ""),
            "must be like http://",
        ),
        (table(url, "kinds = [\"spikes\"]"), "`spike`"),
        (table(url, "kinds = []"), "nothing would be sent"),
        (table(url, "min_score = nan"), "min_score"),
        (table(url, "minscore = 2"), "unknown field"),
        (table(url, "secret = \"\""), "empty"),
        (
            table(url, "secret_env = \"FORGETTABLE_NO_SUCH\""),
            "not set",
        ),
        (table(url, "retry_for = \"8d\""), "1s to 7d"),
        (table(url, "max_per_minute = 0"), "above 0"),
        (table(url, "secret = \"t0ken\"") + &table(url, ""), "differ"),
        (table(url, "name = 'a'") + &table(url, ""), "differ"),
        (
            table(url, "name = 'a'") + &table("http://127.0.0.1:9", "name = 'a'"),
            "differ",
        ),
        (table(url, "name = ''"), "name"),
        (table(url, "format = 'alertmanager'"), "`google_chat`"),
        (table(url, "format = 'pagerduty'"), "routing_key"),
        (table(url, "routing_key = 't0ken'"), "pagerduty"),
        (table(url, "secret_env = 't0ken'"), "not set"),
        (table(url, "headers = 't0ken'"), "table of texts"),
        (table(url, "headers = { 'A: t0ken' = '' }"), "not valid"),
        (
            table(url, "headers = { A = \"t0ken\\nB: 1\" }"),
            "line break",
        ),
        (
            table(url, "headers = { Content-Length = '1' }"),
            "server's own",
        ),
        (
            table(url, &format!("headers.A = '{}'", "t0ken".repeat(2_000))),
            "8 KiB",
        ),
        (table(url, "").repeat(101), "the limit is 100"),
    ] {
        let file = config(&alerts);
        let said = refusal(&mut serve_command(&[
            "--config",
            file.path().to_str().unwrap(),
        ]));
        assert!(said.contains(says) && !said.contains("t0ken"), "{said}");
    }
}

#[test]
fn a_public_url_that_would_break_a_link_stops_the_start() {
    for url in [
        "counts.example",
        "https://a:b@counts.example",
        "https://counts.example/#/",
    ] {
        let said = refusal(&mut serve_command(&["--public-url", url]));
        assert!(said.contains("--public-url takes"), "{said}");
    }
}

/// A server with three alerts that wait for a receiver that is not found.
fn with_wrong_url(redis: &Redis) -> (Server, NamedTempFile, Receiver) {
    let wrong = Receiver::answering(404);
    let alerts: Vec<_> = (0..3)
        .map(|number| Released::waiting(number, 2.0))
        .collect();
    leave_in_outbox(redis, &wrong.url, &alerts);
    let file = config(&table(&wrong.url, ""));
    let server = serve(
        &redis.url(),
        &[PATIENT, "--config", file.path().to_str().unwrap()],
    );
    wait_until("they fail", || server.log().contains("404 Not Found"));
    (server, file, wrong)
}

#[test]
fn a_table_that_gets_a_name_keeps_its_alerts_and_then_takes_them_to_a_new_url() {
    let (redis, right) = (Redis::start(), Receiver::answering(200));
    let (server, file, wrong) = with_wrong_url(&redis);
    reload(&server, &file, &table(&wrong.url, "name = 'on-call'"));
    wait_until("they fail under the name", || {
        server.log().contains("receiver=\"on-call at")
    });
    reload(&server, &file, &table(&right.url, "name = 'on-call'"));
    wait_until("all are told", || told(&right).len() == 3);
    wait_until("none waits", || server.metric("alerts_pending") == 0.0);
    assert_eq!(server.metric("alerts_dropped_total"), 0.0);
}

#[test]
fn what_waits_for_a_url_that_is_gone_is_counted_as_dropped_once() {
    let (redis, right) = (Redis::start(), Receiver::answering(200));
    let (server, file, _wrong) = with_wrong_url(&redis);
    reload(&server, &file, &table(&right.url, ""));
    let servers = [server, instance(&redis.url(), &table(&right.url, ""))];
    wait_until("it is logged", || {
        servers
            .iter()
            .any(|one| one.log().contains("dropped alerts"))
    });
    let sum = |metric| servers.iter().map(|one| one.metric(metric)).sum::<f64>();
    assert_eq!(
        (sum("alerts_dropped_total"), sum("alerts_pending")),
        (3.0, 0.0)
    );
}

#[test]
fn passwords_and_proxies_are_taken_as_curl_takes_them() {
    // 127.0.0.1 never goes through a proxy.
    let (direct, proxy) = (Receiver::on("127.0.0.2", 200), Receiver::answering(200));
    let url = direct.url.replace("://", "://ann:p%40ss@") + "/hook?a=1";
    let through = proxy.url.replace("://", "://bob:p%3Aw@");
    for (variables, is_proxied) in [
        (vec![("HTTPS_PROXY", &*through)], false),
        (
            vec![("http_proxy", &*through), ("NO_PROXY", "a.test, 127.0.0.2")],
            false,
        ),
        (vec![("http_proxy", &*through)], true),
    ] {
        let redis = Redis::start();
        leave_in_outbox(&redis, &url, &[Released::waiting(1, 2.0)]);
        let file = config("[[alert]]\nmatch = '*'\nwebhook_env = 'HOOK'");
        let mut command = serve_command(&["--redis-url", &redis.url(), "--config"]);
        command
            .arg(file.path())
            .env_clear()
            .env("HOOK", &url)
            .envs(variables);
        let (meant, before) = (
            if is_proxied { &proxy } else { &direct },
            [&proxy, &direct].map(|one| one.requests().len()),
        );
        let known = meant.requests().len();
        let server = Server::run(&mut command);
        let request = eventually("it arrives", || meant.requests().get(known).cloned());
        wait_until("it is counted", || {
            server.metric("alerts_delivered_total") == 1.0
        });
        assert_eq!(
            proxy.requests().len() + direct.requests().len(),
            before[0] + before[1] + 1
        );
        assert_eq!(request.headers["authorization"], "Basic YW5uOnBAc3M=");
        assert_eq!(format!("http://{}", request.headers["host"]), direct.url);
        let origin = if is_proxied { &direct.url } else { "" };
        assert_eq!(request.path, format!("{origin}/hook?a=1"));
        let to_proxy = request
            .headers
            .get("proxy-authorization")
            .map(String::as_str);
        assert_eq!(to_proxy, is_proxied.then_some("Basic Ym9iOnA6dw=="));
    }
}

#[test]
fn what_an_instance_with_no_destinations_finds_is_sent_by_one_that_has_them() {
    let (redis, receiver, picky) = (
        Redis::start(),
        Receiver::answering(200),
        Receiver::answering(200),
    );
    let alerts = [
        table(&receiver.url, "kinds = [\"drop\"]"),
        table(&receiver.url, "kinds = [\"mix\", \"spike\"]"),
        table(&picky.url, "min_score = 1e6"),
    ]
    .concat();
    let sender = instance(&redis.url(), &alerts);
    wait_until("both outboxes have begun", || {
        redis.keys_with("horizon").len() == 2
    });
    drop(sender);

    let finder = instance(&redis.url(), "");
    burst(&finder, &["link:a", "page:1"]);
    wait_until("both anomalies have ended", || {
        let listed = finder.get("/v1/anomalies").ok();
        (0..2).all(|place| listed["anomalies"][place]["ended_at"].is_string())
    });
    let _sender = instance(&redis.url(), &alerts);
    let taken = until_resolved(&receiver);
    assert_eq!(statuses(&taken), ["firing", "resolved"]);
    assert_eq!(taken[0].json["distribution"], "link:a");
    assert!(picky.requests().is_empty());
}

#[test]
fn a_new_destination_hears_only_of_what_is_under_way() {
    let (redis, receiver) = (Redis::start(), Receiver::answering(200));
    let finder = instance(&redis.url(), "");
    burst_in(&finder, &["link:over"], "DE", 5_000);
    wait_until("it has ended", || {
        finder.get("/v1/incidents").ok()["incidents"][0]["ended_at"].is_string()
    });
    burst(&finder, &["link:lasting"]);
    spike_until(&finder, &["link:lasting"], || {
        (finder.get("/v1/incidents").ok()["total"] == 2).then_some(())
    });
    let _sender = instance(&redis.url(), &table(&receiver.url, ""));
    spike_until(&finder, &["link:lasting"], || receiver.taken().pop());
    let taken = until_resolved(&receiver);
    assert!(
        taken
            .iter()
            .all(|one| one.json["distribution"] == "link:lasting"),
        "{taken:?}"
    );
}
