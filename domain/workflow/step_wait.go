package workflow

import (
	"cmp"
	"fmt"
	"time"

	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/times"
)

// WaitStep waits until a condition is true.
type WaitStep struct {
	Until   string         `json:"until" doc:"A condition in CEL. It is tested again when the run's record, or a record that it looked up, changes."`
	Timeout times.Duration `json:"timeout,omitzero" doc:"After this long, the run goes on with timed_out. Default: it waits for good"`

	until *rules.Predicate
}

// WaitOutput is the output of a wait step.
type WaitOutput struct {
	TimedOut bool `json:"timed_out"`
}

// A condition that reads `now` can come true without any change. It is tested again after a tenth of the time that it
// has waited, within these bounds.
const (
	shortestPoll = time.Second
	longestPoll  = 10 * time.Minute
)

func (w *WaitStep) compile(_ string, s *Step) (err error) {
	if w.until, err = rules.CompilePredicate(rules.InStep, w.Until); err != nil {
		return refusal.Within("until", err)
	} else if w.until == nil {
		return refusal.Field("until", "is required: the run waits until it is true")
	}
	s.Uses.Add(w.until.Uses)
	return checkWaitTimeout(w.Timeout)
}

func checkWaitTimeout(timeout times.Duration) error {
	return timeout.Within("timeout", 10*time.Millisecond, times.MaxAhead)
}

// Deadline returns when a wait that began at a time times out, or zero for never.
func (w *WaitStep) Deadline(began time.Time) time.Time {
	if w.Timeout == 0 {
		return time.Time{}
	}
	return began.Add(time.Duration(w.Timeout))
}

// Test tests the condition of a wait that began at a time. It returns the step's output if the wait is over. Otherwise
// it returns when to test again if no record changes, which is zero for never.
func (w *WaitStep) Test(scope *rules.Scope, began time.Time) (_ *WaitOutput, next time.Time, _ error) {
	holds, err := w.until.Holds(scope)
	if next = w.Deadline(began); err != nil {
		return nil, next, fmt.Errorf("until: %w", err)
	} else if holds || !next.IsZero() && !scope.Now.Before(next) {
		return &WaitOutput{TimedOut: !holds}, next, nil
	}
	if poll := scope.Now.Add(min(max(scope.Now.Sub(began)/10, shortestPoll), longestPoll)); w.until.Now {
		next = times.Earlier(poll, cmp.Or(next, poll))
	}
	return nil, next, nil
}
