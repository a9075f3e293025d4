"""Calls every method of a Python client, with every parameter, on an empty server."""

import io
from datetime import UTC, datetime, timedelta

import pytest

from conftest import eventually
from forgettable import NotFoundError, OutsideHistoryError
from forgettable.types import CatalogPolicy, Comparison, Policy


def tour(client):
    counting(client)
    reading(client)
    patterns(client)
    catalogs(client)
    learning(client)
    curating(client)
    finding(client)
    measuring(client)
    logging_in(client)
    operations(client)
    watching(client)


def counts(read):
    return {bin["bin"]: bin["count"] for bin in read["bins"]}


def counting(client):
    policy = client.set_policy("country", half_life="7d", baseline_half_life=timedelta(days=70))
    assert client.policy("country") == policy
    assert set(policy) == Policy.__required_keys__
    assert client.policy("none", if_missing="default")["half_life"] == "never"
    assert client.set_policy("country", baseline_half_life="never")["half_life"] == "7d"
    for _ in range(2):
        client.increment("country", "US", 30, actor="ann", idempotency_key="once")
    client.increment("country", "JP", 20, at=datetime.now(UTC) - timedelta(days=7))
    events = [{"distribution": "browser", "bin": bin} for bin in ["a", "", "a", 7]]
    receipt = client.submit(events, skip_invalid=True, idempotency_key="once")
    assert (receipt["accepted"], receipt["skipped"][0]["index"]) == (3, 1)


def reading(client):
    options = {"top": 1, "bin": "JP", "decay": "expected", "floor": False, "max_age": "1s"}
    read = client.read("country", **options)
    assert counts(read) == pytest.approx({"US": 30, "JP": 10}, rel=1e-2)
    both = client.snapshot(["browser", "none"], **options)
    assert [counts(read) for read in both] == [{"a": 2, "JP": 0}, {}]
    assert 'bin="a"' in client.snapshot_gauges("browser", **options)
    assert {bin["bin"] for bin in client.sample("browser", 5, seed=1, floor=True)} == {"a", "7"}
    options = {"top": 1, "bottom": 1, "min_count": 0, "max_age": 0}
    assert client.compare("country", "browser", **options)["divergence"] == pytest.approx(1)
    trending = client.trending("country", **options)
    assert (trending["bins"][0]["bin"], set(trending)) == ("US", set(Comparison.__annotations__))
    client.delete_bin("browser", 7)
    assert counts(client.read("browser")) == {"a": 2}
    client.delete("browser")
    with pytest.raises(NotFoundError):
        client.delete("browser")


def patterns(client):
    client.submit({"distribution": f"link:{link}", "bin": "US"} for link in range(1_100))
    assert len(client.list_distributions(prefix="link:", match="*00")) == 10
    assert client.merge(["link:1", "link:2"], top=1, bin="JP")["z"] == 2
    assert client.merge_matching("link:*")["matched"] == 1_100
    assert client.set_policy_matching("link:*", dry_run=True, max_bins=5)["matched"] == 1_100
    assert client.policy("link:9")["max_bins"] != 5
    changed = client.set_policy_matching("*", half_life="never", max_bins=5)
    assert (changed["matched"], changed["refused"][0]["name"]) == (1_100, "country")
    assert client.delete_matching("link:*", dry_run=True)["matched"] == 1_100
    done = []
    assert client.delete_matching("link:*", progress=done.append)["matched"] == 1_100
    assert len(done) > 1
    assert client.list_distributions() == ["country"]


def catalogs(client):
    items = ({"id": id, "category": "US", "data": {"n": id}} for id in range(3))
    assert client.replace_catalog("videos", items) == 3
    assert client.update_items("videos", [{"id": "new", "category": "JP", "score": 2}]) == 1
    client.delete_item("videos", 0)
    assert client.catalog_summary("videos")["items"] == 3
    assert client.list_catalogs(prefix="v", match="*s") == ["videos"]
    feed = client.feed("videos", distribution="country", viewer="ann", exclude={"new", 1})
    assert [item["data"] for item in feed["items"]] == [{"n": 2}]
    assert client.forget_viewer("ann")
    assert not client.forget_viewer("ann")


