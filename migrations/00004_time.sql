-- +goose Up

-- A watch belongs to a requeued activity, or to a run at a wait step. For a run, the column wait has the run's id.
ALTER TABLE onset.watches ADD run boolean NOT NULL DEFAULT false;

-- The keys that each run at a wait step watches.
CREATE TABLE onset.step_waits (
    workspace integer NOT NULL,
    position  bigint  NOT NULL, -- at which the run was opened
    watch     bytea   NOT NULL,
    CONSTRAINT step_waits_key PRIMARY KEY (workspace, position)
);

ALTER TABLE onset.waits ADD slot timestamptz NOT NULL DEFAULT '0001-01-01T00:00:00Z', ADD date timestamptz NOT NULL DEFAULT '0001-01-01T00:00:00Z';

CREATE INDEX queue_by_record ON onset.queue (workspace, record) WHERE record <> '00000000-0000-0000-0000-000000000000';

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

INSERT INTO onset.checkpoints (workspace, name, version) SELECT workspace, 'timers', 1 FROM onset.heads;
INSERT INTO onset.checkpoints (workspace, name, version) SELECT workspace, 'counters', 1 FROM onset.heads;

ALTER TABLE onset.queue ADD tries integer NOT NULL DEFAULT 0, ADD expiries integer NOT NULL DEFAULT 0, ADD time_limit timestamptz NOT NULL DEFAULT '0001-01-01T00:00:00Z';
