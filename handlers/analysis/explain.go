// Package analysis answers why a trigger fired, and what it would do: explanations, timelines,
// backtests, trials and the overview.
package analysis

import (
	"cmp"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/calls"
	"github.com/onset-engine/onset/handlers/evaluator"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/lookup"
	"github.com/onset-engine/onset/projections/recordstate"
	"github.com/onset-engine/onset/projections/runview"
	"github.com/onset-engine/onset/projections/timeline"
)

// Explanation says why a trigger did or did not fire on an activity.
type Explanation struct {
	Activity       event.ID         `json:"activity,omitzero" doc:"The activity that is explained"`
	Fired          bool             `json:"fired"`
	Reason         string           `json:"reason" doc:"executed, another timeline status, or the code of what stopped it"`
	TriggerVersion int              `json:"trigger_version"`
	Checks         []trigger.Check  `json:"checks" doc:"In order, up to the first that stopped it"`
	Entries        []timeline.Entry `json:"entries" doc:"All that the trigger stored for the activity, replays too, oldest first"`
	Runs           []event.ID       `json:"runs,omitempty" doc:"For a call: its own runs"`
	Replay         event.ID         `json:"replay,omitzero" doc:"For a call: the run of its latest replay or rerun"`
	Held           bool             `json:"-"` // the explained entry is a hold
}

// Explain explains a trigger's decision from the log, as of the activity or of its latest requeue or sweep. Replays do
// not change the answer, but they are listed in its entries. The id may also be that of a run of a call.
func Explain(c *call.Call, activity event.ID, trigger string) (Explanation, error) {
	return ExplainEntry(c, activity, trigger, 0)
}

// ExplainEntry is like Explain, but explains the timeline entry at a position, and ignores what came after that entry.
// Position zero means the latest entry.
func ExplainEntry(c *call.Call, activity event.ID, trigger string, entry event.Position) (Explanation, error) {
	return call.Query(c, func(s *eventstore.Session) (Explanation, error) {
		if first, isCall := calls.FirstRun(s, activity); isCall {
			return explainCall(s, first, trigger)
		} else if trigger == "" {
			return Explanation{}, refusal.Field("trigger", "is required: add ?trigger=NAME")
		}
		a, err := recordstate.Activity(s, activity)
		if err != nil {
			return Explanation{}, err
		}
		x := explainer{s: s, call: c, activity: a, trigger: trigger, through: cmp.Or(entry, s.Position)}
		return x.explain()
	}, timeline.Projection.Name(), runview.Projection.Name())
}

type explainer struct {
	Explanation
	s        *eventstore.Session
	call     *call.Call
	activity record.Activity
	trigger  string
	through  event.Position
	held     *timeline.Entry // the latest hold, if there was one
}

func (x *explainer) explain() (Explanation, error) {
	evaluated, last := x.stored()
	explained, err := x.explainDecision(evaluated, last)
	explained.Checks = slices.Concat(x.cancelledEarlierRuns(), explained.Checks, x.cancelledLater(last))
	return explained, err
}

func (x *explainer) explainDecision(evaluated event.Event, last *timeline.Entry) (Explanation, error) {
	at := max(x.activity.Position, evaluated.Position)
	if x.Activity = x.activity.ID(); evaluated.Data == nil && last != nil {
		return x.explainTimer(*last), nil
	}
	t := configuration.Of(x.s, at, event.TriggerSubject(x.trigger)).Triggers[x.trigger]
	if t == nil && evaluated.Data == nil {
		if _, err := configuration.Of(x.s, x.s.Position, event.TriggerSubject(x.trigger)).Trigger(x.trigger); err != nil && x.Entries == nil {
			return Explanation{}, err
		}
		x.check("trigger", false, reason.TriggerMadeLater, "the trigger did not exist when the activity was stored; "+x.replayProspect())
		return x.Explanation, nil
	}
	if version, _, _ := trigger.DecidedBy(evaluated.Data); version != 0 {
		t = cmp.Or(t.AtVersion(version), t)
	}
	if t != nil {
		x.TriggerVersion = t.Version
		x.retrace(t, evaluated)
	}
	if last != nil {
		x.conclude(*last)
	}
	return x.Explanation, nil
}

