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
