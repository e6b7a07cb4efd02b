package evaluator

import (
	"cmp"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/lookup"
	"github.com/onset-engine/onset/projections/recordstate"
)

// evaluation is the evaluation of one activity by one trigger.
type evaluation struct {
	basis    event.Position // the position of the event that called for the evaluation
	activity record.Activity
	request  *trigger.EvaluationRequested // nil for a live evaluation
	redo     *redo                        // nil unless the evaluation makes up for an earlier one
	watcher  trigger.Watcher
	asOf     event.Position // the position at which lookups read records
	now      time.Time
	skip     reason.Code // why the rules are not evaluated at all
	follower *follower   // nil unless a write concerns the record's timer or its earlier runs
	timing   timing
	counting counting

	cause    run.Cause
	decision trigger.Decision
	// outdated says that the recheck would skip the runs of a replay or a sweep. They are then not opened, so that the
	// task does not count them.
	outdated bool
	firing   runops.Firing
	size     size
}

// liveEvaluation makes the first evaluation of an activity. It depends only on the log, because it uses the records
// and the time as they were at the activity, or at the end of its transaction.
func liveEvaluation(a record.Activity, w trigger.Watcher, asOf event.Position) *evaluation {
	return &evaluation{basis: a.Position, activity: a, watcher: w, asOf: asOf, now: a.At}
}

// requestedEvaluation makes the evaluation for a request, and checks whether the trigger still accepts the activity.
func requestedEvaluation(s *eventstore.Session, c *catalog.Catalog, e event.Event, a record.Activity) *evaluation {
	request := e.Data.(*trigger.EvaluationRequested)
	eval := &evaluation{basis: e.Position, activity: a, request: request, asOf: lookup.Now, now: s.Now}
	eval.timing.Due, eval.timing.Date = request.Slot, request.Date
	var err error
	if request.Origin == run.Reevaluation {
		err = eval.repeat(s, c)
	} else {
		eval.watcher, err = c.Watcher(request.Trigger)
	}
	if request.Origin == run.Replay && request.Redo != nil {
		eval.redo = &redo{runs: s.Events(request.Redo), skippedOnly: true}
		eval.redo.once = run.PlanIn(eval.redo.runs[0]).Once
	}
	switch w := eval.watcher; {
	case err != nil:
		eval.skip = reason.TriggerIsDeleted
	case !w.Enabled && !request.Replay && eval.redo == nil:
		eval.skip = reason.TriggerIsDisabled
	case a.Payload == nil, eval.redo != nil && recordstate.Get(s, a.Record).State == record.Tombstone:
		eval.skip = reason.DataErased
	case !request.Slot.IsZero() && a.Of() == w.RecordType:
		eval.atDueTime(s)
	case w.Mismatch(a) != "":
		eval.skip = w.Mismatch(a)
	case !w.CanEvaluate(a):
		eval.skip = reason.DataErased
	case !w.Fires(a):
		eval.skip = reason.NotSelected
	case w.IsTimed() && eval.redo == nil:
		eval.findDueTime(s, e)
	}
	return eval
}

