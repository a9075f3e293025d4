"""The Python client's buffered counter."""

import asyncio
import math
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from conftest import PATIENCE_SECONDS, eventually
from forgettable import AsyncClient, Client, Totals


@pytest.fixture
def drops():
    return []


@pytest.fixture
def start(proxy, drops):
    """Starts a counter behind the proxy. Only a full batch or a flush sends anything."""

    def start(retry_for=60, **settings):
        patient = {"interval": math.inf, "close_timeout": PATIENCE_SECONDS, "on_drop": drops.append}
        return Client(proxy.url, retry_for=retry_for).counter(**patient | settings)

    return start


def reasons(drops):
    return [dropped.reason for dropped in drops for _ in dropped.events]


def test_events_of_many_threads_count_once_through_lost_replies(start, proxy, counts):
    proxy.faults = ["drop", "away", "pass", "gateway", "drop", "pass", "drop", "pass"]
    counter = start()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda bin: [counter.increment("d", bin) for _ in range(6_000)], "abcd"))
    assert counter.close() == Totals(accepted=24_000, dropped=0, pending=0)
    assert counts("d") == dict.fromkeys("abcd", 6_000)
    assert (len(proxy.posts), len({post.key for post in proxy.posts})) == (8, 3)


def test_feedback_for_several_catalogs_counts_once_beside_increments(start, proxy, server, drops):
    proxy.faults = ["drop", "pass"] * 4
    with Client(server) as client, start() as counter:
        for catalog in ["a/b", ".."]:
            client.replace_catalog(catalog, [{"id": "v"}])
        for viewer in range(30):
            counter.feedback("a/b", item="v", viewer=viewer)
            counter.feedback("..", item="v", by=2, viewer=None)
            counter.increment("d", "a")
        counter.feedback("..")
        counter.feedback(None, item="v")
        assert counter.close() == Totals(accepted=90, dropped=2, pending=0)
        clicks = [client.item(catalog, "v")["learned"]["clicks"] for catalog in ["a/b", ".."]]
    assert clicks == pytest.approx([30, 60], rel=1e-2)
    assert [(dropped.reason, dropped.catalog) for dropped in drops] == [
        ("invalid", None),
        ("invalid", ".."),
    ]


def test_events_go_after_the_interval(start, counts):
    with start(interval=0.01) as counter:
        counter.increment("d", "a")
        eventually(lambda: counts("d") == {"a": 1})
        counter.increment("d", "a")
        eventually(lambda: counts("d") == {"a": 2})


def test_an_event_loop_can_count_flush_and_close(server):
    async def count():
        async with AsyncClient(server) as client, client.counter(interval=math.inf) as counter:
            counter.increment("d", "a", 2)
            assert await counter.aflush()
            assert (await client.read("d"))["z"] == 2
            counter.increment("d", "a")
        return counter.totals()

    assert asyncio.run(count()) == Totals(accepted=2, dropped=0, pending=0)


def test_events_keep_their_order_actors_and_times_by_the_servers_clock(start, proxy, monkeypatch):
    proxy.faults, true_time = ["too large", "pass"], time.time
    monkeypatch.setattr(time, "time", lambda: true_time() + 86_400)
    counter = start()
    counter.increment("d", "old", at=1e9)
    for actor in range(50):
        counter.increment("d", "}", actor=actor)
    assert counter.close().accepted == 51
    events = [event for post in proxy.posts[1:] for event in post.events]
    assert events == proxy.posts[0].events
    assert [event["actor"] for event in events[1:]] == list(range(50))
    times = [event["at"] for event in events]
    assert times == sorted(times)
    assert times[0] == 1e9
    assert true_time() - PATIENCE_SECONDS < times[1] < times[-1] < true_time() + PATIENCE_SECONDS


def test_times_can_be_left_to_the_server(start, proxy):
    with start(add_times=False) as counter:
        counter.increment("d", "a")
    assert proxy.posts[0].events == [{"distribution": "d", "bin": "a", "by": 1}]


def test_in_an_outage_every_event_is_reported_and_can_be_sent_again(start, proxy, drops, server):
    proxy.faults = ["away"]
    counter = start(capacity_bytes=20_000, close_timeout=0)
    for bin in range(1_000):
        counter.increment("d", bin)
    assert not counter.flush(0.05)
    held = counter.totals().pending
    assert 50 < held < 125
    assert reasons(drops) == ["full"] * (1_000 - held)
    assert counter.close() == Totals(accepted=0, dropped=1_000, pending=0)
    with Client(server) as client:
        client.submit(event for dropped in drops for event in dropped.events)
        assert client.read("d")["bin_count"] == 1_000
    counter.increment("d", "late")
    assert reasons(drops)[1_000:] == ["closed"]


