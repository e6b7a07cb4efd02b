package runops

import (
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/queue"
)

// Record appends a run's next event. If the event ends the run, Record also frees the run's concurrency slot, and
// frees its unique key if the run was skipped.
func Record(tx *eventstore.Tx, state run.State, pending event.Pending) event.Event {
	if _, ends := pending.Data.(*run.Finished); !ends || !state.Guarded {
		return tx.Emit(pending)
	}
	e := end(tx, state, pending)
	admitWaiting(tx, planOf(tx.Session, state), state)
	return e
}

// end is like Record for an event that ends a run, but leaves it to the caller to admit the runs that wait behind it.
func end(tx *eventstore.Tx, state run.State, pending event.Pending) event.Event {
	r := recovery{tx: tx}
	defer r.reevaluate()
	return r.end(state, pending)
}

// end ends a run. A run can stand for other firings: the earlier ones in its debounce window, and the duplicates of
// its unique key. They must not be lost because this run's record was erased, fails the recheck or meets cancel_if. So in those cases
// the window and the unique keys pass to one of them.
func (r *recovery) end(state run.State, pending event.Pending) event.Event {
	tx, f, plan := r.tx, pending.Data.(*run.Finished), planOf(r.tx.Session, state)
	neverRan := state.Hold != "" && !plan.Retried && (f.Status == run.Skipped || f.Reason == reason.TriggerFailed)
	if f.Status == run.Skipped || f.Unused || neverRan {
		f.Frees = uniqueKeys(tx.Session, plan, state)
	}
	if f.Unused || !state.Started() && (state.Hold != "" || f.Reason == reason.ConditionsOutdated) {
		f.Shown, f.Held = plan.ShownCause(), plan.Cause.IsCall() && state.Hold != ""
	}
	if state.Queue == workflow.TimerQueue && state.Hold == "" {
		stopWatching(tx, state)
	}
	open := openWindow(tx.Session, plan, state)
	if plan.Flow != nil && f.Gates == nil {
		f.Gates = plan.Flow.Leave(state, queue.Gates(tx.Session))
	}
	e := tx.Emit(pending)
	if state.Entered != 0 && (f.Reason == reason.ConditionsOutdated || (f.Reason == reason.DataErased || f.Reason == reason.CancelIfHeld) && isUnused(tx.Session, state)) {
		r.handOver(state, plan, open)
	} else if state.Hold != "" && !plan.Retried && f.Reason != reason.Debounced && (state.HasGathered() || state.Hold == reason.Debounced && plan.Flow.Gathers()) {
		r.dropList(state, f.Reason)
	}
	if f.Frees != nil && f.Reason != reason.Debounced && isUnused(tx.Session, state) {
		ReevaluateDuplicates(tx, f.Frees...)
	}
	return e
}

// uniqueKeys returns a run's unique keys: its own key, or all the keys that it has gathered.
func uniqueKeys(s *eventstore.Session, plan *run.Plan, state run.State) []event.Key {
	if state.HasGathered() {
		return s.Event(state.Input).Data.(*run.Gathered).Unique
	} else if plan.Unique.IsZero() {
		return nil
	}
	return []event.Key{plan.Unique}
}

// ReevaluateDuplicates requests a new evaluation of the latest duplicate of each unique key that no run holds.
func ReevaluateDuplicates(tx *eventstore.Tx, keys ...event.Key) {
	queue.PrefetchUnique(tx.Session, keys...)
	for _, key := range keys {
		if k := queue.Unique(tx.Session, key); k.Runs == 0 && k.Standby != 0 {
			duplicate := tx.Event(k.Standby).Data.(*trigger.ActivityDecided)
			request := trigger.Reevaluate(duplicate.Trigger, duplicate.Cause, k.Standby)
			request.Standby = duplicate.Standby
			tx.Emit(event.Pending{Data: request})
		}
	}
}

// Prefetch asks for the rows and events that Record will read for the runs.
func Prefetch(s *eventstore.Session, runs []event.ID) {
	for _, run := range runs {
		queue.Prefetch(s, run)
	}
	queue.Then(s, func() {
		for _, run := range runs {
			state, _ := queue.Get(s, run)
			if queue.PrefetchCounts(s, &state); state.Guarded {
				s.PrefetchEvent(state.Plan)
			}
		}
	})
}

// Cancel stops a run, and reports whether it was unfinished.
func Cancel(tx *eventstore.Tx, runID event.ID, reason reason.Code) bool {
	return CancelFor(tx, event.ID{}, runID, reason)
}

// CancelFor is like Cancel, on behalf of a task.
func CancelFor(tx *eventstore.Tx, task, runID event.ID, reason reason.Code) bool {
	return cancel(tx, runID, reason, task, event.ID{})
}

// CancelAfter is like Cancel, for an activity that has made the trigger's cancel_if true.
func CancelAfter(tx *eventstore.Tx, activity, runID event.ID) bool {
	return cancel(tx, runID, reason.CancelIfHeld, event.ID{}, activity)
}

func cancel(tx *eventstore.Tx, runID event.ID, why reason.Code, task, activity event.ID) bool {
	state, unfinished := queue.Get(tx.Session, runID)
	if unfinished {
		cancelled := state.Finish(run.Cancelled, why, run.Result{})
		f := cancelled.Data.(*run.Finished)
		if f.Task, f.By = task, activity; why == reason.CancelIfHeld && planOf(tx.Session, state).ShownCause() != nil {
			f.Record = state.Record
		}
		Record(tx, state, cancelled)
	}
	return unfinished
}
