-- +goose Up

-- An older node may still be running. Its transactions begin at a head, so this lock lets them end and keeps new ones out.
LOCK TABLE onset.heads;

-- Older binaries cannot write beside this format, and stop when they see it.
UPDATE onset.heads SET format = 2;

ALTER TABLE onset.marks ADD part text NOT NULL DEFAULT '';

-- How many of a source's jobs in a row have read only pages without a new item, and have not reached the last page.
ALTER TABLE onset.turns ADD idle_jobs integer NOT NULL DEFAULT 0;

-- Each point at which a log's time went back, because the database's clock did.
CREATE TABLE onset.clock_jumps (
    workspace integer     NOT NULL,
    position  bigint      NOT NULL,
    ahead     timestamptz NOT NULL, -- the log's time before the jump
    at        timestamptz NOT NULL,
    CONSTRAINT clock_jumps_key PRIMARY KEY (workspace, position)
);

-- The projections queue and waits have new versions, so the first start fills in their new columns from the log.

ALTER TABLE onset.queue
    ADD plan        bigint      NOT NULL DEFAULT 0,
    ADD entered     bigint      NOT NULL DEFAULT 0,
    ADD first_lease bigint      NOT NULL DEFAULT 0, -- the first attempt of the current series, so that a reader can skip a long series
    ADD time_limit  timestamptz NOT NULL DEFAULT '0001-01-01T00:00:00Z',
    ADD tries       integer     NOT NULL DEFAULT 0,
    ADD expiries    integer     NOT NULL DEFAULT 0,
    ADD test        boolean     NOT NULL DEFAULT false;
CREATE INDEX queue_by_record ON onset.queue (workspace, record) WHERE record <> '00000000-0000-0000-0000-000000000000';
CREATE INDEX queue_held ON onset.queue (workspace, position) WHERE hold IN ('debounced', 'throttled', 'concurrency_limit');

ALTER TABLE onset.gates DROP most, ADD began bigint NOT NULL DEFAULT 0;

ALTER TABLE onset.unique_keys ADD activity bigint NOT NULL DEFAULT 0, ADD standby bigint NOT NULL DEFAULT 0;

-- How many runs each workflow's pause holds.
CREATE TABLE onset.pauses (
    workspace integer NOT NULL,
    runs      integer NOT NULL,
    workflow  text    NOT NULL,
    CONSTRAINT pauses_key PRIMARY KEY (workspace, workflow)
) WITH (fillfactor = 20);

-- The runs that were erased by their own id.
CREATE TABLE onset.erased_runs (
    workspace integer NOT NULL,
    position  bigint  NOT NULL,
    erasure   bigint  NOT NULL,
    CONSTRAINT erased_runs_key PRIMARY KEY (workspace, position)
);

ALTER TABLE onset.waits
    ADD slot timestamptz NOT NULL DEFAULT '0001-01-01T00:00:00Z',
    ADD date timestamptz NOT NULL DEFAULT '0001-01-01T00:00:00Z',
    ADD once boolean     NOT NULL DEFAULT false;

-- A watch belongs to a requeued activity, or to a run at a wait step. For a run, the column wait has the run's id.
ALTER TABLE onset.watches ADD since bigint NOT NULL DEFAULT 0, ADD run boolean NOT NULL DEFAULT false;
DROP INDEX onset.watches_by_target;
CREATE INDEX watches_by_target ON onset.watches (workspace, target, since) WHERE workspace > 0;

-- A feed that took over from one with another filter goes on in that feed's stream
-- of item ids. Zero stands for the stream that follows from the feed's own source.
ALTER TABLE onset.sources ADD COLUMN stream uuid NOT NULL DEFAULT '00000000-0000-0000-0000-000000000000';

-- A decision table: the latest rerun of each run that has one.
CREATE TABLE onset.reruns (
    workspace integer NOT NULL,
    position  bigint  NOT NULL, -- at which the run was opened
    rerun     uuid    NOT NULL,
    CONSTRAINT reruns_key PRIMARY KEY (workspace, position)
);

-- The test runs that the views runs and stats have seen open and not yet end. Each
-- view has its own table, as it folds at its own pace. A row covers 64 positions.
CREATE TABLE onset.run_tests (
    workspace integer NOT NULL,
    block     bigint  NOT NULL,
    bits      bigint  NOT NULL,
    CONSTRAINT run_tests_key PRIMARY KEY (workspace, block)
);

