package trigger

import (
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/run"
)

// RequestEvaluation returns a request to evaluate an activity again.
func RequestEvaluation(a record.Activity, trigger string, origin run.Origin, force bool, task event.ID) *EvaluationRequested {
	return &EvaluationRequested{Activity: a.ID(), Record: a.Record, Trigger: trigger, Origin: origin, Replay: origin == run.Replay, Force: force, Task: task}
}

// EvaluationRequested asks the evaluator to evaluate an activity again. The evaluator uses the rules
// as of this event, except for a reevaluation, which uses the original rules.
//
//easyjson:json
type EvaluationRequested struct {
	Activity event.ID   `json:"activity"`
	Record   event.Key  `json:"record"`
	Trigger  string     `json:"trigger"`
	Origin   run.Origin `json:"origin"`
	Replay   bool       `json:"replay,omitzero"` // the request comes from a replay, directly or through a wait
	Force    bool       `json:"force,omitzero"`  // start a run even if the unique key is taken
	Task     event.ID   `json:"task,omitzero"`
	Bulk     bool       `json:"bulk,omitzero"` // the rules must also pass on the record as the activity left it
	Once     bool       `json:"once,omitzero"` // the request comes from a replay, but is not a repeat
	// Slot is set if a timer's time has come, and Date too if that was a date trigger's.
	Slot time.Time `json:"slot,omitzero"`
	Date time.Time `json:"date,omitzero"`
	// Redo has the positions of what a reevaluation repeats: one duplicate, or some runs of one
	// firing. In a bulk replay, Redo has the skipped runs of a fan-out that the replay must replace.
	Redo    []event.Position `json:"redo,omitempty"`
	Standby *Standby         `json:"standby,omitzero"` // the Standby of the duplicate in Redo
}

// Reevaluate returns a request to repeat the evaluation that had the given cause.
func Reevaluate(trigger string, cause run.Cause, redo ...event.Position) *EvaluationRequested {
	return &EvaluationRequested{Activity: cause.Activity, Record: cause.Record, Trigger: trigger, Origin: run.Reevaluation, Replay: cause.Replay, Slot: cause.Slot, Date: cause.Date, Redo: redo}
}

func (*EvaluationRequested) Type() string { return "evaluation.requested" }

// About names the trigger that is asked.
func (f *EvaluationRequested) About() (workflow, trigger string) { return "", f.Trigger }
