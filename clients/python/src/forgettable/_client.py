"""The two clients. Their operations are the same, and are written once, as plans."""

import ssl
import time
from collections.abc import Callable, Mapping
from typing import Any, Self

import anyio

from ._buffer import BufferSettings
from ._catalogs import Catalogs
from ._counter import Counter
from ._distributions import Distributions
from ._http import AsyncConnection, Connection, Settings
from ._operations import Operations
from ._plan import Awaiting, Blocking, Pause, Plan, Request, T
from ._report import Dropped
from ._retry import with_retries
from ._watching import Watching


class _Common(Distributions, Watching, Catalogs, Operations):
    def __init__(
        self,
        url: str | None = None,
        *,
        token: str | None = None,
        timeout: float = 30.0,
        retry_for: float = 60.0,
        verify: ssl.SSLContext | bool = True,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """Nothing is sent yet.

        Args:
            url: It may end in a path, if a proxy serves it under one. Unless given, it is
                FORGETTABLE_URL, or else http://127.0.0.1:8080.
            token: The read or write token. Unless given, it is FORGETTABLE_TOKEN.
            timeout: The seconds for which the server may be silent. A large request and an export
                get up to four times as long. A transfer that keeps moving has no limit.
            retry_for: The seconds for which a call is retried after its first failure; at most 300.
            verify: As for httpx.
            headers: Sent with every request.
        """
        self._settings = Settings(url, token, timeout, retry_for, verify, headers)
        self._connect()

    def _connect(self) -> None:
        raise NotImplementedError

    def _with_retries(self, plan: Plan[T]) -> Plan[T]:
        return with_retries(self._settings, plan)

    def counter(
        self,
        *,
        interval: float = 0.0,
        capacity_bytes: int = 16 << 20,
        wait_when_full: bool = False,
        close_timeout: float = 10.0,
        add_times: bool = True,
        on_drop: Callable[[Dropped], object] | None = None,
    ) -> Counter:
        """A counter that sends in the background. It has its own connection, and its own `close`.

        Args:
            interval: The seconds for which an event waits for others. By default an idle counter
                sends it at once, and events that come meanwhile go together in the next request.
            capacity_bytes: The memory for events that wait. One takes its JSON and 160 bytes.
            wait_when_full: Whether a caller waits for room. If not, the event is dropped.
            close_timeout: The seconds for which closing, or the process's exit, waits.
            add_times: Whether an event with no time gets that at which it was added.
            on_drop: Is told of every drop, in place of a warning in the log. It runs on the
                caller's thread or the counter's, so it should be quick.
        """
        buffer = BufferSettings(
            interval, capacity_bytes, wait_when_full, close_timeout, add_times, on_drop
        )
        return Counter(self._settings, buffer)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._settings.shown_url!r})"


class Client(_Common, Blocking):
    """A blocking client of one server. Threads can share it, and so can forked processes."""

    def _connect(self) -> None:
        self._connection = Connection(self._settings)

    def _perform(self, step: Request | Pause) -> Any:
        if isinstance(step, Pause):
            return time.sleep(step.seconds)
        return self._connection.send(step)

    def close(self) -> None:
        """Closes the connections."""
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Common, Awaiting):
    """The same as `Client`, with coroutines. It belongs to one event loop."""

    def _connect(self) -> None:
        self._connection = AsyncConnection(self._settings)

    async def _perform(self, step: Request | Pause) -> Any:
        if isinstance(step, Pause):
            return await anyio.sleep(step.seconds)
        return await self._connection.send(step)

    async def aclose(self) -> None:
        """Closes the connections."""
        await self._connection.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
