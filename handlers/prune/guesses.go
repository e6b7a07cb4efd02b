package prune

import (
	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/table"
)

// guesses are the counts of wrong passwords. A count is dead once it is back at zero.
type guesses struct{}

const (
	forgivenGuesses = `SELECT name FROM onset.guesses WHERE workspace = $1 AND name > $2 AND forgiven_at < $3 ORDER BY name LIMIT $4`
	deleteGuesses   = `DELETE FROM onset.guesses WHERE workspace = $1 AND name = ANY($2) AND forgiven_at < $3`
)

func (guesses) find(s *eventstore.Session, after string) (dead []string, next string) {
	if s.Workspace != event.SystemWorkspace {
		return nil, ""
	}
	if dead = table.Collect(s, pgx.RowTo[string], forgivenGuesses, after, s.Now, pageSize); len(dead) == pageSize {
		next = dead[pageSize-1]
	}
	return dead, next
}

func (guesses) prune(tx *eventstore.Tx, names []string) {
	tx.Exec(deleteGuesses, tx.Workspace, names, tx.Now)
}
