package runops

import (
	"cmp"
	"slices"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/counters"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/recordstate"
)

// recovery collects, within one command, the firings that must be evaluated again because their runs ended on account
// of another record.
type recovery struct {
	tx     *eventstore.Tx
	doomed func(event.ID) bool // reports whether an erasure is about to erase a run; nil outside an erasure
	again  []event.Event       // the Opened events of the runs whose firings must be evaluated again
}

func (r *recovery) isDoomed(run event.ID) bool { return r.doomed != nil && r.doomed(run) }

// reevaluate requests one evaluation for each firing, oldest first.
func (r *recovery) reevaluate() {
	slices.SortFunc(r.again, func(a, b event.Event) int { return cmp.Compare(a.Position, b.Position) })
	for rest := r.again; len(rest) > 0; {
		var runs []event.Position
		for len(runs) < len(rest) && isSameFiring(rest[0], rest[len(runs)]) {
			runs = append(runs, rest[len(runs)].Position)
		}
		plan := run.PlanIn(rest[0])
		cause, _ := owedCause(r.tx.Session, rest[0].ID(), plan)
		r.tx.Emit(event.Pending{Data: trigger.Reevaluate(plan.Trigger, cause, runs...)})
		rest = rest[len(runs):]
	}
	r.again = nil
}

// isSameFiring reports whether two Opened events belong to the same firing. The event a must be the earlier one.
func isSameFiring(a, b event.Event) bool {
	first, second := run.PlanIn(a), b.Data.(*run.Opened)
	return a.Position == b.Position || second.Later && a.At.Equal(b.At) && first.Trigger == second.Trigger && first.Cause == second.Cause &&
		(second.Parts == 0 || b.Position-a.Position <= event.Position(second.Part-first.Part))
}

// isUnused reports whether a run has done nothing yet. Passed filters and steps that were left out do not count.
func isUnused(s *eventstore.Session, state run.State) bool {
	if planOf(s, state).Retried {
		return false
	}
	version, step := configuration.Current(s).Version(state.Definition), state.Step
	for done := state.Done; done != 0 && state.Attempt == 0; {
		finished := s.Event(done).Data.(*run.StepFinished)
		if step, done = step-1, finished.Earlier; !finished.PassedBy && !version.Step(step).Filters {
			return false
		}
	}
	return state.Attempt == 0
}

// owedCause returns the activity that still needs a run after an erasure has cancelled one. That is the run's own activity,
// unless the erasure was of its record or of the run itself. The firing of a count passes to the count's heir.
func owedCause(s *eventstore.Session, runID event.ID, plan *run.Plan) (cause run.Cause, owed bool) {
	switch cause = plan.Cause; {
	case plan.ShownCause() == nil || queue.IsErased(s, runID):
		return cause, false
	case !isOwnErased(s, runID, plan):
		return cause, true
	case !configuration.Current(s).Decider(plan.Trigger, plan.TriggerVersion, runID.Position()).HasCount():
		return cause, false
	}
	taker := counters.Taker(s, cause.Activity.Position(), plan.Trigger)
	if taker == nil || !plan.Once {
		return cause, false
	}
	heir, owed := taker.Heir(counters.Left(s, taker))
	cause.Activity, cause.Record = event.NewID(s.Workspace, heir.At, heir.Activity), heir.Record
	return cause, owed
}

func isOwed(s *eventstore.Session, runID event.ID, plan *run.Plan) bool {
	_, owed := owedCause(s, runID, plan)
	return owed
}

func isOwnErased(s *eventstore.Session, run event.ID, plan *run.Plan) bool {
	return queue.IsErased(s, run) || recordstate.ErasedSince(s, plan.Cause.Record, plan.Cause.Activity.Position())
}

// Eraser stops the runs that hold erased data, within one command.
type Eraser struct {
	recovery
	// Lost lists the cancelled runs that had another cause, and that no new run will replace.
	Lost []event.ID
}

// NewEraser makes an Eraser. The function doomed reports whether a run is about to be erased, and may be nil.
func NewEraser(tx *eventstore.Tx, doomed func(event.ID) bool) *Eraser {
	return &Eraser{recovery: recovery{tx: tx, doomed: doomed}}
}

// Stop cancels those of the given runs that are unfinished. The runs must be in order. It returns the runs that are
// left for another commit. A firing whose runs have done nothing is evaluated again without the erased data.
func (e *Eraser) Stop(runs []event.ID) (rest []event.ID) {
	defer e.reevaluate()
	s := e.tx.Session
	var last event.Event
	for i, run := range runs {
		if i%admitAtOnce == 0 {
			for _, next := range runs[i:min(i+admitAtOnce, len(runs))] {
				queue.Prefetch(s, next)
				queue.PrefetchErased(s, next)
				s.PrefetchEvent(next.Position())
			}
		}
		opening := s.Event(run.Position())
		if i > 0 && e.tx.IsFull() && !isSameFiring(last, opening) {
			return runs[i:]
		}
		if state, unfinished := queue.Get(s, run); unfinished {
			e.cancel(state, opening)
		}
		last = opening
	}
	return nil
}

func (e *Eraser) cancel(state run.State, opening event.Event) {
	s, plan := e.tx.Session, planOf(e.tx.Session, state)
	cancelled := state.Finish(run.Cancelled, reason.DataErased, run.Result{})
	unused := isUnused(s, state) && plan.ShownCause() != nil
	cancelled.Data.(*run.Finished).Unused = unused
	if owed := isOwed(s, state.Run, plan); unused && owed {
		e.again = append(e.again, opening)
	} else if owed || !isOwnErased(s, state.Run, plan) {
		e.Lost = append(e.Lost, state.Run)
	}
	e.end(state, cancelled)
	admitWaiting(e.tx, plan, state)
}

// Regather removes the erased inputs from the list that a run has gathered. A run that has started meanwhile is left
// for the erasure's next pass.
func (e *Eraser) Regather(run event.ID) {
	state, unfinished := queue.Get(e.tx.Session, run)
	if !unfinished || state.Started() {
		return
	}
	if members := e.listed(state); slices.ContainsFunc(members, func(m WindowMember) bool { return m.obstacle == "" }) {
		e.gather(state, members)
	} else {
		e.cancel(state, e.tx.Event(run.Position()))
	}
	e.reevaluate()
}

// EraseRun begins the task that erases a run's data. It cancels the run, unless the order lets the run finish first.
func EraseRun(tx *eventstore.Tx, order task.Erasure) (taskID event.ID) {
	if !order.AtEnd {
		MarkErased(tx, order.Run)
	}
	return tx.Emit(task.Queue(order)).ID()
}

// MarkErased cancels a run if it is unfinished, and records that the run's data is to be erased.
func MarkErased(tx *eventstore.Tx, runID event.ID) {
	Cancel(tx, runID, reason.DataErased)
	plan := run.PlanIn(tx.Event(runID.Position()))
	tx.Emit(event.Pending{Data: &run.Erased{Run: runID, Workflow: plan.Workflow, Trigger: plan.Trigger, Member: plan.Member}})
	tx.RaiseEpoch()
}
