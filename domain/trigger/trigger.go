// Package trigger has triggers and their kinds, and decides what a trigger does with an activity, a
// call, a form or a slot. It sees the rest of the configuration only through Environment.
package trigger

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/schema"
	"github.com/onset-engine/onset/domain/source"
)

// Refusals of triggers.
var (
	ErrUnknown       = refusal.New(refusal.NotFound, "unknown_trigger")
	ErrWorkflowFixed = refusal.New(refusal.Conflict, "workflow_is_fixed")
	ErrWrongKind     = refusal.New(refusal.Conflict, "wrong_trigger_kind")
)

// Definition is a trigger as users write it: the fields that all kinds share, and the settings of the
// trigger's kind.
type Definition struct {
	Workflow    string `json:"workflow" doc:"The workflow that the trigger starts. It cannot be changed later."`
	Kind        string `json:"kind"`
	Title       string `json:"title,omitzero"`
	Note        string `json:"note,omitzero"`
	Enabled     *bool  `json:"enabled,omitzero" doc:"Default true"`
	PerMember   bool   `json:"per_member,omitzero" doc:"Fire once for each setup that is on, and not at all without one"`
	RenamedFrom string `json:"renamed_from,omitzero" doc:"In a configuration: the trigger's earlier name. The trigger keeps its history, its state and its URL."`
	run.FlowControl
	Settings data.JSON `json:",embed" hidden:"true"`
}

// Trigger is one immutable state of a trigger, linked to the previous state.
type Trigger struct {
	Name      string
	Workflow  string
	Version   int
	Enabled   bool
	OffFor    reason.Code // why Onset switched the trigger off, if it did
	Kind      string
	PerMember bool
	Token     event.Position // the position at which the current token or link was made, or zero
	Position  event.Position // the position at which this state began
	Created   event.Position
	CreatedAt time.Time
	UpdatedAt time.Time
	Previous  *Trigger
	Former    *Trigger  // the last state of the deleted trigger that had the name before
	source    data.JSON // the definition, without "enabled"
	compiled  *compiled // shared by the states that have the same source
}

type compiled struct {
	sync.Once
	rule *Rule
	err  error
}

// Rule is a compiled definition.
type Rule struct {
	Definition
	KindSettings Settings
	flow         *run.FlowRule
}

// Parse compiles a definition, with every check that does not depend on the workspace.
func Parse(d Definition) (_ *Rule, err error) {
	r := &Rule{Definition: d}
	if err := cmp.Or(data.CheckName("workflow", d.Workflow), data.CheckLimits(d.Settings)); err != nil {
		return nil, err
	}
	if r.KindSettings, err = Kinds.Decode(d.Kind, d.Settings); err != nil {
		return nil, err
	}
	if err := r.KindSettings.compile(); err != nil {
		return nil, err
	}
	r.flow, err = r.KindSettings.compileFlow(d.FlowControl)
	return r, err
}

// Rule returns the compiled trigger. It compiles the trigger on the first call.
func (t *Trigger) Rule() (*Rule, error) {
	t.compiled.Do(func() { t.compiled.rule, t.compiled.err = Parse(data.Stored[Definition](t.source)) })
	return t.compiled.rule, t.compiled.err
}

// Definition reads the trigger as it was saved, with its defaults.
func (t *Trigger) Definition() Definition {
	d := data.Stored[Definition](t.source)
	d.Enabled = new(t.Enabled)
	return d
}

// At returns the trigger as it was at a position, or nil before it was made.
func (t *Trigger) At(position event.Position) *Trigger {
	for t != nil && t.Position > position {
		t = t.Previous
	}
	return t
}

// AtVersion returns the trigger as it was in a version, or nil.
func (t *Trigger) AtVersion(version int) *Trigger {
	for t != nil && t.Version != version {
		t = t.Previous
	}
	return t
}

// Plan begins the plan of a run that the trigger fires.
func (t *Trigger) Plan(cause run.Cause) run.Plan {
	p := run.Plan{Workflow: t.Workflow, Trigger: t.Name, TriggerVersion: t.Version, Cause: cause}
	if own := t.settings(); own != nil {
		own.completePlan(&p)
	}
	return p
}

// as returns a trigger's settings as the kind Own, or a refusal. Lack is the end of the refusal's
// message, and says what the other kinds cannot do.
func as[Own Settings](t *Trigger, lack string) (own Own, _ *run.FlowRule, _ error) {
	rule, err := t.ruleIf(lack, func(settings Settings) (ok bool) {
		own, ok = settings.(Own)
		return ok
	})
	if err != nil {
		return own, nil, err
	}
	return own, rule.flow, nil
}

// ruleIf returns the compiled trigger, or refuses if its settings do not fit.
func (t *Trigger) ruleIf(lack string, fits func(Settings) bool) (*Rule, error) {
	rule, err := t.Rule()
	if err == nil && !fits(rule.KindSettings) {
		return nil, ErrWrongKind.Because("%q is a trigger of the kind %s, which %s", t.Name, rule.Kind, lack)
	}
	return rule, err
}

