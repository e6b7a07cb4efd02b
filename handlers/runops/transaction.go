package runops

import (
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/eventstore"
)

// Transaction gathers writes whose rules must see one another. It decides them all before it emits any, because each event
// names the position of the last. Nothing else may be emitted in between.
type Transaction struct {
	Writer
	Tx *eventstore.Tx

	pending []event.Pending
	planned map[event.Key]plannedRecord
}

// plannedRecord is a record as the transaction's writes so far will leave it.
type plannedRecord struct {
	record.Record
	last data.JSON
}

// Record returns a record's state and its latest data, after the transaction's writes so far.
func (t *Transaction) Record(key event.Key) (_ record.Record, last data.JSON) {
	if r, written := t.planned[key]; written {
		return r.Record, r.last
	}
	return StoredRecord(t.Tx.Session, key)
}

// Write adds a write. A write that is refused leaves the transaction as it was.
func (t *Transaction) Write(w record.Write) (Written, error) {
	stored, last := t.Record(w.Key)
	written, pending, err := t.decide(t.Tx, w, stored, last)
	switch f := pending.Data.(type) {
	case nil:
		return written, err
	case *record.Stamped:
		stored.Stamp = f.Stamp
	case *record.Changed:
		e := event.Event{Position: t.Tx.Position + int64(len(t.pending)) + 1, Payload: pending.Payload, Size: int32(len(pending.Payload))}
		stored, last = f.Follow(stored, e), record.DataOf(e)
	}
	if t.planned == nil {
		t.planned = map[event.Key]plannedRecord{}
	}
	t.planned[w.Key], t.pending = plannedRecord{stored, last}, append(t.pending, pending)
	return written, nil
}

// Commit emits the writes. The Transaction can then be used for another.
func (t *Transaction) Commit() {
	end := t.Tx.Position + int64(len(t.pending))
	for i := 0; i < len(t.pending) && !t.Pretend; i++ {
		if f, changes := t.pending[i].Data.(*record.Changed); changes && f.Paged == 0 && i < len(t.pending)-1 {
			f.Ends = end
		}
		t.Tx.Emit(t.pending[i])
	}
	if len(t.planned) > smallTransaction {
		t.planned = nil // clearing a map takes as long as it has ever been large
	}
	clear(t.planned)
	t.pending = t.pending[:0]
}

const smallTransaction = 64
