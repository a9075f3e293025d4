"""A client for a forgettable server. The shapes of requests and answers are in `types`."""

from . import types
from ._client import AsyncClient, Client
from ._counter import Counter
from ._report import Dropped, DropReason, Totals
from .errors import (
    BadExportError,
    Error,
    ForbiddenError,
    ForeignValueError,
    IdempotencyConflictError,
    InvalidInputError,
    MethodNotAllowedError,
    NewerFormatError,
    NoAnswerError,
    NoBaselineError,
    NotFoundError,
    NotWatchedError,
    OutcomeUnknownError,
    OutsideHistoryError,
    RefusedError,
    RequestTimeoutError,
    TooLargeError,
    UnauthorizedError,
    UnavailableError,
    WrongLawError,
)

__all__ = [
    "AsyncClient",
    "BadExportError",
    "Client",
    "Counter",
    "DropReason",
    "Dropped",
    "Error",
    "ForbiddenError",
    "ForeignValueError",
    "IdempotencyConflictError",
    "InvalidInputError",
    "MethodNotAllowedError",
    "NewerFormatError",
    "NoAnswerError",
    "NoBaselineError",
    "NotFoundError",
    "NotWatchedError",
    "OutcomeUnknownError",
    "OutsideHistoryError",
    "RefusedError",
    "RequestTimeoutError",
    "TooLargeError",
    "Totals",
    "UnauthorizedError",
    "UnavailableError",
    "WrongLawError",
    "types",
]
