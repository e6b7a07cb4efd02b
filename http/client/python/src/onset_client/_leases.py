import threading
from collections.abc import Sequence
from typing import NamedTuple, Self, cast

from ._errors import FinalError, OnsetError, RetryAfterError
from ._json import encode
from ._transport import Request, Transport
from .types import Claim, Claimed, Extension, Held, Item, Receipt, StepResult

MAX_LEASES = 2000
"""The most leases that one request names."""

_CLAIM_WAIT = 2
"""A thread cannot be interrupted while it waits for an answer, so this is how long an idle worker takes to stop."""
_CLAIM_TIMEOUT = 20
_PATIENCE = 5
"""A worker repeats its calls without end, and logs a warning each time that this patience runs out."""
_LONGEST_DELAY = 30 * 24 * 3600
"""The most seconds that the server accepts as a delay."""


class Result(NamedTuple):
    """A step's result. It is encoded at once, so that an output which cannot be encoded fails only its own step."""

    held: Held
    json: bytes

    @classmethod
    def succeeded(cls, held: Held, output: object) -> Self:
        result = StepResult(run=held["run"], lease=held["lease"], status="succeeded")
        if output is not None:
            result["output"] = output
        return cls(held, encode(result))

    @classmethod
    def failed(cls, held: Held, message: str, raised: BaseException | None = None) -> Self:
        error = message[:8192].encode(errors="replace").decode()
        result = StepResult(run=held["run"], lease=held["lease"], status="failed", error=error)
        if isinstance(raised, FinalError):
            result["final"] = True
        elif isinstance(raised, RetryAfterError) and raised.delay > 0:
            result["retry_after"] = _duration(min(raised.delay, _LONGEST_DELAY))
        return cls(held, encode(result))


class Leases:
    """The three calls of the worker protocol."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def claim(self, queue: str, most: int, busy: bool, lease: float, give_up: threading.Event) -> list[Item]:
        body = encode(Claim(queue=queue, max=most, busy=busy, wait=_duration(_CLAIM_WAIT), lease=_duration(lease)))
        return cast(Claimed, self._transport.send(_post("claim", body, _PATIENCE, _CLAIM_TIMEOUT, give_up)))["items"]

    def complete(self, results: Sequence[Result], give_up: threading.Event) -> Sequence[Held]:
        """Stores results, and returns the leases that were lost."""
        body = b'{"results":[' + b",".join(result.json for result in results) + b"]}"
        return self._lost([result.held for result in results], _post("complete", body, _PATIENCE, None, give_up))

    def extend(self, leases: list[Held], lease: float, within: float) -> Sequence[Held]:
        """Makes leases end some time from now, and returns those that were lost. It tries for about `within`."""
        body = encode(Extension(leases=leases, lease=_duration(lease)))
        return self._lost(leases, _post("extend", body, within, within, None))

    def _lost(self, leases: Sequence[Held], request: Request) -> Sequence[Held]:
        try:
            return cast(Receipt, self._transport.send(request))["refused"]
        except OnsetError as error:
            if error.code == "stale_lease":
                return leases
            raise


def _post(action: str, body: bytes, patience: float, timeout: float | None, give_up: threading.Event | None) -> Request:
    return Request("POST", ("runs", action), body, keyless=True, patience=patience, timeout=timeout, give_up=give_up)


def _duration(seconds: float) -> str:
    return f"{round(seconds * 1000)}ms"
