"""When a failed request is sent again, and how long each attempt waits.

`retry_for` runs from the first failure, and the last attempt is the first that begins after it. So
a lost answer is followed by another attempt, whatever the timeout is.
"""

import math
import secrets
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from ._http import Settings
from ._plan import Pause, Plan, Request
from .errors import Error, NoAnswerError

T = TypeVar("T")

#: The server forgets an idempotency key after ten minutes. One is left for the request to travel.
_RESEND_WITHIN_SECONDS = 540.0
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 3.2
#: A request that does no harm twice need not wait the whole timeout for an answer that may be lost.
#: This is under a counter's `close_timeout`, and doubles with each answer that is lost.
_FIRST_TIMEOUT_SECONDS = 5.0
_LONGEST_EARLY_TIMEOUT_SECONDS = 30.0


def counted_once(request: Request) -> Request:
    """The request under an idempotency key, so that it can be sent again after any failure."""
    key = request.idempotency_key
    if key is None:
        # Unlike `random`, this cannot repeat after a fork or a call of `random.seed`.
        key = secrets.token_hex(16)
    return replace(request, idempotency_key=key, resend="always")


def with_retries(settings: Settings, plan: Plan[T]) -> Plan[T]:
    """The same plan, which sees only the last outcome of each of its requests."""
    resume: Callable[[Any], Request | Pause] = plan.send
    outcome = None
    while True:
        try:
            step = resume(outcome)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        try:
            if isinstance(step, Pause):
                outcome = yield step
            else:
                outcome = yield from _retried(settings, step)
            resume = plan.send
        except Error as error:
            resume, outcome = plan.throw, error


def _can_resend(request: Request, error: Error) -> bool:
    if request.resend == "never" or not error.is_transient:
        return False
    if isinstance(error, NoAnswerError):
        return request.resend == "always"
    # A second DELETE would report that there was nothing to delete.
    is_repeatable = (
        request.method in ("GET", "PUT", "PATCH")
        or request.resend == "if_refused"
        or request.idempotency_key is not None
    )
    return is_repeatable or not error.outcome_unknown


def _retried(settings: Settings, request: Request) -> Plan[Any]:
    pause = _FIRST_PAUSE_SECONDS
    early_timeout = _FIRST_TIMEOUT_SECONDS
    is_last = settings.retry_for == 0
    deadline = math.inf
    #: When the first attempt that may have been carried out began.
    doubted_since = math.inf
    while True:
        # The server forgets a key even while this machine sleeps, so this is the wall clock.
        began = time.time()
        attempt = request
        if request.resend == "always" and not is_last:
            attempt = replace(request, timeout=min(settings.timeout, early_timeout))
        try:
            return (yield attempt)
        except Error as error:
            if error.outcome_unknown:
                doubted_since = min(doubted_since, began)
                early_timeout = min(2 * early_timeout, _LONGEST_EARLY_TIMEOUT_SECONDS)
            # A later refusal says nothing about an earlier attempt.
            error.outcome_unknown = doubted_since < math.inf
            asks_too_much = error.retry_after > max(settings.retry_for, _LONGEST_PAUSE_SECONDS)
            if is_last or asks_too_much or not _can_resend(request, error):
                raise
            deadline = min(deadline, time.time() + settings.retry_for)
            yield Pause(max(pause, error.retry_after), error)
            if time.time() > doubted_since + _RESEND_WITHIN_SECONDS:
                raise
        is_last = time.time() >= deadline
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