// replayProspect says whether a replay of the activity would be accepted.
func (x *explainer) replayProspect() string {
	if refused := replayRefusal(x.call, x.s, x.activity.ID(), x.trigger); refused != nil {
		return "a replay would be refused: " + refused.Error()
	}
	return "a replay can still fire it"
}

// stored reads the timeline entries. It returns the last evaluation and the last entry, leaving out replays. If a
// fan-out still has a run, the entry of a skipped run does not count as the last.
func (x *explainer) stored() (evaluated event.Event, last *timeline.Entry) {
	var positions []event.Position
	for _, d := range timeline.Decisions(x.s, x.activity.Position-1, x.activity.Position, x.trigger) {
		positions = append(positions, d.Position)
	}
	x.Entries, _ = timeline.EntriesAt(x.s, positions)
	var kept *timeline.Entry
	runs := 0
	for _, entry := range x.Entries {
		e := x.s.Event(entry.Position)
		if entry.Label != nil || entry.Position > x.through {
			continue
		} else if entry.Status == run.OutcomeHeld {
			x.held = &entry
		}
		if _, _, evaluates := trigger.DecidedBy(e.Data); evaluates {
			evaluated = e
		}
		if last, runs = &entry, runs+trigger.RunsAdded(e.Data); entry.Status != run.OutcomeSkipped {
			kept = last
		}
	}
	if runs > 0 && (last.Reason == nil || *last.Reason != string(reason.Debounced)) {
		return evaluated, kept
	}
	return evaluated, last
}

// retrace repeats the trigger's checks with the data as it was at the time.
func (x *explainer) retrace(t *trigger.Trigger, evaluated event.Event) {
	a := x.activity
	w, err := t.Watcher()
	if !x.check("kind", err == nil, "other_kind", "the trigger must watch records") ||
		evaluated.Data == nil && !x.check("enabled", t.Enabled, reason.TriggerIsDisabled, "the trigger must be enabled when the activity is stored") ||
		w.Timers.Date == nil && !x.check("triggers", !a.Silent, reason.SilentWrite, "a write with ?triggers=off fires nothing, short of a replay with include_silent") {
		return
	}
	if entry, _ := trigger.EntryOf(evaluated.Data); entry.Cause != nil && !entry.Cause.Slot.IsZero() && a.Payload != nil {
		x.check("timer", true, "", "its time came at "+shownTime(entry.Cause.Slot))
		x.reevaluate(w, evaluated)
		return
	} else if w.Mismatch(a) == "" && !w.CanEvaluate(a) {
		x.check("data", false, reason.DataErased, "the values that the rules saw were erased, or have expired")
		return
	}
	if !x.add(w.Selection(a)...) {
		return
	}
	if evaluated.Data == nil {
		behind := x.s.Reached(evaluator.Name) < max(a.Position, recordstate.Committed(x.s, a.Paged)) ||
			slices.ContainsFunc(x.Entries, func(e timeline.Entry) bool { return e.Label == nil && e.Position > x.through })
		if x.check("evaluated", !behind, reason.NotYetEvaluated, "the evaluator has not reached the activity yet") && w.Timers.Date != nil {
			x.withoutTimer(w)
		}
		return
	}
	x.reevaluate(w, evaluated)
}

