"""Operations as plans, so that each is written once for the sync and the async client.

A plan is a generator that does no I/O of its own. It yields a `Request` and is sent the answer, or
has an `Error` thrown into it. Each client has one small loop that carries plans out.
"""

from __future__ import annotations

import functools
import inspect
import types
from collections.abc import Callable, Coroutine, Generator, Mapping
from dataclasses import dataclass, field
from typing import (
    Any,
    Concatenate,
    Generic,
    Literal,
    ParamSpec,
    TypeAlias,
    TypeVar,
    get_args,
    overload,
)

from .errors import Error

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Request:
    method: str
    #: As in the OpenAPI document. The value of each `{part}` is in `query`.
    path: str
    query: Mapping[str, object] = field(default_factory=dict)
    body: bytes | None = None
    idempotency_key: str | None = None
    #: Takes a successful answer piece by piece. Without it, the answer is JSON.
    sink: Callable[[bytes], object] | None = None
    #: After which transient failures it is sent again. By default, a refusal that changed nothing,
    #: and any refusal of a GET, PUT or PATCH. "always" adds the case that no answer comes.
    resend: Literal["never", "by_method", "if_refused", "always"] = "by_method"
    #: The seconds for which the answer may be silent, in place of the client's timeout.
    timeout: float | None = None


@dataclass(frozen=True)
class Pause:
    """A wait before a retry."""

    seconds: float
    cause: Error


Plan: TypeAlias = Generator[Request | Pause, Any, T]


def call(
    method: str, path: str, query: Mapping[str, object] | None = None, body: bytes | None = None
) -> Plan[Any]:
    """The plan of one request."""
    return (yield Request(method, path, query or {}, body))


def text(path: str, query: Mapping[str, object]) -> Plan[str]:
    """The plan of a GET whose answer is not JSON."""
    pieces: list[bytes] = []
    yield Request("GET", path, query, sink=pieces.append)
    return b"".join(pieces).decode()


def carry_out(plan: Plan[T], perform: Callable[[Request | Pause], Any]) -> T:
    resume: Callable[[Any], Request | Pause] = plan.send
    outcome = None
    while True:
        try:
            step = resume(outcome)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        try:
            resume, outcome = plan.send, perform(step)
        except Error as error:
            resume, outcome = plan.throw, error


class Retrying:
    def _with_retries(self, plan: Plan[T]) -> Plan[T]:
        raise NotImplementedError


class Blocking(Retrying):
    """A client whose methods return their results."""

    def _perform(self, step: Request | Pause) -> Any:
        raise NotImplementedError


class Awaiting(Retrying):
    """A client whose methods are coroutines."""

    async def _perform(self, step: Request | Pause) -> Any:
        raise NotImplementedError


class operation(Generic[P, T]):
    """Makes a plan a plain method of `Client`, and a coroutine method of `AsyncClient`."""

    def __init__(self, make_plan: Callable[Concatenate[Any, P], Plan[T]]) -> None:
        @functools.wraps(make_plan)
        def blocking(client: Blocking, /, *args: P.args, **kwargs: P.kwargs) -> T:
            plan = client._with_retries(make_plan(client, *args, **kwargs))
            return carry_out(plan, client._perform)

        @functools.wraps(make_plan)
        async def awaiting(client: Awaiting, /, *args: P.args, **kwargs: P.kwargs) -> T:
            plan = client._with_retries(make_plan(client, *args, **kwargs))
            resume: Callable[[Any], Request | Pause] = plan.send
            outcome = None
            while True:
                try:
                    step = resume(outcome)
                except StopIteration as end:
                    return end.value  # type: ignore[no-any-return]
                try:
                    resume, outcome = plan.send, await client._perform(step)
                except Error as error:
                    resume, outcome = plan.throw, error

        # `help` is to show what a caller gets, which is the result of the plan.
        signature = inspect.signature(make_plan)
        result = get_args(signature.return_annotation)[-1]
        for function in (blocking, awaiting):
            vars(function)["__signature__"] = signature.replace(return_annotation=result)
        self._blocking, self._awaiting = blocking, awaiting

    @overload
    def __get__(self, client: None, owner: type) -> Callable[..., Any]: ...
    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, client: Awaiting, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, client: object, owner: type) -> Callable[..., Any]:
        function = self._awaiting if issubclass(owner, Awaiting) else self._blocking
        return function if client is None else types.MethodType(function, client)