// evaluate applies the trigger's rules. It may be called again once its lookups have been loaded.
func (eval *evaluation) evaluate(c *catalog.Catalog, s *eventstore.Session, snapshot *lookup.Reader, hasher event.Hasher) {
	lookupsAsOf := func(position event.Position) *record.Lookups {
		return &record.Lookups{Snapshot: snapshot.AsOf(position), Hasher: hasher, Types: c.RecordTypes}
	}
	if f := eval.follower; f != nil {
		if f.testCancel(eval, lookupsAsOf(eval.asOf)); f.only {
			eval.size = size{runs: 1}
			return
		}
	}
	lookups, cause, rec, skip := lookupsAsOf(eval.asOf), run.CauseOf(eval.activity, run.Live), eval.activity.After(), eval.skip
	if cause.Slot, cause.Date = eval.timing.Due, eval.timing.Date; !cause.Date.IsZero() {
		cause.Kind = "date"
	}
	if eval.request != nil {
		cause.Origin, cause.Replay, cause.Task = eval.request.Origin, eval.request.Replay, eval.request.Task
		if eval.activity.Change != record.Deleted && (eval.redo == nil || !eval.redo.ownRecord) {
			rec = lookups.Record(eval.activity.Record)
		}
	}
	if rec == nil {
		skip = cmp.Or(skip, reason.RecordIsDeleted)
	}
	if skip == "" && eval.request != nil && eval.request.Standby != nil && eval.failsRecheck(snapshot) {
		skip = reason.ConditionsOutdated
	}
	if skip == "" && eval.isCancelled(s, lookupsAsOf) {
		skip = reason.CancelIfHeld
	}
	if eval.cause, eval.size = cause, (size{runs: 1}); skip != "" || eval.timing.step != nil {
		eval.decision, eval.firing = trigger.Decision{Outcome: run.OutcomeSkipped, Reason: skip}, runops.Firing{}
		if eval.watcher.Trigger != nil {
			eval.firing.Plan = eval.watcher.Trigger.Plan(cause)
		} else {
			eval.firing.Plan = run.Plan{Workflow: c.WorkflowOf(eval.request.Trigger), Trigger: eval.request.Trigger, Cause: cause}
		}
		return
	}
	evaluate, ev := eval.watcher.Evaluate, trigger.Evaluation{Activity: eval.activity, Record: rec, Due: eval.timing.Due, Now: eval.now, Lookups: lookups}
	if eval.timing.then != 0 {
		ev.Then = snapshot.AsOf(eval.timing.then).Record(eval.activity.Record)
	}
	if eval.request != nil && (eval.request.Bulk || eval.request.Origin == run.Sweep) {
		evaluate = eval.watcher.EvaluateThenAndNow
	}
	eval.decision = catalog.ForSetups(c, eval.watcher.Trigger, eval.activity.Member(), evaluate(ev))
	eval.outdated = (cause.Origin == run.Replay || cause.Origin == run.Sweep) && eval.failsRecheck(snapshot)
	eval.plan(c)
	if lookups.Asked != nil || eval.request != nil {
		eval.firing.Snapshot = min(eval.asOf, s.Position)
	}
}

// failsRecheck reports whether a run of the activity would be skipped if it started now.
func (eval *evaluation) failsRecheck(snapshot *lookup.Reader) bool {
	return eval.watcher.Rechecks(eval.activity) && !eval.watcher.StillHolds(snapshot.AsOf(lookup.Now).Record(eval.activity.Record))
}

// plan works out the runs that the decision starts.
func (eval *evaluation) plan(c *catalog.Catalog) {
	if eval.redo != nil && eval.decision.Counter.IsZero() {
		eval.decision = eval.redo.narrow(eval.decision)
	}
	plan := eval.watcher.Plan(eval.activity, eval.cause, eval.decision)
	plan.Once, plan.Forced = eval.isOnce(), eval.isForced()
	eval.firing = runops.Firing{Runs: eval.decision.Runs, Copies: eval.decision.Read, Snapshot: eval.firing.Snapshot}
	eval.firing.Plan, eval.firing.Skip = c.Start(plan)
	if workflow := c.Workflows[plan.Workflow]; workflow != nil {
		eval.firing.Holding = workflow.Holding
	}
	eval.size = size{runs: max(len(eval.decision.Runs), 1)}
	for _, run := range eval.decision.Runs {
		eval.size.bytes += len(run.Input)
	}
}

// isOnce reports whether the runs are the activity's own runs, and not a repeat that someone asked for.
func (eval *evaluation) isOnce() bool {
	if eval.redo != nil {
		return eval.redo.once
	}
	return eval.request == nil || !eval.request.Replay || eval.request.Once
}

func (eval *evaluation) isForced() bool {
	return eval.request != nil && eval.request.Force || eval.redo != nil && eval.redo.forced
}
