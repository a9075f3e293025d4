"""Why a call failed, and what may have happened all the same."""


class Error(Exception):
    """Any failure of a call. A value that JSON cannot hold is a TypeError or ValueError instead."""

    #: The server's stable code, such as `not_found`. A proxy's refusal has none.
    code: str | None = None
    #: The HTTP status, if there was an answer.
    status: int | None = None
    #: Whether the request may have been carried out, in whole or in part.
    outcome_unknown: bool = False
    #: For `submit` and `submit_feedback`: the events counted or skipped before the failed batch.
    events_done: int = 0
    #: The seconds for which a refusal asked the client to wait.
    retry_after: float = 0.0

    @property
    def is_transient(self) -> bool:
        """Whether the same request could succeed later."""
        return isinstance(self, NoAnswerError) or self.status in (429, 502, 503, 504)


class NoAnswerError(Error):
    """The server could not be reached, or its answer was lost."""


class BadExportError(Error):
    """An export is cut short, or is not one."""


class RefusedError(Error):
    """The server, or a proxy, answered with an error. Each known `code` has a subclass."""


class InvalidInputError(RefusedError):
    """A value is malformed or out of range."""

    code = "invalid_input"


class RequestTimeoutError(RefusedError):
    """The request's body came too slowly."""

    code = "request_timeout"


class UnauthorizedError(RefusedError):
    """A token is needed, or this one is unknown."""

    code = "unauthorized"


class ForbiddenError(RefusedError):
    """The token may not do this."""

    code = "forbidden"


class NotFoundError(RefusedError):
    """There is nothing of that name."""

    code = "not_found"


class MethodNotAllowedError(RefusedError):
    """The route does not take this method."""

    code = "method_not_allowed"


class IdempotencyConflictError(RefusedError):
    """The idempotency key was used for another request."""

    code = "idempotency_conflict"


class NoBaselineError(RefusedError):
    """Trending was asked of a distribution that keeps no baseline."""

    code = "no_baseline"


class NotWatchedError(RefusedError):
    """History was asked of a distribution that is not watched."""

    code = "not_watched"


class OutsideHistoryError(RefusedError):
    """A window was asked for a time of which the history has nothing."""

    code = "outside_history"


class WrongLawError(RefusedError):
    """The distribution's law of decay does not allow this."""

    code = "wrong_law"


class ForeignValueError(RefusedError):
    """The key in Redis holds a value that something else wrote."""

    code = "foreign_value"


class NewerFormatError(RefusedError):
    """The key in Redis was written by a later release of the server."""

    code = "newer_format"


class TooLargeError(RefusedError):
    """The request is over a limit of the server's, or of a proxy's."""

    code = "too_large"


class UnavailableError(RefusedError):
    """Redis is away or the server is overloaded. Nothing was changed, so a retry is safe."""

    code = "unavailable"


class OutcomeUnknownError(RefusedError):
    """Some or all of the write may have been stored."""

    code = "outcome_unknown"
