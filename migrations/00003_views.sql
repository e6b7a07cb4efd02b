-- +goose Up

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

-- Which events may hold the data of a record or a run, for erasure.
CREATE TABLE onset.copies (
    workspace integer NOT NULL,
    position  bigint  NOT NULL,
    source    uuid    NOT NULL,
    CONSTRAINT copies_key PRIMARY KEY (workspace, source, position)
);