// SwitchedOffSince reports whether a trigger was disabled or deleted after a position. The receiver is
// the trigger's current state, or nil for a deleted trigger.
func (t *Trigger) SwitchedOffSince(position event.Position) bool {
	for ; t != nil && t.Position > position; t = t.Previous {
		if !t.Enabled && t.Previous != nil && t.Previous.Enabled {
			return true
		}
	}
	return t == nil
}

// Candidate returns the trigger as it would be if the rule were saved now. Old is nil for a new trigger.
func (r *Rule) Candidate(name string, old *Trigger, env Environment, now time.Time) (*Trigger, error) {
	next := &Trigger{Name: name, Workflow: r.Workflow, Version: 1, Enabled: r.Enabled == nil || *r.Enabled, Kind: r.Kind, PerMember: r.PerMember, Previous: old}
	var previous Settings
	if old != nil {
		previous = old.settings()
	}
	if err := r.KindSettings.resolve(previous, env, now); err != nil {
		return next, err
	}
	d := r.Definition
	d.Enabled, d.RenamedFrom, d.Settings = nil, "", data.Encode(r.KindSettings)
	next.source, next.compiled = data.Encode(d), new(compiled)
	next.compiled.Do(func() { next.compiled.rule = r })
	if old != nil {
		if next.Version = old.Version; !data.Equal(old.source, next.source) {
			next.Version++
		}
	}
	if old != nil && old.Version == next.Version {
		return next, nil
	}
	inInput := func(field string) bool { return r.KindSettings.provides("input", field, env) }
	return next, cmp.Or(data.CheckLimits(next.source), r.flow.CheckInput(inInput))
}

// settings returns the settings of the trigger's kind, or nil if they no longer compile.
func (t *Trigger) settings() Settings {
	if r, err := t.Rule(); err == nil {
		return r.KindSettings
	}
	return nil
}

// Ref returns the Ref for the trigger's events.
func (t *Trigger) Ref() Ref { return Ref{t.Name, t.Workflow} }

// Save stores a candidate as the trigger's next version.
func (t *Trigger) Save(env Environment, now time.Time) event.Pending {
	return event.Pending{Data: &Saved{t.Ref(), t.Version, t.Enabled, "", t.timing(env, now)}, Payload: t.source}
}

// Switch enables or disables the trigger. It returns no event if the trigger is nil or already in that
// state.
func (t *Trigger) Switch(enabled bool, env Environment, now time.Time) []event.Pending {
	if t == nil || t.Enabled == enabled {
		return nil
	}
	next := *t
	next.Enabled, next.Previous = enabled, t
	return []event.Pending{{Data: &Switched{t.Ref(), enabled, next.timing(env, now)}}}
}

// HasFlowControl reports whether the definition has flow control, without compiling the trigger.
func (t *Trigger) HasFlowControl() bool {
	return t.sets("debounce", "throttle", "concurrency", "overlap")
}

// Requeues reports whether the definition has a requeue_if, without compiling the trigger.
func (t *Trigger) Requeues() bool { return t.sets("requeue_if") }

func (t *Trigger) sets(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return data.Parse(t.source).Get(name).Exists() })
}

// Limits returns the flow control that the trigger puts on a run. A nil trigger has no limits.
func (t *Trigger) Limits(p *run.Plan) run.Limits {
	if t == nil || p.Test || p.Cause.Kind == "rerun" || p.Cause.Kind == "manual" && !t.Traits().Scheduled {
		return run.Limits{}
	}
	rule, err := t.Rule()
	if err != nil {
		return run.Limits{}
	}
	return run.NewLimits(t.Name, t.PerMember, rule.flow, p.Retried)
}

// ByName compares triggers by name, for sorting.
func ByName(a, b *Trigger) int { return cmp.Compare(a.Name, b.Name) }

// CheckEnabled refuses to switch on a trigger that has no account to read with.
func (t *Trigger) CheckEnabled() error {
	if own := t.settings(); own != nil {
		return own.checkEnabled(t.PerMember)
	}
	return nil
}

// Feeds returns the feeds that the trigger needs while it is enabled.
func (t *Trigger) Feeds(env Environment) []source.DesiredFeed {
	if own := t.settings(); own != nil {
		return own.feeds(env, t)
	}
	return nil
}

// Outputs returns the fields of the runs' input that are known from the trigger's definition.
func (t *Trigger) Outputs() []schema.Output {
	if own := t.settings(); own != nil {
		return own.outputs()
	}
	return nil
}

// Provides reports whether the trigger's runs can have a field such as record.total or input.sku.
func (t *Trigger) Provides(variable, field string, env Environment) bool {
	return t.settings() != nil && t.settings().provides(variable, field, env)
}
