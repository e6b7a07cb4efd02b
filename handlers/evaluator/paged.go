package evaluator

import (
	"slices"
	"strconv"
	"strings"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/eventstore"
)

// pagedAtOnce is how much of the log one batch searches for the writes of a transaction.
const pagedAtOnce = 8192

// pagedTransaction is a transaction that was stored in several commits. The evaluator passed over its writes, and goes back
// to them when it reaches the event that commits it. Until it has evaluated them all, its mark stays before that event, and the
// mark's Part holds a second mark, which moves through the writes.
type pagedTransaction struct{ opened, committed event.Position }

func isPaged(e event.Event) bool {
	f, changes := e.Data.(*record.Changed)
	return changes && f.Paged != 0
}

func commitsTransaction(e event.Event) bool {
	_, commits := e.Data.(*record.TransactionCommitted)
	return commits
}

// goBack turns a batch whose only event commits a transaction into a batch of the transaction's next writes.
func (b *evalBatch) goBack(s *eventstore.Session) {
	t := &pagedTransaction{b.events[0].Data.(*record.TransactionCommitted).Opened, b.events[0].Position}
	b.paged, b.from, b.events = t, t.inner(b.from), nil
	for b.to = (eventstore.Mark{Through: b.from.Through}); b.events == nil && b.to.Through < t.committed && s.Err() == nil; s.Release() {
		after := b.to.Through
		b.to.Through = min(after+pagedAtOnce, t.committed)
		writes := s.Select(eventstore.OfTypes("record.created", "record.updated", "record.deleted", "record.touched"), after, b.to.Through)
		b.events = append(b.events, slices.DeleteFunc(writes, func(e event.Event) bool { return e.Data.(*record.Changed).Paged != t.opened })...)
	}
}

// inner returns the mark among the writes that the evaluator's mark holds.
func (t *pagedTransaction) inner(outer eventstore.Mark) eventstore.Mark {
	through, part, _ := strings.Cut(outer.Part, " ")
	position, _ := strconv.ParseInt(through, 10, 64)
	return eventstore.Mark{Through: max(position, t.opened), Part: part}
}

// outer returns the evaluator's mark for a mark among the writes.
func (t *pagedTransaction) outer(inner eventstore.Mark) eventstore.Mark {
	if t == nil || inner.Through == t.committed {
		return inner
	}
	return eventstore.Mark{Through: t.committed - 1, Part: strconv.FormatInt(inner.Through, 10) + " " + inner.Part}
}

// visibleAt returns the position at which rules first see a write of the batch.
func (b *evalBatch) visibleAt(write record.Activity) event.Position {
	if b.paged != nil {
		return b.paged.committed
	}
	return max(write.Position, write.Ends)
}
