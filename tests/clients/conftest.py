"""A real server, and a real nginx in front of it, on loopback."""

import asyncio
import os
import re
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest

from faulty_proxy import FaultyProxy
from forgettable import AsyncClient, Client

pytest.register_assert_rewrite("python_tour")

BINARY = os.environ["FORGETTABLE_BIN"]
ENV = {name: value for name, value in os.environ.items() if not name.startswith("FORGETTABLE_")}
EXAMPLE = Path(__file__).parents[2] / "deploy/nginx.conf"
# The limit is for a hang, not for speed.
PATIENCE_SECONDS = 120
# What most guides give: it rewrites paths, and takes bodies of 1 MiB.
USUAL = """server {
    listen 127.0.0.1:8000;
    location /forgettable/ { proxy_pass http://127.0.0.1:8080/; }
}"""


def eventually(check):
    """Polls until `check` gives something true, and gives that."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := check()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@contextmanager
def running(command, log, is_ready):
    with log.open("w") as out:
        process = subprocess.Popen(command, stderr=out, env=ENV)
    try:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (found := is_ready()):
            assert process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.02)
        yield found
    finally:
        process.terminate()
        process.wait()


@pytest.fixture
def http():
    with httpx.Client(trust_env=False, timeout=PATIENCE_SECONDS) as client:
        yield client


@pytest.fixture
def server_flags():
    """A test that needs more flags parametrizes this."""
    return []


@pytest.fixture
def server(tmp_path, server_flags):
    """The URL of a server that forgets nothing."""
    log = tmp_path / "server.log"
    flags = ["--listen=127.0.0.1:0", "--half-life=never", "--redis-timeout=60s"]
    command = [BINARY, "serve", *flags, *server_flags, f"--data-dir={tmp_path / 'data'}"]
    with running(
        command, log, lambda: re.search(r"listening on (\S+)\n", log.read_text())
    ) as found:
        yield found[1]


@pytest.fixture
def nginx(server, tmp_path):
    """Starts nginx with the `example` or the `usual` site, and gives the server's URL behind it."""
    with ExitStack() as stack:

        def start(site, settings=""):
            with socket.create_server(("127.0.0.1", 0)) as free:
                address = f"127.0.0.1:{free.getsockname()[1]}"
            text = EXAMPLE.read_text() if site == "example" else USUAL
            text = text.replace("127.0.0.1:8000", address)
            text = text.replace("127.0.0.1:8080", server.removeprefix("http://"))
            kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            paths = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
            config = tmp_path / "nginx.conf"
            config.write_text(
                "daemon off; master_process off; pid nginx.pid; error_log stderr; events {}\n"
                f"http {{ access_log access.log; {paths} {settings}\n{text} }}"
            )
            command = ["nginx", "-e", "stderr", "-p", tmp_path, "-c", config]
            is_ready = (tmp_path / "nginx.pid").exists
            stack.enter_context(running(command, tmp_path / "nginx.log", is_ready))
            return f"http://{address}/forgettable"

        yield start


@pytest.fixture
def forgettable():
    """Runs a command against a URL, and checks its exit code."""

    def run(url, *arguments, stdin="", code=0):
        env = {**ENV, "FORGETTABLE_URL": url}
        ran = subprocess.run(
            [BINARY, *arguments], input=stdin, env=env, text=True, capture_output=True
        )
        assert ran.returncode == code, ran.stderr
        return ran

    return run


@pytest.fixture
def counts(http, server):
    """The counts of a distribution, read straight from the server."""

    def read(name):
        answer = http.get(f"{server}/v1/snapshot", params={"name": name}).json()
        return {bin["bin"]: bin["count"] for bin in answer["distributions"][0]["bins"]}

    return read


@pytest.fixture
def proxy(server):
    with FaultyProxy(server) as started:
        yield started


class Awaited:
    """An `AsyncClient` behind the interface of a `Client`, so that one test checks both."""

    def __init__(self, runner, client):
        self.runner, self.inner = runner, client

    def __getattr__(self, name):
        return lambda *args, **kwargs: self.runner.run(getattr(self.inner, name)(*args, **kwargs))


@pytest.fixture(params=["sync", "async"])
def connect(request):
    """Makes Python clients of one kind or the other, and closes them afterwards."""
    with ExitStack() as stack:
        runner = stack.enter_context(asyncio.Runner())

        def make(url, **settings):
            if request.param == "sync":
                return stack.enter_context(Client(url, **settings))
            client = Awaited(runner, AsyncClient(url, **settings))
            stack.callback(client.aclose)
            return client

        yield make
