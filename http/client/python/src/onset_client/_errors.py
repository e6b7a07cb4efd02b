from datetime import timedelta

from .types import Problem


class OnsetError(Exception):
    """The server's refusal of a request."""

    __module__ = "onset_client"  # A traceback and a step's error show this name, which is the one to import from.

    def __init__(self, problem: Problem, retry_after: float = 0) -> None:
        super().__init__(problem, retry_after)
        self.problem = problem
        self.status = problem["status"]
        self.code = problem["code"]
        """A stable name for the error, such as `unknown_record`. It is empty if the answer was not one of Onset's."""
        self.retry_after = retry_after
        """The seconds that the server asked the client to wait, or 0."""

    def __str__(self) -> str:
        return self.problem["detail"]

    @property
    def temporary(self) -> bool:
        """Whether the same request may succeed later."""
        return self.status in (429, 502, 503, 504)


class UnreachableError(ConnectionError):
    """A request got no answer, also after its retries. It may have taken effect."""

    __module__ = "onset_client"


class FinalError(Exception):
    """A handler raises this if another attempt would not help. The run then fails at once."""

    __module__ = "onset_client"


class RetryAfterError(Exception):
    """A handler raises this so that the next attempt comes no sooner than after a delay. The step needs a `retry`."""

    __module__ = "onset_client"

    def __init__(self, message: str, delay: float | timedelta) -> None:
        super().__init__(message, delay)
        self.delay = delay.total_seconds() if isinstance(delay, timedelta) else float(delay)
        """The delay in seconds."""

    def __str__(self) -> str:
        return str(self.args[0])
