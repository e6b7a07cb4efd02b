package evaluator

import (
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/timer"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/recordstate"
	"github.com/onset-engine/onset/projections/timeline"
	"github.com/onset-engine/onset/projections/timerstate"
)

// timing is the part of an evaluation that belongs to a trigger with timers.
type timing struct {
	timer.Occurrence
	then event.Position // where the log stood at the due time, for a bulk replay or a sweep
	step *timer.Step    // set if a replay finds that the time has not come, or that the date is unreadable
}

// atDueTime sets up the evaluation of a firing whose due time is known. A timer's own firing uses the records and the time
// as they were then, so it does not depend on how late it is.
func (eval *evaluation) atDueTime(s *eventstore.Session) {
	due, rec := eval.timing.Due, recordstate.Get(s, eval.activity.Record)
	switch origin := eval.request.Origin; {
	case rec.State == record.Tombstone:
		eval.skip = reason.DataErased
	case origin == run.Timer:
		if eval.now = due; eval.watcher.LooksUp() || rec.Position != eval.activity.Position && !rec.At.Before(due) {
			eval.asOf = max(s.Before(due), recordstate.Horizon(s, eval.activity))
		}
	case (eval.request.Bulk || origin == run.Sweep) && !rec.At.Before(due):
		eval.timing.then = s.Before(due)
	case eval.request.Bulk || origin == run.Sweep:
		eval.timing.then = rec.Position
	}
}

// findDueTime works out when a replayed activity's timer was due, or will be.
func (eval *evaluation) findDueTime(s *eventstore.Session, request event.Event) {
	rule, a := eval.watcher.Timers, eval.activity
	step := timer.Step{Anchor: a.ID(), From: a.At, Due: times.RoundUp(a.At.Add(rule.For))}
	if rule.Date != nil {
		version := timerstate.VersionOf(s, rule, recordstate.Get(s, a.Record))
		step = rule.Arm(version, request.At)
		if latest, found, _ := rule.Date.Latest(version, request.At); found {
			step = timer.Step{From: latest.Date, Due: latest.Due}
		}
		eval.timing.Date = step.From
	} else if step.Reason = heldUntil(s, rule, a, min(s.Before(step.Due), request.Position)); step.Reason != "" {
		step.Due = time.Time{}
	}
	if eval.timing.Due, eval.skip = step.Due, step.Reason; step.Error != "" || step.Due.After(request.At) {
		eval.timing.step = &step
	} else if step.Sets() {
		eval.atDueTime(s)
	}
}

// versionsAtOnce bounds the versions of a record that are in memory together.
const versionsAtOnce = 64

// heldUntil returns why a rule's conditions did not hold from an activity through a position, or "" if they did.
func heldUntil(s *eventstore.Session, rule timer.Rule, a record.Activity, through event.Position) reason.Code {
	if through <= a.Position {
		return ""
	}
	later := timeline.Between(s, []event.Key{a.Record}, []event.Position{a.Position}, []event.Position{through})[0]
	for some := range slices.Chunk(later, versionsAtOnce) {
		for _, e := range s.Events(some) {
			switch f, changes := e.Data.(*record.Changed); {
			case changes && f.Change == record.Deleted:
				return reason.RecordIsDeleted
			case !changes || e.Payload == nil:
				return reason.DataErased
			case !rule.Conditions.Hold(record.DataOf(e)):
				return reason.ConditionsOutdated
			}
		}
		s.Release()
	}
	return ""
}

// emitStep sets the timer that a replay has found, or reports its unreadable date.
func (eval *evaluation) emitStep(tx *eventstore.Tx) {
	for _, pending := range (trigger.TimerStep{Step: *eval.timing.step, Record: eval.activity.Record}).Event(eval.watcher.Trigger, eval.watcher.Timers) {
		cause := &pending.Data.(*trigger.ActivityDecided).Cause
		cause.Origin, cause.Replay, cause.Task = eval.cause.Origin, eval.cause.Replay, eval.cause.Task
		tx.Emit(pending)
	}
}

// dateKey identifies the date that the evaluation is for. It is zero for a trigger of another kind.
func (eval *evaluation) dateKey() event.Key {
	if eval.timing.Date.IsZero() {
		return event.Key{}
	}
	return timer.DateKey(eval.activity.Record, eval.request.Trigger, eval.timing.Date)
}

// repeatsDate reports whether the evaluation would start runs for a date that has had them, without being asked to.
func (eval *evaluation) repeatsDate(s *eventstore.Session) bool {
	return !eval.timing.Date.IsZero() && eval.redo == nil && eval.isOnce() && timerstate.DateOutcome(s, eval.dateKey()).Ran()
}
