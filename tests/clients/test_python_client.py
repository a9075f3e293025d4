"""The Python client's calls, sync and async: names, values, errors, retries and transfers."""

import gzip
import io
import os
import pickle
import socket
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pytest

import forgettable as ft
from test_names import NAMES


def events(count, name="d"):
    return ({"distribution": name, "bin": f"b{bin % 50}"} for bin in range(count))


def test_any_name_reaches_only_itself_through_nginx(connect, nginx):
    client, names = connect(nginx("usual")), [*NAMES, "*", ".?match=*", " ", "\0\n", "{name}", "😀"]
    client.submit({"distribution": name, "bin": bin} for name in names for bin in names)
    for done, name in enumerate(names, 1):
        client.increment(name, name)
        assert client.read(name, bin=name)["bins"] == [
            {"bin": name, "count": 2, "p": pytest.approx(2 / (len(names) + 1))}
        ]
        client.delete_bin(name, name)
        assert {bin["bin"] for bin in client.read(name)["bins"]} == set(names) - {name}
        client.delete(name)
        assert set(client.list_distributions()) == set(names[done:])

        client.replace_catalog(name, [{"id": id} for id in names])
        client.delete_item(name, name)
        assert {item["id"] for item in client.feed(name, viewer=name)["items"]} == {*names} - {name}
        assert client.forget_viewer(name)
        client.delete_catalog(name)


def test_a_missing_name_deletes_nothing(connect, server):
    client = connect(server)
    client.submit({"distribution": name, "bin": name} for name in ["-", "None"])
    for name, error in [(None, TypeError), (b"-", TypeError), ("", ft.InvalidInputError)]:
        with pytest.raises(error):
            client.delete(name)
        with pytest.raises(error):
            client.delete_bin("-", name)
        with pytest.raises((error, ft.InvalidInputError)):
            client.delete_matching(name)
    assert [read["z"] for read in client.snapshot(["-", "None"])] == [1, 1]


def test_pythons_values_are_understood(connect, server):
    client, id = connect(server), UUID(int=7)
    client.set_policy(id, half_life=timedelta(days=1), decay="expected", expire_after=86_400)
    yesterday = datetime.now() - timedelta(days=1)
    far_east = yesterday.astimezone(timezone(timedelta(hours=13)))
    for bin, at in enumerate([far_east, far_east.isoformat(), far_east.timestamp()]):
        client.increment(id, bin, Decimal(10), at=at)
    read = client.read(str(id), bin=range(3))
    assert [bin["count"] for bin in read["bins"]] == pytest.approx([5, 5, 5], rel=1e-2)
    assert client.set_policy(id, expire_after=None)["expire_after"] is None
    with pytest.raises(ValueError, match="range"):
        client.increment(id, "a", float("nan"))


@pytest.mark.parametrize("server_flags", [["--write-token=write", "--read-token=read"]])
def test_refusals_have_a_class_by_their_code(connect, server, monkeypatch):
    monkeypatch.setenv("FORGETTABLE_TOKEN", "write\n")
    client = connect(server)
    client.increment("d", "a", idempotency_key="k")
    for kind, status, call in [
        (ft.UnauthorizedError, 401, lambda: connect(server, token="").read("d")),
        (ft.ForbiddenError, 403, lambda: connect(server, token="read").delete("d")),
        (ft.NotFoundError, 404, lambda: client.read("none")),
        (ft.InvalidInputError, 400, lambda: client.read("d", tpo=1)),
        (ft.NoBaselineError, 409, lambda: client.trending("d")),
        (ft.IdempotencyConflictError, 409, lambda: client.increment("d", 1, idempotency_key="k")),
        (ft.TooLargeError, 413, lambda: client.submit(events(100_001), idempotency_key="many")),
    ]:
        with pytest.raises(kind) as caught:
            call()
        error = pickle.loads(pickle.dumps(caught.value))
        assert (error.code, error.status, str(error)) == (kind.code, status, str(caught.value))
        assert error.outcome_unknown == (kind is ft.IdempotencyConflictError)


def test_a_server_that_is_not_there_is_named_without_its_password(connect):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(ft.NoAnswerError, match=f"from http://{address}") as caught:
            connect(f"http://ann:sesame@{address}", retry_for=0).increment("d", "a")
    assert not caught.value.outcome_unknown
    assert "sesame" not in str(caught.value) + repr(ft.Client(f"ann:sesame@{address}"))


