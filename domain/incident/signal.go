package incident

import (
	"cmp"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/provider"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/source"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/domain/workflow"
)

// Signal is what one event says about a cause.
type Signal struct {
	Cause
	Effect Effect
	Run    event.Position // the run that the event concerns, or zero
	// FirstLease is the first attempt of a delivery that failed.
	FirstLease event.Position
	IsFirst    bool // it is that first attempt which has failed
}

// Effect is the meaning of a Signal.
type Effect int

// The effects.
const (
	Failed   Effect = iota // an attempt failed, and will be repeated
	Lost                   // work ended in failure
	Worked                 // the same kind of work succeeded
	Waited                 // a run waits because of the failures
	Relieved               // someone has changed what was failing, or has taken a run away from it
)

// IsBad reports whether the effect is a failure, or follows from one.
func (e Effect) IsBad() bool { return e != Worked && e != Relieved }

// Signals calls each for everything that an event says about a cause. Tests say nothing.
func Signals(e event.Event, each func(Signal)) {
	say := func(kind Kind, key string, effect Effect) { each(Signal{Cause: Cause{kind, key}, Effect: effect}) }
	switch f := e.Data.(type) {
	case *run.Opened:
		if f.Skip == reason.WorkflowInvalid {
			each(Signal{Cause: Cause{WorkflowInvalid, f.Workflow}, Effect: Lost, Run: e.Position})
		} else if f.Trigger != "" && !f.Later && !f.Test {
			say(TriggerErroring, f.Trigger, Worked)
		}
	case run.EventData:
		if !f.RunOf().Test {
			runSignals(f, each)
		}
	case *trigger.ActivityDecided:
		if f.Outcome == run.OutcomeErrored {
			say(TriggerErroring, f.Trigger, Lost)
		} else if f.Outcome != run.OutcomeSkipped {
			say(TriggerErroring, f.Trigger, Worked)
		}
	case *trigger.Saved, *trigger.Switched, *trigger.Deleted:
		say(TriggerErroring, f.(event.Configuration).Subject().Name, Relieved)
	case *workflow.Published, *workflow.Deleted:
		say(RunsFailing, f.(event.Configuration).Subject().Name, Relieved)
	case *provider.AccountRefused:
		say(AccountNeedsReconnecting, f.Account, Lost)
	case *source.Failed:
		say(SourceFailing, cmp.Or(f.Trigger, f.Provider), Failed)
	case *event.ClockJumped:
		say(ClockJumped, "", Failed)
	default:
		connectionSignals(e.Data, say)
	}
}

func connectionSignals(eventData event.Data, say func(Kind, string, Effect)) {
	switch f := eventData.(type) {
	case *connection.Failed:
		say(ConnectionFailing, f.Connection, Failed)
	case *connection.Gap:
		say(ConnectionGap, f.Connection, Failed)
	case *connection.SetAside:
		say(MessagesSetAside, f.Connection, Failed)
	case *connection.Lagged:
		say(ConnectionLagging, f.Connection, Failed)
	case *connection.Switched:
		say(ConnectionLagging, f.Connection, Failed)
	}
}

func runSignals(eventData run.EventData, each func(Signal)) {
	ref := eventData.RunOf()
	say := func(kind Kind, key string, effect Effect, firstLease event.Position) {
		if key != "" {
			each(Signal{Cause{kind, key}, effect, ref.Run.Position(), firstLease, firstLease != 0 && firstLease == run.Answers(eventData)})
		}
	}
	switch f := eventData.(type) {
	case *run.StepFailed:
		say(ReceiverFailing, string(f.Host), Failed, f.FirstLease)
		if f.Host == "" && f.FirstLease != 0 { // a worker's attempt; format 1 stored neither field
			say(RunsFailing, f.Workflow, Failed, f.FirstLease)
		}
	case *run.StepDeferred:
		say(ReceiverFailing, string(f.Queue.Host()), Waited, 0)
	case *run.StepFinished:
		say(ReceiverFailing, string(f.Host), Worked, 0)
	case *run.Frozen:
		say(ReceiverFailing, string(f.Left), Relieved, 0)
	case *run.Retried:
		say(ReceiverFailing, string(f.Left), Relieved, 0)
	case *run.Resumed:
		say(ReceiverFailing, string(f.Left), Relieved, 0)
	case *run.Finished:
		switch {
		case f.Status == run.Succeeded:
			say(ReceiverFailing, string(f.Host), Worked, 0)
			say(RunsFailing, f.Workflow, Worked, 0)
		case f.Status == run.Cancelled:
			say(ReceiverFailing, string(f.Host), Relieved, 0)
		case f.Status != run.Failed:
			say(ReceiverFailing, string(f.Host), Worked, 0) // the model has answered
		case f.Reason == reason.TriggerFailed:
			say(TriggerErroring, f.Trigger, Lost, 0)
		case f.Reason == reason.RetriesExhausted && f.Host != "":
			say(ReceiverFailing, string(f.Host), Lost, f.FirstLease)
		default:
			say(RunsFailing, f.Workflow, Lost, 0)
		}
	}
}
