package run

import (
	"cmp"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/workflow"
)

// BulkProgress is how far a bulk step has come. The final progress is the step's output.
type BulkProgress struct {
	Records int64       `json:"records"`
	Runs    int64       `json:"runs"`
	Errored int64       `json:"errored"`
	Skipped int64       `json:"skipped,omitzero"` // the records whose runs could not start
	Reason  reason.Code `json:"reason,omitzero"`  // why the latest of those could not
}

// StepProgressed records a page of a bulk step, so that it resumes after a crash.
type StepProgressed struct {
	Ref
	Step string `json:"step"`
	BulkProgress
	Before event.Position `json:"before"` // the records that are left were created before this
}

func (*StepProgressed) Type() string { return "step.progressed" }

// advance sends the run to the back of its queue, so that a long step does not block other runs.
func (f *StepProgressed) advance(s *State, e event.Event) { s.Attempt, s.Due = 1, e.At }

// Answers returns the lease whose result the event data stores, or zero.
func Answers(eventData event.Data) event.Position {
	switch f := eventData.(type) {
	case *StepFailed:
		return f.Lease
	case *StepFinished:
		return f.Lease
	case *Finished:
		return f.Lease
	}
	return 0
}

// Routed is event data that puts a run in a queue. Whoever waits on that queue uses it to notice the
// run.
type Routed interface{ To() workflow.Queue }

// StepRouted sends a run from the engine's queue to the queue of its step.
type StepRouted struct {
	Ref
	Queue workflow.Queue `json:"lane"`
}

func (*StepRouted) Type() string                      { return "step.routed" }
func (f *StepRouted) To() workflow.Queue              { return f.Queue }
func (f *StepRouted) advance(s *State, e event.Event) { s.Queue, s.Due = f.Queue, e.At }

// StepStarted begins an attempt under a lease, which has this event's id.
//
//easyjson:json
type StepStarted struct {
	Ref
	Step    string    `json:"step"`
	Attempt int32     `json:"attempt"`
	Until   time.Time `json:"until"`
	Limit   time.Time `json:"limit,omitzero"` // when the attempt times out
}

func (*StepStarted) Type() string { return "step.started" }

func (f *StepStarted) advance(s *State, e event.Event) {
	switch s.Limit = f.Limit; {
	case s.Lease == 0:
		s.Tries, s.Expiries = s.Tries+1, 0
	case s.Queue.IsWorker():
		s.Tries, s.Expiries = s.Tries+1, s.Expiries+1
	} // otherwise a node of Onset has lost its own lease, which is not the step's fault
	s.Attempt, s.Lease, s.Due, s.FirstLease = f.Attempt, e.Position, f.Until, cmp.Or(s.FirstLease, e.Position)
	if s.Queue.IsDeferred() {
		s.Queue = s.Queue.Host()
	}
	if s.Since.IsZero() {
		s.Since = e.At
	}
}

// StepExtended moves the end of a lease.
type StepExtended struct {
	Ref
	Until time.Time `json:"until"`
}

func (*StepExtended) Type() string { return "step.extended" }

// advance keeps the event out of the run's chain of events, because heartbeats would make the chain
// long.
func (f *StepExtended) advance(s *State, _ event.Event) { s.Due, s.Last = f.Until, f.Prev }

// StepReturned undoes a lease, which then does not count as an attempt. It links to the event before
// the lease, and the run's chain of events skips both the lease and this event.
type StepReturned struct {
	Ref
	Lease event.Position `json:"lease"`
	First bool           `json:"first,omitzero"` // the lease had started the retry window
}

func (*StepReturned) Type() string { return "step.returned" }

func (f *StepReturned) advance(s *State, e event.Event) {
	if s.FirstLease == f.Lease {
		s.FirstLease = 0
	}
	if s.Attempt, s.Tries, s.Lease, s.Due, s.Last = s.Attempt-1, s.Tries-1, 0, e.At, f.Prev; f.First {
		s.Since = time.Time{}
	}
}

// StepDeferred makes a run wait, without an attempt, because its host is down. The run leaves the queue
// when a probe takes it, when the host is back, or at the end of its retry window. The run's chain of
// events skips this event.
type StepDeferred struct {
	Ref
	Queue workflow.Queue `json:"lane"`
	Until time.Time      `json:"until"`
}

func (*StepDeferred) Type() string         { return "step.deferred" }
func (f *StepDeferred) To() workflow.Queue { return f.Queue }

func (f *StepDeferred) advance(s *State, e event.Event) {
	s.forgiveLostLease()
	if s.Queue, s.Due, s.Lease, s.Last = f.Queue, f.Until, 0, f.Prev; s.Since.IsZero() {
		s.Since = e.At
	}
}

// forgiveLostLease takes a lease that has run out off the count of attempts, if a node of Onset held it.
func (s *State) forgiveLostLease() {
	if s.Lease != 0 && !s.Queue.IsWorker() {
		s.Tries--
	}
}

// StepFailed ends an attempt that will be repeated. The payload is a Result.
type StepFailed struct {
	Ref
	Step    string         `json:"step"`
	Lease   event.Position `json:"lease"`
	RetryAt time.Time      `json:"retry_at"`
	// FirstLease lets a reader skip a long series of attempts. Format 1 did not store it.
	FirstLease event.Position `json:"first_lease,omitzero"`
	Host       workflow.Queue `json:"host,omitzero"`
	event.Copied
}

func (*StepFailed) Type() string                      { return "step.failed" }
func (f *StepFailed) advance(s *State, _ event.Event) { s.Lease, s.Due = 0, f.RetryAt }

// StepFinished ends a step that is not the last. The payload is a Result.
//
//easyjson:json
type StepFinished struct {
	Ref
	Step     string         `json:"step"`
	PassedBy bool           `json:"passed_by,omitzero"`
	Lease    event.Position `json:"lease,omitzero"`
	Earlier  event.Position `json:"earlier,omitzero"`
	Next     workflow.Queue `json:"next"`
	Host     workflow.Queue `json:"host,omitzero"`
	event.Copied
}

func (*StepFinished) Type() string         { return "step.finished" }
func (f *StepFinished) To() workflow.Queue { return f.Next }

func (f *StepFinished) advance(s *State, e event.Event) {
	s.Step, s.Attempt, s.Since, s.Lease, s.FirstLease = s.Step+1, 0, time.Time{}, 0, 0
	s.Done, s.Queue, s.Due, s.Tries = e.Position, f.Next, e.At, 0
}
