-- +goose Up

-- The log and the secrets are the only state. Every other table is derived.

-- One row for each workspace. An append holds its lock, so positions are dense
-- and in commit order.
CREATE TABLE onset.heads (
    workspace integer     NOT NULL,
    format    integer     NOT NULL,
    position  bigint      NOT NULL,
    at        timestamptz NOT NULL,
    epoch     bigint      NOT NULL, -- rises when payloads or decision tables change under a reader
    settled   bigint      NOT NULL, -- runs opened after this are not in the queue table yet
    hash      bytea       NOT NULL,
    CONSTRAINT heads_key PRIMARY KEY (workspace)
) WITH (fillfactor = 20);

CREATE TABLE onset.events (
    workspace integer     NOT NULL,
    version   integer     NOT NULL,
    position  bigint      NOT NULL,
    at        timestamptz NOT NULL,
    type      text        NOT NULL,
    actor     text        NOT NULL,
    hash      bytea       NOT NULL,
    facts     text        NOT NULL, -- JSON, in the bytes that were hashed
    digest    bytea,                -- of salt and payload; outlives both
    salt      bytea,
    payload   bytea,
    CONSTRAINT events_key PRIMARY KEY (workspace, position)
);

-- +goose StatementBegin
DO $$
BEGIN
    ALTER TABLE onset.events ALTER payload SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    NULL; -- a server built without lz4 keeps its slower default
END $$;
-- +goose StatementEnd

-- Hashed tokens and encrypted secrets. Never rebuilt and never exported.
CREATE TABLE onset.secrets (
    workspace integer NOT NULL,
    kind      text    NOT NULL,
    name      text    NOT NULL,
    value     bytea   NOT NULL,
    CONSTRAINT secrets_key PRIMARY KEY (workspace, kind, name)
);

-- The version of each projection, and how far each handler has read.
CREATE TABLE onset.checkpoints (
    workspace integer     NOT NULL,
    name      text        NOT NULL,
    version   integer     NOT NULL,
    position  bigint      NOT NULL DEFAULT 0,
    failures  integer     NOT NULL DEFAULT 0,
    error     text        NOT NULL DEFAULT '',
    retry_at  timestamptz NOT NULL DEFAULT '-infinity',
    served_at timestamptz NOT NULL DEFAULT '-infinity',
    CONSTRAINT checkpoints_key PRIMARY KEY (workspace, name)
) WITH (fillfactor = 20);

-- How far each reactor had read when it last appended.
CREATE TABLE onset.marks (
    workspace integer NOT NULL,
    reactor   text    NOT NULL,
    through   bigint  NOT NULL,
    CONSTRAINT marks_key PRIMARY KEY (workspace, reactor)
) WITH (fillfactor = 20);

-- Decision tables: read by commands, and written in the append's transaction.
--
-- Some indexes are partial on a condition that is always true. The planner can
-- then use them only for the queries that repeat it. Otherwise, having last seen
-- a busy table empty, it would pick them for lookups by key, and scan a workspace.

CREATE TABLE onset.configuration (
    workspace integer NOT NULL,
    position  bigint  NOT NULL,
    kind      text    NOT NULL,
    name      text    NOT NULL,
    removal   boolean NOT NULL,
    CONSTRAINT configuration_key PRIMARY KEY (workspace, position)
);
CREATE INDEX configuration_by_subject ON onset.configuration (workspace, kind, name, position) WHERE kind <> '';

CREATE TABLE onset.records (
    workspace integer  NOT NULL,
    version   integer  NOT NULL,
    position  bigint   NOT NULL,
    created   bigint   NOT NULL,
    seen      bigint   NOT NULL,
    length    integer  NOT NULL,
    size      integer  NOT NULL,
    state     smallint NOT NULL,
    record    uuid     NOT NULL,
    type      text     NOT NULL,
    CONSTRAINT records_key PRIMARY KEY (workspace, record)
) WITH (fillfactor = 85);
CREATE INDEX records_by_type ON onset.records (workspace, type COLLATE "C", created) WHERE created > 0;

CREATE TABLE onset.links (
    workspace integer NOT NULL,
    link      uuid    NOT NULL,
    target    uuid    NOT NULL,
    record    uuid    NOT NULL,
    CONSTRAINT links_key PRIMARY KEY (workspace, link)
);
CREATE INDEX links_by_target ON onset.links (workspace, target) WHERE workspace > 0;

