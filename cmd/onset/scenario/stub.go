package scenario

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/onset-engine/onset/cmd/onset/sandbox"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/times"
)

// stub says how the world answers a step from now on, or for its next attempts.
type stub struct {
	Workflow string `json:"workflow,omitzero"`
	Step     string `json:"step"`
	Times    *int   `json:"times,omitzero"`
	sandbox.Answer
}

// answerFields has what a stub can say for each kind of step that leaves Onset.
var answerFields = map[string][]string{
	"worker":         {"output", "error", "final", "retry_after", "pending"},
	"http":           {"status", "headers", "body", "error"},
	"publish":        {"error"},
	"responsibility": {"relevant", "error"},
}

// checkOutbound refuses a step that Onset carries out by itself. It returns the kinds of the steps that have the id.
func checkOutbound(of subject, workflow, step string) ([]string, error) {
	if err := of.checkWorkflow(workflow); err != nil && workflow != "" {
		return nil, err
	}
	kinds, err := of.kindsOfStep(workflow, step)
	if outbound := slices.DeleteFunc(slices.Clone(kinds), func(kind string) bool { return answerFields[kind] == nil }); err != nil || len(outbound) > 0 {
		return outbound, err
	}
	return nil, refusal.Field("step", "%s is a step of the kind %s, which sends nothing and runs for real in a test", step, kinds[0])
}

func (s stub) check(of subject) error {
	kinds, err := checkOutbound(of, s.Workflow, s.Step)
	given := slices.Sorted(maps.Keys(data.Stored[map[string]data.JSON](data.Encode(s.Answer))))
	for _, kind := range kinds {
		for _, field := range given {
			if !slices.Contains(answerFields[kind], field) {
				return refusal.Field(field, "%s is a step of the kind %s, whose stub takes %s", s.Step, kind, strings.Join(answerFields[kind], ", "))
			}
		}
	}
	results := slices.DeleteFunc(given, func(field string) bool { return field == "final" || field == "retry_after" })
	switch {
	case err != nil:
		return err
	case s.Final && s.RetryAfter != 0:
		return refusal.Field("retry_after", "cannot go with final")
	case (s.Final || s.RetryAfter != 0) && s.Error == "":
		return refusal.Field("error", "is required with final or retry_after")
	case len(results) > 1 && (s.Error != "" || s.Pending):
		return refusal.ErrInvalid.Because("error and pending each stand alone, and this stub has %s", strings.Join(results, " and "))
	case s.Times != nil && (*s.Times < 1 || s.Pending):
		return refusal.Field("times", "is at least 1, and does not go with pending")
	case s.Status != 0 && (s.Status < 200 || s.Status > 599):
		return refusal.Field("status", "is an HTTP status from 200 to 599")
	}
	return s.RetryAfter.Within("retry_after", 0, 30*times.Day)
}

func (s stub) perform(_ context.Context, in *session) error { //nolint:unparam // other kinds of step do fail
	in.world.add(s)
	return nil
}

func (s stub) covers(d sandbox.Delivery) bool {
	return s.Step == d.Step && (s.Workflow == "" || s.Workflow == d.Workflow)
}

// world answers with a scenario's stubs, and keeps what it was sent.
type world struct {
	mu         sync.Mutex
	counted    []stub // those with times, in the order in which they were written
	standing   []stub // the latest first
	deliveries []sandbox.Delivery
}

func (w *world) add(s stub) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if s.Times == nil {
		w.standing = slices.Insert(w.standing, 0, s)
	} else {
		s.Times = new(*s.Times)
		w.counted = append(w.counted, s)
	}
}

func (w *world) Receive(d sandbox.Delivery) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.deliveries = append(w.deliveries, d)
}

func (w *world) Answer(d sandbox.Delivery) sandbox.Answer {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.counted {
		if s.covers(d) && *s.Times > 0 {
			*s.Times--
			return s.Answer
		}
	}
	if i := slices.IndexFunc(w.standing, func(s stub) bool { return s.covers(d) }); i >= 0 {
		return w.standing[i].Answer
	}
	return sandbox.Answer{}
}

func (w *world) received() []sandbox.Delivery {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.deliveries)
}
