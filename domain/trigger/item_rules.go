package trigger

import (
	"slices"

	"github.com/onset-engine/onset/domain/count"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/schema"
	"github.com/onset-engine/onset/domain/times"
)

// ItemRules evaluate the items of a feed, in the way that an activity trigger evaluates a new record.
type ItemRules struct {
	When         *rules.When    `json:"when,omitzero"`
	DiscardIf    string         `json:"discard_if,omitzero" doc:"A condition in CEL. If it is true, no run starts."`
	RequeueIf    string         `json:"requeue_if,omitzero" doc:"A condition in CEL. While it is true, the item waits."`
	RequeueLimit times.Duration `json:"requeue_limit,omitzero" doc:"Default 24h"`
	Input        *Input         `json:"input,omitzero" doc:"Default: the event's fields"`

	kindDefaults
	watch ActivityKind
}

func (r *ItemRules) compileWith(uniqueKey string, counts *count.Rule) error {
	if err := r.Input.compile(rules.InTrigger, &rules.Uses{}); err != nil {
		return refusal.Within("input", err)
	}
	r.watch = ActivityKind{
		RecordType: data.RecordType{Connection: record.EventsConnection, Type: record.EventsConnection}, On: []record.Change{record.Created}, Recheck: new(false),
		When: r.When, DiscardIf: r.DiscardIf, RequeueIf: r.RequeueIf, RequeueLimit: r.RequeueLimit, UniqueKey: uniqueKey, Input: r.Input, Count: counts,
	}
	if r.Input.isAuto() {
		r.watch.Input = &Input{Mode: "once", Expression: "record"}
	}
	return r.watch.compile()
}

// watching returns the rules for the trigger's own records. None of those records is older than the
// trigger.
func (r *ItemRules) watching(t *Trigger) *ActivityKind {
	watch := r.watch
	watch.Type, watch.ApplyFrom = t.Name, t.CreatedAt
	return &watch
}

// outputsOf returns the fields of the runs' input, given the fields of the item's record.
func (r *ItemRules) outputsOf(fields []schema.Output) []schema.Output {
	if r.Input.isAuto() {
		return r.watch.withCounted(slices.Clone(fields))
	}
	return r.watch.withCounted(r.Input.outputs())
}

func (r *ItemRules) providesOf(fields []schema.Output, variable, field string) bool {
	if variable == "input" && field == CountedField && r.watch.Count != nil {
		return true
	} else if variable == "input" && !r.Input.isAuto() {
		return r.Input.provides(field)
	}
	return len(fields) == 0 || slices.ContainsFunc(fields, func(o schema.Output) bool { return o.Name == field })
}
