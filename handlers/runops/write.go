package runops

import (
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/recordstate"
)

// Written is the result of a write.
type Written struct {
	Change   record.Change `json:"change" enum:"created,updated,deleted,unchanged,stale,suppressed"`
	Activity *event.ID     `json:"activity"`
	Stored   bool          `json:"-"` // the write emitted an event with the record's data
}

// Writer writes records for one request or one step.
type Writer struct {
	Hasher  event.Hasher
	Options record.WriteOptions
	Pretend bool // report the result but store nothing, as for a test run
}

// StoredRecord reads a record's state, and its latest data if that is still there.
func StoredRecord(s *eventstore.Session, key event.Key) (stored record.Record, last data.JSON) {
	if stored = recordstate.Get(s, key); stored.HasData() {
		last = recordstate.LastData(s, stored)
	}
	return stored, last
}

// Write changes one record. If it refuses the write, it has emitted nothing.
func (wr Writer) Write(tx *eventstore.Tx, w record.Write) (Written, error) {
	stored, last := StoredRecord(tx.Session, w.Key)
	written, pending, err := wr.decide(tx, w, stored, last)
	if pending.Data != nil && !wr.Pretend {
		if id := tx.Emit(pending).ID(); written.Stored && written.Change != record.Unchanged {
			written.Activity = &id
		}
	}
	return written, err
}

func (wr Writer) decide(tx *eventstore.Tx, w record.Write, stored record.Record, last data.JSON) (Written, event.Pending, error) {
	declared := configuration.Current(tx.Session).RecordTypes[w.Ref.RecordType]
	change, pending, err := w.Decide(stored, last, declared, wr.Hasher, wr.Options)
	if change == record.Touched {
		change = record.Unchanged
	}
	return Written{Change: change, Stored: pending.Payload != nil && !wr.Pretend}, pending, err
}

// Unstored gathers the writes of one request or one step that stored nothing.
type Unstored struct {
	keys       []event.Key
	suppressed bool
}

// AddUnstored adds a write to u if a run made the write and nothing was stored.
func (wr Writer) AddUnstored(u *Unstored, w record.Write, written Written) {
	if wr.Options.By != nil && !written.Stored {
		u.keys, u.suppressed = append(u.keys, w.Key), u.suppressed || written.Change == record.Suppressed
	}
}

// RecordUnstored records the writes of a run that left no event. The run had those records' data, so an erasure of
// any of the records must reach the run.
//
// If one of the records has already been erased, the run is erased now. The run may finish first if it has work to do
// for other records: that is, if it wrote several records, or if a record or a schedule caused it.
func (wr Writer) RecordUnstored(tx *eventstore.Tx, u Unstored, several bool) {
	if len(u.keys) == 0 {
		return
	}
	runID := wr.Options.By.Run
	tx.Emit(event.Pending{Data: &run.Wrote{Run: runID, Copied: event.Copied{Copies: u.keys}}})
	if !u.suppressed || queue.IsErased(tx.Session, runID) {
		return
	}
	cause := run.PlanIn(tx.Event(runID.Position())).Cause
	_, unfinished := queue.Get(tx.Session, runID)
	EraseRun(tx, task.Erasure{Run: runID, Wrote: true, AtEnd: unfinished && (several || !cause.Record.IsZero() || !cause.Slot.IsZero())})
}

// RecordIfUnstored is RecordUnstored for a single write.
func (wr Writer) RecordIfUnstored(tx *eventstore.Tx, w record.Write, written Written) {
	var u Unstored
	wr.AddUnstored(&u, w, written)
	wr.RecordUnstored(tx, u, false)
}
