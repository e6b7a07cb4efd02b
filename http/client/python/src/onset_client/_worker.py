import contextvars
import inspect
import logging
import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from typing import NamedTuple

from ._errors import FinalError, OnsetError, RetryAfterError, UnreachableError
from ._leases import MAX_LEASES, Leases, Result
from ._transport import current_step
from .types import Held, Item

Handler = Callable[[Item, threading.Event], object]
"""Carries out a step, and returns its output. An exception fails the step, and `FinalError` and `RetryAfterError` say
what follows.

The event is set when the lease is lost, the run is cancelled, or the grace period ends. Whatever the handler returns
after that is dropped.
"""

_SHORTEST_LEASE = 0.01
_UNWIND = 3
"""The seconds that a handler has to return after the grace period."""
_REPORT_BYTES = 8 << 20

_logger = logging.getLogger("onset_client")


class _Slot(NamedTuple):
    step: Item
    held: Held
    cancelled: threading.Event


class Worker:
    """The state of one call of `work`. A step keeps its slot and its lease until its result is stored.

    All its threads are daemons, so that a handler which never returns cannot keep the process alive. That rules out
    ThreadPoolExecutor.
    """

    def __init__(self, leases: Leases, queue: str, handle: Handler, concurrency: int, lease: float, grace: float):
        if inspect.iscoroutinefunction(handle):
            raise TypeError("a handler runs in a thread, and cannot be async; call asyncio.run in a plain function")
        if concurrency < 1:
            raise ValueError("concurrency must be 1 or more")
        if not grace >= 0:
            raise ValueError("grace must be 0 or more")
        self._leases, self._queue, self._handle, self._concurrency = leases, queue, handle, concurrency
        self._lease, self._grace = max(lease, _SHORTEST_LEASE), min(grace, threading.TIMEOUT_MAX / 2)

        # None tells a thread that reads one of these queues to end.
        self._claimed = SimpleQueue[_Slot | None]()
        self._results = SimpleQueue[Result | None]()
        self._ended = threading.Event()
        self._threads = 0

        self._changed = threading.Condition()  # It guards the fields below.
        self._slots: dict[str, _Slot] = {}  # The keys are the ids of the leases.
        self._running = 0
        self._grace_over = False

    def run(self, stop: threading.Event) -> None:
        reporter, heartbeats = _start(self._report), _start(self._keep_alive)
        try:
            self._claim_until(stop)
        finally:
            self._drain()
            self._results.put(None)
            reporter.join(min(self._grace, self._lease) + 1)
            self._ended.set()
            heartbeats.join()
            self._extend(_SHORTEST_LEASE)  # This hands back the steps that did not finish.

    def _claim_until(self, stop: threading.Event) -> None:
        while not stop.is_set():
            with self._changed:
                free = self._changed.wait_for(lambda: self._concurrency - len(self._slots), timeout=0.1)
            if not free or stop.is_set():
                continue
            busy = free < self._concurrency
            try:
                steps = self._leases.claim(self._queue, min(free, MAX_LEASES), busy, self._lease, stop)
            except (OnsetError, UnreachableError) as error:
                if not _is_outage(error):
                    raise
                _logger.warning("could not claim from %s, and will try again: %s", self._queue, error)
                stop.wait(1)
            else:
                self._begin(steps)
                if steps and steps[0].get("alone"):
                    self._wait_until_idle(stop)

    def _wait_until_idle(self, stop: threading.Event) -> None:
        with self._changed:
            while self._slots and not stop.is_set():
                self._changed.wait(0.1)

    def _begin(self, steps: list[Item]) -> None:
        slots = [_Slot(step, Held(run=step["run"], lease=step["lease"]), threading.Event()) for step in steps]
        repeated = {step["run"] for step in steps if step["attempt"] > 1}
        with self._changed:
            # An earlier attempt that still runs here has lost its lease, and must not go on beside the next.
            for earlier in self._slots.values() if repeated else ():
                if earlier.held["run"] in repeated:
                    earlier.cancelled.set()
            self._slots.update((slot.held["lease"], slot) for slot in slots)
            self._running += len(slots)
            needed = self._running
        for slot in slots:
            self._claimed.put(slot)
        while self._threads < needed:
            _start(self._perform_claimed)
            self._threads += 1

    def _perform_claimed(self) -> None:
        while slot := self._claimed.get():
            result = contextvars.Context().run(self._perform, slot)
            with self._changed:
                if not slot.cancelled.is_set():
                    self._results.put(result)
                elif not self._grace_over:
                    # The lease was lost. A step that a stop interrupted keeps its lease for now.
                    del self._slots[slot.held["lease"]]
                self._running -= 1
                if self._running == 0 or slot.cancelled.is_set():
                    self._changed.notify()

    def _perform(self, slot: _Slot) -> Result:
        current_step.set(slot.step)
        try:
            return Result.succeeded(slot.held, self._handle(slot.step, slot.cancelled))
        except (FinalError, RetryAfterError) as error:  # The handler means to fail, so a traceback would say nothing.
            message = str(error) or type(error).__name__
            if not slot.cancelled.is_set():
                cause = f" ({error.__cause__!r})" if error.__cause__ else ""
                _logger.warning("the step of run %s failed: %s%s", slot.held["run"], message, cause)
            return Result.failed(slot.held, message, error)
        except BaseException as error:  # Even sys.exit must not end the thread, or the slot would never be free again.
            if not slot.cancelled.is_set():
                _logger.exception("the step of run %s failed", slot.held["run"])
            return Result.failed(slot.held, "".join(traceback.format_exception_only(error)).strip(), error)

    def _report(self) -> None:
        """Sends results in batches. Each batch holds the results that arrived while the previous one was being sent."""
        batch: list[Result] = []
        size = 0
        while True:
            if result := self._results.get():
                batch.append(result)
                size += len(result.json)
            if batch and (not result or self._results.empty() or len(batch) == MAX_LEASES or size > _REPORT_BYTES):
                self._complete(batch)
                with self._changed:
                    for held, _ in batch:
                        del self._slots[held["lease"]]
                    self._changed.notify()
                batch, size = [], 0
            if not result:
                return

    def _complete(self, batch: list[Result], replaced: bool = False) -> None:
        """One invalid output makes the server refuse a whole batch, so a refused batch is halved until it is alone."""
        while True:
            try:
                for lost in self._leases.complete(batch, self._ended):
                    _logger.warning("the result of run %s was dropped, as its lease had been lost", lost["run"])
                return
            except (OnsetError, UnreachableError) as error:
                invalid = not replaced and isinstance(error, OnsetError) and error.status in (400, 413, 422)
                if invalid and len(batch) == 1:
                    self._complete([Result.failed(batch[0].held, f"the worker's output was refused: {error}")], True)
                elif invalid:
                    self._complete(batch[: len(batch) // 2])
                    self._complete(batch[len(batch) // 2 :])
                elif self._ended.is_set() or not _is_outage(error):
                    _logger.error("%d results were not stored, so their steps will come again: %s", len(batch), error)
                else:
                    _logger.warning("could not report results, and will try again: %s", error)
                    self._ended.wait(1)
                    continue
                return

    def _keep_alive(self) -> None:
        while not self._ended.wait(self._lease / 3):
            self._extend(self._lease)

    def _extend(self, lease: float) -> None:
        """Renews every lease that is held, and cancels the steps whose leases were lost."""
        with self._changed:
            slots = self._slots.copy()
        held, within = [slot.held for slot in slots.values()], min(max(self._lease / 3, 2), 10)
        try:
            for first in range(0, len(held), MAX_LEASES):
                for lost in self._leases.extend(held[first : first + MAX_LEASES], lease, within):
                    slots[lost["lease"]].cancelled.set()
        except (OnsetError, UnreachableError) as error:
            _logger.warning("could not extend the leases of %s: %s", self._queue, error)

    def _drain(self) -> None:
        for _ in range(self._threads):
            self._claimed.put(None)
        with self._changed:
            self._changed.wait_for(lambda: self._running == 0, self._grace)
            self._grace_over = True
            for slot in self._slots.values():
                slot.cancelled.set()
            self._changed.wait_for(lambda: self._running == 0, _UNWIND)


@contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    """Gives an event that SIGINT or SIGTERM sets. A second signal ends the process at once."""
    if threading.current_thread() is not threading.main_thread():
        raise ValueError("only the main thread gets signals; pass a threading.Event as stop")
    stop, numbers = threading.Event(), (signal.SIGINT, signal.SIGTERM)

    def on_signal(*_: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        _start(stop.set)  # The signal may have interrupted this thread while it held the event's lock.

    previous = {number: signal.signal(number, on_signal) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _start(target: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=target, name="onset-worker", daemon=True)
    thread.start()
    return thread


def _is_outage(error: OnsetError | UnreachableError) -> bool:
    return isinstance(error, UnreachableError) or error.temporary or error.status >= 500
