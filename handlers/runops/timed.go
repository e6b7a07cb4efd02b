package runops

import (
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/queue"
)

// TimeIsUp moves on a run that has fallen due in one of the timed queues.
func TimeIsUp(tx *eventstore.Tx, state run.State) {
	if state.Hold == reason.Delayed {
		endDelay(tx, state)
	} else {
		Record(tx, state, state.TimeIsUp(configuration.Current(tx.Session).Version(state.Definition)))
	}
}

// endDelay treats a delayed run as if it were started now. So it takes the version that is published now, and a pause
// holds or skips it.
func endDelay(tx *eventstore.Tx, state run.State) {
	c, stored := configuration.Current(tx.Session), planOf(tx.Session, state)
	plan, skip := c.Start(*stored)
	admitted := &run.Admitted{Ref: state.Ref()}
	switch {
	case skip != "":
		end(tx, state, state.Finish(run.Skipped, skip, run.Result{}))
		return
	case isPaused(tx.Session, c, &plan):
		admitted.Admission = run.HoldForPause(plan.Workflow)
	default:
		admitted.Admission = admission(tx, &plan, state)
	}
	if plan.Definition != stored.Definition {
		admitted.Plan = &plan
	}
	tx.Emit(event.Pending{Data: admitted})
}

// stopWatching removes the watches of a run that is about to end at a wait step.
func stopWatching(tx *eventstore.Tx, state run.State) {
	if _, watches := configuration.Current(tx.Session).Version(state.Definition).Step(state.Step).Action.(*workflow.WaitStep); watches {
		tx.Emit(state.Wake())
	}
}

// WakeRuns has the conditions of some runs' wait steps tested again. A run may be listed more than once.
func WakeRuns(tx *eventstore.Tx, runs []event.ID) {
	Prefetch(tx.Session, runs)
	for _, id := range runs {
		if state, _ := queue.Get(tx.Session, id); state.Queue == workflow.TimerQueue {
			tx.Emit(state.Wake())
		}
	}
}
