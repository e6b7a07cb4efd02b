package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/times"
)

// A debounce window that gathers inputs closes when it reaches either of these limits.
const (
	MaxGathered      = 1000
	maxGatheredBytes = 8 << 20
)

// MaxThrottlePeriod is the longest period that a throttle can have.
const MaxThrottlePeriod = 31 * times.Day

// FlowControl is what any trigger can say about when its runs may start.
type FlowControl struct {
	Debounce    *Debounce    `json:"debounce,omitzero"`
	Throttle    *Throttle    `json:"throttle,omitzero"`
	Concurrency *Concurrency `json:"concurrency,omitzero"`
}

// Debounce starts one run once firings with the same key have paused.
type Debounce struct {
	Key     string         `json:"key,omitzero" doc:"CEL; by default all firings share one key"`
	Period  times.Duration `json:"period"`
	MaxWait times.Duration `json:"max_wait,omitzero" doc:"Default: ten periods"`
	Mode    string         `json:"mode,omitzero" enum:"last,all" doc:"With the mode all, the run's input is the list of the window's inputs"`
}

// Throttle starts at most Limit runs with the same key in each Period.
type Throttle struct {
	Concurrency
	Period times.Duration `json:"period"`
}

// Concurrency keeps at most Limit runs with the same key unfinished.
type Concurrency struct {
	Key      string `json:"key,omitzero" doc:"CEL; by default all firings share one key"`
	Limit    int32  `json:"limit"`
	Overflow string `json:"overflow,omitzero" enum:"queue,skip"`
}

func (d *Debounce) check() error {
	switch {
	case d.Period == 0:
		return refusal.Field("period", "is required")
	case d.Mode != "" && d.Mode != "last" && d.Mode != "all":
		return refusal.Field("mode", `is "last" or "all"`)
	}
	return cmp.Or(d.Period.Within("period", time.Millisecond, 7*times.Day), d.MaxWait.Within("max_wait", time.Duration(d.Period), 70*times.Day))
}

func (t *Throttle) check() error {
	if t.Period == 0 {
		return refusal.Field("period", "is required")
	}
	return cmp.Or(t.Concurrency.check(), t.Period.Within("period", time.Millisecond, MaxThrottlePeriod))
}

func (c *Concurrency) check() error {
	switch {
	case c.Limit < 1:
		return refusal.Field("limit", "is required, and at least 1")
	case c.Overflow != "" && c.Overflow != "queue" && c.Overflow != "skip":
		return refusal.Field("overflow", `is "queue" or "skip"`)
	}
	return nil
}

// Flow is a trigger's flow control as it applies to one run, with each key evaluated and hashed. It
// has the settings that were in force when it was stored.
type Flow struct {
	FlowControl
	DebounceKey    event.Key     `json:"debounce_key,omitzero"`
	ThrottleKey    event.Key     `json:"throttle_key,omitzero"`
	ConcurrencyKey event.Key     `json:"concurrency_key,omitzero"`
	Null           []reason.Code `json:"null,omitempty"` // the gates whose key was null
}

func (f *Flow) isNull(gate reason.Code) bool { return slices.Contains(f.Null, gate) }

// Gathers reports whether the run's input is the list of its window's inputs.
func (f *Flow) Gathers() bool { return f != nil && f.Debounce != nil && f.Debounce.Mode == "all" }

// FlowRule is compiled FlowControl. Nil means no flow control.
type FlowRule struct {
	FlowControl
	rules.Uses
	keys []flowKey
}

type flowKey struct {
	name       string
	gate       reason.Code
	expression *rules.Expression
}

// gateOrder lists the gates as a run passes them.
var gateOrder = []reason.Code{reason.Debounced, reason.Throttled, reason.AtConcurrencyLimit}

// IsGate reports whether a hold is one of flow control.
func IsGate(hold reason.Code) bool { return slices.Contains(gateOrder, hold) }

// key returns a pointer to a gate's key, and the source of the expression that computes the key.
func (f *Flow) key(gate reason.Code) (_ *event.Key, source string) {
	switch gate {
	case reason.Debounced:
		return &f.DebounceKey, cmp.Or(f.Debounce, &Debounce{}).Key
	case reason.Throttled:
		return &f.ThrottleKey, cmp.Or(f.Throttle, &Throttle{}).Key
	}
	return &f.ConcurrencyKey, cmp.Or(f.Concurrency, &Concurrency{}).Key
}

// Compile validates the settings and compiles their keys. It returns nil if there is no flow control.
func (f FlowControl) Compile() (*FlowRule, error) {
	r := &FlowRule{FlowControl: f}
	var errs [3]error
	if f.Debounce != nil {
		errs[0] = r.add("debounce", reason.Debounced, f.Debounce.Key, f.Debounce.check())
	}
	if f.Throttle != nil {
		errs[1] = r.add("throttle", reason.Throttled, f.Throttle.Key, f.Throttle.check())
	}
	if f.Concurrency != nil {
		errs[2] = r.add("concurrency", reason.AtConcurrencyLimit, f.Concurrency.Key, f.Concurrency.check())
	}
	if err := cmp.Or(errs[:]...); err != nil || r.keys == nil {
		return nil, err
	}
	return r, nil
}

func (r *FlowRule) add(name string, gate reason.Code, source string, invalid error) error {
	expression, err := rules.Compile(rules.InStep, cmp.Or(source, "''"))
	if err == nil {
		r.keys = append(r.keys, flowKey{name, gate, expression})
		r.Add(expression.Uses)
	}
	return refusal.Within(name, cmp.Or(invalid, refusal.Within("key", err)))
}

// CheckInput refuses a key that reads a field which the runs' input never has.
func (r *FlowRule) CheckInput(inInput func(field string) bool) error {
	for i := 0; r != nil && i < len(r.keys); i++ {
		for _, path := range r.keys[i].expression.Fields {
			if field, reads := strings.CutPrefix(path, "input."); reads && !strings.Contains(field, ".") && !inInput(field) {
				return refusal.Field(r.keys[i].name+".key", "reads %s, which the input of this trigger's runs does not have, so all of them would share one limit", path)
			}
		}
	}
	return nil
}

// bind evaluates the flow-control keys of one run.
func (r *FlowRule) bind(trigger string, scope *rules.Scope, input data.JSON, h event.Hasher) (*Flow, error) {
	if r == nil {
		return nil, nil
	}
	flow, runScope := &Flow{FlowControl: r.FlowControl}, scope.WithInput(input)
	for _, key := range r.keys {
		if err := key.bind(flow, trigger, runScope, h); err != nil {
			return nil, err
		}
	}
	return flow, nil
}

func (k flowKey) bind(flow *Flow, trigger string, scope *rules.Scope, h event.Hasher) error {
	value, err := k.expression.Value(scope)
	if err != nil {
		return fmt.Errorf("%s.key: %w", k.name, err)
	}
	if flow.isNull(k.gate) {
		flow.Null = slices.DeleteFunc(slices.Clone(flow.Null), func(gate reason.Code) bool { return gate == k.gate })
	}
	if value.Kind() == 'n' {
		flow.Null = append(slices.Clip(flow.Null), k.gate)
	}
	into, _ := flow.key(k.gate)
	*into = h.Key(k.name, trigger, KeyText(value))
	return nil
}

// KeyText returns the text of a key. As with ids, 42 and "42" are the same key.
func KeyText(value data.JSON) string {
	if value.Kind() == '"' {
		return rules.AsText(value)
	}
	return data.Canonical(data.Parse(value))
}