def ids(feed):
    return [item["id"] for item in feed["items"]]


def learning(client):
    items = [{"id": id, "categories": {"x", "y"}, "attributes": {"channel": id}} for id in "abcd"]
    client.replace_catalog("films", items)
    for _ in range(2):
        client.feedback("films", item="a", viewer="ann", segment="US", idempotency_key="once")
    clicks = [{"item": "b", "viewer": "ann"}, {"item": ""}, {"item": "b"}, {"item": "b"}]
    assert client.submit_feedback("films", clicks, skip_invalid=True)["accepted"] == 3
    client.feedback("films", viewer="ann", kind="mute", attribute={"channel": "c"})
    item = client.item("films", "a")
    assert item["learned"]["clicks"] == pytest.approx(1, rel=1e-2)
    [related] = item["learned"]["related"]
    assert (related["id"], related["blocked"]) == ("b", False)
    assert item["learned"]["related_total"] == pytest.approx(related["count"])
    assert ids(client.feed("films", order="top", explore=0, k=2, max_age=0)) == ["b", "a"]
    for _ in range(2):
        feed = client.feed("films", k=1, viewer="ann", explain=True, idempotency_key="page")
        assert (ids(feed), feed["remaining"], feed["warnings"]) == (["d"], 0, [])
        assert feed["items"][0]["why"]["weight"] > 0
    assert [one["code"] for one in client.feed("films", viewer="ann")["warnings"]] == ["ran_out"]
    assert client.feed("films", filter={"none": 1})["warnings"]
    [held] = client.viewer("ann")["catalogs"]
    assert [click["item"] for click in held["clicked"]] == ["a", "b"]


def curating(client):
    policy = client.set_catalog_policy(
        "films", half_life=timedelta(hours=1), max_per={"channel": 1}
    )
    assert client.catalog_policy("films") == policy
    assert (policy["half_life"], set(policy)) == ("1h", set(CatalogPolicy.__annotations__))
    assert client.set_catalog_policy("films", max_per=None)["max_per"] is None
    published = datetime.now(UTC) - timedelta(hours=2)
    assert client.change_item("films", "a", score=3, published=published)["score"] == 3
    assert ids(client.feed("films", newer_than=timedelta(hours=3), fields="id")) == ["a"]
    assert ids(client.feed("films", newer_than=timedelta(hours=1))) == []
    client.block("films", "..")
    assert [client.block("films", "a"), client.block("films", "a")] == [True, False]
    assert client.list_blocks("films") == ["..", "a"]
    assert client.list_blocks("films", prefix=".", match="??") == [".."]
    client.unblock("films", "..")
    assert ids(client.feed("films", k=1, pin=[{"id": "d", "slot": 1}])) == ["d"]
    assert sorted(ids(client.feed("films"))) == ["b", "c", "d"]


def finding(client):
    items = [{"id": "a", "text": "Red shoes"}, {"id": "b", "data": {"title": "Red hat"}}]
    client.replace_catalog("shop", [*items, {"id": "c"}, {"id": 7}])
    assert client.item("shop", "a")["text"] == "Red shoes"
    assert client.change_item("shop", "c", text="Blue hat")["text"] == "Blue hat"
    client.submit_feedback("shop", [{"item": "b", "by": 3}, {"item": "c", "by": 2}])
    found = client.find_items("shop", "RED")
    assert [item["id"] for item in found] == ["b", "a"]
    assert [item["clicks"] for item in found] == pytest.approx([3, 0], rel=1e-2)
    assert [item["id"] for item in client.find_items("shop", limit=2)] == ["b", "c"]
    assert "text" not in client.change_item("shop", "c", text=None)
    feed = client.feed("shop", among={"a", 7}, record=False, explain=True)
    assert sorted(ids(feed)) == ["7", "a"]
    assert "page" not in feed
    assert all(item["why"]["reason"] for item in feed["items"])


