package run

import (
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/workflow"
)

// Opened begins a run, which has this event's id. The payload is the run's input. Without a payload,
// the input is a reference to the record that caused the run. The runs of one firing have consecutive
// positions.
//
//easyjson:json
type Opened struct {
	Plan
	Admission
	Of       int            `json:"of,omitzero"`    // the number of runs in the firing, on the first of several
	Later    bool           `json:"later,omitzero"` // set on every run of the firing but the first
	Snapshot event.Position `json:"snapshot,omitzero"`
	Clause   string         `json:"clause,omitzero"` // the clause of discard_if that skipped the run
	event.Copied
}

func (f *Opened) Type() string {
	if f.Skip != "" {
		return "run.skipped"
	}
	return "run.queued"
}

// Runs counts the runs of the firing that this event begins.
func (f *Opened) Runs() int { return max(f.Of, 1) }

// State returns the run's initial state.
func (f *Opened) State(e event.Event) State {
	s := f.initialState(e.ID(), e)
	s.Input, s.Size = e.Position, e.Size
	f.place(&s, e)
	return s
}

// Ref is embedded in every event of a run after the first, and links the event to the previous one.
type Ref struct {
	Run      event.ID       `json:"run"`
	Prev     event.Position `json:"prev"`
	Workflow string         `json:"workflow"`
	Trigger  string         `json:"trigger,omitzero"`
	Member   string         `json:"member,omitzero"`
	Test     bool           `json:"test,omitzero"` // for metrics; format 1 did not store it
}

// RunOf implements EventData.
func (r *Ref) RunOf() *Ref { return r }

// About names the workflow and the trigger that the run belongs to.
func (r *Ref) About() (workflow, trigger string) { return r.Workflow, r.Trigger }

// EventData is the data of any event of a run except the first.
type EventData interface {
	event.Data
	RunOf() *Ref
}

// Of returns the run that an event opens or belongs to, or zero.
func Of(e event.Event) event.ID {
	switch f := e.Data.(type) {
	case *Opened:
		return e.ID()
	case EventData:
		return f.RunOf().Run
	}
	return event.ID{}
}

// Finished ends a run and its current step. The payload is a Result.
//
//easyjson:json
type Finished struct {
	Ref
	Status     Status         `json:"status"`
	Reason     reason.Code    `json:"reason,omitzero"`
	Index      int32          `json:"index,omitzero"`
	Attempt    int32          `json:"attempt,omitzero"`
	Lease      event.Position `json:"lease,omitzero"` // the lease that produced this result
	Done       event.Position `json:"done,omitzero"`
	Input      event.Position `json:"input,omitzero"` // the event with the input, unless that is the run's first event
	Plan       event.Position `json:"plan,omitzero"`  // the event with the plan, unless that is the run's first event
	PassedBy   bool           `json:"passed_by,omitzero"`
	Unused     bool           `json:"unused,omitzero"` // an erasure ended the run before it did anything, so it does not count as a run
	Held       bool           `json:"held,omitzero"`   // a call's run ended while it was held, before it began
	Frees      []event.Key    `json:"frees,omitempty"`
	Shown      *Cause         `json:"shown,omitzero"`       // set if the record's timeline shows this event
	Host       workflow.Queue `json:"host,omitzero"`        // set if the run was at a delivery
	FirstLease event.Position `json:"first_lease,omitzero"` // as in StepFailed
	Task       event.ID       `json:"task,omitzero"`        // the task that cancelled the run
	By         event.ID       `json:"by,omitzero"`          // the activity that made cancel_if true
	Record     event.Key      `json:"record,omitzero"`      // the record whose timeline shows that cancel_if has ended the run
	GateChanges
	event.Copied
}

func (*Finished) Type() string { return "run.finished" }

// NeverBegan reports whether the run failed in its trigger's rules, before any step. Such a run has no
// step at which to resume.
func (f *Finished) NeverBegan() bool {
	return f.Reason == reason.InvalidInput || f.Reason == reason.TriggerFailed
}

// Resumed restarts a failed run at the step that failed. It also revives a debounced run, when the run
// that replaced it will not start.
type Resumed struct {
	Ref
	Plan    Plan           `json:"plan"`
	Index   int32          `json:"index,omitzero"`
	Attempt int32          `json:"attempt,omitzero"`
	Done    event.Position `json:"done,omitzero"`
	Input   event.Position `json:"input"`
	Size    int32          `json:"size,omitzero"`
	Revived bool           `json:"revived,omitzero"`
	Shown   *Cause         `json:"shown,omitzero"` // set if the record's timeline shows this event
	Task    event.ID       `json:"task,omitzero"`  // the task that retried the run
	Left    workflow.Queue `json:"host,omitzero"`  // the host at which the run had failed, if any
	Admission
}

func (*Resumed) Type() string { return "run.resumed" }

// State returns the state in which the run continues.
func (f *Resumed) State(e event.Event) State {
	s := f.Plan.initialState(f.Run, e)
	s.Step, s.Attempt, s.Done, s.Input, s.Size = f.Index, f.Attempt, f.Done, f.Input, f.Size
	f.place(&s, e)
	return s
}

// Retimed moves the time at which a run is due. The run's chain of events skips it.
type Retimed struct {
	Ref
	Due time.Time `json:"due"`
}

func (*Retimed) Type() string { return "run.retimed" }

func (f *Retimed) advance(s *State, _ event.Event) {
	if s.Queue.IsTimed() && s.Hold == "" {
		s.Since = s.Since.Add(f.Due.Sub(s.Due)) // a wait step's timeout counts from Since
	}
	s.Due, s.Last = f.Due, f.Prev
}

// HasFixedTime reports whether a run waits for a time that was given as such, or for good. Last is the run's latest event.
func (s State) HasFixedTime(last event.Data) bool {
	switch f := last.(type) {
	case *StepWaiting:
		return s.Queue.IsTimed() && (f.Fixed || s.Due.Equal(NoDeadline))
	case *Opened:
		return s.Hold == reason.Delayed && !f.Cause.Slot.IsZero()
	}
	return false
}

// Erased marks a run's data for erasure. The task at the next position erases the data.
type Erased struct {
	Run      event.ID `json:"run"`
	Workflow string   `json:"workflow"`
	Trigger  string   `json:"trigger,omitzero"`
	Member   string   `json:"member,omitzero"`
}

func (*Erased) Type() string { return "run.erased" }

// About names the workflow and the trigger that the run belongs to.
func (f *Erased) About() (workflow, trigger string) { return f.Workflow, f.Trigger }

// Wrote links a run to records that it wrote without changing them. The run held the data of those
// records, so an erasure of one of them must find the run.
type Wrote struct {
	Run event.ID `json:"run"`
	event.Copied
}

func (*Wrote) Type() string { return "run.wrote" }
