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
