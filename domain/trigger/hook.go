package trigger

import (
	"fmt"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/sender"
)

// Hook is an API trigger, ready for calls.
type Hook struct {
	*Trigger
	*APIKind
	flow *run.FlowRule
}

// Hook returns the trigger as a Hook, or a refusal if it is not an API trigger.
func (t *Trigger) Hook() (Hook, error) {
	own, flow, err := as[*APIKind](t, "cannot be called")
	return Hook{t, own, flow}, err
}

// LooksUp reports whether evaluating a call may read a record.
func (h Hook) LooksUp() bool { return h.uses.Lookups || h.flow != nil && h.flow.Lookups }

// CallDecision is the result of evaluating a call with a trigger's rules. If Reason is set, the call
// gets one run that is recorded as ended before it began. A call that fails has no dedupe key, so it
// can be sent again once the body or the trigger is fixed.
type CallDecision struct {
	Runs     []run.Planned
	Status   run.Status
	Reason   reason.Code
	Message  string
	Mismatch error // the error for the caller, if the body does not match the fields
	Dedupe   event.Key
	Read     []event.Key
}

// Evaluate applies the fields, the dedupe key, discard_if and the input, in order.
func (h Hook) Evaluate(call sender.Call, now time.Time, lookups *record.Lookups, trace func(Check)) CallDecision {
	if err := h.Fields.Mismatch(call.Body); err != nil {
		return CallDecision{Runs: []run.Planned{{Input: call.Body}}, Status: run.Failed, Reason: reason.InvalidInput, Message: err.Error(), Mismatch: err}
	}
	d, err := h.evaluate(call, call.Scope(now, lookups), Evaluation{Lookups: lookups, Trace: trace})
	if err != nil {
		d = CallDecision{Status: run.Failed, Reason: reason.TriggerFailed, Message: err.Error()}
	}
	if d.Read = lookups.Keys(0); d.Reason != "" {
		d.Runs = []run.Planned{{Input: call.Body}}
	}
	return d
}

func (h Hook) evaluate(call sender.Call, scope *rules.Scope, evaluation Evaluation) (d CallDecision, err error) {
	if d.Dedupe, err = h.dedupeKey(scope, evaluation.Lookups); err != nil {
		return d, fmt.Errorf("dedupe_key: %w", err)
	}
	if discards, err := evaluation.test("discard_if", h.discard, scope); err != nil {
		return d, err
	} else if discards {
		return CallDecision{Status: run.Skipped, Reason: reason.Discarded, Message: h.discard.Clause(scope), Dedupe: d.Dedupe}, nil
	}
	inputs := []data.JSON{call.Body}
	if !h.Input.isAuto() {
		if inputs, err = h.Input.build(scope); err != nil {
			return d, fmt.Errorf("input: %w", err)
		}
	}
	if len(inputs) == 0 {
		return CallDecision{Status: run.Skipped, Reason: reason.EmptyFanOut, Dedupe: d.Dedupe}, nil
	}
	d.Runs, err = h.flow.Plan(h.Name, inputs, scope, evaluation.Lookups)
	return d, err
}

// RetryKey returns the key under which a sender's retries count as one call, or zero. A failed call uses up no key. Request is set
// if a retry must also have the same body.
func (h Hook) RetryKey(call sender.Call, d CallDecision, hasher event.Hasher) (key, request event.Key) {
	scope, headers := h.Workflow+"/"+h.Name, data.Parse(call.Headers)
	switch retry := headers.Get("idempotency-key").Str; {
	case d.Status == run.Failed:
	case !d.Dedupe.IsZero():
		key = d.Dedupe
	case headers.Get("ce-specversion").Exists():
		key = hasher.Key("cloudevent", scope, headers.Get("ce-source").Str, headers.Get("ce-id").Str)
	case retry != "":
		key, request = hasher.Key("call", scope, retry), hasher.Key(call.Raw)
	}
	return key, request
}

// dedupeKey returns the call's dedupe key. The key is zero if its value is null or empty, so that such
// calls do not count as duplicates of each other.
func (h Hook) dedupeKey(scope *rules.Scope, hasher event.Hasher) (event.Key, error) {
	if h.dedupe == nil {
		return event.Key{}, nil
	}
	value, err := h.dedupe.Value(scope)
	if err != nil || value.Kind() == 'n' || string(value) == `""` {
		return event.Key{}, err
	}
	return hasher.Key("dedupe", h.Workflow, h.Name, run.KeyText(value)), nil
}
