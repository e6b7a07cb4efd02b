package trigger

import (
	"github.com/onset-engine/onset/domain/count"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/run"
)

// ActivityDecided records an outcome without a run. An error's text is in the payload, which is a
// run.Result. A clause is configuration, so it is part of the event data.
//
//easyjson:json
type ActivityDecided struct {
	Outcome        run.Outcome    `json:"outcome"`
	Workflow       string         `json:"workflow,omitzero"`
	Trigger        string         `json:"trigger"`
	TriggerVersion int            `json:"trigger_version,omitzero"`
	Cause          run.Cause      `json:"cause"`
	Reason         reason.Code    `json:"reason,omitzero"`
	Clause         string         `json:"clause,omitzero"`
	Snapshot       event.Position `json:"snapshot,omitzero"` // the position as of which the lookups read
	Waiting        *Waiting       `json:"waiting,omitzero"`
	Standby        *Standby       `json:"standby,omitzero"`
	Timer          *TimerChange   `json:"timer,omitzero"`
	Count          *count.Added   `json:"count,omitzero"`
	event.Copied
}

// Standby links each duplicate of a unique key to the previous duplicate. If the run that holds the
// key is skipped, the duplicates are evaluated again, latest first, until one of them runs.
type Standby struct {
	Key     event.Key      `json:"key"`
	Earlier event.Position `json:"earlier,omitzero"`
	Once    bool           `json:"once,omitzero"` // the duplicate is not a requested repeat
}

func (f *ActivityDecided) Type() string { return "activity." + string(f.Outcome) }

// About names the trigger that decided, and its workflow.
func (f *ActivityDecided) About() (workflow, trigger string) { return f.Workflow, f.Trigger }

// Decided returns the event for a decision that starts no run.
func (d Decision) Decided(p run.Plan, snapshot event.Position) event.Pending {
	f := &ActivityDecided{
		Outcome: d.Outcome, Workflow: p.Workflow, Trigger: p.Trigger, TriggerVersion: p.TriggerVersion,
		Cause: p.Cause, Reason: d.Reason, Clause: d.Clause, Snapshot: snapshot,
	}
	return event.Pending{Data: f, Payload: run.Result{Message: d.Message}.Payload()}.Copying(d.Read)
}

// DecidedBy returns the trigger version and the snapshot position of the evaluation that produced the
// event data. Evaluates is false unless the event is the first one of an evaluation's outcome.
func DecidedBy(eventData event.Data) (version int, snapshot event.Position, evaluates bool) {
	switch f := eventData.(type) {
	case *ActivityDecided:
		return f.TriggerVersion, f.Snapshot, f.Timer == nil
	case *run.Opened:
		return f.TriggerVersion, f.Snapshot, !f.Later
	}
	return 0, 0, false
}
