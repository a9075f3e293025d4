"""A counter's bounded queue in one process, and the thread that empties it.

Events are never summed, and one request is in flight at a time. So they reach the server as they
were added and in that order, which the watch on a distribution depends on.
"""

import contextlib
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ._batches import BATCH_LINES
from ._http import Connection, Settings
from ._plan import Pause, Request, carry_out
from ._report import Dropped, DropReason, Reporter, log
from ._sender import Batch, Outcome, Sender

#: About what Python takes for a waiting event beyond its JSON.
_EVENT_OVERHEAD_BYTES = 160
#: Batches go once they take this part of the buffer, so that there is room while they are sent.
_ROUNDS_IN_A_BUFFER = 4
#: The least time from one round that is not full to the next. Each request leaves an idempotency
#: key in Redis for ten minutes, so a busy counter must not send one for every event.
_SPACING_SECONDS = 0.05
#: An idle thread ends after this long, so a counter that nobody closes leaves nothing behind.
_IDLE_SECONDS = 30.0


@dataclass(frozen=True)
class BufferSettings:
    interval: float
    capacity_bytes: int
    wait_when_full: bool
    close_timeout: float
    add_times: bool
    on_drop: Callable[[Dropped], object] | None


@dataclass
class _Round:
    """The events of one stretch of time, which are queued together."""

    batches: list[Batch]
    size: int


class _ClosedError(Exception):
    """Ends the thread's work on a batch that `close` has taken."""


