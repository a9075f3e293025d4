//! Requests for many distributions: few calls to Redis, and each name done once wherever its slot is.

use std::thread;

use serde_json::json;

use crate::common::*;
use crate::setups::add_documented_user;
use crate::support::cluster::Cluster;
use crate::support::managed::mock;
use crate::support::{Http, Redis, wait_until};

const NAMES: usize = 600;

fn one_each(by: usize) -> String {
    lines(
        NAMES,
        |n| json!({"distribution": format!("n{n}"), "bin": "a", "by": by}),
    )
}

fn calls(nodes: &[Redis], command: &str) -> usize {
    let of_node = |node: &Redis| {
        let stats = node.info(&format!("cmdstat_{command}"));
        stats
            .split(['=', ','])
            .nth(1)
            .map_or(0, |calls| calls.parse().unwrap())
    };
    nodes.iter().map(of_node).sum()
}

fn script_calls(nodes: &[Redis], action: impl FnOnce()) -> usize {
    let before = calls(nodes, "evalsha");
    action();
    calls(nodes, "evalsha") - before
}

#[track_caller]
fn assert_each_has(http: &Http, count: f64) {
    for n in 0..NAMES {
        assert_eq!(total(http, &format!("n{n}")), count, "n{n}");
    }
}

#[test]
fn a_batch_takes_few_calls_on_a_cluster_and_reaches_the_replicas() {
    let cluster = Cluster::start();
    cluster.nodes.iter().for_each(add_documented_user);
    let login = ["--redis-username=forgettable", "--redis-password=PASSWORD"];
    let server = serve(&cluster.nodes[0].url(), &[PATIENT, login[0], login[1]]);
    server.post("/v1/increments", one_each(1)).ok();
    let keyed = server.with("idempotency-key", "k");
    let used = script_calls(&cluster.nodes, || {
        server.post("/v1/increments", one_each(1)).ok();
        keyed.post("/v1/increments", one_each(1)).ok();
        assert_eq!(
            keyed.post("/v1/increments", one_each(1)).ok()["repeated"],
            NAMES
        );
    });
    // A call for each slot would make six for each name.
    assert!(used < NAMES, "{used}");
    assert_each_has(&server, 3.0);
    for (primary, replica) in cluster.nodes.iter().zip(&cluster.nodes[3..]) {
        let digest = |node: &Redis| node.command::<String>(&["DEBUG", "DIGEST"]);
        wait_until("the replica has it all", || {
            digest(primary) == digest(replica)
        });
    }
}

#[test]
fn a_batch_counts_once_in_slots_that_are_moving_or_have_moved() {
    let cluster = Cluster::of(3, 0);
    let server = serve(&cluster.nodes[0].url(), &[PATIENT]);
    server.post("/v1/increments", one_each(1)).ok();
    let mut count = 1.0;
    for (name, is_keyed, moves_first) in
        [("n1", false, true), ("n2", true, true), ("n3", true, false)]
    {
        let (slot, from) = (cluster.slot(name), cluster.owner(name));
        let to = (from + 1) % 3;
        let client = if is_keyed {
            server.with("idempotency-key", name)
        } else {
            (*server).clone()
        };
        cluster.begin_move(slot, from, to);
        if moves_first {
            cluster.move_keys(slot, from, to);
        }
        let refusals = || {
            let of_node =
                |node: &Redis| node.info("errorstat_TRYAGAIN") + &node.info("errorstat_ASK");
            cluster.nodes.iter().map(of_node).collect::<String>()
        };
        let before = refusals();
        thread::scope(|scope| {
            let waiting = scope.spawn(|| client.post("/v1/increments", one_each(1)));
            wait_until("the write is held", || refusals() != before);
            cluster.move_keys(slot, from, to);
            cluster.end_move(slot, from, to);
            waiting.join().unwrap().ok();
        });
        count += 1.0;
        assert_each_has(&server, count);
    }

    // The server has not heard of this move, and sends the name to its old primary.
    let (slot, from) = (cluster.slot("n4"), cluster.owner("n4"));
    let to = (from + 1) % 3;
    cluster.begin_move(slot, from, to);
    cluster.move_keys(slot, from, to);
    cluster.end_move(slot, from, to);
    server.post("/v1/increments", one_each(1)).ok();
    assert_each_has(&server, count + 1.0);
    let sets = cluster.nodes.iter().flat_map(Redis::keys);
    assert_eq!(sets.filter(|key| key.starts_with("ft:d:")).count(), NAMES);
}

