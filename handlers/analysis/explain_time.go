package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/evaluator"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/counters"
	"github.com/onset-engine/onset/projections/runview"
	"github.com/onset-engine/onset/projections/timeline"
	"github.com/onset-engine/onset/projections/timerstate"
)

func shownTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// explainTimer explains an activity whose timer has not fired: it is still to come, was moved, or was called off.
func (x *explainer) explainTimer(last timeline.Entry) Explanation {
	x.TriggerVersion = last.TriggerVersion
	current, _ := timerstate.Get(x.s, x.activity.Record, x.trigger)
	switch was := ""; {
	case last.Status == run.OutcomeErrored:
		x.check("date", false, reason.Code(last.Status), *cmp.Or(last.Reason, new("the date could not be read")))
	case last.Status == run.OutcomeScheduled && (current.Anchor == x.Activity || x.through < x.s.Position):
		x.check("timer", false, reason.Code(last.Status), "it is due at "+shownTime(last.Until))
	case last.Status == run.OutcomeScheduled && current.Anchor.IsZero() && x.s.Reached(evaluator.Name) < x.s.Position && !last.Until.After(x.s.Now):
		x.check("timer", false, reason.NotYetEvaluated, "it was due at "+shownTime(last.Until)+", and the evaluator has not reached it yet")
	case last.Status == run.OutcomeScheduled:
		x.check("timer", false, reason.DateMoved, "it was due at "+shownTime(last.Until)+", but a later write changed the date; that write's entry says what became of it")
	case last.Was.IsZero():
		x.check("timer", false, reason.Code(*last.Reason), "it would have been due at "+shownTime(last.Due)+". "+last.Message)
	default:
		if !last.By.IsZero() {
			was = " by the activity " + last.By.String()
		}
		x.check("timer", false, reason.Code(*last.Reason), fmt.Sprintf("it was due at %s, and was called off at %s%s. %s", shownTime(last.Was), shownTime(last.At), was, last.Message))
	}
	return x.Explanation
}

// withoutTimer says why a write set no timer of a date trigger.
func (x *explainer) withoutTimer(w trigger.Watcher) {
	switch step, matters := w.Follow(x.activity); {
	case !matters:
		x.check("date", false, reason.DateUnchanged, "the write did not change "+w.Timers.Date.Field+", so the record's timer stayed as it was")
	case step.Reason == reason.DatePassed:
		x.check("date", false, step.Reason, "it would have been due at "+shownTime(step.Due)+", before the write; a replay catches up")
	case step.Reason == reason.DateCleared:
		x.check("date", false, step.Reason, "the record has no date in "+w.Timers.Date.Field)
	default:
		x.check("date", false, cmp.Or(step.Reason, reason.DateUnchanged), "the record had no timer that the write could change")
	}
}

// countCheck says how far a counted activity brought its count, and whether a later activity completed that.
func (x *explainer) countCheck(last timeline.Entry) trigger.Check {
	detail := last.Message
	if taker := counters.Taker(x.s, x.activity.Position, x.trigger); taker != nil && x.through == x.s.Position {
		detail += fmt.Sprintf(" The count was reached later, by the activity %s.", x.s.Event(taker.Activity).ID())
	}
	return trigger.Passes("count", false, reason.Code(run.OutcomeCounted), "%s", detail)
}

// cancelledEarlierRuns returns a check if the activity has ended runs of the trigger through its cancel_if.
func (x *explainer) cancelledEarlierRuns() []trigger.Check {
	t := configuration.Of(x.s, x.activity.Position, event.TriggerSubject(x.trigger)).Triggers[x.trigger]
	if !t.HasCancelIf() || !timeline.HasCancelled(x.s, x.activity, x.trigger) {
		return nil
	}
	check := trigger.Passes("cancel_if", true, "", "it was true of this write, so the trigger cancelled the record's unfinished runs")
	if w, err := t.Watcher(); err == nil {
		check.Expression = w.CancelIf
	}
	return []trigger.Check{check}
}

// runsSearched bounds the runs of one firing among which an explanation looks for a cancellation.
const runsSearched = 1000

// cancelledLater returns a check if cancel_if has ended a run that an entry started.
func (x *explainer) cancelledLater(last *timeline.Entry) []trigger.Check {
	if last == nil || last.Status != run.OutcomeExecuted {
		return nil
	}
	var openings []event.Position
	for _, id := range last.Runs[max(len(last.Runs)-runsSearched, 0):] {
		openings = append(openings, id.Position())
	}
	for _, ref := range runview.In(x.s).Find(x.s.Events(openings)...) {
		if ref.Status != run.Cancelled || ref.Last > x.through {
			continue
		}
		end := x.s.Event(ref.Last)
		if f, ends := end.Data.(*run.Finished); ends && f.Reason == reason.CancelIfHeld {
			write := "a later write"
			if !f.By.IsZero() {
				write = "the activity " + f.By.String()
			}
			return []trigger.Check{trigger.Passes("cancel_if", false, f.Reason, "it was true of %s, so the run %s was cancelled at %s", write, f.Run, shownTime(end.At))}
		}
	}
	return nil
}

// entriesSearched bounds how far back ExplainRecord looks for a trigger's latest entry.
const entriesSearched = 5000

// ExplainRecord explains where a trigger stood with a record at a moment. For a trigger with timers, that is what had last
// happened to the record's timer. For any other trigger, it is the decision on the record's latest activity.
func ExplainRecord(c *call.Call, ref data.Reference, triggerName string, at call.Moment) (Explanation, error) {
	if triggerName == "" {
		return Explanation{}, refusal.Field("trigger", "is required: add ?trigger=NAME")
	} else if err := ref.Check(); err != nil {
		return Explanation{}, err
	}
	return call.Query(c, func(s *eventstore.Session) (Explanation, error) {
		key, through := record.KeyOf(c.Hasher(), ref), at.Last(s)
		var subject event.Position
		if configuration.Of(s, through, event.TriggerSubject(triggerName)).Triggers[triggerName].HasTimers() {
			subject = latestSubject(s, key, triggerName, through)
		}
		for _, latest := range timeline.Activities(s, key, through+1, 1) {
			subject = cmp.Or(subject, latest)
		}
		a, _ := record.ActivityOf(s.Event(subject))
		if a.Changed == nil {
			return Explanation{}, record.ErrUnknown.Because("%s had no activity by then", ref)
		}
		a.Before = record.DataOf(s.Event(a.Prior()))
		x := explainer{s: s, call: c, activity: a, trigger: triggerName, through: through}
		return x.explain()
	}, timeline.Projection.Name(), runview.Projection.Name())
}

// latestSubject returns the write that a trigger's latest entry on a record's timeline belongs to, or zero.
func latestSubject(s *eventstore.Session, key event.Key, triggerName string, through event.Position) event.Position {
	for _, limit := range []int{50, entriesSearched} {
		for _, e := range slices.Backward(s.EventsAt(timeline.ShownBefore(s, []event.Key{key}, through+1, limit))) {
			if entry, shown := trigger.EntryOf(e.Data); shown && entry.Trigger == triggerName && !entry.Cause.Replay {
				return entry.Cause.Activity.Position()
			}
		}
	}
	return 0
}
