package runs

import (
	"cmp"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/calls"
	"github.com/onset-engine/onset/projections/recordstate"
)

// Replay asks for one activity or call to be evaluated again with a trigger's current rules.
func Replay(c *call.Call, activity event.ID, triggerName string, options task.ReplayOptions) (call.Started, error) {
	return call.Command[call.Started]{Decide: func(tx *eventstore.Tx, cat *catalog.Catalog) (call.Started, error) {
		if err := CheckReplay(tx.Session, cat, activity, triggerName); err != nil {
			return call.Started{}, err
		} else if first, isCall := calls.FirstRun(tx.Session, activity); isCall {
			choice := task.ReplayChoice{Force: options.Force, DryRun: options.DryRun}
			return call.StartTask(tx, task.CallReplay{Trigger: run.PlanIn(first).Trigger, Call: first.ID(), ReplayChoice: choice}), nil
		}
		a, err := recordstate.Activity(tx.Session, activity)
		if err != nil {
			return call.Started{}, err
		}
		started := call.StartTask(tx, task.SingleReplay{Trigger: triggerName, Activity: activity, ReplayOptions: options})
		if !options.DryRun {
			tx.Emit(event.Pending{Data: trigger.RequestEvaluation(a, triggerName, run.Replay, options.Force, started.Task)})
		}
		return started, nil
	}}.Run(c)
}

// CheckReplay returns the refusal that Replay would give now, or nil.
func CheckReplay(s *eventstore.Session, cat *catalog.Catalog, activity event.ID, triggerName string) error {
	if first, isCall := calls.FirstRun(s, activity); isCall {
		return checkCallReplay(s, cat, first, triggerName)
	} else if triggerName == "" {
		return refusal.Field("trigger", "is required: a replay is for one trigger")
	}
	a, err := recordstate.Activity(s, activity)
	if err != nil {
		return err
	}
	w, err := cat.Watcher(triggerName)
	if err != nil {
		return err
	}
	a.PayloadErased = a.PayloadErased || recordstate.Get(s, a.Record).State == record.Tombstone
	return cmp.Or(cat.Active(triggerName), w.CheckReplay(a))
}

func checkCallReplay(s *eventstore.Session, cat *catalog.Catalog, first event.Event, triggerName string) error {
	called := run.PlanIn(first).Trigger
	if cmp.Or(triggerName, called) != called {
		return refusal.Field("trigger", "the call was made to %s, and can only be replayed for that trigger", called)
	} else if _, err := calls.Called(cat, called); err != nil {
		return err
	} else if err := cat.Active(called); err != nil {
		return err
	} else if calls.Read(s, first)[0].Erased {
		return record.ErrErased.Because("the call's data was erased or has expired, so it cannot be replayed")
	}
	return nil
}

// BulkReplay begins a task that replays the chosen activities or calls for a trigger.
func BulkReplay(c *call.Call, trigger string, choice task.ReplayChoice) (call.Started, error) {
	return call.Command[call.Started]{Decide: func(tx *eventstore.Tx, cat *catalog.Catalog) (call.Started, error) {
		w, err := cat.Watcher(trigger)
		var order task.Order = task.BulkReplay{Trigger: trigger, Dates: w.Timers.Date != nil, ReplayChoice: choice}
		if _, notCalled := calls.Called(cat, trigger); notCalled == nil {
			order, err = task.CallReplay{Trigger: trigger, ReplayChoice: choice}, nil
		}
		if err := cmp.Or(err, cat.Active(trigger), choice.Check()); err != nil {
			return call.Started{}, err
		}
		return call.StartTask(tx, order), nil
	}}.Run(c)
}

// Sweep starts a sweep now. If an end of the period is not given, it comes from the workspace's settings.
func Sweep(c *call.Call, asked task.SweepOrder) (call.Started, error) {
	return call.Command[call.Started]{Decide: func(tx *eventstore.Tx, cat *catalog.Catalog) (call.Started, error) {
		order := task.NewSweep(cat.Settings.Sweep, tx.Now)
		if order.DryRun = asked.DryRun; !asked.From.IsZero() {
			order.From = asked.From
		}
		if !asked.To.IsZero() {
			order.To = asked.To
		}
		if err := order.Check(); err != nil {
			return call.Started{}, err
		}
		return call.StartTask(tx, order), nil
	}}.Run(c)
}
