//! Change logs, large items and viewers on a cluster, under the manual's ACL rule.

use std::collections::BTreeSet;

use serde_json::json;

use crate::common::{PATIENT, items, serve};
use crate::setups::add_documented_user;
use crate::support::cluster::Cluster;
use crate::support::{Http, feed_ids, wait_until};

fn page(instance: &Http, viewer: usize) -> Vec<String> {
    let path = format!("/v1/catalogs/c/feed?k=50&viewer=v{viewer}");
    feed_ids(&instance.get(&path).ok())
}

#[test]
fn catalogs_and_viewers_work_on_a_cluster_within_the_documented_rule() {
    let cluster = Cluster::start();
    cluster.nodes.iter().for_each(add_documented_user);
    let login = ["--redis-username=forgettable", "--redis-password=PASSWORD"];
    let flags = [&login[..], &[PATIENT]].concat();
    let [first, second] = [0, 1].map(|node| serve(&cluster.nodes[node].url(), &flags));
    let size = || second.get("/v1/catalogs/c").ok()["items"].take();

    first.put("/v1/catalogs/c", items(1_000)).ok();
    assert_eq!(size(), 1_000);
    first.put("/v1/catalogs/c", items(10_000)).ok();
    wait_until("the replacement shows", || size() == 10_000);
    let large = json!({"id": "large", "score": 0, "data": "x".repeat(600_000)});
    first.post("/v1/catalogs/c/items", large).ok();
    wait_until("the large item shows", || size() == 10_001);
    first.delete("/v1/catalogs/c/items/large").ok();
    wait_until("the takedown shows", || size() == 10_000);
    assert_eq!(second.metric("catalog_loads_total"), 2.0);

    // One viewer starts in format 1.
    let key = "ft:v:{v0}";
    let (head, served) = (&b"\xff\x01"[..], &b"other\xffitem"[..]);
    let plant = [b"ZADD", key.as_bytes(), b"-3600", head, b"1", served];
    cluster.nodes[cluster.owner(key)].command::<()>(&plant);
    std::thread::scope(|scope| {
        for viewer in 0..12 {
            let instances = [&first, &second, &second, &first];
            scope.spawn(move || {
                let pages = instances.map(|instance| page(instance, viewer));
                assert_eq!(BTreeSet::from_iter(pages.concat()).len(), 200);
            });
        }
    });
    for node in &cluster.nodes[..3] {
        assert!(node.keys().iter().any(|key| key.starts_with("ft:v:")));
    }
}
