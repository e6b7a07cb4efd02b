-- +goose Up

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
