-- +goose Up

-- Views: folded by Watermill handlers behind the log. They hold facts and
-- positions only, and reads fetch the payloads. On the partial indexes, see the
-- decision tables.

CREATE TABLE onset.timeline (
    workspace integer NOT NULL,
    shown     boolean NOT NULL,
    position  bigint  NOT NULL,
    activity  bigint  NOT NULL, -- that a trigger's entry is about; zero for the record's own events
    record    uuid    NOT NULL,
    trigger   text    NOT NULL,
    outcome   text    NOT NULL,
    CONSTRAINT timeline_key PRIMARY KEY (workspace, record, position)
);
CREATE INDEX timeline_by_activity ON onset.timeline (workspace, activity) WHERE activity > 0;

-- Finished runs. The others are in the queue, so a run costs this view one insert.
CREATE TABLE onset.runs (
    workspace integer NOT NULL,
    erased    boolean NOT NULL,
    position  bigint  NOT NULL,
    last      bigint  NOT NULL,
    workflow  text    COLLATE "C" NOT NULL,
    trigger   text    COLLATE "C" NOT NULL,
    status    text    COLLATE "C" NOT NULL,
    CONSTRAINT runs_key PRIMARY KEY (workspace, position)
);
CREATE INDEX runs_by_workflow ON onset.runs (workspace, workflow, position) WHERE workflow <> '';
CREATE INDEX runs_by_trigger ON onset.runs (workspace, trigger, position) WHERE trigger <> '';
CREATE INDEX runs_by_status ON onset.runs (workspace, status, position) WHERE status <> 'succeeded';

-- Which events may hold the data of a record or a run, for erasure.
CREATE TABLE onset.copies (
    workspace integer NOT NULL,
    position  bigint  NOT NULL,
    source    uuid    NOT NULL,
    CONSTRAINT copies_key PRIMARY KEY (workspace, source, position)
);