def measuring(client):
    def figures(**options):
        stats = client.catalog_stats("shop", **options)
        fields = ["pages", "shown", "clicked", "click_rate"]
        return {one["variant"]: [one[field] for field in fields] for one in stats["variants"]}

    assert figures() == {}
    client.feed("shop", among="c")
    # With no viewer, only `page` can tie the click to its variant.
    page = client.feed("shop", among=["a", "b"], variant="new")["page"]
    client.feedback("shop", item="a", page=page)
    wanted = {"default": [1, 1, 0, 0], "new": [1, 2, 1, 0.5]}
    eventually(lambda: figures() == wanted)
    assert figures(since=timedelta(hours=2)) == wanted
    assert figures(since=datetime.now(UTC) - timedelta(hours=2)) == wanted
    assert client.catalog_stats("shop")["items_shown"] == 3
    assert eventually(lambda: client.item("shop", "a")["learned"]["shown"]) == pytest.approx(
        1, rel=1e-2
    )


def logging_in(client):
    client.feedback("shop", viewer="anon/7", item="c")
    assert client.merge_viewer("..", from_="anon/7")
    assert not client.merge_viewer("..", from_="anon/7")
    assert not client.merge_viewer("..", from_=8)
    options = {"viewer": "..", "among": "c", "record": False}
    assert ids(client.feed("shop", **options)) == []
    assert ids(client.feed("shop", **options, repeat=True)) == ["c"]
    assert client.set_catalog_policy("shop", repeat=True)["repeat"]
    assert ids(client.feed("shop", **options)) == ["c"]


def watching(client):
    client.set_policy("site", watch=timedelta(minutes=5), once_per="1s")
    now = datetime.now(UTC)
    times = [now - timedelta(minutes=minutes) for minutes in range(3_000, 0, -1)]
    burst = now - timedelta(minutes=20)
    client.submit(
        {"distribution": "site", "bin": "US", "by": 5_000 if at == burst else 20, "at": at}
        for at in times
    )
    history = client.history("site", since=timedelta(hours=1), until=now)
    assert 12 <= len(history["steps"]) <= 14
    window = client.window("site", since=timedelta(hours=1), until=now)
    assert window["observed"] == sum(one["observed"] for one in window["bins"]) > 0
    with pytest.raises(OutsideHistoryError):
        client.window("site", until=timedelta(days=30))
    options = {"match": "s*", "since": timedelta(hours=2), "kind": ["spike"], "min_score": 1}
    [anomaly] = eventually(lambda: client.anomalies(**options, limit=1))
    assert abs(datetime.fromisoformat(anomaly["detected_at"]) - burst) <= timedelta(minutes=5)
    options |= {"limit": 1, "under_way": False, "incident": anomaly["incident"], "bin": "US"}
    assert '"site"' in client.anomaly_gauges(**options)
    assert client.anomaly_list(**options)["total"] == 1
    [incident] = client.incidents(**options)["incidents"]
    assert (incident["id"], incident["verdict"]) == (anomaly["incident"], None)
    assert client.give_verdict(incident["id"], "seen", comment="mine")["verdict"] == "seen"
    assert client.incident(incident["id"])["comment"] == "mine"

    hour = timedelta(hours=1)
    silence = client.set_silence("..", match="s*", from_=now - hour, until=2 * hour, comment="sale")
    assert abs(datetime.fromisoformat(silence["until"]) - now - hour) < timedelta(seconds=1)
    assert client.silences() == [silence]
    assert client.anomalies(**options)[0]["silenced"]
    client.delete_silence("..")
    assert client.silences() == []

    assert client.delete_matching("s*")["matched"] == 1
    assert client.anomalies() == []
    with pytest.raises(NotFoundError):
        client.history("site")


def operations(client):
    export = io.BytesIO()
    records = client.export_to(export, prefix="films")
    # What was learned follows the catalog in records of its own.
    assert records == len(export.getvalue().splitlines()) - 2 > 1
    client.delete_catalog("films")
    export.seek(0)
    assert client.import_from(export) == {"distributions": 0, "catalogs": 1}
    assert client.item("films", "b")["learned"]["clicks"] == pytest.approx(3, rel=0.1)
    client.check_alive()
    client.check_ready("reads")
    assert client.metrics().endswith("# EOF\n")
    assert "/v1/merged" in client.openapi()["paths"]
