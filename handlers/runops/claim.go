package runops

import (
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/recordstate"
)

// Stop ends a run that must not continue, and reports whether it ended the run. A run must not continue if its data
// was erased, if its workflow was deleted while frozen, or if it is about to start and its trigger's conditions no longer hold.
func Stop(tx *eventstore.Tx, loaded *LoadedRun) bool {
	rec, c := recordstate.Get(tx.Session, loaded.Record), configuration.Current(tx.Session)
	switch {
	case rec.State == record.Tombstone, loaded.input.Payload == nil && (loaded.input.PayloadErased || loaded.activity.Payload == nil):
		NewEraser(tx, nil).Stop([]event.ID{loaded.Run})
		return true
	case c.Abandons(&loaded.State):
		return Cancel(tx, loaded.Run, reason.WorkflowIsDeleted)
	case loaded.Plan.Recheck != 0 && !loaded.Started() && rec.Position != loaded.activity.Position && !loaded.HasGathered() && !StillHolds(tx.Session, c, loaded.Plan):
		Record(tx, loaded.State, loaded.Finish(run.Skipped, reason.ConditionsOutdated, run.Result{}))
		return true
	}
	return false
}

// Freeze stops a run that is due if its workflow is frozen, and reports whether it did. An attempt that has timed out must fail first.
func Freeze(tx *eventstore.Tx, state *run.State) bool {
	frozen := configuration.Current(tx.Session).Freezes(state) && !state.HasTimedOut(tx.Now)
	if frozen {
		tx.Emit(state.Freeze())
	}
	return frozen
}

// StillHolds checks a run's conditions again, against the record's current data. In a debounce window that gathers,
// each firing is checked when the window closes.
func StillHolds(s *eventstore.Session, c *catalog.Catalog, plan *run.Plan) bool {
	w, err := c.FiredBy(plan).Watcher()
	return err != nil || w.StillHolds(recordstate.Data(s, plan.Cause.Record))
}

// Claimed is the result of a claim.
type Claimed struct {
	Runs []LoadedRun
	More bool // more runs may be due
	// NeedsIdle says that the next run must go alone, and was left for a worker that holds no steps.
	NeedsIdle bool
	Cursor    time.Time // the next scan cursor: no run in the queue is due before this time
}

// Demand is what a claim asks for.
type Demand struct {
	Limit int
	Lease time.Duration
	Busy  bool // the worker holds other steps
	// Divert, if set, is asked about each run first, and reports whether it has moved the run out of the queue instead.
	Divert func(*run.State) bool
}

// Claim leases runs of a queue, in the order in which they fell due. No run passes one that must go alone, or else workers that
// always have work would never become idle and take that run.
func Claim(tx *eventstore.Tx, queueName workflow.Queue, cursor time.Time, d Demand) Claimed {
	due := queue.Due(tx.Session, queueName, cursor, d.Limit)
	more, first := len(due) == d.Limit, tx.Now
	if more {
		first = due[d.Limit-1].Due
	}
	for i := range due {
		queue.PrefetchCounts(tx.Session, &due[i])
	}
	due = slices.DeleteFunc(due, func(state run.State) bool { return Freeze(tx, &state) || d.Divert != nil && d.Divert(&state) })
	together := len(due)
	if alone := slices.IndexFunc(due, run.State.MustGoAlone); alone == 0 && d.Busy {
		return Claimed{NeedsIdle: true, More: true, Cursor: due[0].Due}
	} else if alone >= 0 {
		together = max(alone, 1)
	}
	runs, handled := Lease(tx, due[:together], d.Lease)
	if handled < len(due) {
		more, first = true, due[handled].Due
	}
	return Claimed{Runs: runs, More: more, Cursor: first}
}

// Lease leases runs, and ends those that must not continue. It handles as many as fit in memory and in the commit.
func Lease(tx *eventstore.Tx, states []run.State, lease time.Duration) (leased []LoadedRun, handled int) {
	runs := Load(tx.Session, configuration.Current(tx.Session), states)
	leased = runs[:0]
	for i := range runs {
		loaded := &runs[i]
		if stopped := Stop(tx, loaded); stopped && tx.IsFull() {
			return leased, i + 1
		} else if stopped {
			continue
		}
		tx.NoteDue(loaded.Due)
		e := Record(tx, loaded.State, loaded.Claim(loaded.Version, lease, tx.Now))
		if started, ok := e.Data.(*run.StepStarted); ok {
			loaded.State, loaded.Lease = loaded.Apply(started, e), e.ID()
			leased = append(leased, *loaded)
		}
	}
	return leased, len(runs)
}

// Leased returns a run and its version, and reports whether the lease is the run's current lease.
func Leased(tx *eventstore.Tx, run, lease event.ID) (run.State, *workflow.Version, bool) {
	state, unfinished := queue.Get(tx.Session, run)
	return state, configuration.Current(tx.Session).Version(state.Definition), unfinished && state.Holds(lease)
}
