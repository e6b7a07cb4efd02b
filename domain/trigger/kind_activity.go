package trigger

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/count"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/schema"
	"github.com/onset-engine/onset/domain/timer"
	"github.com/onset-engine/onset/domain/times"
)

// ActivityKind fires on changes to the records of one type.
type ActivityKind struct {
	data.RecordType
	On           []record.Change `json:"on,omitzero" doc:"Any of created, updated and deleted; default: the first two"`
	ApplyFrom    time.Time       `json:"apply_from,omitzero" doc:"Activities dated before this time do not fire. Default: when the trigger was created. An edit that omits it keeps its value."`
	When         *rules.When     `json:"when,omitzero"`
	DiscardIf    string          `json:"discard_if,omitzero" doc:"A condition in CEL. If it is true, no run starts."`
	RequeueIf    string          `json:"requeue_if,omitzero" doc:"A condition in CEL. While it is true, the activity waits."`
	RequeueLimit times.Duration  `json:"requeue_limit,omitzero" doc:"Default 24h"`
	Recheck      *bool           `json:"recheck,omitzero" doc:"Whether the conditions must still hold when the run starts; default true"`
	UniqueKey    string          `json:"unique_key,omitzero" doc:"CEL; the trigger fires once for each value"`
	Input        *Input          `json:"input,omitzero"`
	Count        *count.Rule     `json:"count,omitzero" doc:"The trigger fires only once enough activities have come within a time"`
	CancelIf     string          `json:"cancel_if,omitzero" doc:"A condition in CEL. A later change of the record that makes it true cancels the record's unfinished runs."`

	kindDefaults
	conditions       *rules.Conditions
	discard, requeue *rules.Predicate
	cancel           *rules.Predicate
	unique, countKey *rules.Expression
	date             *timer.Date // set if these are the rules of a date trigger
	uses             rules.Uses
}

func (t *ActivityKind) compile() error {
	if t.On == nil {
		t.On = []record.Change{record.Created, record.Updated}
	}
	if len(t.On) == 0 || slices.ContainsFunc(t.On, func(c record.Change) bool { return c != record.Created && c != record.Updated && c != record.Deleted }) {
		return refusal.Field("on", "is a list of one or more of created, updated and deleted")
	}
	var when, discard, requeue, unique error
	t.conditions, when = rules.CompileConditions(t.When)
	t.discard, discard = rules.CompilePredicate(rules.InTrigger, t.DiscardIf)
	t.requeue, requeue = rules.CompilePredicate(rules.InTrigger, t.RequeueIf)
	if t.UniqueKey != "" {
		if t.unique, unique = rules.Compile(rules.InTrigger, t.UniqueKey); unique == nil {
			t.uses.Add(t.unique.Uses)
		}
	}
	t.uses.Add(t.discard.Reads())
	t.uses.Add(t.requeue.Reads())
	return cmp.Or(
		t.Check(), refusal.Within("when", when), refusal.Within("discard_if", discard), refusal.Within("requeue_if", requeue),
		refusal.Within("unique_key", unique), refusal.Within("input", t.Input.compile(rules.InTrigger, &t.uses)),
		t.RequeueLimit.Within("requeue_limit", time.Millisecond, 365*times.Day), t.compileTimeRules(),
	)
}

// compileTimeRules compiles when.for, count and cancel_if.
func (t *ActivityKind) compileTimeRules() (err error) {
	if t.cancel, err = rules.CompilePredicate(rules.InTrigger, t.CancelIf); err != nil {
		return refusal.Within("cancel_if", err)
	}
	if t.Count != nil {
		if t.countKey, err = rules.Compile(rules.InTrigger, cmp.Or(t.Count.Key, "'all'")); err != nil || t.Count.Check() != nil {
			return refusal.Within("count", cmp.Or(t.Count.Check(), refusal.Within("key", err)))
		}
		t.uses.Add(t.countKey.Uses)
	}
	switch {
	case t.When == nil || t.When.For == nil:
		return nil
	case slices.Contains(t.On, record.Deleted):
		return refusal.Field("when.for", "cannot be used with deleted in on, because nothing holds of a deleted record")
	}
	return max(*t.When.For, 1).Within("when.for", timer.Shortest, times.MaxAhead)
}

