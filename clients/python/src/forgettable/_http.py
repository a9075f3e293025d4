"""Sending one request with httpx, and telling what kind of failure it met."""

import encodings.idna  # noqa: F401  (See `Connection`.)
import json
import os
import ssl
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from ._encoding import to_target
from ._plan import Request
from .errors import NoAnswerError, RefusedError, TooLargeError

#: An attempt that is not the last waits up to two minutes for its answer. With one before this time
#: and one at its end, the last begins within the ten minutes for which the server remembers a key.
LONGEST_RETRY_SECONDS = 300.0
#: A large body may still be in the network's buffers when the wait for the answer begins, and it
#: takes the server longer. So the answer gets one more timeout for each so many bytes.
_BYTES_PER_TIMEOUT = 256 * 1024
MOST_TIMEOUTS = 4
_LONGEST_TIMEOUT_SECONDS = 86_400.0
_PIECE_BYTES = 64 * 1024
_CONNECT_SECONDS = 5.0
_BY_CODE = {kind.code: kind for kind in RefusedError.__subclasses__()}
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
# On a proxy's machine, a loopback address would mean that machine.
_UNPROXIED = ("all://127.0.0.1", "all://localhost", "all://[::1]")


def _retry_after(response: httpx.Response) -> float:
    """The header is a number of seconds or a date."""
    text = response.headers.get("retry-after", "")
    try:
        if text.isdigit():
            return float(text)
        return max(0.0, parsedate_to_datetime(text).timestamp() - time.time())
    except (ValueError, OverflowError):
        return 0.0


async def _in_pieces(body: bytes) -> AsyncIterator[bytes]:
    for start in range(0, len(body), _PIECE_BYTES):
        yield body[start : start + _PIECE_BYTES]


class Settings:
    """Where a server is, and how to call it."""

    def __init__(
        self,
        url: str | None,
        token: str | None,
        timeout: float,
        retry_for: float,
        verify: ssl.SSLContext | bool,
        headers: Mapping[str, str] | None,
    ) -> None:
        url = url or os.environ.get("FORGETTABLE_URL") or "http://127.0.0.1:8080"
        self.url = (url if "://" in url else f"http://{url}").rstrip("/")
        parsed = httpx.URL()
        with suppress(httpx.InvalidURL):
            parsed = httpx.URL(self.url)
        if parsed.scheme not in ("http", "https") or not parsed.host:
            raise ValueError("the URL must be like http://HOST:PORT, or https://")
        self.shown_url = str(parsed.copy_with(userinfo=b""))
        if not 0 <= retry_for <= LONGEST_RETRY_SECONDS:
            raise ValueError("retry_for is from 0 to 300 seconds; a later retry could count twice")
        self.retry_for = retry_for
        if not timeout > 0:
            raise ValueError("timeout must be over 0 seconds")
        self.timeout = min(timeout, _LONGEST_TIMEOUT_SECONDS)
        # A token that was read from a file often ends in a line break.
        token = (os.environ.get("FORGETTABLE_TOKEN", "") if token is None else token).strip()
        if not token.isprintable():
            raise ValueError("the token has a control character")
        authorization = {"authorization": f"Bearer {token}"} if token else {}
        self.httpx_options: dict[str, Any] = {
            "headers": {**authorization, **(headers or {})},
            "verify": httpx.create_ssl_context(verify),
            "mounts": dict.fromkeys(_UNPROXIED),
        }
        #: Batches are kept under this, which nginx takes by default. A 413 lowers it.
        self.most_body_bytes = 1_000_000

    def arguments(self, request: Request) -> dict[str, Any]:
        key = request.idempotency_key
        timeouts = min(1 + len(request.body or b"") / _BYTES_PER_TIMEOUT, MOST_TIMEOUTS)
        read = timeouts * (request.timeout or self.timeout)
        connect = min(self.timeout, _CONNECT_SECONDS)
        return {
            "method": request.method,
            "url": self.url + to_target(request.path, request.query),
            "content": request.body,
            "timeout": httpx.Timeout(self.timeout, connect=connect, read=read),
            "headers": {} if key is None else {"idempotency-key": key.encode()},
        }

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        try:
            yield
        except httpx.InvalidURL as cause:
            raise ValueError(f"the request cannot be sent: {cause}") from None
        except httpx.RequestError as cause:
            reason = str(cause) or type(cause).__name__
            error = NoAnswerError(f"no answer from {self.shown_url} ({reason})")
            error.outcome_unknown = not isinstance(cause, _NEVER_SENT)
            raise error from cause

    def answer(self, response: httpx.Response) -> Any:
        """The JSON of a response that has been read, if it is a success."""
        status = response.status_code
        try:
            answer = json.loads(response.content)
            if response.is_success:
                return answer
            code, message = answer["error"]["code"], answer["error"]["message"]
            error = _BY_CODE.get(code, RefusedError)(message)
        except (ValueError, LookupError, TypeError):
            code, error = None, self._refusal_by_proxy(response)
        error.code, error.status = code, status
        error.retry_after = _retry_after(response)
        # After a conflict of idempotency keys, the request's other distributions may be counted.
        error.outcome_unknown = code == "idempotency_conflict" or (
            code != "unavailable" and (status >= 500 or response.is_success)
        )
        raise error

    def _refusal_by_proxy(self, response: httpx.Response) -> RefusedError:
        said = f"{self.shown_url} answered {response.status_code} {response.reason_phrase}"
        if response.status_code == httpx.codes.REQUEST_ENTITY_TOO_LARGE:
            return TooLargeError(f"{said}; raise the proxy's limit (client_max_body_size in nginx)")
        if response.status_code in (429, 502, 503, 504):
            return RefusedError(f"a proxy at {said}")
        return RefusedError(f"{said}, but not as forgettable does; is the URL right?")


class Connection:
    """A pool of blocking connections that a forked child does not share with its parent.

    Everything that a request needs is imported by the time this is made. A fork in the middle of
    an import on a counter's thread would leave the child waiting for that import for ever.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._pools = {os.getpid(): httpx.Client(**settings.httpx_options)}

    def send(self, request: Request) -> Any:
        settings, pid = self._settings, os.getpid()
        pool = self._pools.get(pid)
        if pool is None:
            pool = self._pools.setdefault(pid, httpx.Client(**settings.httpx_options))
        with settings.translating_errors(), pool.stream(**settings.arguments(request)) as response:
            if request.sink and response.is_success:
                for piece in response.iter_bytes():
                    request.sink(piece)
                return None
            response.read()
        return settings.answer(response)

    def close(self) -> None:
        """Closes this process's connections. A later request opens new ones."""
        if pool := self._pools.pop(os.getpid(), None):
            pool.close()


class AsyncConnection:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._pool = httpx.AsyncClient(**settings.httpx_options)

    async def send(self, request: Request) -> Any:
        settings = self._settings
        arguments = settings.arguments(request)
        if request.body and len(request.body) > _PIECE_BYTES:
            # Async httpx gives each piece one timeout in all, which would cut off a slow upload.
            arguments["content"] = _in_pieces(request.body)
            arguments["headers"]["content-length"] = str(len(request.body))
        with settings.translating_errors():
            async with self._pool.stream(**arguments) as response:
                if request.sink and response.is_success:
                    async for piece in response.aiter_bytes():
                        request.sink(piece)
                    return None
                await response.aread()
        return settings.answer(response)

    async def close(self) -> None:
        await self._pool.aclose()