class Buffer:
    def __init__(self, server: Settings, settings: BufferSettings) -> None:
        self.settings = settings
        self.reporter = Reporter(settings.on_drop)
        self._connection = Connection(server)
        self._sender = Sender(server)
        # The lock is reentrant, so a signal handler can count while its thread is counting.
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._is_closed = False

        self._open: dict[str | None, Batch] = {}
        self._open_bytes = 0
        self._due = 0.0
        self._spaced_until = -math.inf
        #: The first batch of the first round stays here while it is in flight.
        self._rounds: deque[_Round] = deque()
        self._bytes = 0
        self._rounds_sealed = self._rounds_done = 0
        #: Whether that batch may have been counted, and why it is being retried.
        self._in_doubt = False
        self._failure: str | None = None
        self._is_reporting = False

    def push(self, catalog: str | None, line: bytes, needs_time: bool) -> DropReason | None:
        """Adds an event, or gives the reason why not."""
        size, settings = len(line) + _EVENT_OVERHEAD_BYTES, self.settings
        with self._changed:
            # An empty buffer takes an event of any size, or a caller could wait for ever.
            while self._bytes and self._bytes + size > settings.capacity_bytes:
                if not self._rounds:
                    self._seal()
                if not settings.wait_when_full or threading.current_thread() is self._thread:
                    return "full"
                self._changed.wait()
            if self._is_closed:
                return "closed"
            if not self._open:
                self._due = time.monotonic() + settings.interval
                self._wake()
            batch = self._open.get(catalog) or self._open.setdefault(catalog, Batch(catalog))
            batch.lines.append(line)
            if needs_time:
                # The clock is read under the lock, so the times are in the order of the events.
                batch.added_at[len(batch.lines) - 1] = time.time()
            self._bytes += size
            self._open_bytes += size
            is_large = self._open_bytes * _ROUNDS_IN_A_BUFFER >= settings.capacity_bytes
            if is_large or len(batch.lines) >= BATCH_LINES:
                self._seal()
        return None

    def flush(self, timeout: float | None) -> bool:
        with self._changed:
            self._seal()
            last = self._rounds_sealed
            return self._changed.wait_for(
                lambda: self._rounds_done >= last or self._is_closed,
                None if timeout == math.inf else timeout,
            )

    def is_held_by_caller(self) -> bool:
        """For a signal handler: whether the code that it interrupted holds one of the locks."""
        # Trying to take a reentrant lock would not tell, and there is no public way to ask.
        locks: list[Any] = [self._changed, self.reporter.lock]
        return any(lock._is_owned() for lock in locks)

    def flush_or_close(self) -> None:
        """Leaves no event waiting, and stays open if they all could be sent in time."""
        if not self.flush(self.settings.close_timeout):
            self._drop_the_rest()

    def close(self) -> None:
        self.flush(self.settings.close_timeout)
        self._drop_the_rest()

    def _drop_the_rest(self) -> None:
        with self._changed:
            if threading.current_thread() is not self._thread:
                self._changed.wait_for(lambda: not self._is_reporting)
            self._seal()
            left = [batch for queued in self._rounds for batch in queued.batches]
            self._rounds.clear()
            self._is_closed, self._bytes = True, 0
            self._changed.notify_all()
            in_doubt, cause = self._in_doubt, self._failure or "the server had not answered"
        message = f"the counter was closed first: {cause}"
        for place, batch in enumerate(left):
            reason: DropReason = "in_doubt" if in_doubt and place == 0 else "closed"
            self.reporter.drop(
                batch.with_times(self._sender.ahead_seconds).dropped(reason, message)
            )
        self.reporter.warn(message if left else "these came after the last warning")

    def _seal(self) -> None:
        if self._open:
            self._rounds.append(_Round(list(self._open.values()), self._open_bytes))
            self._open, self._open_bytes = {}, 0
            self._rounds_sealed += 1
            self._wake()

    def _wake(self) -> None:
        self._changed.notify_all()
        if self._thread is None:
            thread = threading.Thread(target=self._run, name="forgettable-counter", daemon=True)
            # If no thread can be started now, the events wait for the next try, or for `close`.
            with contextlib.suppress(RuntimeError):
                thread.start()
                self._thread = thread

    def _run(self) -> None:
        with contextlib.suppress(_ClosedError):
            while batch := self._next_batch():
                try:
                    outcome = carry_out(self._sender.attempt(batch), self._perform)
                except _ClosedError:
                    raise
                except Exception as error:
                    # Something other than forgettable has answered. The thread must outlive that.
                    reason: DropReason = "in_doubt" if self._in_doubt else "refused"
                    outcome = Outcome(drops=[batch.dropped(reason, f"sending failed: {error!r}")])
                self._settle(outcome)
        if self._is_closed:
            self._connection.close()

    def _next_batch(self) -> Batch | None:
        """Waits for a batch that is full or due. None ends the thread.

        The open batches go on growing while others are being sent.
        """
        with self._changed:
            while not self._is_closed:
                if self._rounds:
                    return self._rounds[0].batches[0]
                now = time.monotonic()
                left = max(self._due, self._spaced_until) - now
                if self._open and left <= 0:
                    self._seal()
                    self._spaced_until = now + _SPACING_SECONDS
                    continue
                self._changed.wait(min(left, _IDLE_SECONDS) if self._open else _IDLE_SECONDS)
                if not self._open and not self._rounds:
                    break
            self._connection.close()
            self._thread = None
            return None

    def _perform(self, step: Request | Pause) -> Any:
        if isinstance(step, Pause) and self._failure is None:
            self._failure = str(step.cause)
            log.warning("the counter keeps its events, and tries again: %s", step.cause)
        with self._changed:
            if self._is_closed:
                raise _ClosedError
            if isinstance(step, Pause):
                self._in_doubt = self._in_doubt and step.cause.outcome_unknown
                return self._changed.wait_for(lambda: self._is_closed, step.seconds)
            # This is set under the lock, so `close` either sees the doubt or prevents the request.
            self._in_doubt = step.method == "POST"
        return self._connection.send(step)

    def _settle(self, outcome: Outcome) -> None:
        with self._changed:
            if self._is_closed:
                raise _ClosedError
            current = self._rounds[0]
            current.batches[:1] = outcome.left
            self._in_doubt, self._is_reporting = False, True
            if not outcome.left:
                self._failure = None
        try:
            self.reporter.count_accepted(outcome.accepted)
            for dropped in outcome.drops:
                self.reporter.drop(dropped)
        finally:
            with self._changed:
                self._is_reporting = False
                if not current.batches and not self._is_closed:
                    self._bytes -= self._rounds.popleft().size
                    self._rounds_done += 1
                self._changed.notify_all()
