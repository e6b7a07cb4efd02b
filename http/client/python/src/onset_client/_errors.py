from .types import Problem


class OnsetError(Exception):
    """The server's refusal of a request."""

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