CREATE TABLE onset.syncs (
    workspace integer NOT NULL,
    type      text    NOT NULL,
    sync      uuid    NOT NULL,
    CONSTRAINT syncs_key PRIMARY KEY (workspace, type)
);

-- Unfinished runs that were opened at or before the head's settled position.
CREATE TABLE onset.queue (
    workspace  integer     NOT NULL,
    size       integer     NOT NULL,
    position   bigint      NOT NULL,
    definition bigint      NOT NULL,
    input      bigint      NOT NULL,
    lease      bigint      NOT NULL,
    done       bigint      NOT NULL,
    last       bigint      NOT NULL,
    due        timestamptz NOT NULL,
    since      timestamptz NOT NULL,
    step       integer     NOT NULL,
    attempt    integer     NOT NULL,
    run        uuid        NOT NULL,
    record     uuid        NOT NULL,
    guarded    boolean     NOT NULL,
    slot       boolean     NOT NULL,
    lane       text        COLLATE "C" NOT NULL,
    hold       text        NOT NULL,
    workflow   text        NOT NULL,
    trigger    text        NOT NULL,
    member     text        NOT NULL,
    CONSTRAINT queue_key PRIMARY KEY (workspace, position)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000, autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false);
CREATE INDEX queue_by_lane ON onset.queue (workspace, lane, due, position) WHERE lane <> '';

CREATE TABLE onset.gates (
    workspace integer     NOT NULL,
    count     integer     NOT NULL,
    waiting   integer     NOT NULL,
    most      integer     NOT NULL,
    entered   bigint      NOT NULL,
    since     timestamptz NOT NULL,
    until     timestamptz NOT NULL,
    bytes     integer     NOT NULL,
    gate      uuid        NOT NULL,
    run       uuid        NOT NULL,
    CONSTRAINT gates_key PRIMARY KEY (workspace, gate)
) WITH (fillfactor = 70);

CREATE TABLE onset.unique_keys (
    workspace integer NOT NULL,
    runs      integer NOT NULL,
    key       uuid    NOT NULL,
    CONSTRAINT unique_keys_key PRIMARY KEY (workspace, key)
);

CREATE TABLE onset.usage (
    workspace integer     NOT NULL,
    meter     text        NOT NULL,
    latest    timestamptz NOT NULL,
    day       bigint      NOT NULL,
    month     bigint      NOT NULL,
    CONSTRAINT usage_key PRIMARY KEY (workspace, meter)
) WITH (fillfactor = 20);

CREATE TABLE onset.resumptions (
    workspace integer NOT NULL,
    kind      text    NOT NULL,
    position  bigint  NOT NULL,
    CONSTRAINT resumptions_key PRIMARY KEY (workspace, kind)
);

CREATE TABLE onset.waits (
    workspace integer     NOT NULL,
    tries     integer     NOT NULL,
    since     bigint      NOT NULL,
    last      bigint      NOT NULL,
    basis     bigint      NOT NULL,
    retry_at  timestamptz NOT NULL,
    deadline  timestamptz NOT NULL,
    wait      uuid        NOT NULL,
    activity  uuid        NOT NULL,
    record    uuid        NOT NULL,
    replay    boolean     NOT NULL,
    forced    boolean     NOT NULL,
    woken     boolean     NOT NULL,
    trigger   text        NOT NULL,
    watch     bytea       NOT NULL, -- 16-byte keys, end to end
    CONSTRAINT waits_key PRIMARY KEY (workspace, wait)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000);
CREATE INDEX waits_by_time ON onset.waits (workspace, retry_at) WHERE NOT woken;
CREATE INDEX waits_by_age ON onset.waits (workspace, since) WHERE since > 0;

CREATE TABLE onset.watches (
    workspace integer NOT NULL,
    watch     uuid    NOT NULL,
    target    uuid    NOT NULL,
    wait      uuid    NOT NULL,
    CONSTRAINT watches_key PRIMARY KEY (workspace, watch)
);
CREATE INDEX watches_by_target ON onset.watches (workspace, target) WHERE workspace > 0;