@pytest.mark.parametrize(
    "settings",
    [
        {"url": "localhost:abc"},
        {"url": "redis://localhost"},
        {"retry_for": 301},
        {"token": "a\nb"},
        {"timeout": 0},
    ],
)
def test_settings_that_cannot_work_are_refused_at_once(settings):
    with pytest.raises(ValueError, match=f"(?i){next(iter(settings))}"):
        ft.Client(**settings)


def test_loopback_skips_a_proxy_from_the_environment(connect, server, proxy, monkeypatch):
    for name in ["NO_PROXY", "no_proxy"]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", proxy.url)
    connect(server).increment("d", "a")
    assert proxy.posts == []


def test_events_count_once_through_lost_replies(connect, proxy, counts):
    proxy.faults = ["drop", "away", "gateway", "pass", "drop", "pass", "drop", "pass"]
    client = connect(proxy.url)
    receipt = client.submit(events(15_000))
    client.increment("d", "single")
    assert (receipt["accepted"], receipt["repeated"]) == (15_000, 15_000)
    assert counts("d") == {f"b{bin}": 300 for bin in range(50)} | {"single": 1}
    assert len({post.key for post in proxy.posts}) == 3


def test_a_failure_says_how_far_it_got_and_what_is_in_doubt(connect, proxy):
    proxy.faults = ["pass", "drop", "too large"]
    with pytest.raises(ft.TooLargeError, match="client_max_body_size") as caught:
        connect(proxy.url).submit(events(15_000))
    assert (caught.value.events_done, caught.value.outcome_unknown) == (10_000, True)
    assert len(proxy.posts) == 3


def test_batches_shrink_to_what_nginx_takes(connect, nginx, counts):
    client = connect(nginx("usual", "client_max_body_size 20k;"))
    bad = [{"distribution": "d", "bin": ""}]
    receipt = client.submit([*events(3_000), *bad, *events(2_000)], skip_invalid=True)
    assert [skipped["index"] for skipped in receipt["skipped"]] == [3_000]
    assert receipt["accepted"] == sum(counts("d").values()) == 5_000


def test_a_distribution_always_says_whether_it_is_forgotten_or_capped(connect, server):
    client = connect(server)
    client.increment("d", "a")
    for read in [client.read("d"), *client.snapshot(["d"]), client.merge(["d"])]:
        assert (read["forgotten"], read["capped"]) == (False, False)


def test_a_listing_follows_its_pages(server):
    with ft.Client(server) as client:
        client.submit({"distribution": name, "bin": "a"} for name in range(10_100))
        assert client.list_distributions() == sorted(map(str, range(10_100)))


def test_an_export_goes_back_in_parts_and_only_if_it_is_whole(connect, nginx, tmp_path):
    client = connect(nginx("usual", "client_max_body_size 20k;"))
    client.submit({"distribution": name, "bin": "a"} for name in range(300))
    with gzip.open(tmp_path / "backup.gz", "wb") as file:
        assert client.export_to(file) == 300
    assert (tmp_path / "backup.gz").stat().st_mode & 0o777 == 0o600
    client.delete_matching("*")
    packed = (tmp_path / "backup.gz").read_bytes()
    lines = gzip.decompress(packed).splitlines(keepends=True)
    for bad, says in [
        (lines[:-1], "cut short"),
        ([], "cut short"),
        (lines[:5] + lines[6:], "has 299"),
        ([*lines[:5], b'{"failed":"Redis is away"}'], "Redis is away"),
        ([packed], "gzip.open"),
    ]:
        with pytest.raises(ft.BadExportError, match=says):
            client.import_from(io.BytesIO(b"".join(bad)))
    assert client.list_distributions() == []
    with gzip.open(tmp_path / "backup.gz") as file:
        assert client.import_from(file)["distributions"] == 300
    assert client.merge_matching("*")["z"] == 300


def test_a_forked_child_does_not_share_its_parents_connection(server):
    with ft.Client(server) as client:
        client.submit([{"distribution": name, "bin": "a"} for name in ["parent", "child"]])
        name = "parent" if (child := os.fork()) else "child"
        is_right = False
        try:
            is_right = all(client.read(name)["name"] == name for _ in range(200))
        finally:
            if not child:
                os._exit(0 if is_right else 1)
        assert is_right
        assert os.waitpid(child, 0)[1] == 0
