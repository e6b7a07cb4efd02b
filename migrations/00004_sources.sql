-- +goose Up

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
