package trigger

import (
	"cmp"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/schema"
	"github.com/onset-engine/onset/domain/timer"
	"github.com/onset-engine/onset/domain/times"
)

// DateKind fires at a time that follows from a date in each record of one type.
type DateKind struct {
	data.RecordType
	timer.Date
	When         *rules.When    `json:"when,omitzero" doc:"Conditions that must hold when the time comes"`
	DiscardIf    string         `json:"discard_if,omitzero" doc:"A condition in CEL. If it is true, no run starts."`
	RequeueIf    string         `json:"requeue_if,omitzero" doc:"A condition in CEL. While it is true, the firing waits."`
	RequeueLimit times.Duration `json:"requeue_limit,omitzero" doc:"Default 24h"`
	Recheck      *bool          `json:"recheck,omitzero" doc:"Whether the conditions must still hold when the run starts; default true"`
	UniqueKey    string         `json:"unique_key,omitzero" doc:"CEL; the trigger fires once for each value"`
	Input        *Input         `json:"input,omitzero"`
	CancelIf     string         `json:"cancel_if,omitzero" doc:"A condition in CEL. A later change of the record that makes it true cancels the record's unfinished runs."`

	kindDefaults
	watch ActivityKind
}

func (t *DateKind) compile() error {
	if t.When != nil && t.When.For != nil {
		return refusal.Field("when.for", "is not for date triggers, whose conditions are judged when the time comes; use offset")
	}
	t.watch = ActivityKind{
		RecordType: t.RecordType, When: t.When, DiscardIf: t.DiscardIf, RequeueIf: t.RequeueIf, RequeueLimit: t.RequeueLimit,
		Recheck: t.Recheck, UniqueKey: t.UniqueKey, Input: t.Input, CancelIf: t.CancelIf, date: &t.Date,
	}
	return cmp.Or(t.watch.compile(), refusal.Within("connection", record.Writable(t.Connection)), t.Compile())
}

// resolve stores the time zone, so that a later change of the workspace's zone moves no timer. It refuses a field that
// is declared as something other than a date.
func (t *DateKind) resolve(_ Settings, env Environment, _ time.Time) error {
	if declared := env.Declared(t.RecordType).Fields[t.Field].Type; slices.Contains([]data.FieldType{data.TypeBoolean, data.TypeObject, data.TypeList}, declared) {
		return refusal.Field("field", "%s declares %q as %s, which cannot hold a date", t.RecordType, t.Field, declared)
	}
	t.Timezone = cmp.Or(t.Timezone, env.WorkspaceSettings().Timezone)
	return t.Compile()
}

func (t *DateKind) provides(variable, field string, env Environment) bool {
	return t.watch.provides(variable, field, env)
}

func (t *DateKind) outputs() []schema.Output        { return t.watch.outputs() }
func (t *DateKind) watching(*Trigger) *ActivityKind { return &t.watch }

// OnRecords returns the record type and the conditions of an activity trigger or a date trigger. It is nil for other kinds.
func (r *Rule) OnRecords() *ActivityKind {
	if date, isDate := r.KindSettings.(*DateKind); isDate {
		return &date.watch
	}
	activity, _ := r.KindSettings.(*ActivityKind)
	return activity
}