def test_the_capacity_bounds_the_memory_that_is_really_taken(start, proxy):
    proxy.faults, capacity = ["away"], 2_000_000
    counter = start(capacity_bytes=capacity, close_timeout=0, on_drop=lambda _: None)
    tracemalloc.start()
    for bin in range(30_000):
        counter.increment("d", bin)
    ours = tracemalloc.take_snapshot().filter_traces(
        [tracemalloc.Filter(True, "*/src/forgettable/*")]
    )
    tracemalloc.stop()
    # One batch is in flight, and exists twice more while it gets its times.
    assert capacity / 2 < sum(trace.size for trace in ours.traces) < 1.25 * capacity
    counter.close()


def test_a_counter_that_waits_loses_nothing_in_an_outage_longer_than_the_retries(start, proxy):
    proxy.faults = ["away", "pass"]
    counter = start(retry_for=0, capacity_bytes=50_000, wait_when_full=True)
    for _ in range(1_000):
        counter.increment("d", "a")
    assert counter.close() == Totals(accepted=1_000, dropped=0, pending=0)


@pytest.mark.parametrize(("fault", "counted"), [("drop", 2), ("nonsense", 1)])
def test_a_batch_in_doubt_is_never_sent_under_a_new_key(
    fault, counted, start, proxy, drops, counts
):
    proxy.faults = [fault, "pass"]
    with start(retry_for=0) as counter:
        for _ in range(2):
            counter.increment("d", "a")
            assert counter.flush()
    assert (reasons(drops), counts("d")) == (["in_doubt"], {"a": counted})


def test_closing_tells_a_batch_in_doubt_from_those_never_sent(start, proxy, drops, counts):
    proxy.faults = ["drop"]
    with start(close_timeout=0) as counter:
        counter.increment("d", "a")
        counter.flush(0)
        eventually(lambda: counts("d"))
        counter.increment("d", "b")
    assert reasons(drops) == ["in_doubt", "closed"]


def test_a_bad_event_or_distribution_costs_no_other(start, drops, server, http, counts):
    linear = '{"decay":"linear","half_life":"never","linear":{"rate":1e-9,"expire_sigma":2}}'
    now = time.time()
    state = f'"as_of":{now},"written":{now},"exposure":0,"spread":1,"overlap":0,"bins":[]'
    export = (
        '{"format":"forgettable-export","version":1}\n'
        f'{{"distribution":"d3","policy":{linear},"pinned":true,"counts":{{{state}}}}}\n{{"end":1}}'
    )
    assert http.post(f"{server}/v1/import", content=export).json() == {
        "distributions": 1,
        "catalogs": 0,
    }
    counter = start()
    for bin, by in [("a", math.nan), (object(), 1), ("x" * 100_000, 1), (None, 1), ("\ud800", 1)]:
        counter.increment("d0", bin, by)
    for event in range(20):
        counter.increment(f"d{event % 10}", "a")
    assert counter.close() == Totals(accepted=18, dropped=7, pending=0)
    assert reasons(drops) == ["invalid"] * 5 + ["refused"] * 2
    assert counts("d0") == counts("d9") == {"a": 2}


def test_drops_are_logged_unless_a_function_takes_them(start, caplog):
    with start(on_drop=None) as counter:
        for _ in range(100):
            counter.increment("d", "a", math.inf)
    assert [record.args[0] for record in caplog.records] == [1, 99]
    with start(on_drop=lambda _: 1 / 0) as counter:
        counter.increment("d", "")
        assert counter.flush()
        counter.increment("d", "a")
    assert counter.totals() == Totals(accepted=1, dropped=1, pending=0)
    assert "ZeroDivisionError" in caplog.text


def test_an_idle_counter_sends_at_once_and_batches_what_comes_meanwhile(proxy, counts):
    proxy.faults = ["too many", "pass"]
    with Client(proxy.url).counter() as counter:
        counter.increment("d", "a")
        eventually(lambda: proxy.posts)
        for _ in range(49):
            counter.increment("d", "a")
        eventually(lambda: counts("d") == {"a": 50})
    assert [len(post.events) for post in proxy.posts[:2]] == [1, 1]
    assert len(proxy.posts) <= 4


def test_a_count_of_0_is_accepted(start, server, counts):
    with Client(server) as client, start() as counter:
        client.submit({"distribution": "d", "bin": "a", "by": by} for by in [0, 3])
        counter.increment("d", "a", 0)
    assert (counter.totals().accepted, counts("d")) == (1, {"a": 3})
