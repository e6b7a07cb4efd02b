-- +goose Up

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
