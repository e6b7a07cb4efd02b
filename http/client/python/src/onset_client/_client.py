import os
import ssl
import threading
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self, Unpack, cast

from ._json import encode
from ._leases import Leases
from ._transport import Request, Transport
from ._worker import Handler, Worker, stop_on_signals
from .types import (
    Counts,
    DeleteRecordQuery,
    GetRecordQuery,
    PatchRecordQuery,
    PutRecordQuery,
    StoredRecord,
    WriteRecordsQuery,
    Written,
)


class Reference(NamedTuple):
    """Names a record. The `input_object` of a run's input has the same three members."""

    connection: str
    type: str
    id: str | int


class Client:
    """Calls the API of one workspace. Threads may share a client.

    `url` and `api_key` default to ONSET_URL and ONSET_API_KEY. A request is retried for `patience` seconds, and one
    attempt waits `timeout` seconds for a silent server. `tls` can name a private certificate authority.

    Each write has a random idempotency key. With an `idempotency_key` of your own, a write takes effect once even if
    another process repeats it.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        patience: float = 30,
        timeout: float = 60,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        url = os.environ.get("ONSET_URL") if url is None else url
        api_key = os.environ.get("ONSET_API_KEY") if api_key is None else api_key
        if not url or not api_key:
            raise ValueError("set ONSET_URL and ONSET_API_KEY, or pass url and api_key")
        self._transport = Transport(url, api_key, patience, timeout, tls)

    def close(self) -> None:
        """Closes the idle connections."""
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def put(
        self,
        record: Reference,
        data: Mapping[str, object],
        *,
        idempotency_key: str | None = None,
        **query: Unpack[PutRecordQuery],
    ) -> Written:
        """Creates or replaces a record."""
        return self._write(Request("PUT", _path(record), encode(dict(data)), query, idempotency_key))

    def patch(
        self,
        record: Reference,
        patch: Mapping[str, object],
        *,
        idempotency_key: str | None = None,
        **query: Unpack[PatchRecordQuery],
    ) -> Written:
        """Applies a merge patch to a record. None removes a field."""
        return self._write(Request("PATCH", _path(record), encode(dict(patch)), query, idempotency_key))

    def delete(
        self, record: Reference, *, idempotency_key: str | None = None, **query: Unpack[DeleteRecordQuery]
    ) -> Written:
        """Deletes a record, and keeps its history."""
        return self._write(Request("DELETE", _path(record), None, query, idempotency_key))

    def get(self, record: Reference, **query: Unpack[GetRecordQuery]) -> StoredRecord:
        """Reads a record."""
        return cast(StoredRecord, self._transport.send(Request("GET", _path(record), query=query, keyless=True)))

    def write_batch(
        self,
        connection: str,
        type: str,
        records: Iterable[Mapping[str, object]],
        *,
        idempotency_key: str | None = None,
        **query: Unpack[WriteRecordsQuery],
    ) -> Counts:
        """Writes many records of one type, in order. It stores all of them or none."""
        body = encode([dict(record) for record in records])
        request = Request("POST", ("records", connection, type), body, query, idempotency_key)
        return cast(Counts, self._transport.send(request))

    def work(
        self,
        queue: str,
        handle: Handler,
        *,
        concurrency: int = 1,
        lease: float = 30,
        grace: float = 30,
        stop: threading.Event | None = None,
    ) -> None:
        """Claims the steps in a queue, calls `handle` for each, keeps their leases alive, and reports the results.

        Up to `concurrency` steps run at a time, each in a thread. If the worker dies, its steps go to another worker
        after `lease` seconds. It keeps trying during an outage, and raises only if the server refuses its claims.

        Setting `stop` stops the worker. Without `stop`, SIGINT and SIGTERM do. The worker then lets the running steps
        finish, hands back those that take longer than `grace` seconds, and returns.
        """
        worker = Worker(Leases(self._transport), queue, handle, concurrency, lease, grace)
        if stop is not None:
            worker.run(stop)
            return
        with stop_on_signals() as signalled:
            worker.run(signalled)

    def _write(self, request: Request) -> Written:
        return cast(Written, self._transport.send(request))


def _path(record: Reference) -> tuple[str, ...]:
    connection, record_type, record_id = record
    if isinstance(record_id, bool) or not isinstance(record_id, str | int):
        raise TypeError(f"an id is text or an integer, not {record_id!r}")
    if not connection or not record_type or record_id == "":
        raise ValueError("a record needs a connection, a type and an id")
    return "records", connection, record_type, str(record_id)
