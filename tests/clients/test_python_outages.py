"""The Python client, behind a peer that stalls, loses answers or says to wait."""

import io
import socket
import threading
import time
from contextlib import ExitStack, suppress
from email.utils import formatdate
from types import SimpleNamespace

import httpx
import pytest

import forgettable as ft
from forgettable import _http, _retry

# More than the buffers of a loopback connection hold.
LARGE = [{"id": id, "data": "x" * 30_000} for id in range(400)]


@pytest.fixture
def peer():
    """Starts a peer that gives each connection to `act`, and then holds it open in silence."""
    with ExitStack() as stack:

        def start(act):
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))

            def serve():
                with suppress(OSError):
                    while True:
                        act(stack.enter_context(listener.accept()[0]))

            threading.Thread(target=serve, daemon=True).start()
            return f"http://127.0.0.1:{listener.getsockname()[1]}"

        yield start


def test_a_counter_with_no_settings_sends_a_swallowed_batch_again(proxy, counts):
    proxy.faults = ["swallow", "pass"]
    with ft.Client(proxy.url).counter() as counter:
        counter.increment("d", "a")
        assert counter.flush()
    assert (counter.totals().accepted, counts("d")) == (1, {"a": 1})
    assert proxy.posts[0] == proxy.posts[1]


def test_a_swallowed_batch_is_sent_again_even_if_the_timeout_outlasts_retry_for(
    connect, proxy, counts
):
    proxy.faults = ["swallow", "pass"]
    client = connect(proxy.url, timeout=2, retry_for=0.01)
    assert client.submit([{"distribution": "d", "bin": "a"}])["repeated"] == 1
    assert counts("d") == {"a": 1}


@pytest.mark.parametrize("retry_for", [0.001, 1, 60, 300])
@pytest.mark.parametrize("timeout", [0.01, 30, 120, float("inf")])
def test_every_attempt_begins_while_the_key_lives(timeout, retry_for, monkeypatch):
    clock, starts = SimpleNamespace(now=0.0), []
    monkeypatch.setattr(_retry, "time", SimpleNamespace(time=lambda: clock.now))
    client = ft.Client(timeout=timeout, retry_for=retry_for)

    def perform(step):
        if isinstance(step, _retry.Pause):
            clock.now += step.seconds
            return
        starts.append(clock.now)
        clock.now += client._settings.arguments(step)["timeout"].read
        error = ft.NoAnswerError("lost")
        error.outcome_unknown = True
        raise error

    client._perform = perform
    with pytest.raises(ft.NoAnswerError):
        client.increment("d", "x" * 1_000_000)
    assert retry_for < starts[-1] <= 540


@pytest.mark.parametrize("answer", [b"", b'HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{"a'])
def test_no_call_waits_for_ever(answer, connect, peer):
    client = connect(peer(lambda client: client.sendall(answer)), timeout=0.1, retry_for=0)
    for call in [
        lambda: client.read("d"),
        lambda: client.increment("d", "a"),
        lambda: client.export_to(io.BytesIO()),
        lambda: client.replace_catalog("c", LARGE),
    ]:
        with pytest.raises(ft.NoAnswerError):
            call()


def test_an_upload_that_keeps_moving_may_take_many_timeouts(connect, peer):
    def take_slowly(client):
        with client.makefile("rb") as body:
            for _ in range(200):
                body.read(60_000)
                time.sleep(0.02)
        client.sendall(b'HTTP/1.1 200 OK\r\ncontent-length: 13\r\n\r\n{"items":400}')

    assert connect(peer(take_slowly), timeout=1.5).replace_catalog("c", LARGE) == 400


def test_a_429_is_waited_out_and_a_502_where_that_is_safe(connect, proxy):
    client = connect(proxy.url)
    proxy.faults = ["gateway", "pass", "too many", "away", "pass", "gateway"]
    assert client.update_items("c", [{"id": "a"}]) == 1
    began = time.monotonic()
    assert len(client.feed("c", viewer="ann")["items"]) == 1
    assert time.monotonic() - began >= 1
    with pytest.raises(ft.RefusedError, match="502") as caught:
        client.feed("c", viewer="bob")
    assert (caught.value.outcome_unknown, len(proxy.posts)) == (True, 6)


def test_a_probe_answers_at_once(connect, peer):
    def refuse(client):
        requests.append(client.recv(65_536))
        client.sendall(b"HTTP/1.1 503 Away\r\ncontent-length: 0\r\nconnection: close\r\n\r\n")

    requests = []
    with pytest.raises(ft.RefusedError):
        connect(peer(refuse)).check_ready()
    assert len(requests) == 1


def test_retry_after_is_seconds_or_a_date():
    def read(text):
        return _http._retry_after(httpx.Response(429, headers={"retry-after": text}))

    assert [read(text) for text in ["7", "-1", "soon", "", formatdate(0)]] == [7, 0, 0, 0, 0]
    assert read(formatdate(time.time() + 3_600, usegmt=True)) == pytest.approx(3_600, abs=60)