func (x *explainer) reevaluate(w trigger.Watcher, evaluated event.Event) {
	entry, _ := trigger.EntryOf(evaluated.Data)
	_, snapshot, _ := trigger.DecidedBy(evaluated.Data)
	lookups := &record.Lookups{Snapshot: lookup.In(x.s).AsOf(cmp.Or(snapshot, evaluated.Position)), Hasher: x.call.Hasher(), Types: configuration.Types(x.s, evaluated.Position)}
	evaluation, evaluate := trigger.Evaluation{Activity: x.activity, Record: x.activity.After(), Now: x.activity.At, Lookups: lookups}, w.Evaluate
	if entry.Cause.Origin != run.Live && snapshot != x.activity.Position {
		if evaluation.Now = evaluated.At; x.activity.Change != record.Deleted {
			evaluation.Record = lookups.Record(x.activity.Record)
		}
	}
	if evaluation.Due = entry.Cause.Slot; entry.Cause.Origin == run.Timer {
		evaluation.Now = entry.Cause.Slot
	}
	if entry.Cause.Origin == run.Sweep {
		evaluate = w.EvaluateThenAndNow
	}
	if evaluation.Trace = func(check trigger.Check) { x.add(x.withLateRecords(check, cmp.Or(snapshot, evaluated.Position))) }; evaluation.Record != nil {
		evaluate(evaluation)
	}
}

// withLateRecords notes in a check which lookups missed a record that was stored later, and which read a record that
// has since been erased.
func (x *explainer) withLateRecords(check trigger.Check, asOf event.Position) trigger.Check {
	for i, lookup := range check.Lookups {
		keys := []event.Key{lookup.Key}
		for _, pair := range recordstate.Linked(x.s, keys) {
			keys = append(keys, pair.Owner)
		}
		for _, key := range keys {
			recordstate.Prefetch(x.s, key)
		}
		var first event.Position
		for _, key := range keys {
			if r := recordstate.Get(x.s, key); r.State == record.Live && r.Created > asOf && (key != lookup.Key || lookup.Found == nil) {
				first = min(cmp.Or(first, r.Created), r.Created)
			}
		}
		if r := recordstate.Get(x.s, lookup.Key); r.State == record.Tombstone && r.Position > asOf {
			check.Detail = cmp.Or(check.Detail, lookup.Of+" has been erased since, so what the lookup found then cannot be shown")
		}
		if first != 0 {
			check.Lookups[i].CameAt = x.s.Event(first).At
			check.Detail = cmp.Or(check.Detail, "a record that it looked for ("+lookup.Of+") was stored later; requeue_if makes a trigger wait for one")
		}
	}
	return check
}

// conclude sets the result from the stored entry, which overrides the repeated checks.
func (x *explainer) conclude(last timeline.Entry) {
	x.Fired, x.Reason = last.Status == run.OutcomeExecuted && len(last.Runs) > 0, string(last.Status)
	x.Held = last.Status == run.OutcomeHeld
	stopped := len(x.Checks) > 0 && !x.Checks[len(x.Checks)-1].Passed
	switch {
	case last.Status == run.OutcomeCounted:
		x.Checks = append(slices.DeleteFunc(x.Checks, func(c trigger.Check) bool { return c.Name == "unique_key" || c.Name == "input" }), x.countCheck(last))
	case stopped && last.Reason != nil && *last.Reason == string(reason.ConditionsNotMet):
		x.Reason = *last.Reason
	case x.Fired && x.held != nil:
		x.Checks = append(x.Checks, trigger.Passes("start", true, "", "the run was held first, for the reason %s, and was released at %s", *x.held.Reason, last.At.UTC().Format(time.RFC3339)))
	case x.Fired:
		x.Checks = append(x.Checks, trigger.Passes("start", true, "", "nothing kept the run from starting"))
	case slices.Contains([]run.Outcome{run.OutcomeExecuted, run.OutcomeSkipped, run.OutcomeHeld}, last.Status):
		x.check("start", false, reason.Code(*last.Reason), cmp.Or(last.Message, "the run was "+string(last.Status)))
	}
}

func (x *explainer) check(name string, passed bool, reason reason.Code, detail string) bool {
	return x.add(trigger.Passes(name, passed, reason, "%s", detail))
}

func (x *explainer) add(checks ...trigger.Check) bool {
	x.Checks = append(x.Checks, checks...)
	last := checks[len(checks)-1]
	if !last.Passed {
		x.Reason = string(last.Reason)
	}
	return last.Passed
}