// duration returns when.for, or zero.
func (t *ActivityKind) duration() time.Duration {
	if t.When == nil || t.When.For == nil {
		return 0
	}
	return time.Duration(*t.When.For)
}

// resolve fills in a missing apply_from. An edit keeps the old value, unless the trigger now watches
// another record type. Then apply_from is now, so that the other type's past does not fire.
func (t *ActivityKind) resolve(previous Settings, _ Environment, now time.Time) error {
	if old, ok := previous.(*ActivityKind); t.ApplyFrom.IsZero() && ok && old.RecordType == t.RecordType {
		t.ApplyFrom = old.ApplyFrom
	} else if t.ApplyFrom.IsZero() {
		t.ApplyFrom = now
	}
	t.ApplyFrom = t.ApplyFrom.UTC()
	return nil
}

// provides assumes that a record type without declared fields can have any field.
func (t *ActivityKind) provides(variable, field string, env Environment) bool {
	if variable == "input" {
		return t.Input.provides(field) || t.Count != nil && field == CountedField
	}
	declared := slices.Collect(maps.Keys(env.Declared(t.RecordType).Fields))
	return len(declared) == 0 || slices.ContainsFunc(declared, func(path string) bool {
		return path == field || strings.HasPrefix(path, field+".")
	})
}

func (t *ActivityKind) outputs() []schema.Output {
	if t.Input.isAuto() {
		return t.withCounted([]schema.Output{{Name: "input_object", Type: data.TypeObject}})
	}
	return t.withCounted(t.Input.outputs())
}

// StillHolds reports whether the conditions are true of the record as it is now.
func (t *ActivityKind) StillHolds(record data.JSON) bool {
	return record != nil && t.conditions.Hold(record)
}

func (t *ActivityKind) watching(*Trigger) *ActivityKind { return t }

// Mismatch checks the connection, the type, `on` and apply_from against the activity. It returns the
// reason for the first mismatch, or "".
func (t *ActivityKind) Mismatch(a record.Activity) reason.Code {
	switch {
	case a.Connection != t.Connection:
		return reason.OtherConnection
	case a.RecordType != t.Type:
		return reason.OtherType
	case t.date != nil:
	case !slices.Contains(t.On, a.Change):
		return reason.OtherChange
	case a.When().Before(t.ApplyFrom):
		return reason.BeforeApplyFrom
	}
	return ""
}

// Fires evaluates `when` on the record's data before and after the activity. A deletion is evaluated
// like a creation, on the record's last data. A date trigger judges `when` only when the time comes.
func (t *ActivityKind) Fires(a record.Activity) bool {
	if t.date != nil {
		return true
	} else if t.duration() > 0 {
		return timer.Rule{Conditions: t.conditions}.Begins(a.Compared(), a.After())
	}
	return t.conditions.Fires(a.Compared(), a.After())
}

// CanEvaluate reports whether the data that the rules need still exists. Retention may have erased the
// activity, or the record's prior data.
func (t *ActivityKind) CanEvaluate(a record.Activity) bool {
	return a.Payload != nil && ((t.conditions == nil || t.date != nil) && !t.uses.Prior || a.Change != record.Updated || a.Before != nil)
}

// Mismatches warns of the conditions that do not fit their field's type. The sample is a record of the watched type, or nil.
func (t *ActivityKind) Mismatches(declared record.TypeDefinition, sample data.JSON) []string {
	return t.conditions.Mismatches(func(field string) data.FieldType { return declared.Fields[field].Type }, sample)
}
