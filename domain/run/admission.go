package run

import (
	"strings"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/workflow"
)

// Admission says what happens to a run next: it goes to its step's queue, is held, or is skipped.
type Admission struct {
	Queue   workflow.Queue `json:"lane,omitzero"`
	Hold    reason.Code    `json:"hold,omitzero"`
	Until   time.Time      `json:"until,omitzero"` // when the hold ends; only an estimate in a gate's queue
	Skip    reason.Code    `json:"skip,omitzero"`
	NullKey bool           `json:"null_key,omitzero"` // the gate that holds or skips the run had a null key
	HasSlot bool           `json:"slot,omitzero"`
	Follows event.ID       `json:"follows,omitzero"` // the run that this run replaces in a debounce window
	Earlier event.Position `json:"earlier,omitzero"` // where that run entered the window
	GateChanges
}

// Admitting is event data that embeds an Admission.
type Admitting interface {
	event.Data
	Admitted() *Admission
}

// Admitted implements Admitting.
func (a *Admission) Admitted() *Admission { return a }

// AdmissionIn returns the admission in an event that opens, resumes, holds or releases a run.
func AdmissionIn(e event.Event) *Admission { return e.Data.(Admitting).Admitted() }

// To returns the queue that the run goes to.
func (a *Admission) To() workflow.Queue { return a.Queue }

func (a *Admission) place(s *State, e event.Event) {
	s.Queue, s.Hold, s.HasSlot, s.Due = a.Queue, a.Hold, a.HasSlot, e.At
	s.Guarded = s.Guarded || a.Hold != ""
	if (a.Queue == workflow.EngineQueue || a.Queue.IsTimed()) && a.Until.After(e.At) {
		s.Due = a.Until
	}
	if a.Hold == reason.Debounced {
		s.Entered = e.Position
	}
}

// Status returns the outcome and the reason that the record's timeline shows for the admission.
func (a *Admission) Status() (Outcome, reason.Code) {
	switch {
	case a.Skip != "":
		return OutcomeSkipped, a.Skip
	case a.Hold != "":
		return OutcomeHeld, a.Hold
	}
	return OutcomeExecuted, ""
}

// Note returns the message of a hold or a skip, with a remark added if the gate's key was null.
func (a *Admission) Note(message string) string {
	if !a.NullKey {
		return message
	}
	return strings.TrimSpace(message + " Its flow-control key was null, so it shares one limit with every other run whose key is null.")
}

// HoldForPause returns an admission that holds a run until its workflow is resumed.
func HoldForPause(workflowName string) Admission {
	return Admission{Queue: workflow.PauseQueue(workflowName), Hold: reason.WorkflowIsPaused}
}

// Admitted ends a run's hold, and may put the run in another hold.
type Admitted struct {
	Ref
	Admission
	Plan  *Plan  `json:"plan,omitzero"`  // set if the run continues with another version or other flow control
	Shown *Cause `json:"shown,omitzero"` // set if the record's timeline shows this event
}

func (f *Admitted) Type() string {
	if f.Hold != "" {
		return "run.held"
	}
	return "run.released"
}

func (f *Admitted) advance(s *State, e event.Event) {
	if f.place(s, e); f.Plan != nil {
		s.Plan, s.Definition = e.Position, f.Plan.Definition
	}
}
