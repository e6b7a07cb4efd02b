"""Generated from the OpenAPI document by `make client-types`. Do not edit."""

from typing import Any, Literal, NotRequired, TypedDict


class PutRecordQuery(TypedDict):
    triggers: NotRequired[Literal["on", "off"]]
    """With off, no trigger fires on the activity. Use this to load history."""
    at: NotRequired[str]
    """The activity's date; default: now"""
    version: NotRequired[str]
    """The source's version: a number, a time or text. A write with a lower one than the record's is stale, and so is one with the same after a deletion."""


class Written(TypedDict):
    activity: str | None
    change: Literal["created", "updated", "deleted", "unchanged", "stale", "suppressed"]


class Fault(TypedDict):
    detail: str
    field: str


class Problem(TypedDict):
    code: str
    """A stable name for the error, for programs to test"""
    column: NotRequired[int]
    """The column of the mistake in an expression"""
    detail: str
    """The cause and the remedy"""
    errors: NotRequired[list[Fault]]
    """Each mistake, if several fields are invalid"""
    field: NotRequired[str]
    line: NotRequired[int]
    """The line of the mistake in the request's body"""
    run: NotRequired[str]
    """The failed run that records a refused call"""
    status: int
    title: str


class PatchRecordQuery(TypedDict):
    triggers: NotRequired[Literal["on", "off"]]
    """With off, no trigger fires on the activity. Use this to load history."""
    at: NotRequired[str]
    """The activity's date; default: now"""
    version: NotRequired[str]
    """The source's version: a number, a time or text. A write with a lower one than the record's is stale, and so is one with the same after a deletion."""


class DeleteRecordQuery(TypedDict):
    triggers: NotRequired[Literal["on", "off"]]
    """With off, no trigger fires on the activity. Use this to load history."""
    at: NotRequired[str]
    """The activity's date; default: now"""
    version: NotRequired[str]
    """The source's version: a number, a time or text. A write with a lower one than the record's is stale, and so is one with the same after a deletion."""


class GetRecordQuery(TypedDict):
    as_of: NotRequired[str]
    """An RFC 3339 time, or a position in the log"""


class StoredRecord(TypedDict):
    data: Any
    id: str
    updated_at: str
    version: int
    """How many activities the record has had"""


class WriteRecordsQuery(TypedDict):
    triggers: NotRequired[Literal["on", "off"]]
    """With off, no trigger fires on the activity. Use this to load history."""
    at: NotRequired[str]
    """The activity's date; default: now"""
    id: NotRequired[str]
    """The field that holds each record's id; default: id"""
    mode: NotRequired[Literal["replace", "merge"]]
    """With merge, each record is a merge patch of the stored one"""
    sync: NotRequired[str]
    """The full sync that the batch fills"""


class Counts(TypedDict):
    created: int
    stale: int
    suppressed: NotRequired[int]
    unchanged: int
    updated: int


class Claim(TypedDict):
    busy: NotRequired[bool]
    """The worker still holds other steps. While the next step must go alone, such a claim soon returns with no items."""
    lease: NotRequired[str]
    """Default 30s"""
    max: NotRequired[int]
    """Default 1, and at most 2,000"""
    queue: str
    wait: NotRequired[str]
    """How long to wait for work; default: not at all"""


class ItemActivityRef(TypedDict):
    connection: str
    id: str
    type: str


class ItemActivity(TypedDict):
    at: str
    change: Literal["created", "updated", "deleted"]
    id: str
    ref: ItemActivityRef | None


class Item(TypedDict):
    activity: NotRequired[ItemActivity]
    """The activity that caused the run, if any"""
    alone: NotRequired[bool]
    """The step may be killing its workers. Claim nothing more until it has ended."""
    attempt: int
    attended: NotRequired[bool]
    """A signed-in member started the run with a form"""
    delivery: str
    """The delivery id. It is the same in every attempt, and also if a restore makes the same cause fire again."""
    external: NotRequired[list[str]]
    """The input's fields that come from outside the workspace"""
    input: Any
    lease: NotRequired[str]
    member: NotRequired[str]
    """The member whose setup or form started the run"""
    raw_body: NotRequired[Any]
    """The text of the call that caused the run"""
    record: Any
    """The current data of the record that caused the run, if any"""
    record_version: NotRequired[int]
    """How many activities the record had had when its data was read. It never falls, so a receiver can drop older data."""
    run: str
    slot: NotRequired[str]
    """The time for which a schedule fired"""
    step: str
    steps: NotRequired[Any]
    """The status and output of each earlier step, by id"""
    test: NotRequired[bool]
    traceparent: NotRequired[str]
    """The W3C trace context of the request that caused the run, if it had one"""
    tracestate: NotRequired[str]
    trigger: NotRequired[str]
    trusted: NotRequired[Any]
    """The app event's trusted fields that the step asks for"""
    version: int
    workflow: str


class Claimed(TypedDict):
    items: list[Item]


class StepResult(TypedDict):
    error: NotRequired[str]
    final: NotRequired[bool]
    """With failed: trying again would not help, so the run fails now"""
    lease: str
    output: NotRequired[Any]
    retry_after: NotRequired[str]
    """With failed: the next attempt comes no sooner, such as 90s. The step must have a retry."""
    run: str
    status: Literal["succeeded", "failed"]


class Completion(TypedDict):
    results: list[StepResult]


class Refused(TypedDict):
    code: str
    lease: str
    run: str


class Receipt(TypedDict):
    accepted: int
    refused: list[Refused]


class Held(TypedDict):
    lease: str
    run: str


class Extension(TypedDict):
    lease: NotRequired[str]
    """How long the leases last from now; default 30s"""
    leases: list[Held]
