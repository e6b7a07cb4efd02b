package evaluator

import (
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/counters"
	"github.com/onset-engine/onset/projections/lookup"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/timerstate"
	"github.com/onset-engine/onset/projections/waits"
)

func (b *evalBatch) prefetch(tx *eventstore.Tx) {
	for _, eval := range b.evaluations {
		if eval.firing.Prefetch(tx.Session); eval.concernsWait() {
			waits.Prefetch(tx.Session, eval.waitKey())
		}
		eval.prefetchTimeRules(tx.Session)
	}
}

func (eval *evaluation) prefetchTimeRules(s *eventstore.Session) {
	if eval.follower != nil && eval.follower.step != nil {
		timerstate.Prefetch(s, eval.activity.Record, eval.watcher.Name)
	}
	if !eval.timing.Date.IsZero() {
		timerstate.PrefetchDate(s, eval.dateKey())
	}
	if c := eval.counting; c.added != nil {
		counters.Prefetch(s, c.added.Counter)
	} else if c.reached != nil {
		counters.Prefetch(s, c.reached.Counter)
	}
}

// emit emits the outcome of each evaluation, and wakes the waits that the batch's changes may end.
func (b *evalBatch) emit(tx *eventstore.Tx) {
	runs := b.readUnfinished(tx)
	for _, eval := range b.evaluations {
		if eval.follower != nil {
			eval.follower.emit(tx, eval, runs)
		}
		if (eval.follower == nil || !eval.follower.only) && (eval.redo == nil || !eval.redo.superseded) {
			eval.emit(tx, runs)
		}
		if eval.redo != nil && eval.request.Standby != nil {
			runops.ReevaluateDuplicates(tx, eval.request.Standby.Key)
		}
	}
	if b.mayWake {
		b.wake(tx)
	}
}

func (eval *evaluation) concernsWait() bool {
	return eval.request != nil && eval.request.Origin != run.Timer || eval.decision.Outcome == run.OutcomeRequeued
}

func (eval *evaluation) waitKey() event.Key {
	return trigger.WaitKey(eval.activity.ID(), eval.firing.Plan.Trigger)
}

// emit opens the runs of a decision to execute. For any other decision, or if the unique key is taken, it emits the
// outcome.
func (eval *evaluation) emit(tx *eventstore.Tx, runs unfinishedRuns) {
	var wait trigger.Wait
	if eval.concernsWait() {
		wait, _ = waits.Get(tx.Session, eval.waitKey())
	}
	if eval.request != nil && eval.request.Origin == run.Requeue && !wait.Woken {
		return // a replay or an erasure has ended the wait meanwhile
	}
	if eval.counting.reached != nil {
		tx.Emit(event.Pending{Data: eval.counting.reached})
	}
	decision, fires := eval.outcome(tx.Session, false)
	if fires {
		runs.fire(tx, eval.firing)
		return
	} else if eval.timing.step != nil && eval.decision.Reason == "" {
		eval.emitStep(tx)
		return
	}
	var standby *trigger.Standby
	if decision.Reason == reason.DuplicateKey && (eval.redo == nil || !eval.redo.isPartial()) {
		standby = &trigger.Standby{Key: eval.decision.Unique, Earlier: queue.Unique(tx.Session, eval.decision.Unique).Standby, Once: eval.isOnce()}
	}
	pending := decision.Decided(eval.firing.Plan, eval.firing.Snapshot)
	decided := pending.Data.(*trigger.ActivityDecided)
	if decided.Standby, decided.Count = standby, eval.counting.added; decision.Outcome == run.OutcomeRequeued {
		decided.Waiting = wait.Again(eval.activity, decision, eval.watcher.Deadline(eval.activity, eval.timing.Due), eval.sawThrough(), tx.Now)
		decided.Waiting.Force, decided.Waiting.Once = eval.isForced(), decided.Cause.Replay && eval.isOnce()
		if eval.request != nil && !eval.readCurrentData() {
			decided.Waiting.RetryAt = tx.Now
		}
	}
	tx.Emit(pending)
}

// outcome applies the unique key to the decision, and reports whether runs are to be opened. Taken says that the key is
// in use even if the log does not say so.
func (eval *evaluation) outcome(s *eventstore.Session, taken bool) (decision trigger.Decision, fires bool) {
	switch decision = eval.decision; {
	case eval.timing.step != nil && decision.Reason == "":
		if decision.Outcome = run.OutcomeScheduled; !eval.timing.step.Sets() {
			decision.Outcome = run.OutcomeErrored
		}
	case decision.Outcome != run.OutcomeExecuted:
	case eval.repeatsDate(s):
		decision = trigger.Decision{Outcome: run.OutcomeSkipped, Reason: reason.AlreadyRan}
	case eval.outdated:
		decision = trigger.Decision{Outcome: run.OutcomeSkipped, Reason: reason.ConditionsOutdated}
	case eval.isDuplicate(s), taken && !eval.isForced():
		decision = trigger.Decision{Outcome: run.OutcomeSkipped, Reason: reason.DuplicateKey}
	case len(decision.Runs) == 0:
		decision.Reason = reason.EmptyFanOut
	default:
		fires = true
	}
	return decision, fires
}

// readCurrentData reports whether the rules read current data. If they read older data, the change that ends the wait
// may already have happened, so the wait is evaluated again at once.
func (eval *evaluation) readCurrentData() bool { return eval.asOf == lookup.Now }

func (eval *evaluation) isDuplicate(s *eventstore.Session) bool {
	switch {
	case eval.isForced():
		return false
	case eval.redo != nil && eval.redo.isPartial():
		return queue.IsTakenByAnother(s, eval.decision.Unique, eval.activity.ID())
	}
	return queue.IsTaken(s, eval.decision.Unique)
}

// sawThrough returns the position up to which the evaluation has taken every change into account.
func (eval *evaluation) sawThrough() event.Position {
	if eval.request == nil {
		return eval.asOf
	}
	return eval.basis
}
