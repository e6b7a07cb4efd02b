import random
import ssl
import threading
import time
import uuid
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, cast
from urllib.parse import quote, urlencode, urlsplit

import urllib3

from ._errors import OnsetError, UnreachableError
from ._json import decode
from .types import Item, Problem

_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 2.0
_IDLE_CONNECTIONS = 64

current_step: ContextVar[Item | None] = ContextVar("onset_step", default=None)
"""The step whose handler is running. Its writes count as caused by its run, and belong to its trace."""


@dataclass(frozen=True)
class Request:
    method: str
    path: Sequence[str]
    """The segments after /v1, not yet escaped."""
    body: bytes | None = None
    query: Mapping[str, object] = field(default_factory=dict)
    idempotency_key: str | None = None
    keyless: bool = False
    """The request is safe to repeat, so an idempotency key would only make the log longer."""
    patience: float | None = None
    timeout: float | None = None
    give_up: threading.Event | None = None
    """Ends the retries early."""


class Transport:
    """Sends requests, and repeats those that meet a temporary failure under one idempotency key."""

    def __init__(self, url: str, key: str, patience: float, timeout: float, tls: ssl.SSLContext | None) -> None:
        address = urlsplit(url.strip())
        if address.scheme not in ("http", "https") or not address.hostname:
            raise ValueError(f"{url!r} is not a server's address; write it like http://127.0.0.1:8080")
        self._origin = f"{address.scheme}://{address.netloc.rpartition('@')[2]}"
        self._prefix = address.path.rstrip("/") + "/v1/"
        self._key, self._patience, self._timeout = key.strip(), patience, timeout
        self._pools = urllib3.PoolManager(maxsize=_IDLE_CONNECTIONS, ssl_context=tls)

    def close(self) -> None:
        self._pools.connection_from_url(self._origin).close()
        self._pools.clear()

    def send(self, request: Request) -> Any:
        target, headers = self._target(request), self._headers(request)
        deadline = time.monotonic() + (self._patience if request.patience is None else request.patience)
        backoff = _FIRST_PAUSE
        while True:
            try:
                return _read_reply(self._attempt(request, target, headers))
            except (OnsetError, UnreachableError) as error:
                if isinstance(error, OnsetError) and not error.temporary:
                    raise
                asked = error.retry_after if isinstance(error, OnsetError) else 0
                pause = asked or backoff * random.uniform(0.7, 1.3)  # The pauses vary, so that clients spread out.
                if time.monotonic() + pause > deadline or (request.give_up or threading.Event()).wait(pause):
                    raise
            backoff = min(2 * backoff, _LONGEST_PAUSE)

    def _target(self, request: Request) -> str:
        # Dots are escaped too, because a proxy could read ".." as a step up in the path.
        path = "/".join(quote(segment, safe="").replace(".", "%2E") for segment in request.path)
        query = urlencode({name: value for name, value in request.query.items() if value is not None})
        return self._prefix + path + (query and "?" + query)

    def _headers(self, request: Request) -> dict[str, str]:
        headers = {"Authorization": f"Bearer {self._key}", "Content-Type": "application/json"}
        if not request.keyless:
            # Python sends a header as Latin-1, and the other clients send the key's UTF-8.
            headers["Idempotency-Key"] = (request.idempotency_key or str(uuid.uuid4())).encode().decode("latin-1")
        if step := current_step.get():
            if request.method != "GET":
                headers["Onset-Run"] = step["run"]
            if "traceparent" in step:
                headers["traceparent"] = step["traceparent"]
            if "tracestate" in step:
                headers["tracestate"] = step["tracestate"]
        return headers

    def _attempt(self, request: Request, target: str, headers: dict[str, str]) -> urllib3.BaseHTTPResponse:
        try:
            # Following a redirect could turn a write into a GET that passes for success.
            return self._pools.connection_from_url(self._origin).urlopen(
                request.method,
                target,
                body=request.body,
                headers=headers,
                retries=False,
                redirect=False,
                timeout=request.timeout or self._timeout,
            )
        except urllib3.exceptions.HTTPError as error:
            raise UnreachableError(f"the server cannot be reached at {self._origin}: {error}") from error


def _read_reply(response: urllib3.BaseHTTPResponse) -> Any:
    try:
        reply = decode(response.data)
    except ValueError:
        reply = None
    if isinstance(reply, dict) and response.status < 300:
        return reply
    asked = response.headers.get("Retry-After", "")
    retry_after = int(asked) if asked.isdecimal() else 0
    if isinstance(reply, dict) and "code" in reply and "detail" in reply:
        raise OnsetError(cast(Problem, reply | {"status": response.status}), retry_after)
    detail = f"the answer was {response.status}, and not one of Onset's; check the server's address"
    raise OnsetError(Problem(title="Unexpected answer", status=response.status, code="", detail=detail), retry_after)
