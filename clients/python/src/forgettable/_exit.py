"""Closing a process's counters, however the process ends.

`atexit` covers an ordinary end. Python does not run it in a child of `multiprocessing`, after
`os._exit`, or after a signal that nothing handles, so each of those has a hook of its own.
"""

import atexit
import contextlib
import multiprocessing.util
import os
import signal
import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any, NoReturn

import anyio.to_thread

from . import _signals
from ._buffer import Buffer

#: How long `on_drop` has, after the close timeouts, before a process that must end does so.
_REPORT_SECONDS = 5.0

_FIRST_PID = os.getpid()
_exit_at_once = os._exit

#: Each process's buffers. One that holds events is kept alive by its thread.
_live: dict[int, weakref.WeakSet[Buffer]] = {}
#: The processes that have closed their buffers, because they are exiting.
_exiting: set[int] = set()


def is_exiting() -> bool:
    """Whether it is too late to count on an exit handler, so each event must go at once."""
    return os.getpid() in _exiting or multiprocessing.util.is_exiting()


def close_at_exit(buffer: Buffer) -> None:
    pid = os.getpid()
    if pid not in _live:
        multiprocessing.util.Finalize(None, _close_all, exitpriority=0)
        if pid != _FIRST_PID:
            # This is how a forked child usually ends.
            os._exit = _close_and_exit
    _live.setdefault(pid, weakref.WeakSet()).add(buffer)
    close_at_signals()


def close_at_signals() -> None:
    """Covers the signals that would end the process at once. A program's own handler is kept."""
    _signals.call_before_death(_close_before_death, _is_in_a_buffer)
    _flush_after_uvicorn()


def _buffers() -> list[Buffer]:
    return list(_live.get(os.getpid(), ()))


def _is_in_a_buffer() -> bool:
    return any(buffer.is_held_by_caller() for buffer in _buffers())


@atexit.register
def _close_all() -> None:
    _exiting.add(os.getpid())
    _settle_all(Buffer.close)


def _settle_all(settle: Callable[[Buffer], None]) -> None:
    buffers = _buffers()
    for buffer in buffers:
        buffer.flush(0)
    for buffer in buffers:
        dropped = buffer.reporter.totals().dropped
        settle(buffer)
        if buffer.reporter.totals().dropped > dropped:
            # A process that a signal ends would lose what `on_drop` has printed.
            with contextlib.suppress(Exception):
                sys.stdout.flush()


def _close_before_death(status: int) -> None:
    """The interrupted code may hold a lock that `on_drop` needs, so a timer bounds the wait."""
    seconds = _REPORT_SECONDS + sum(buffer.settings.close_timeout for buffer in _buffers())
    timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), _exit_at_once, [status])
    timer.daemon = True
    with contextlib.suppress(RuntimeError):
        timer.start()
    _close_all()


def _close_and_exit(status: int) -> NoReturn:
    try:
        _close_before_death(status)
    finally:
        _exit_at_once(status)


def _flush_after_uvicorn() -> None:
    """Uvicorn puts back the handler that it found, which is seldom ours, and raises the signal
    again. It has no hook after its last request, so its `shutdown` is extended.
    """
    server: Any = getattr(signal.getsignal(signal.SIGTERM), "__self__", None)
    is_uvicorn = isinstance(server, getattr(sys.modules.get("uvicorn"), "Server", ()))
    if not is_uvicorn or "shutdown" in vars(server):
        return
    shutdown = server.shutdown

    async def shutdown_and_flush(*args: object, **kwargs: object) -> None:
        try:
            await shutdown(*args, **kwargs)
        finally:
            await anyio.to_thread.run_sync(_settle_all, Buffer.flush_or_close)

    server.shutdown = shutdown_and_flush
