-- +goose Up

ALTER TABLE onset.records ADD stamp text NOT NULL DEFAULT '', ADD paged bigint NOT NULL DEFAULT 0;

-- Where each transaction that took several commits was committed.
CREATE TABLE onset.transactions (
    workspace integer NOT NULL,
    opened    bigint  NOT NULL,
    committed bigint  NOT NULL,
    CONSTRAINT transactions_key PRIMARY KEY (workspace, opened)
);
