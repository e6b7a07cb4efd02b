package trigger

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/rules"
)

// Check is one test on the way from an activity to a run.
type Check struct {
	Name       string               `json:"check"`
	Passed     bool                 `json:"passed"`
	Reason     reason.Code          `json:"reason,omitzero"`
	Detail     string               `json:"detail,omitzero"`
	Expression string               `json:"expression,omitzero"`
	Values     map[string]data.JSON `json:"values,omitempty" doc:"The fields that the expression names"`
	Lookups    []record.Lookup      `json:"lookups,omitempty"`
	Conditions []rules.Reading      `json:"conditions,omitempty"`
}

// Passes returns a check. The check has the reason only if it did not pass.
func Passes(name string, passed bool, reason reason.Code, format string, args ...any) Check {
	if passed {
		reason = ""
	}
	return Check{Name: name, Passed: passed, Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

// changes lists the kinds of change that the trigger watches, for a sentence.
func (t *ActivityKind) changes() string {
	words := make([]string, len(t.On))
	for i, change := range t.On {
		words[i] = string(change)
	}
	return strings.Join(words, " or ")
}

// Selection returns the checks that select an activity, up to the first check that fails.
func (w Watcher) Selection(a record.Activity) []Check {
	t, mismatch := w.ActivityKind, w.Mismatch(a)
	checks := []Check{
		Passes("connection", mismatch != reason.OtherConnection, mismatch, "the trigger watches the connection %s, and the activity is in %s", t.Connection, a.Connection),
		Passes("type", mismatch != reason.OtherType, mismatch, "the trigger watches the type %s, and the activity is of the type %s", t.Type, a.RecordType),
		Passes("on", mismatch != reason.OtherChange, mismatch, "the trigger fires when a record is %s, and this one was %s", t.changes(), a.Change),
		Passes("apply_from", mismatch != reason.BeforeApplyFrom, mismatch, "the trigger's apply_from is %s, and the activity is dated %s",
			t.ApplyFrom.Format(time.RFC3339Nano), a.When().Format(time.RFC3339Nano)),
	}
	if t.date != nil {
		checks = checks[:2]
	} else if t.conditions != nil {
		when := Passes("when", t.Fires(a), reason.NotSelected, "the change must make a condition newly true, and with match all leave every one true")
		if t.duration() > 0 {
			when.Detail = "the change must make the conditions true, and only one that finds them false starts the clock"
		}
		when.Conditions = t.conditions.Read(a.Compared(), a.After())
		if i := slices.IndexFunc(when.Conditions, func(r rules.Reading) bool { return r.Mismatch != "" && !r.Holds }); i >= 0 && !when.Passed {
			when.Detail += "; " + when.Conditions[i].Mismatch
		}
		checks = append(checks, when)
	}
	if failed := slices.IndexFunc(checks, func(c Check) bool { return !c.Passed }); failed >= 0 {
		return checks[:failed+1]
	}
	return checks
}

func (ev Evaluation) trace(name string, e *rules.Expression, scope *rules.Scope, asked int, passed bool, err error) {
	if ev.Trace == nil {
		return
	}
	check := Check{Name: name, Passed: passed, Expression: e.Source, Values: e.Inputs(scope)}
	check.Lookups = slices.DeleteFunc(slices.Clone(ev.Lookups.Asked[asked:]), func(l record.Lookup) bool { return l.Of == "" })
	if err != nil {
		check.Detail = err.Error()
	}
	ev.Trace(check)
}

// meets tests conditions on a record as it stands.
func (ev Evaluation) meets(conditions *rules.Conditions, record data.JSON) bool {
	check := Passes("when", conditions.Hold(record), reason.ConditionsNotMet, "the conditions must hold when the time comes")
	if ev.Trace != nil {
		check.Conditions = conditions.Read(nil, record)
		ev.Trace(check)
	}
	return check.Passed
}
