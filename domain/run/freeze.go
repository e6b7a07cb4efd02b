package run

import (
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/workflow"
)

// Freeze stops the run where it is, until Thaw. The run keeps its place at its gates.
func (s State) Freeze() event.Pending { return event.Pending{Data: &Frozen{s.Ref(), s.Queue.Host()}} }

// Thaw lets a frozen run continue.
func (s State) Thaw(v *workflow.Version) event.Pending {
	if s.Hold != "" {
		return event.Pending{Data: &Thawed{s.Ref(), workflow.EngineQueue}}
	}
	return event.Pending{Data: &Thawed{s.Ref(), v.Step(s.Step).FirstQueue()}}
}

// Frozen records that a pause has stopped a run whose next step or attempt was due. It ends a lease that
// has run out. The run's chain of events skips this event, and also Thawed.
type Frozen struct {
	Ref
	Left workflow.Queue `json:"host,omitzero"` // the host that the run was waiting for, if any
}

func (*Frozen) Type() string { return "run.frozen" }

func (f *Frozen) advance(s *State, e event.Event) {
	s.forgiveLostLease()
	s.Queue, s.Due, s.Lease, s.Last = workflow.FrozenQueue(s.Workflow), e.At, 0, f.Prev
}

// Thawed puts a frozen run back in a queue. The time for which it was frozen does not count towards its
// retry window.
type Thawed struct {
	Ref
	Queue workflow.Queue `json:"lane"`
}

func (*Thawed) Type() string         { return "run.thawed" }
func (f *Thawed) To() workflow.Queue { return f.Queue }

func (f *Thawed) advance(s *State, e event.Event) {
	if !s.Since.IsZero() {
		s.Since = s.Since.Add(e.At.Sub(s.Due))
	}
	s.Queue, s.Due, s.Last = f.Queue, e.At, f.Prev
}
