"""Counting single events without waiting for the server."""

import os
import time
from typing import Self, Unpack

import anyio.to_thread

from ._buffer import Buffer, BufferSettings
from ._encoding import given, to_json, to_text
from ._exit import close_at_exit, close_at_signals, is_exiting
from ._http import Settings
from ._report import Dropped, Totals
from .types import Feedback, Name, Time

#: No valid event is this long, even if every character in it is escaped.
_LONGEST_EVENT_BYTES = 64 * 1024
_MESSAGES = {"full": "the buffer is full", "closed": "the counter is closed"}


class Counter:
    """Takes events one at a time, and sends them in batches from a thread of its own.

    Each event is counted once or reported as dropped, and adding one never raises an error. Events
    keep their order, and the time at which they were added. Threads and async tasks can share a
    counter. After a fork, the child starts empty, and the parent sends what was waiting. When the
    process exits, or SIGTERM or SIGHUP ends it, the counter is closed. `Client.counter` makes one.
    """

    def __init__(self, server: Settings, settings: BufferSettings) -> None:
        self._server, self._settings = server, settings
        self._buffers: dict[int, Buffer] = {}
        # The first event may come on a thread that cannot set a handler.
        close_at_signals()

    def increment(
        self,
        name: Name,
        bin: Name,
        by: float = 1,
        *,
        at: Time | None = None,
        actor: Name | None = None,
    ) -> None:
        """Adds `by` to a bin."""
        event: dict[str, object] = {"distribution": name, "bin": bin, "by": by}
        self._add(event | given({"at": at, "actor": actor}), False, None)

    def feedback(self, catalog: Name, **feedback: Unpack[Feedback]) -> None:
        """Reports one thing that a viewer did."""
        self._add({"kind": "click", **given(feedback)}, True, catalog)

    def _add(self, event: dict[str, object], is_feedback: bool, name: Name | None) -> None:
        buffer, catalog = self._buffer(), None
        buffer.reporter.count_added()
        try:
            catalog = to_text(name) if is_feedback else None
            if catalog is not None:
                catalog.encode()
            line = to_json(event)
            if len(line) > _LONGEST_EVENT_BYTES:
                raise ValueError("the event is over 64 KiB long")
        except Exception as error:  # The caller's values run code of their own when encoded.
            buffer.reporter.drop(Dropped("invalid", str(error), [event], catalog))
            return
        needs_time = self._settings.add_times and "at" not in event
        if reason := buffer.push(catalog, line, needs_time):
            timed = event | {"at": time.time()} if needs_time else event
            buffer.reporter.drop(Dropped(reason, _MESSAGES[reason], [timed], catalog))
        elif is_exiting():
            buffer.flush_or_close()

    def _buffer(self) -> Buffer:
        """This process's buffer. That of a parent is never touched, as its lock may be held."""
        # Servers such as uWSGI fork without telling Python, so a hook at the fork would not do.
        buffer = self._buffers.get(pid := os.getpid())
        if buffer is None:
            buffer = self._buffers.setdefault(pid, Buffer(self._server, self._settings))
            close_at_exit(buffer)
        return buffer

    def totals(self) -> Totals:
        """What has become of this process's events so far."""
        return self._buffer().reporter.totals()

    def flush(self, timeout: float | None = 60.0) -> bool:
        """Sends all that has been added, and waits until each event is counted or dropped.

        Gives False if that took over `timeout` seconds; the sending then goes on.
        """
        return self._buffer().flush(timeout)

    def close(self) -> Totals:
        """Flushes for up to `close_timeout`, and drops what is left, as it will any later event."""
        self._buffer().close()
        return self.totals()

    async def aflush(self, timeout: float | None = 60.0) -> bool:  # noqa: ASYNC109
        """`flush`, without blocking the event loop."""
        return await anyio.to_thread.run_sync(self.flush, timeout)

    async def aclose(self) -> Totals:
        """`close`, without blocking the event loop."""
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(self.close)
        return self.totals()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
