// Package queue keeps the unfinished runs with their leases, and what decides
// whether a run may start: flow-control gates, unique keys and the quota's count.
package queue

import (
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/domain/workspace"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/table"
)

var runRows = table.New[int64]("queue", "position",
	table.Col("run", func(state *run.State) *[16]byte { return (*[16]byte)(&state.Run) }),
	table.Col("workflow", func(state *run.State) *string { return &state.Workflow }),
	table.Col("trigger", func(state *run.State) *string { return &state.Trigger }),
	table.Col("member", func(state *run.State) *string { return &state.Member }),
	table.Col("test", func(state *run.State) *bool { return &state.Test }),
	table.Col("definition", func(state *run.State) *int64 { return &state.Definition }),
	table.Col("record", func(state *run.State) *[16]byte { return (*[16]byte)(&state.Record) }),
	table.Col("plan", func(state *run.State) *int64 { return &state.Plan }),
	table.Col("entered", func(state *run.State) *int64 { return &state.Entered }),
	table.Col("input", func(state *run.State) *int64 { return &state.Input }),
	table.Col("size", func(state *run.State) *int32 { return &state.Size }),
	table.Col("guarded", func(state *run.State) *bool { return &state.Guarded }),
	table.Col("lane", func(state *run.State) *string { return (*string)(&state.Queue) }),
	table.Col("due", func(state *run.State) *time.Time { return &state.Due }),
	table.Col("hold", func(state *run.State) *string { return (*string)(&state.Hold) }),
	table.Col("slot", func(state *run.State) *bool { return &state.HasSlot }),
	table.Col("step", func(state *run.State) *int32 { return &state.Step }),
	table.Col("attempt", func(state *run.State) *int32 { return &state.Attempt }),
	table.Col("tries", func(state *run.State) *int32 { return &state.Tries }),
	table.Col("expiries", func(state *run.State) *int32 { return &state.Expiries }),
	table.Col("time_limit", func(state *run.State) *time.Time { return &state.Limit }),
	table.Col("since", func(state *run.State) *time.Time { return &state.Since }),
	table.Col("lease", func(state *run.State) *int64 { return &state.Lease }),
	table.Col("first_lease", func(state *run.State) *int64 { return &state.FirstLease }),
	table.Col("done", func(state *run.State) *int64 { return &state.Done }),
	table.Col("last", func(state *run.State) *int64 { return &state.Last }),
).WithBuffer("position")

var usage = table.New[string]("usage", "meter",
	table.Col("latest", func(u *workspace.Usage) *time.Time { return &u.Latest }),
	table.Col("day", func(u *workspace.Usage) *int64 { return &u.Day }),
	table.Col("month", func(u *workspace.Usage) *int64 { return &u.Month }),
)

const runMeter = "runs"

// resumptions has one row: the position at which a failed run was last resumed.
var resumptions = table.New[string]("resumptions", "kind",
	table.Col("position", func(p *int64) *int64 { return p }),
)

// erasedRuns holds the runs that were erased by their own id, with the position of each erasure.
var erasedRuns = table.New[int64]("erased_runs", "position",
	table.Col("erasure", func(p *int64) *int64 { return p }),
)

type projection struct{ eventstore.ProjectionInfo }

// Projection is a group of decision tables.
var Projection = projection{eventstore.Describe("queue", 2,
	&runRows.Shape, &gates.Shape, &uniqueKeys.Shape, &usage.Shape, &resumptions.Shape, &pauses.Shape, &erasedRuns.Shape,
	&counts.Shape, &depths.Shape, &cancellations.Shape,
)}

func (projection) Prefetch(s *eventstore.Session, e event.Event) {
	switch f := e.Data.(type) {
	case *run.Opened:
		PrefetchUnique(s, f.Unique)
	case *run.Finished:
		PrefetchUnique(s, f.Frees...)
	case *trigger.ActivityDecided:
		if f.Standby != nil {
			PrefetchUnique(s, f.Standby.Key)
		}
	case run.Progress:
		Prefetch(s, f.RunOf().Run)
	}
}

func (projection) Fold(s *eventstore.Session, e event.Event) {
	buffered := bufferBefore(s, e.Position)
	buffered.through = e.Position
	foldUnique(s, e)
	position, concerned := runOf(e)
	if !concerned {
		switch f := e.Data.(type) {
		case *run.Erased:
			erasedRuns.In(s).Put(f.Run.Position(), e.Position)
		case *trigger.FiringsCancelled:
			cancellations.In(s).Put(firingKey(f.Record, f.Trigger), e.Position)
		case *run.GatesPruned:
			changeGates(s, buffered, f.Gates)
		}
		return
	}
	var store runStore = buffered
	if position <= s.Flushed {
		store = flushedIn(s)
	}
	foldPause(s, store, position, e)
	foldRun(store, position, e)
	switch f := e.Data.(type) {
	case *run.Opened:
		if f.Skip == "" && !f.Test {
			usage.In(s).Put(runMeter, Usage(s).Add(1, e.At))
		}
	case *run.Resumed:
		if !f.Revived {
			resumptions.In(s).Put(runMeter, e.Position)
		}
	}
	if f, ok := e.Data.(run.GateChanging); ok {
		changeGates(s, buffered, f.Changed())
	}
}

// runOf returns the position at which an event's run was opened.
func runOf(e event.Event) (event.Position, bool) {
	if f, ok := e.Data.(run.EventData); ok {
		return f.RunOf().Run.Position(), true
	}
	_, opens := e.Data.(*run.Opened)
	return e.Position, opens
}

// runStore holds unfinished runs. The buffer and the table both implement it.
type runStore interface {
	Get(event.Position) (run.State, bool)
	Insert(event.Position, run.State)
	Put(event.Position, run.State)
	Delete(event.Position)
}

func foldRun(store runStore, position event.Position, e event.Event) {
	switch f := e.Data.(type) {
	case *run.Opened:
		if f.Skip == "" {
			store.Insert(position, f.State(e))
		}
	case *run.Resumed:
		store.Insert(position, f.State(e))
	case *run.Finished:
		store.Delete(position)
	case run.Progress:
		state, _ := store.Get(position)
		store.Put(position, state.Apply(f, e))
	}
}