CREATE TABLE onset.stats_tests (
    workspace integer NOT NULL,
    block     bigint  NOT NULL,
    bits      bigint  NOT NULL,
    CONSTRAINT stats_tests_key PRIMARY KEY (workspace, block)
);

-- The log. A row holds consecutive events of one workspace; eventstore/block describes the columns.
-- After this migration Onset moves the rows of the table events here, a page at a time, and then drops that table.
CREATE TABLE onset.blocks (
    workspace     integer     NOT NULL,
    fact_bytes    integer     NOT NULL,
    first         bigint      NOT NULL,
    last          bigint      NOT NULL,
    at            timestamptz NOT NULL,
    payload_bytes integer     NOT NULL,
    previous      bytea       NOT NULL,
    hash          bytea       NOT NULL,
    facts         bytea       NOT NULL,
    payloads      bytea       NOT NULL,
    CONSTRAINT blocks_key PRIMARY KEY (workspace, last)
) WITH (
    -- Merging and erasing leave dead rows, whose space should be used again soon however long the log is.
    autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 10000,
    toast.autovacuum_vacuum_scale_factor = 0.01, toast.autovacuum_vacuum_threshold = 10000
);
ALTER TABLE onset.blocks ALTER facts SET STORAGE EXTERNAL, ALTER payloads SET STORAGE EXTERNAL; -- they are compressed already

-- Small blocks have been merged through this position. The check keeps an older binary from beginning a log.
ALTER TABLE onset.heads ADD merged bigint NOT NULL DEFAULT 0;
ALTER TABLE onset.heads ADD CONSTRAINT heads_format CHECK (format >= 2); -- Citus adds a constraint only in a statement of its own

-- A record's row holds its current data, unless that is large. The projection has a new version, so the first start fills the table again.
TRUNCATE onset.records;
ALTER TABLE onset.records
    ADD at      timestamptz NOT NULL,
    ADD paged   bigint      NOT NULL DEFAULT 0,
    ADD terms   text        NOT NULL DEFAULT '', -- under which the record is in the table terms, if its type has indexed fields
    ADD stamp   text        NOT NULL DEFAULT '',
    ADD payload bytea,
    SET (toast_tuple_target = 4400);

-- Retention's notes. They are not derived from the log, and losing them costs one pass over the whole log.

-- How far the log has been searched for payloads of each retention period, under which settings.
CREATE TABLE onset.expiry_cursors (
    workspace integer NOT NULL,
    period    bigint  NOT NULL, -- in nanoseconds
    through   bigint  NOT NULL,
    settings  uuid    NOT NULL,
    CONSTRAINT expiry_cursors_key PRIMARY KEY (workspace, period)
);

-- The payloads that this search found, until they are erased.
CREATE TABLE onset.expiring (
    workspace integer NOT NULL,
    position  bigint  NOT NULL,
    CONSTRAINT expiring_key PRIMARY KEY (workspace, position)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000);

-- Counts of the rows of onset.queue, so that no read has to scan a backlog: by owners and stretch of the log, and by queue.
CREATE TABLE onset.queue_counts (
    workspace integer NOT NULL,
    queued    integer NOT NULL,
    running   integer NOT NULL,
    stretch   bigint  NOT NULL,
    name      text    NOT NULL,
    workflow  text    NOT NULL,
    trigger   text    NOT NULL,
    member    text    NOT NULL,
    CONSTRAINT queue_counts_key PRIMARY KEY (workspace, name)
) WITH (fillfactor = 50, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);

CREATE TABLE onset.queue_depths (
    workspace integer NOT NULL,
    fresh     integer NOT NULL,
    leased    integer NOT NULL,
    retrying  integer NOT NULL,
    lane      text    COLLATE "C" NOT NULL, -- empty for all the runs that are held
    CONSTRAINT queue_depths_key PRIMARY KEY (workspace, lane)
) WITH (fillfactor = 20, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);

-- The runs of a task, a bulk step, an incident or a record. A row covers 64 positions.
CREATE TABLE onset.run_links (
    workspace integer NOT NULL,
    bits      bigint  NOT NULL,
    link      uuid    NOT NULL,
    CONSTRAINT run_links_key PRIMARY KEY (workspace, link)
);