-- The latest replay or sweep request of each trigger.
CREATE TABLE onset.requests (
    workspace integer NOT NULL,
    trigger   text    NOT NULL,
    position  bigint  NOT NULL,
    CONSTRAINT requests_key PRIMARY KEY (workspace, trigger)
);

-- Each schedule's cursor. One that is off, or has ended, is due in the year 1.
CREATE TABLE onset.schedules (
    workspace integer     NOT NULL,
    slot      timestamptz NOT NULL,
    due       timestamptz NOT NULL,
    last      bigint      NOT NULL,
    trigger   text        COLLATE "C" NOT NULL,
    CONSTRAINT schedules_key PRIMARY KEY (workspace, trigger)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000);
CREATE INDEX schedules_by_time ON onset.schedules (workspace, due) WHERE due > 'epoch';

CREATE TABLE onset.tasks (
    workspace integer     NOT NULL,
    position  bigint      NOT NULL,
    last      bigint      NOT NULL,
    due       timestamptz NOT NULL,
    task      uuid        NOT NULL,
    kind      text        NOT NULL,
    status    text        NOT NULL,
    CONSTRAINT tasks_key PRIMARY KEY (workspace, position)
);
CREATE INDEX tasks_open ON onset.tasks (workspace, due) WHERE status IN ('queued', 'running');

-- The latest slot of each task that begins by the calendar.
CREATE TABLE onset.chores (
    workspace integer     NOT NULL,
    kind      text        NOT NULL,
    slot      timestamptz NOT NULL,
    CONSTRAINT chores_key PRIMARY KEY (workspace, kind)
);

-- The answer to each idempotency key.
CREATE TABLE onset.answers (
    workspace integer NOT NULL,
    position  bigint  NOT NULL,
    key       uuid    NOT NULL,
    CONSTRAINT answers_key PRIMARY KEY (workspace, key)
);

-- Views: folded by Watermill handlers behind the log. They hold facts and
-- positions only, and reads fetch the payloads. On the partial indexes, see the
-- decision tables.

-- A record's own events are chained in the log, and live outcomes are found by
-- their activity. This holds the rest: later outcomes, and every 16th link of
-- the chain as a place to start from.
CREATE TABLE onset.timeline (
    workspace integer NOT NULL,
    own       boolean NOT NULL,
    shown     boolean NOT NULL,
    position  bigint  NOT NULL,
    record    uuid    NOT NULL,
    CONSTRAINT timeline_key PRIMARY KEY (workspace, record, own, position)
);

-- The outcomes of the activities in each block of 128 positions, packed.
CREATE TABLE onset.outcomes (
    workspace integer NOT NULL,
    block     bigint  NOT NULL,
    last_live bigint  NOT NULL, -- the position of its latest live outcome
    packed    bytea   NOT NULL,
    CONSTRAINT outcomes_key PRIMARY KEY (workspace, block)
) WITH (toast_tuple_target = 8160);
CREATE INDEX outcomes_by_position ON onset.outcomes (workspace, last_live) WHERE last_live > 0;

-- The finished runs of one workflow, trigger and member in each block of 128
-- positions, packed. The key begins with the block. Unfinished runs are in the queue.
CREATE TABLE onset.runs (
    workspace integer NOT NULL,
    statuses  integer NOT NULL, -- a bit for each that occurs; 1 is succeeded
    block     uuid    NOT NULL,
    workflow  text    COLLATE "C" NOT NULL,
    trigger   text    COLLATE "C" NOT NULL,
    member    text    COLLATE "C" NOT NULL,
    packed    bytea   NOT NULL,
    CONSTRAINT runs_key PRIMARY KEY (workspace, block)
);
CREATE INDEX runs_by_workflow ON onset.runs (workspace, workflow, block) WHERE workflow <> '';
CREATE INDEX runs_by_trigger ON onset.runs (workspace, trigger, block) WHERE trigger <> '';
CREATE INDEX runs_by_member ON onset.runs (workspace, member, block) WHERE member <> '';
CREATE INDEX runs_unsuccessful ON onset.runs (workspace, block) WHERE statuses > 1;

