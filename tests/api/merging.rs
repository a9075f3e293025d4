//! Reading several distributions as one.

use forgettable::ReadOptions;
use forgettable::client::{Client, Event};
use serde_json::json;

use crate::support::world::half_life;
use crate::support::{Api, assert_close};

#[test]
fn a_merge_sums_counts_that_each_fade_at_their_own_rate() {
    let api = Api::start();
    let client = Client::new(&api.url);
    client.set_policy("l:fast", half_life("1m")).unwrap();
    client.set_policy("l:slow", half_life("2m")).unwrap();
    for (name, bin, by) in [
        ("l:fast", "US", 80.0),
        ("l:fast", "JP", 0.4),
        ("l:slow", "US", 10.0),
        ("l:slow", "DE", 60.0),
        ("other", "US", 1e3),
    ] {
        client.increment(name, bin, by).unwrap();
    }
    api.clock.advance(120.0);
    let merged = client.merge_matching("l:*", &ReadOptions::new()).unwrap();
    let sum = &merged.distribution;
    assert_eq!((merged.matched, &*sum.name, sum.bin_count), (2, "l:*", 3));
    for (bin, (name, count)) in sum
        .bins
        .iter()
        .zip([("DE", 30.0), ("US", 25.0), ("JP", 0.1)])
    {
        assert_eq!(bin.bin, name);
        assert_close(bin.count, count, 1e-9);
        assert_close(bin.p, count / 55.1, 1e-9);
    }

    let options = ReadOptions::new().top(1).bin("JP").bin("DE").bin("FR");
    let named = client.merge(&["l:slow", "none", "l:fast", "l:slow"], &options);
    let named = named.unwrap();
    let bins = named.distribution.bins.iter().map(|bin| &*bin.bin);
    assert_eq!((named.matched, bins.collect()), (2, vec!["DE", "JP", "FR"]));
    assert_close(named.distribution.z, 55.1, 1e-9);

    let none = api.get("/v1/merged?match=x*&decay=expected").ok();
    assert_eq!((&none["matched"], &none["bins"]), (&json!(0), &json!([])));
    for query in ["", "match=*&name=a", "match=*&decay=poisson", "name="] {
        assert_eq!(api.get(&format!("/v1/merged?{query}")).status, 400);
    }
}

#[test]
fn a_merge_takes_distributions_of_every_size() {
    let api = Api::start();
    let (client, sizes) = (Client::new(&api.url), [3, 200, 5_000]);
    for size in sizes {
        let events = (0..size).map(|bin| Event::new(format!("d{size}"), bin.to_string()));
        client.submit(events).unwrap();
    }
    let sum = client.merge_matching("d*", &ReadOptions::new()).unwrap();
    let sum = sum.distribution;
    assert_eq!((sum.z, sum.bin_count), (5_203.0, 5_000));
    assert_eq!(
        ["2", "199", "4999"].map(|bin| sum.count(bin)),
        [3.0, 2.0, 1.0]
    );
}

#[test]
fn a_merge_past_a_limit_is_refused_before_anything_is_fetched() {
    let api = Api::start();
    // These are no distributions, so a fetch of any would be a 409.
    let fill = "for key = 1, ARGV[2] do for member = 1, ARGV[3], 4 do redis.call('ZADD', \
        'ft:d:{' .. ARGV[1] .. key .. '}', 0, member, 0, member + 1, 0, member + 2, 0, member + 3) end end";
    for (prefix, keys, members) in [("many", "10001", "4"), ("wide", "1000", "1004")] {
        (api.redis).command::<()>(&["EVAL", fill, "0", prefix, keys, members]);
    }
    api.get("/v1/merged?match=many*")
        .refused(413, "too_large", "over 10000 distributions");
    api.get("/v1/merged?match=wide*")
        .refused(413, "too_large", "1002000 bins");
    api.get("/v1/merged?match=many1")
        .refused(409, "foreign_value", "many1");
    api.get(&format!("/v1/merged?{}", "name=a&".repeat(1_001)))
        .refused(400, "invalid_input", "1000");
}
