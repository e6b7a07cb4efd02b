package run

import (
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/workflow"
)

// Restart is the point from which a retried run goes on.
type Restart struct {
	Plan    Plan
	Index   int32 // of the step, in the plan's version
	Attempt int32 // the attempts that the step has had
}

// OnVersion moves the restart from one version of the workflow to another, or says why it cannot. Steps
// are matched by id. The run goes on after the last of its finished steps, so a step that was added just
// before the failed step runs first.
func (r Restart) OnVersion(from, to *workflow.Version) (Restart, reason.Code) {
	if from.Position == to.Position {
		return r, ""
	}
	was, now := from.StepIDs(), to.StepIDs()
	if r.Index >= 0 {
		finished, next := was[:r.Index], 0
		for _, id := range finished {
			next = max(next, slices.Index(now, id)+1)
		}
		switch {
		case !slices.Contains(now, was[r.Index]):
			return r, reason.StepIsGone
		case slices.ContainsFunc(now[:next], func(id string) bool { return slices.Contains(was[r.Index:], id) }):
			return r, reason.StepsReordered
		case now[next] != was[r.Index]:
			r.Attempt = 0
		}
		r.Index = int32(next)
	}
	numbered := slices.Clone(r.Plan.Numbered)
	for _, id := range slices.Concat(was, now) {
		if !slices.Contains(numbered, id) {
			numbered = append(numbered, id)
		}
	}
	r.Plan.Version, r.Plan.Definition, r.Plan.Numbered = to.Number, to.Position, numbered
	return r, ""
}

// Resume returns the event that resumes a failed run, given the run's Finished event as end. The caller
// must fill in the admission.
func (r Restart) Resume(end, input event.Event) *Resumed {
	f := end.Data.(*Finished)
	ref := f.Ref
	ref.Prev, r.Plan.Retried = end.Position, true
	return &Resumed{Ref: ref, Plan: r.Plan, Index: r.Index, Attempt: r.Attempt, Done: f.Done, Input: input.Position, Size: input.Size, Left: f.Host}
}

// IsStuck reports whether a retry applies to the unfinished run. It does if the run's step has failed
// before, if the run waits for a host that is down, or if the run is frozen. It does not while a worker
// holds the step, while a bulk step is part of the way through, or while a step waits as it should.
func (s State) IsStuck(v *workflow.Version) bool {
	switch {
	case (v.Step(s.Step).Paged || v.Step(s.Step).Waits) && s.Attempt > 0:
		return false
	case s.Hold != "":
		return s.Started() // it was retried, and waits at a gate or for a pause
	case s.Lease != 0:
		return s.Attempt > 1 && s.Queue.IsHost()
	}
	return s.Attempt > 0 || s.Queue.IsDeferred() || s.Queue.IsFrozen()
}

// Retry makes a stuck run's next attempt due now, with a new retry window. A held or frozen run stays so.
func (s State) Retry(r Restart, v *workflow.Version, task event.ID) event.Pending {
	f := &Retried{Ref: s.Ref(), Plan: r.Plan, Index: r.Index, Attempt: r.Attempt, Left: s.Queue.Host(), Task: task}
	if f.Plan.Retried = r.Plan.Retried || s.Started(); s.Reason() == "" || s.Queue.IsDeferred() {
		f.Queue = v.Step(r.Index).FirstQueue()
	}
	return event.Pending{Data: f}
}

// Retried restarts the step of an unfinished run, perhaps on another version. It ends any lease.
type Retried struct {
	Ref
	Plan    Plan           `json:"plan"`
	Index   int32          `json:"index,omitzero"`
	Attempt int32          `json:"attempt,omitzero"`
	Queue   workflow.Queue `json:"lane,omitzero"` // empty if the run stays in its queue
	Left    workflow.Queue `json:"host,omitzero"` // the host that the run was waiting for, if any
	Task    event.ID       `json:"task,omitzero"`
}

func (*Retried) Type() string         { return "run.retried" }
func (f *Retried) To() workflow.Queue { return f.Queue }

func (f *Retried) advance(s *State, e event.Event) {
	s.Plan, s.Definition, s.Step, s.Attempt, s.Tries = e.Position, f.Plan.Definition, f.Index, f.Attempt, 0
	if s.Since, s.Lease, s.FirstLease = (time.Time{}), 0, 0; f.Queue != "" {
		s.Queue, s.Due = f.Queue, e.At
	}
}