-- What the evaluator has made of a replay's or a sweep's requests.
ALTER TABLE onset.tasks ADD tally bytea;

-- The recent history of each receiver, workflow, trigger, account and source that has failed.
CREATE TABLE onset.failures (
    workspace        integer     NOT NULL,
    streak           integer     NOT NULL,
    episode          bigint      NOT NULL,
    last_failure     bigint      NOT NULL,
    last_success     bigint      NOT NULL,
    failed_at        timestamptz NOT NULL,
    span_began       timestamptz NOT NULL,
    failures         integer     NOT NULL,
    successes        integer     NOT NULL,
    failures_before  integer     NOT NULL,
    successes_before integer     NOT NULL,
    open             boolean     NOT NULL,
    lost             boolean     NOT NULL,
    relieved         boolean     NOT NULL,
    cause            text        NOT NULL,
    kind             text        NOT NULL,
    name             text        NOT NULL,
    CONSTRAINT failures_key PRIMARY KEY (workspace, cause)
) WITH (fillfactor = 20);
CREATE INDEX failures_recent ON onset.failures (workspace) WHERE episode <> 0;

CREATE TABLE onset.incidents (
    workspace integer NOT NULL,
    position  bigint  NOT NULL,
    resolved  bigint  NOT NULL,
    CONSTRAINT incidents_key PRIMARY KEY (workspace, position)
);
CREATE INDEX incidents_open ON onset.incidents (workspace, position) WHERE resolved = 0;

-- The index of fields' values. An entry is a term, followed by the position at which its record was created.
CREATE TABLE onset.terms (
    workspace integer NOT NULL,
    entry     uuid    NOT NULL,
    record    uuid    NOT NULL,
    CONSTRAINT terms_key PRIMARY KEY (workspace, entry)
);

-- The indexed fields of each record type that has some, and whether each covers all the type's records yet.
CREATE TABLE onset.indexes (
    workspace integer NOT NULL,
    changed   bigint  NOT NULL,
    type      text    NOT NULL,
    fields    bytea   NOT NULL,
    CONSTRAINT indexes_key PRIMARY KEY (workspace, type)
);

-- The keys that each run at a wait step watches.
CREATE TABLE onset.step_waits (
    workspace integer NOT NULL,
    position  bigint  NOT NULL, -- at which the run was opened
    watch     bytea   NOT NULL,
    CONSTRAINT step_waits_key PRIMARY KEY (workspace, position)
);

-- The timer that each trigger has for each record.
CREATE TABLE onset.timers (
    workspace integer     NOT NULL,
    position  bigint      NOT NULL, -- of the event that last set it
    due       timestamptz NOT NULL,
    since     timestamptz NOT NULL,
    timer     uuid        NOT NULL,
    record    uuid        NOT NULL,
    rule      uuid        NOT NULL,
    anchor    uuid        NOT NULL,
    trigger   text        NOT NULL,
    CONSTRAINT timers_key PRIMARY KEY (workspace, timer)
) WITH (autovacuum_vacuum_scale_factor = 0.05, autovacuum_vacuum_threshold = 10000);
CREATE INDEX timers_by_time ON onset.timers (workspace, due, position) WHERE position > 0;
CREATE INDEX timers_by_rule ON onset.timers (workspace, rule, due, position) WHERE trigger <> '';

-- What became of each date for which a date trigger has evaluated a record.
CREATE TABLE onset.dates (
    workspace integer NOT NULL,
    runs      integer NOT NULL,
    position  bigint  NOT NULL, -- of the latest outcome
    date      uuid    NOT NULL,
    outcome   text    NOT NULL,
    CONSTRAINT dates_key PRIMARY KEY (workspace, date)
);

-- Where a debouncing trigger's cancel_if was last true of each record.
CREATE TABLE onset.cancellations (
    workspace integer NOT NULL,
    position  bigint  NOT NULL,
    firing    uuid    NOT NULL,
    CONSTRAINT cancellations_key PRIMARY KEY (workspace, firing)
);

-- The activities that each key of a count has gathered so far.
CREATE TABLE onset.counters (
    workspace integer     NOT NULL,
    added     timestamptz NOT NULL, -- when it last gained a member
    counter   uuid        NOT NULL,
    trigger   text        NOT NULL,
    members   bytea       NOT NULL,
    CONSTRAINT counters_key PRIMARY KEY (workspace, counter)
) WITH (fillfactor = 70);
ALTER TABLE onset.counters ALTER members SET STORAGE EXTERNAL; -- hashes do not compress

