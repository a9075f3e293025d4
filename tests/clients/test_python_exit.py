"""What becomes of a counter's events when its process ends. Each test runs a real process."""

import signal
import socket
import subprocess
import sys

import pytest

from conftest import ENV, PATIENCE_SECONDS, eventually

SCRIPT = """
import multiprocessing, os, signal, sys, threading, time
from forgettable import Client

counter = Client().counter(interval=3_600, close_timeout=120)

def count(bin):
    for _ in range(100):
        counter.increment("d", bin)

if __name__ == "__main__":
    count("parent")
"""
IN_A_PROCESS = """
    child = multiprocessing.get_context({!r}).Process(target=count, args=["child"])
    child.start()
    child.join()
"""
ENDINGS = {
    "return": "    count('child')",
    "exception": "    count('child'); sys.excepthook = lambda *_: None; raise KeyError",
    "forgotten": "    count('child'); del counter",
    "thread": "    threading.Timer(0.05, count, ['child']).start()",
    "fork": "    os.wait() if os.fork() else count('child')",
    "fork while sending": "    counter.flush(0); os.wait() if os.fork() else count('child')",
    **{way: IN_A_PROCESS.format(way) for way in ["forkserver", "spawn"]},
    "os._exit in a child": "    os.wait() if os.fork() else (count('child'), os._exit(0))",
    "a pool that terminates its workers": """
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.map(count, ["child"])
""",
    "a child that is terminated as it starts": """
    count("child")
    for _ in range(20):
        child = multiprocessing.get_context("fork").Process(target=time.sleep, args=[3_600])
        child.start()
        child.terminate()
        child.join()
""",
    "the program's own handler": """
    ours = signal.signal(signal.SIGTERM, lambda *args: ours(*args))
    signal.raise_signal(signal.SIGTERM)
    count("child")
""",
    "multiprocessing's fork": IN_A_PROCESS.format("fork"),
    "a thread that outlives its child's target": """
    later = threading.Timer(0.2, count, ["child"])
    child = multiprocessing.get_context("fork").Process(target=later.start)
    child.start()
    child.join()
""",
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_each_process_sends_its_own_events_at_exit(ending, server, counts, tmp_path):
    (tmp_path / "app.py").write_text(SCRIPT + ENDINGS[ending])
    ran = subprocess.run(
        [sys.executable, "-W", "ignore:This process", tmp_path / "app.py"],
        env={**ENV, "FORGETTABLE_URL": server},
        text=True,
        capture_output=True,
        timeout=PATIENCE_SECONDS,
    )
    assert (ran.stderr, counts("d")) == ("", {"parent": 100, "child": 100})


APP = """
import asyncio
from forgettable import Client

def make():
    # Nothing is sent before the end, so every event depends on what happens then.
    report = lambda dropped: print("dropped", len(dropped.events))
    return Client().counter(interval=3_600, close_timeout={close_timeout}, on_drop=report)

counters = [] if {is_lazy} else [make()]

def count():
    counters or counters.append(make())
    counters[0].increment("d", "a")

async def asgi(scope, receive, send):
    if scope["type"] == "http":
        await asyncio.to_thread(count)
        await send({{"type": "http.response.start", "status": 200}})
        await send({{"type": "http.response.body"}})

def wsgi(environ, start_response):
    count()
    start_response("200 OK", [])
    return []

if __name__ == "__main__":
    import sys, uvicorn
    uvicorn.run(asgi, fd=int(sys.argv[1]))
"""
GUNICORN = "-m gunicorn --bind fd://{} --workers 2 --no-control-socket"
SERVERS = {
    "uvicorn": "-m uvicorn app:asgi --fd {}",
    "uvicorn, with a counter made on a thread": "-m uvicorn app:asgi --fd {}",
    "uvicorn's workers": "-m uvicorn app:asgi --fd {} --workers 2",
    "uvicorn.run": "app.py {}",
    "gunicorn": f"{GUNICORN} --preload app:wsgi",
    "uvicorn in gunicorn": f"{GUNICORN} --preload -k uvicorn.workers.UvicornWorker app:asgi",
}


@pytest.fixture
def serve_50_requests(http, tmp_path):
    """Ends the web server with SIGTERM afterwards, and returns what it printed."""

    def serve(way, url, close_timeout):
        app = APP.format(close_timeout=close_timeout, is_lazy="thread" in way)
        (tmp_path / "app.py").write_text(app)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            process = subprocess.Popen(
                [sys.executable, *SERVERS[way].format(listener.fileno()).split()],
                pass_fds=[listener.fileno()],
                cwd=tmp_path,
                env={**ENV, "FORGETTABLE_URL": url},
                stdout=subprocess.PIPE,
                text=True,
            )
            try:
                for _ in range(50):
                    http.get(f"http://127.0.0.1:{listener.getsockname()[1]}").raise_for_status()
            finally:
                process.terminate()
            return process.communicate(timeout=PATIENCE_SECONDS)[0]

    return serve


@pytest.mark.parametrize("way", SERVERS)
def test_a_web_server_that_is_terminated_loses_no_event(way, serve_50_requests, server, counts):
    serve_50_requests(way, server, PATIENCE_SECONDS)
    assert counts("d") == {"a": 50}


def test_what_cannot_be_delivered_by_then_is_reported(serve_50_requests, proxy):
    proxy.faults = ["away"]
    assert "dropped 50\n" in serve_50_requests("uvicorn", proxy.url, 0.1)


BUSY = """
import itertools, signal
from forgettable import Client

signal.signal(signal.SIGHUP, signal.SIG_DFL)
counter = Client().counter(close_timeout=120, wait_when_full=True, capacity_bytes=1 << 20)
for number in itertools.count(1):
    counter.increment("d", "a")
    print(number, flush=True)
"""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_amid_counting_loses_nothing_and_still_ends_it(number, server, counts, tmp_path):
    with (tmp_path / "out").open("w") as out:
        env = {**ENV, "FORGETTABLE_URL": server}
        process = subprocess.Popen([sys.executable, "-c", BUSY], env=env, stdout=out)
    try:
        eventually(lambda: counts("d"))
    finally:
        process.send_signal(number)
    assert process.wait(PATIENCE_SECONDS) == -number
    printed = len((tmp_path / "out").read_text().split())
    assert counts("d")["a"] in (printed, printed + 1)
