package evaluator

import (
	"slices"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/timer"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/lookup"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/recordstate"
)

// follower is what a write means for a record's timer, and for the record's earlier runs.
type follower struct {
	only    bool // the trigger does not evaluate the write otherwise
	step    *timer.Step
	cancels bool
	failure trigger.Decision // set if cancel_if could not be evaluated
}

// followerOf returns nil if a write can concern neither a timer nor an earlier run of a trigger.
func followerOf(write record.Activity, w trigger.Watcher) *follower {
	if w.IsTimed() {
		if step, matters := w.Follow(write); matters {
			return &follower{step: &step}
		}
	}
	if w.CancelIf != "" && write.Prev != 0 {
		return &follower{}
	}
	return nil
}

func (f *follower) testCancel(eval *evaluation, lookups *record.Lookups) {
	if eval.activity.Prev == 0 {
		return // the record's first write has no earlier runs
	}
	var err error
	f.cancels, err = eval.watcher.Cancels(trigger.Evaluation{Activity: eval.activity, Record: eval.activity.After(), Now: eval.now, Lookups: lookups})
	if f.failure = (trigger.Decision{}); err != nil {
		f.failure = trigger.Decision{Outcome: run.OutcomeErrored, Message: err.Error(), Read: lookups.Keys(0)}
	}
}

func (f *follower) concernsRuns() bool { return f != nil && (f.cancels || f.failure.Outcome != "") }

// isCancelled reports whether cancel_if holds of a later version of the record, for a firing that comes after its
// activity. That version's own evaluation found no run to cancel.
func (eval *evaluation) isCancelled(s *eventstore.Session, lookupsAsOf func(event.Position) *record.Lookups) bool {
	r := eval.request
	if r == nil || eval.watcher.CancelIf == "" || r.Origin == run.Replay && !r.Bulk || recordstate.Get(s, r.Record).Position == eval.activity.Position {
		return false
	}
	lookups := lookupsAsOf(lookup.Now)
	return eval.watcher.CancelsSince(trigger.Evaluation{Activity: eval.activity, Record: lookups.Record(r.Record), Now: s.Now, Lookups: lookups})
}

// unfinishedRuns has the runs of each record whose cancel_if a batch has found true, as the batch's commit proceeds.
type unfinishedRuns map[event.Key][]event.ID

func (b *evalBatch) readUnfinished(tx *eventstore.Tx) unfinishedRuns {
	var records []event.Key
	for _, eval := range b.evaluations {
		if eval.follower.concernsRuns() {
			records = append(records, eval.activity.Record)
		}
	}
	if records == nil {
		return nil
	}
	runs := unfinishedRuns{}
	for _, key := range records {
		runs[key] = nil
	}
	for _, state := range queue.OfRecords(tx.Session, event.Distinct(records)) {
		runs[state.Record] = append(runs[state.Record], state.Run)
		queue.PrefetchCounts(tx.Session, &state)
		tx.PrefetchEvent(state.Plan)
	}
	return runs
}

// fire opens a firing's runs, and notes them if a later write of the batch may cancel them.
func (runs unfinishedRuns) fire(tx *eventstore.Tx, f runops.Firing) {
	if earlier, followed := runs[f.Plan.Cause.Record]; followed {
		runs[f.Plan.Cause.Record] = append(earlier, runops.FireAll(tx, f)...)
	} else {
		runops.Fire(tx, f)
	}
}

func (f *follower) emit(tx *eventstore.Tx, eval *evaluation, runs unfinishedRuns) {
	if f.concernsRuns() {
		runs[eval.activity.Record] = f.cancel(tx, eval, runs[eval.activity.Record])
	}
	if f.step != nil {
		runops.FollowWrite(tx, eval.watcher, eval.activity, *f.step)
	}
}

// cancel ends the record's runs, newest first so that none frees a slot for another. A full commit leaves the rest to a
// task. It returns the runs that may still be unfinished.
func (f *follower) cancel(tx *eventstore.Tx, eval *evaluation, runs []event.ID) (left []event.ID) {
	w, write := eval.watcher, eval.activity
	if f.cancels && w.Debounces() {
		tx.Emit(event.Pending{Data: &trigger.FiringsCancelled{Trigger: w.Name, Record: write.Record}})
	}
	for i, id := range slices.Backward(runs) {
		switch state, unfinished := queue.Get(tx.Session, id); {
		case !unfinished:
		case state.Trigger != w.Name || !isEndedBy(write, state, run.PlanIn(tx.Event(state.Plan))):
			left = append(left, id)
		case !f.cancels:
			cause := run.CauseOf(write, run.Timer)
			tx.Emit(f.failure.Decided(w.Trigger.Plan(cause), write.Position))
			return runs
		case len(runs)-i > cancelAtLeast && tx.IsSlow():
			tx.Emit(task.Queue(task.CancelOrder{RunsOrder: task.RunsOrder{RunFilter: task.RunFilter{Trigger: w.Name}, Record: write.Record}, For: reason.CancelIfHeld}))
			return runs
		default:
			runops.CancelAfter(tx, write.ID(), id)
		}
	}
	slices.Reverse(left)
	return left
}

// cancelAtLeast is how many of a record's runs are cancelled even in a slow commit.
const cancelAtLeast = 1000

// isEndedBy reports whether a write that makes cancel_if true ends a run of its record. It does not end a test, the run that
// made the write, a run that someone started after it, or a started run that also serves other records.
func isEndedBy(write record.Activity, state run.State, plan *run.Plan) bool {
	return !state.Test && (write.By == nil || write.By.Run != state.Run) && plan.Cause.Activity.Position() < write.Position &&
		(plan.Cause.Origin != "" || state.Run.Position() < write.Position) && (!state.HasGathered() || !state.Started())
}
