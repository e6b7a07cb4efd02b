package recordstate

import (
	"cmp"
	"math"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/table"
)

var transactions = table.New[int64]("transactions", "opened",
	table.Col("committed", func(position *event.Position) *int64 { return position }),
)

// Uncommitted is the position at which an open transaction is committed. It is after every real position.
const Uncommitted event.Position = math.MaxInt64

// Committed returns where a transaction that took several commits was committed. For zero, it returns zero.
func Committed(s *eventstore.Session, opened event.Position) event.Position {
	if opened == 0 {
		return 0
	}
	committed, _ := transactions.In(s).Get(opened)
	return cmp.Or(committed, Uncommitted)
}

// Horizon returns the position through which the rules of a write see the records: its own, or the end of its transaction.
func Horizon(s *eventstore.Session, write record.Activity) event.Position {
	return max(write.Position, write.Ends, Committed(s, write.Paged))
}