#[test]
fn a_server_that_only_poses_as_a_cluster_gets_no_undeclared_keys() {
    let redis = Redis::on_port(&[]);
    let ports = std::sync::Arc::new(std::sync::OnceLock::<Vec<String>>::new());
    let pose = || {
        let ports = ports.clone();
        mock(&redis, move |words| {
            match (&words[0][..], words.get(1).map(Vec::as_slice)) {
            (b"HELLO", _) => Some("{'version', '7.0.15', 'mode', 'cluster', 'role', 'master'}".to_owned()),
            (b"CLUSTER", Some(b"SLOTS")) => ports.get().map(|ports| {
                let (low, high) = (&ports[0], &ports[1]);
                format!("{{{{0, 8191, {{'127.0.0.1', {low}, 'a'}}}}, {{8192, 16383, {{'127.0.0.1', {high}, 'b'}}}}}}")
            }),
            _ => None,
        }
        })
    };
    let urls = [pose(), pose()];
    let port_of = |url: &String| url.rsplit(':').next().unwrap().to_owned();
    ports.set(urls.iter().map(port_of).collect()).unwrap();
    let server = serve(&urls[0], &[PATIENT]);
    let used = script_calls(std::slice::from_ref(&redis), || {
        server.post("/v1/increments", one_each(1)).ok();
    });
    assert!(used > NAMES, "{used}");
    assert_each_has(&server, 1.0);
}

#[test]
fn a_key_that_is_new_to_existing_distributions_still_tells_a_retry_from_a_conflict() {
    let redis = Redis::on_port(&[]);
    let server = serve(&redis.url(), &[PATIENT]);
    let events = |by| one_each(by) + &lines(700, |n| json!({"distribution": "d", "bin": n}));
    server.post("/v1/increments", events(1)).ok();
    let keyed = server.with("idempotency-key", "k");
    let answers = thread::scope(|scope| {
        let racing = [(); 4].map(|()| scope.spawn(|| keyed.post("/v1/increments", events(1)).ok()));
        racing.map(|request| request.join().unwrap())
    });
    let repeated = answers
        .iter()
        .filter_map(|answer| answer["repeated"].as_u64());
    assert_eq!(repeated.sum::<u64>(), 3 * (NAMES as u64 + 700));
    keyed
        .post("/v1/increments", events(2))
        .refused(409, "idempotency_conflict", "\"n");
    assert_each_has(&server, 2.0);
    assert_eq!(total(&server, "d"), 1_400.0);
    let records = redis
        .keys()
        .into_iter()
        .filter(|key| key.starts_with("ft:i:"));
    let lives: Vec<i64> = records.map(|key| redis.command(&["TTL", &key])).collect();
    assert!(lives.len() == NAMES + 1 && lives.iter().all(|life| (1..=600).contains(life)));
}

#[test]
fn an_import_and_a_change_by_pattern_do_many_names_in_a_call() {
    let (single, cluster) = ([Redis::on_port(&[])], Cluster::of(3, 0));
    let server = serve(&single[0].url(), &[PATIENT]);
    // Some have enough bins to end a call early, and one is too large to come with a call.
    let bins_of = |n| {
        if n == 7 {
            1_500
        } else if n % 50 < 3 {
            200
        } else {
            2
        }
    };
    let bins = |n| {
        lines(
            bins_of(n),
            |bin| json!({"distribution": format!("n{n}"), "bin": bin}),
        )
    };
    server
        .post("/v1/increments", (0..NAMES).map(bins).collect::<String>())
        .ok();
    let export = server.get("/v1/export").text;

    for nodes in [&single[..], &cluster.nodes] {
        let server = serve(&nodes[0].url(), &[PATIENT]);
        server.post("/v1/increments", one_each(9)).ok();
        let used = script_calls(nodes, || {
            assert_eq!(
                server.post("/v1/import", &export).ok()["distributions"],
                NAMES
            );
            let change = json!({"half_life": "36000d", "baseline_half_life": "never"});
            assert_eq!(
                server.put("/v1/policies?match=n*", change).ok()["matched"],
                NAMES
            );
        });
        // A call for each name would make five for each.
        assert!(nodes.len() > 1 || used < NAMES / 2, "{used}");
        for n in 0..NAMES {
            let trending = server
                .get(&format!("/v1/distributions/n{n}/trending?min_count=0"))
                .ok();
            assert_eq!(trending["bins"].as_array().unwrap().len(), bins_of(n));
            assert_eq!(total(&server, &format!("n{n}")), bins_of(n) as f64);
        }
    }
}
