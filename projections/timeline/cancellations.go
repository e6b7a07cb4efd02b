package timeline

import (
	"cmp"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/table"
)

// cancellation returns the end of a run that cancel_if has cancelled, or nil for any other event. A run that was still
// held is left out, because its end is already an entry, with the status skipped.
func cancellation(e event.Event) *run.Finished {
	if f, ends := e.Data.(*run.Finished); ends && !f.Record.IsZero() && f.Shown == nil {
		return f
	}
	return nil
}

func planOf(f *run.Finished) event.Position { return cmp.Or(f.Plan, f.Run.Position()) }

// entryOf reads an event that the timeline shows for a trigger.
func entryOf(s *eventstore.Session, e event.Event) trigger.Entry {
	if f := cancellation(e); f != nil {
		return trigger.Entry{Cause: &run.PlanIn(s.Event(planOf(f))).Cause, Trigger: f.Trigger, Outcome: run.OutcomeCancelled, Reason: f.Reason}
	}
	entry, _ := trigger.EntryOf(e.Data)
	return entry
}

// nextEntries finds the entries that follow a write. What the write has cancelled is among the first of them.
const nextEntries = `SELECT position FROM onset.timeline WHERE workspace = $1 AND record = $2 AND NOT own AND position > $3 ORDER BY position LIMIT 1000`

// HasCancelled reports whether an activity has made a trigger's cancel_if end a run.
func HasCancelled(s *eventstore.Session, a record.Activity, triggerName string) bool {
	return slices.ContainsFunc(s.EventsAt(table.Collect(s, pgx.RowTo[int64], nextEntries, [16]byte(a.Record), a.Position)), func(e event.Event) bool {
		f, ends := e.Data.(*run.Finished)
		return ends && f.By == a.ID() && f.Trigger == triggerName
	})
}
