package eventstore

import (
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain/event"
)

// backlog is a reactor's progress, as the writer last read it.
type backlog struct {
	reactor string
	reached event.Position
	seen    time.Time
}

// Outdate keeps the backlog, because a reactor can only have moved further ahead.
func (*backlog) Outdate(event.Position) {}

const readBacklog = `
SELECT greatest(
    (SELECT position FROM onset.checkpoints WHERE workspace = $1 AND name = $2),
    (SELECT through FROM onset.marks WHERE workspace = $1 AND reactor = $2), 0)`

// Overdue returns how long a reactor's oldest unread event has waited. It returns zero unless more than the given
// number of events are unread. It queries the database only if the cached backlog is over that number, and at most
// once in a transaction.
func (tx *Tx) Overdue(reactor string, events int64) time.Duration {
	b := Recall[backlog](tx.Session)
	if b.reactor != reactor {
		*b = backlog{reactor: reactor}
	}
	if tx.Position-b.reached > events && !b.seen.Equal(tx.Now) {
		tx.Send(readBacklog, []any{reactor}, func(rows pgx.Rows) (err error) {
			b.reached, err = pgx.CollectOneRow(rows, pgx.RowTo[int64])
			return err
		})
		b.seen = tx.Now
	}
	if tx.Position-b.reached <= events {
		return 0
	}
	return tx.Now.Sub(tx.Event(b.reached + 1).At)
}
