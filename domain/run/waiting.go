package run

import (
	"cmp"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/domain/workflow"
)

// NoDeadline is when a run is due that waits for good.
var NoDeadline = time.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC)

// StepWaiting puts a run aside at a sleep, a wait or an approval step. The payload is a Result with an approval's
// message. The run's chain of events has only the first StepWaiting of a step, because a wait step can be tested very
// often.
type StepWaiting struct {
	Ref
	Step     string         `json:"step"`
	Queue    workflow.Queue `json:"lane"`
	Until    time.Time      `json:"until,omitzero"`    // when the run is due; zero for never
	Deadline time.Time      `json:"deadline,omitzero"` // when the step ends at the latest; a wait step may be tested before that
	Fixed    bool           `json:"fixed,omitzero"`    // Until was given as a time, so a jump of the clock does not move it
	Watch    []event.Key    `json:"watch,omitempty"`   // the records and links whose changes wake the run
	event.Copied
}

func (*StepWaiting) Type() string         { return "step.waiting" }
func (f *StepWaiting) To() workflow.Queue { return f.Queue }

func (f *StepWaiting) advance(s *State, e event.Event) {
	if s.Since.IsZero() {
		s.Since = e.At
	} else {
		s.Last = f.Prev
	}
	s.Queue, s.Due, s.Attempt, s.Guarded = f.Queue, times.Later(cmp.Or(f.Until, NoDeadline), e.At), 1, true
}

// StepWoken sends a run at a wait step back to the engine, which tests the step's condition again. The run's chain of
// events skips it.
type StepWoken struct{ Ref }

func (*StepWoken) Type() string       { return "step.woken" }
func (*StepWoken) To() workflow.Queue { return workflow.EngineQueue }

func (f *StepWoken) advance(s *State, e event.Event) {
	s.Queue, s.Due, s.Last = workflow.EngineQueue, e.At, f.Prev
}

// Wait puts the run aside in a queue until a deadline, which is zero for never.
func (s State) Wait(step *workflow.Step, queue workflow.Queue, deadline time.Time) *StepWaiting {
	return &StepWaiting{Ref: s.Ref(), Step: step.ID, Queue: queue, Until: times.RoundUp(deadline), Deadline: times.RoundUp(deadline)}
}

// Wake has the condition of the run's wait step tested again.
func (s State) Wake() event.Pending { return event.Pending{Data: &StepWoken{s.Ref()}} }

// TimeIsUp returns what happens to a run that has fallen due at a sleep, a wait or an approval step.
func (s State) TimeIsUp(v *workflow.Version) event.Pending {
	switch v.Step(s.Step).Action.(type) {
	case *workflow.WaitStep:
		return s.Wake()
	case *workflow.ApprovalStep:
		return s.Decide(v, workflow.Verdict{TimedOut: true})
	}
	return s.Succeed(v, Result{})
}

// Delay returns an admission that holds a new run until a time.
func Delay(until time.Time) Admission {
	return Admission{Queue: workflow.TimerQueue, Hold: reason.Delayed, Until: times.RoundUp(until)}
}

// StartTime says when a run that is started by hand begins. The zero value is at once.
type StartTime struct {
	At    time.Time      `json:"at,omitzero" doc:"When the run begins. A past time is at once."`
	Delay times.Duration `json:"delay,omitzero" doc:"Or how long from now"`
}

// From returns when the run begins, or refuses.
func (t StartTime) From(now time.Time) (time.Time, error) {
	if !t.At.IsZero() && t.Delay != 0 {
		return now, refusal.Field("delay", "stands in place of at; keep one of the two")
	} else if t.At.After(now.Add(times.MaxAhead)) {
		return now, refusal.Field("at", "is further ahead than the limit of %s", times.Duration(times.MaxAhead))
	}
	return cmp.Or(t.At.UTC(), now.Add(time.Duration(t.Delay))), t.Delay.Within("delay", time.Millisecond, times.MaxAhead)
}
