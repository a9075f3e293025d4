"""Running a function before SIGTERM or SIGHUP ends a process that has no handler for them."""

import contextlib
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable

_FATAL = [signal.Signals[name] for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_AGAIN_AFTER_SECONDS = 0.001
_NUDGES = 20
_NUDGE_EVERY_SECONDS = 0.05

#: The signals that were blocked for the fork which this thread is making.
_forking = threading.local()


class _Handler:
    def __init__(self, last_words: Callable[[int], None], must_wait: Callable[[], bool]) -> None:
        self._last_words = last_words
        self._must_wait = must_wait
        self._is_dying = False

    def __call__(self, number: int, _frame: object) -> None:
        # A later handler may call the one that it replaced. The program then decides when to end.
        is_replaced = signal.getsignal(number) is not self
        if self._is_dying or is_replaced:
            return
        if self._must_wait():
            # No thread can be started in a process that is exiting anyway.
            with contextlib.suppress(RuntimeError):
                threading.Timer(_AGAIN_AFTER_SECONDS, os.kill, [os.getpid(), number]).start()
            return
        self._is_dying = True
        status = 128 + number
        try:
            self._last_words(status)
        finally:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
            # The first process of a container outlives that.
            os._exit(status)


def call_before_death(last_words: Callable[[int], None], must_wait: Callable[[], bool]) -> None:
    """Has `last_words` called with the exit status, after which the signal ends the process.

    It is put off while `must_wait` says that the interrupted code is in the middle of something.
    Only the main thread can set a handler, so on any other this does nothing.
    """
    unhandled = [number for number in _FATAL if signal.getsignal(number) == signal.SIG_DFL]
    if not unhandled:
        return
    handler = _Handler(last_words, must_wait)
    try:
        for number in unhandled:
            signal.signal(number, handler)
    except ValueError:
        return
    if multiprocessing.parent_process() and hasattr(signal, "SIGURG"):
        _nudge_after_signals()


def _nudge_after_signals() -> None:
    """Python misses a signal that comes just as the main thread begins to wait for a lock.

    A pool ends its workers at that very moment, and would then wait for them for ever. So a thread
    follows each fatal signal with harmless ones, which interrupt the wait.
    """
    if signal.getsignal(signal.SIGURG) != signal.SIG_DFL:
        return
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    if (previous := signal.set_wakeup_fd(writer, warn_on_full_buffer=False)) != -1:
        signal.set_wakeup_fd(previous)
        os.close(reader)
        os.close(writer)
        return
    signal.signal(signal.SIGURG, lambda *_: None)
    main = threading.get_ident()

    def nudge() -> None:
        while numbers := os.read(reader, 256):
            if any(number in _FATAL for number in numbers):
                for _ in range(_NUDGES):
                    time.sleep(_NUDGE_EVERY_SECONDS)
                    signal.pthread_kill(main, signal.SIGURG)

    threading.Thread(target=nudge, name="forgettable-signals", daemon=True).start()


def _handled() -> set[signal.Signals]:
    return {number for number in _FATAL if isinstance(signal.getsignal(number), _Handler)}


def _before_fork() -> None:
    """Python discards a signal that reaches a new child's handler, so it is held back till then."""
    handled = _handled()
    _forking.blocked = handled - signal.pthread_sigmask(signal.SIG_BLOCK, handled)


def _after_fork() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, getattr(_forking, "blocked", ()))


def _after_fork_in_child() -> None:
    """A child has nothing to say until it counts, and a handler would only delay its end."""
    for number in _handled():
        signal.signal(number, signal.SIG_DFL)
    _after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork_in_child
    )