-- The activities that have been part of a count that was reached, with the position of that event.
CREATE TABLE onset.counted (
    workspace integer NOT NULL,
    position  bigint  NOT NULL,
    member    uuid    NOT NULL,
    CONSTRAINT counted_key PRIMARY KEY (workspace, member)
);

-- Recent wrong passwords, which all nodes count together. The rows belong to the system workspace, and are not folded
-- from the log. Losing one allows a few more guesses.
CREATE TABLE onset.guesses (
    workspace   integer          NOT NULL,
    forgiven_at timestamptz      NOT NULL, -- when the count is back at zero
    name        text COLLATE "C" NOT NULL, -- a keyed hash of a member's name, or of an address
    CONSTRAINT guesses_key PRIMARY KEY (workspace, name)
);

-- Where each transaction that took several commits was committed.
CREATE TABLE onset.transactions (
    workspace integer NOT NULL,
    opened    bigint  NOT NULL,
    committed bigint  NOT NULL,
    CONSTRAINT transactions_key PRIMARY KEY (workspace, opened)
);

-- How far each connection has read its source. A claim that has yet to be released has a row of its own.
CREATE TABLE onset.connections (
    workspace  integer     NOT NULL,
    since      bigint      NOT NULL,
    changed    bigint      NOT NULL,
    paused_at  timestamptz NOT NULL,
    advanced   bigint      NOT NULL,
    noted      bigint      NOT NULL,
    paged      bigint      NOT NULL,
    resync     bigint      NOT NULL,
    failure    bigint      NOT NULL,
    set_aside  bigint      NOT NULL,
    claim      uuid        NOT NULL,
    lagging    boolean     NOT NULL,
    ending     boolean     NOT NULL,
    name       text        NOT NULL,
    connection text        NOT NULL,
    kind       text        NOT NULL,
    CONSTRAINT connections_key PRIMARY KEY (workspace, name)
) WITH (fillfactor = 50);

-- The gaps of connections, and the messages that they have set aside.
CREATE TABLE onset.connection_notices (
    workspace integer NOT NULL,
    position  bigint  NOT NULL,
    since     bigint  NOT NULL, -- where the connection was declared
    kept      bigint  NOT NULL, -- the event whose payload holds the message, or what an erasure has left of it
    place     uuid    NOT NULL, -- of the message in its stream, or zeros
    gap       boolean NOT NULL,
    CONSTRAINT connection_notices_key PRIMARY KEY (workspace, position)
);
CREATE INDEX connection_notices_by_connection ON onset.connection_notices (workspace, since, gap, position) WHERE since > 0;
CREATE INDEX connection_notices_by_place ON onset.connection_notices (workspace, place) WHERE kept > 0;

-- Where the latest message came that left a record as it was, if other messages were set aside at the time.
CREATE TABLE onset.connection_repeats (
    workspace integer NOT NULL,
    arrived   bigint  NOT NULL,
    record    uuid    NOT NULL,
    CONSTRAINT connection_repeats_key PRIMARY KEY (workspace, record)
);

-- Which node reads each connection, and what it last reported. This is not folded from the log.
CREATE TABLE onset.connection_leases (
    workspace  integer     NOT NULL,
    failures   integer     NOT NULL DEFAULT 0,
    changed    bigint      NOT NULL, -- the configuration that the holder had
    held_until timestamptz NOT NULL,
    holder     uuid,
    name       text        NOT NULL,
    report     bytea,
    CONSTRAINT connection_leases_key PRIMARY KEY (workspace, name)
) WITH (fillfactor = 50);

-- No event of format 1 concerns these projections, so their empty tables need no rebuild.
INSERT INTO onset.checkpoints (workspace, name, version) SELECT workspace, 'clock_jumps', 1 FROM onset.heads;
INSERT INTO onset.checkpoints (workspace, name, version) SELECT workspace, 'timers', 1 FROM onset.heads;
INSERT INTO onset.checkpoints (workspace, name, version) SELECT workspace, 'counters', 1 FROM onset.heads;
INSERT INTO onset.checkpoints (workspace, name, version) SELECT workspace, 'connections', 1 FROM onset.heads;
