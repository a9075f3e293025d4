"""Stands between a client and its server, and spoils chosen POSTs."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

AWAY = json.dumps({"error": {"code": "unavailable", "message": "Redis is away"}}).encode()
# The server gets nothing of a request that meets one of these.
REFUSALS = {
    "away": (503, AWAY),
    "too large": (413, b"<html>"),
    "nonsense": (200, b"[]"),
    "too many": (429, b"<html>"),
}


@dataclass
class Post:
    key: str
    body: bytes

    @property
    def events(self):
        return [json.loads(line) for line in self.body.splitlines()]


class FaultyProxy(ThreadingHTTPServer):
    """Each POST meets the next of `faults`, and the last one goes on for ever.

    Beside `REFUSALS` there are "pass"; "drop", where the server gets the request and the client no
    reply; "swallow", where the connection also stays open; and "gateway", where the client gets a
    502 in place of the reply.
    """

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.upstream = httpx.Client(base_url=server, trust_env=False, timeout=120)
        self.faults, self.posts = ["pass"], []
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def server_close(self):
        self.shutdown()
        super().server_close()
        self.upstream.close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.relay(b"", "pass")

    def do_POST(self):
        body, proxy = self.rfile.read(int(self.headers["content-length"])), self.server
        fault = proxy.faults[min(len(proxy.posts), len(proxy.faults) - 1)]
        proxy.posts.append(Post(self.headers["idempotency-key"], body))
        self.relay(body, fault)

    def relay(self, body, fault):
        if fault in REFUSALS:
            return self.reply(*REFUSALS[fault])
        answer = self.server.upstream.request(
            self.command, self.path, content=body, headers=self.headers.items()
        )
        if fault == "gateway":
            self.reply(502, b"<html>")
        elif fault == "swallow":
            self.rfile.read()
        elif fault == "pass":
            self.reply(answer.status_code, answer.content)

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("content-length", str(len(body)))
        if status == 429:
            self.send_header("retry-after", "1")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
