-- +goose Up

-- Recent wrong passwords, which all nodes count together. The rows belong to the system workspace, and are not folded
-- from the log. Losing one allows a few more guesses.
CREATE TABLE onset.guesses (
    workspace   integer          NOT NULL,
    forgiven_at timestamptz      NOT NULL, -- when the count is back at zero
    name        text COLLATE "C" NOT NULL, -- a keyed hash of a member's name, or of an address
    CONSTRAINT guesses_key PRIMARY KEY (workspace, name)
);
