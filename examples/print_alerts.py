"""A webhook receiver that checks each alert's signature and prints its text and link.

Usage: ALERT_SECRET=... python3 print_alerts.py PORT
"""

import hmac
import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = os.environ["ALERT_SECRET"].encode()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        expected = "sha256=" + hmac.new(SECRET, body, "sha256").hexdigest()
        given = self.headers.get("X-Forgettable-Signature", "")
        is_signed = hmac.compare_digest(given.encode(), expected.encode())
        if is_signed:
            alert = json.loads(body)
            print(*filter(None, [alert["text"], alert["url"]]), flush=True)
        self.send_response(204 if is_signed else 401)
        self.end_headers()

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Keeps the output to the alerts."""


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
