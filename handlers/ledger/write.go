package ledger

import (
	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/records"
)

// Written is what a write did.
type Written struct {
	Change   domain.Change `json:"change" enum:"created,updated,deleted,unchanged,stale,suppressed"`
	Activity *domain.ID    `json:"activity"`
	Stored   bool          `json:"-"`
}

// Writer writes records for one request or one step.
type Writer struct {
	Hasher  domain.Hasher
	Options domain.WriteOptions
	Pretend bool // a test run's writes are answered and not stored
}

// Write changes one record. It refuses before it emits anything.
func (wr Writer) Write(tx *eventstore.Tx, w domain.Write) (Written, error) {
	stored, declared := records.Get(tx.Session, w.Key), configuration.Current(tx.Session).RecordTypes[w.Ref.RecordType]
	var last data.JSON
	if stored.HasData() {
		last = domain.RecordData(tx.Event(stored.Position))
	}
	change, draft, err := w.Decide(stored, last, declared, wr.Hasher, wr.Options)
	written := Written{Change: change, Stored: draft.Fact != nil && !wr.Pretend}
	if change == domain.Touched {
		written.Change = domain.Unchanged
	}
	if written.Stored {
		if id := tx.Emit(draft).ID(); change != domain.Touched {
			written.Activity = &id
		}
	}
	return written, err
}
