-- +goose Up

ALTER TABLE onset.records ADD stamp text NOT NULL DEFAULT '', ADD paged bigint NOT NULL DEFAULT 0;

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
    gap       boolean NOT NULL,
    CONSTRAINT connection_notices_key PRIMARY KEY (workspace, position)
);
CREATE INDEX connection_notices_by_connection ON onset.connection_notices (workspace, since, gap, position) WHERE since > 0;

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

INSERT INTO onset.checkpoints (workspace, name, version) SELECT workspace, 'connections', 1 FROM onset.heads;