-- How many of those runs have each status, in each stretch of 16,384 positions. The key begins with the stretch.
CREATE TABLE onset.run_totals (
    workspace  integer NOT NULL,
    succeeded  integer NOT NULL,
    failed     integer NOT NULL,
    skipped    integer NOT NULL,
    cancelled  integer NOT NULL,
    irrelevant integer NOT NULL,
    stretch    uuid    NOT NULL,
    workflow   text    NOT NULL,
    trigger    text    NOT NULL,
    member     text    NOT NULL,
    CONSTRAINT run_totals_key PRIMARY KEY (workspace, stretch)
);

-- Which events may hold the data of a record or a run, for erasure.
CREATE TABLE onset.copies (
    workspace integer NOT NULL,
    position  bigint  NOT NULL,
    source    uuid    NOT NULL,
    CONSTRAINT copies_key PRIMARY KEY (workspace, source, position)
);

-- A decision table: each feed with its cursor, and each subscription.
CREATE TABLE onset.sources (
    workspace  integer NOT NULL,
    account    bigint NOT NULL,
    every      bigint NOT NULL,
    opened     bigint NOT NULL,
    asked      bigint NOT NULL,
    state      bigint NOT NULL,
    failure    bigint NOT NULL,
    gap        bigint NOT NULL,
    since      timestamptz NOT NULL,
    source     uuid NOT NULL,
    polled     boolean NOT NULL,
    pushed     boolean NOT NULL,
    name       text COLLATE "C" NOT NULL,
    trigger    text NOT NULL,
    workflow   text NOT NULL,
    member     text NOT NULL,
    connection text NOT NULL,
    provider   text NOT NULL,
    event      text NOT NULL,
    status     text NOT NULL,
    CONSTRAINT sources_key PRIMARY KEY (workspace, name)
) WITH (fillfactor = 70);
CREATE INDEX sources_by_source ON onset.sources (workspace, source) WHERE pushed;
CREATE INDEX sources_by_trigger ON onset.sources (workspace, trigger) WHERE trigger <> '';

-- Which node is calling a provider, and when one next should. It is not in the
-- log, so that a poll which finds nothing appends nothing. Losing a row costs
-- one early poll, as only the cursor decides what fires.
CREATE TABLE onset.turns (
    workspace  integer NOT NULL,
    failures   integer NOT NULL DEFAULT 0,
    answered   bigint NOT NULL DEFAULT 0, -- the source's asked, as of the last turn
    last       timestamptz NOT NULL DEFAULT 'epoch',
    due        timestamptz NOT NULL DEFAULT 'epoch',
    held_until timestamptz NOT NULL, -- by a node, or after that by the provider's throttle
    holder     uuid NOT NULL,
    name       text COLLATE "C" NOT NULL,
    CONSTRAINT turns_key PRIMARY KEY (workspace, name)
) WITH (fillfactor = 30);

-- The view behind the overview.

-- Counts for each minute of the last two days and each hour of the last thirty.
-- Both are rings: a slot is used again, so a workspace's rows are bounded.
CREATE TABLE onset.stats (
    workspace integer     NOT NULL,
    slot      bigint      NOT NULL,
    start     timestamptz NOT NULL,
    counts    bytea       NOT NULL,
    CONSTRAINT stats_key PRIMARY KEY (workspace, slot)
) WITH (fillfactor = 70);

-- How regularly each trigger fires, and its latest trouble.
CREATE TABLE onset.trigger_stats (
    workspace     integer NOT NULL,
    trigger       text    COLLATE "C" NOT NULL,
    fired         bigint  NOT NULL, -- the latest minute in which it did, from 1970
    minutes       bigint  NOT NULL, -- in how many it has
    pause         bigint  NOT NULL, -- the longest, in minutes, of that fortnight
    earlier_pause bigint  NOT NULL, -- and of the one in which it fired before
    errors        bigint  NOT NULL,
    last_error    uuid    NOT NULL,
    failures      bigint  NOT NULL,
    last_failure  uuid    NOT NULL,
    CONSTRAINT trigger_stats_key PRIMARY KEY (workspace, trigger)
) WITH (fillfactor = 70);

-- The types whose records have been written, declared or not.
CREATE TABLE onset.type_stats (
    workspace  integer     NOT NULL,
    type       text        COLLATE "C" NOT NULL,
    activities bigint      NOT NULL,
    latest     timestamptz NOT NULL,
    CONSTRAINT type_stats_key PRIMARY KEY (workspace, type)
) WITH (fillfactor = 70);
