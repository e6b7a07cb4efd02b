// Package runops holds the operations that handlers share under the head lock: opening, leasing and ending runs, and
// writing records. Each operation is bounded, and is written only here, so that no caller can forget a gate or a
// unique key.
package runops

import (
	"cmp"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/queue"
)

// Firing is one or more runs of the same plan, which start or are skipped together.
type Firing struct {
	Plan     run.Plan
	Skip     reason.Code // the reason to skip that Catalog.Start returned
	Clause   string      // the clause of discard_if that was true, if that is why the runs are skipped
	Runs     []run.Planned
	Snapshot event.Position // the position at which the rules read other records, or zero
	Copies   []event.Key    // the other records whose data the inputs may hold
	// Holding says that a pause held the workflow's runs when Catalog.Start was called.
	Holding bool
	// NotBefore delays the runs, if it is in the future.
	NotBefore time.Time
}

// Prefetch asks for what Fire will read.
func (f Firing) Prefetch(s *eventstore.Session) {
	queue.PrefetchUnique(s, f.Plan.Unique)
	for _, run := range f.Runs {
		queue.PrefetchGates(s, run.Flow)
	}
}

// Refusal returns the reason why the runs cannot start now, or "" if they can.
func (f Firing) Refusal(tx *eventstore.Tx) reason.Code {
	return f.refusal(tx.Session, configuration.Current(tx.Session), 0)
}

// refusal takes the number of runs that count against the quota although the log does not have them.
func (f Firing) refusal(s *eventstore.Session, c *catalog.Catalog, assumed int) reason.Code {
	switch {
	case f.Skip != "" || f.Plan.Test:
		return f.Skip
	case c.Workflows[f.Plan.Workflow] == nil:
		return reason.WorkflowIsDeleted
	case c.Settings.RunQuota != nil && !c.Settings.RunQuota.Allows(queue.Usage(s), assumed+len(f.Runs), s.Now):
		return reason.QuotaExceeded
	}
	return ""
}

// Fire opens the runs at consecutive positions, and returns the id of the first run.
func Fire(tx *eventstore.Tx, f Firing) event.ID {
	first := tx.NextID()
	supersede(tx, f.open(tx.Session, configuration.Current(tx.Session), inLog{tx})...)
	return first
}

// opener receives the runs of a firing. It is the log, or a Rehearsal.
type opener interface {
	nextID() event.ID
	assumedRuns() int
	gates(*eventstore.Session) run.Gates
	add(*run.Opened, data.JSON)
}

type inLog struct{ *eventstore.Tx }

func (l inLog) nextID() event.ID                    { return l.NextID() }
func (inLog) assumedRuns() int                      { return 0 }
func (inLog) gates(s *eventstore.Session) run.Gates { return queue.Gates(s) }
func (l inLog) add(f *run.Opened, input data.JSON)  { l.Emit(event.Pending{Data: f, Payload: input}) }

// open decides what becomes of each run. It returns the runs that the new runs replace in their debounce windows.
func (f Firing) open(s *eventstore.Session, c *catalog.Catalog, into opener) (superseded []event.ID) {
	skip := f.refusal(s, c, into.assumedRuns())
	paused := skip == "" && (isPaused(s, c, &f.Plan) || f.Holding && !c.Releasable(f.Plan.Workflow))
	if skip == "" && f.Holding && !paused {
		f.Plan, _ = c.Start(f.Plan) // the pause has since ended, and another version may have been published
	}
	gates := into.gates(s)
	for i, r := range f.Runs {
		opened := f.opening(i)
		switch {
		case skip != "":
			opened.Skip = skip
		case f.NotBefore.After(s.Now):
			opened.Admission = run.Delay(f.NotBefore)
		case paused:
			opened.Flow, opened.Admission = r.Flow, run.HoldForPause(f.Plan.Workflow)
		default:
			if r.Flow != nil {
				opened.Flow = c.Limits(&opened.Plan).On(r.Flow)
			}
			state := run.State{Run: into.nextID(), Step: f.Plan.FirstStep(), Size: int32(len(r.Input))}
			opened.Admission = admissionRequest(c, &opened.Plan, state, state.Run.Position()).Admit(gates, s.Now)
		}
		if into.add(opened, r.Input); !opened.Follows.IsZero() {
			superseded = append(superseded, opened.Follows)
		}
	}
	return superseded
}

// opening returns the Opened event of one of the runs, without its admission.
func (f Firing) opening(i int) *run.Opened {
	opened, run := &run.Opened{Plan: f.Plan, Later: i > 0, Snapshot: f.Snapshot}, f.Runs[i]
	opened.Member = cmp.Or(run.Member, f.Plan.Member)
	if opened.Part, opened.Parts = run.Part, run.Parts; run.Parts == 0 && len(f.Runs) > 1 {
		opened.Part, opened.Parts = i, len(f.Runs)
	}
	if i == 0 {
		opened.Copies, opened.Clause = f.Copies, f.Clause
	}
	if i == 0 && len(f.Runs) > 1 {
		opened.Of = len(f.Runs)
	}
	return opened
}

// isPaused reports whether a pause holds a run that is new to the queue. After a pause has ended, a new run still
// waits behind the runs that have not been released yet.
func isPaused(s *eventstore.Session, c *catalog.Catalog, plan *run.Plan) bool {
	if !c.MayHoldRuns() || plan.Test {
		return false
	}
	workflow := c.Workflows[plan.Workflow]
	return workflow != nil && (workflow.Holding || queue.Paused(s, plan.Workflow) > 0)
}

// FireAll is like Fire, but returns the ids of all the runs.
func FireAll(tx *eventstore.Tx, f Firing) []event.ID {
	first, runs := Fire(tx, f), make([]event.ID, len(f.Runs))
	for i := range runs {
		runs[i] = event.NewID(tx.Workspace, tx.Now, first.Position()+int64(i))
	}
	return runs
}

// Opened returns the events of the runs that Fire has just opened.
func Opened(tx *eventstore.Tx, first event.ID) (runs []*run.Opened) {
	opening := tx.Event(first.Position()).Data.(*run.Opened)
	for i := range event.Position(opening.Runs()) {
		runs = append(runs, tx.Event(first.Position()+i).Data.(*run.Opened))
	}
	return runs
}
