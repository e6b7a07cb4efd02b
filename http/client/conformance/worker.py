"""The Python twin of main.go, which describes the commands."""

import math
import sys
from pathlib import Path
from threading import Event

from onset_client import Client, FinalError, Item, OnsetError, Reference, RetryAfterError

onset = Client()
queue, concurrency, lease_ms, grace_ms = sys.argv[1:]


def handle(step: Item, cancelled: Event) -> object:
    order = step["input"]
    match order.get("do"):
        case "echo":
            return {"value": order["value"], "delivery": step["delivery"], "attempt": step["attempt"]}
        case "fail":
            raise RuntimeError(order["value"])
        case "final":
            raise FinalError("no such card")
        case "later":
            raise RetryAfterError("too many requests", order["value"])
        case "crash":
            sys.exit("not an Exception")
        case "unencodable":
            return {"total": math.nan}
        case "large":
            return "x" * order["value"]
        case "hold":
            hold(step, cancelled)
        case "write":
            return write(order["id"], order.get("key"), order["value"])
    return None


def say(line: str) -> None:
    print(line + "\n", end="", flush=True)  # One write keeps the lines of several threads apart.


def hold(step: Item, cancelled: Event) -> None:
    say(f"started {step['run']}")
    while not Path(step["input"]["gate"]).exists():
        if cancelled.wait(0.01):
            say(f"cancelled {step['run']}")
            return


def write(record_id: str | int, key: str | None, value: object) -> object:
    record = Reference("shop", queue, record_id)
    put = onset.put(record, {"value": value}, idempotency_key=key)
    patch = onset.patch(record, {"patched": True})
    data = onset.get(record)["data"]
    deletion = onset.delete(record, triggers="off")
    try:
        missing = onset.get(record)["id"]
    except OnsetError as error:
        missing = error.code
    batch = onset.write_batch("shop", queue, [{"sku": record_id, "value": value}], id="sku")
    changes = [put["change"], patch["change"], deletion["change"]]
    return {"changes": changes, "data": data, "missing": missing, "created": batch["created"]}


with onset:
    onset.work(queue, handle, concurrency=int(concurrency), lease=int(lease_ms) / 1000, grace=int(grace_ms) / 1000)
