package runops

import (
	"errors"
	"reflect"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/lookup"
	"github.com/onset-engine/onset/projections/queue"
)

// admitAtOnce is how many held runs are read together.
const admitAtOnce = 250

// planOf returns a run's current plan.
func planOf(s *eventstore.Session, state run.State) *run.Plan { return run.PlanIn(s.Event(state.Plan)) }

// admissionRequest builds the request to admit a run with the event at a position.
func admissionRequest(c *catalog.Catalog, plan *run.Plan, state run.State, at event.Position) run.AdmissionRequest {
	return run.AdmissionRequest{State: state, At: at, Next: c.Version(plan.Definition).Step(state.Step).FirstQueue(), Flow: plan.Flow}
}

func admission(tx *eventstore.Tx, plan *run.Plan, state run.State) run.Admission {
	return admissionRequest(configuration.Current(tx.Session), plan, state, tx.Position+1).Admit(queue.Gates(tx.Session), tx.Now)
}

// Admit ends a run's hold, and takes the run through its remaining gates.
func Admit(tx *eventstore.Tx, state run.State) {
	plan := planOf(tx.Session, state)
	admit(tx, state, false)
	admitWaiting(tx, plan, state)
}

// isRekeyed reports whether a held run waits under a key whose expression has been changed.
func isRekeyed(tx *eventstore.Tx, state run.State) bool {
	plan := planOf(tx.Session, state)
	return configuration.Current(tx.Session).Limits(plan).Rekeys(plan, state.Hold)
}

// admit takes a held run through its gates, under the current limits. A run that leaves a pause takes the version
// that is published now, unless it has already begun with another version.
func admit(tx *eventstore.Tx, state run.State, postpone bool) {
	stored := planOf(tx.Session, state)
	plan := *stored
	if state.Hold == reason.WorkflowIsPaused && !plan.Retried && !state.Started() {
		plan, _ = configuration.Current(tx.Session).Start(plan)
	}
	var err error
	if plan.Flow, err = rebind(tx, &plan, state); err != nil {
		end(tx, state, state.Finish(run.Failed, reason.TriggerFailed, run.Result{Message: err.Error()}).Copying(copiesIn(err)))
		return
	}
	c := admissionRequest(configuration.Current(tx.Session), &plan, state, tx.Position+1)
	c.Was, c.Rekeyed, c.Postpone = stored.Flow, isRekeyed(tx, state), postpone
	a := c.Admit(queue.Gates(tx.Session), tx.Now)
	if a.Skip != "" {
		skipped := state.Finish(run.Skipped, a.Skip, run.Result{})
		skipped.Data.(*run.Finished).Gates = a.Gates
		end(tx, state, skipped)
		return
	}
	admitted := &run.Admitted{Ref: state.Ref(), Admission: a}
	if a.Hold != state.Hold && !state.Started() {
		admitted.Shown = plan.ShownCause()
	}
	if plan.Definition != stored.Definition || !reflect.DeepEqual(plan.Flow, stored.Flow) {
		admitted.Plan = &plan
	}
	tx.Emit(event.Pending{Data: admitted})
	supersede(tx, a.Follows)
}

// keyError is a failure to evaluate a flow-control key. It lists the records whose data its message may contain.
type keyError struct {
	error
	copies []event.Key
}

func copiesIn(err error) []event.Key {
	failed, _ := errors.AsType[keyError](err)
	return failed.copies
}

// rebind returns a held run's flow control under the current limits. It evaluates a key under the head lock, but only
// if an edit has added or changed that key since the run was opened. Callers that admit many runs must stop when the
// transaction is slow.
func rebind(tx *eventstore.Tx, plan *run.Plan, state run.State) (*run.Flow, error) {
	c := configuration.Current(tx.Session)
	lookups := &record.Lookups{Hasher: tx.Hasher(), Types: c.RecordTypes}
	flow, err := c.Limits(plan).Rebind(plan, state.Hold, func() *rules.Scope {
		lookups.Snapshot = lookup.In(tx.Session).AsOf(lookup.Now)
		return Load(tx.Session, c, []run.State{state})[0].firingScope(tx.Session, lookups)
	}, lookups)
	if err != nil {
		return nil, keyError{err, lookups.Keys(0)}
	}
	return flow, nil
}

// supersede skips the runs that later runs have replaced in their debounce windows.
func supersede(tx *eventstore.Tx, runs ...event.ID) {
	for _, runID := range runs {
		if runID.IsZero() {
			continue
		}
		if state, unfinished := queue.Get(tx.Session, runID); unfinished {
			end(tx, state, state.Finish(run.Skipped, reason.Debounced, run.Result{}))
		}
	}
}

// admitWaiting admits the runs that were waiting behind a run which has left a throttle or a concurrency limit.
func admitWaiting(tx *eventstore.Tx, plan *run.Plan, left run.State) {
	switch {
	case left.Hold == reason.Throttled:
		advanceThrottle(tx, plan)
	case left.HasSlot, left.Hold == reason.AtConcurrencyLimit:
		fillSlots(tx, plan)
	}
}

func currentFlow(tx *eventstore.Tx, plan *run.Plan) *run.Flow {
	return configuration.Current(tx.Session).Limits(plan).On(plan.Flow)
}

// advanceThrottle releases waiting runs in order, until one run becomes the head of the throttle's queue. That run
// carries the timer, so a full commit can leave the other runs until the timer fires.
func advanceThrottle(tx *eventstore.Tx, plan *run.Plan) {
	gates := queue.Gates(tx.Session)
	for cursor, g := queue.Rewind, gates(plan.Flow.ThrottleKey); g.Waiting > 0 && g.Run.IsZero(); {
		waiting := dueWithPlans(tx, g.ThrottleQueue(), cursor, min(currentFlow(tx, plan).Throttle.Room(g, tx.Now), admitAtOnce-1)+1)
		if len(waiting) == 0 {
			return // the runs entered while the clock was ahead, and fall due once they are retimed
		}
		for i := 0; i < len(waiting) && g.Run.IsZero(); i++ {
			if isRekeyed(tx, waiting[i]) && tx.IsFull() {
				return // the task that follows the edit moves the other runs to their new queues
			}
			admit(tx, waiting[i], i > 0 && tx.IsSlow() || tx.IsFull())
			cursor, g = waiting[i].Due, gates(g.Key)
		}
	}
}

// fillSlots hands free concurrency slots to the waiting runs, in order. In a full commit it fills only one slot. A
// task, or the next run that ends, then fills the others.
func fillSlots(tx *eventstore.Tx, plan *run.Plan) (done bool) {
	gates := queue.Gates(tx.Session)
	for cursor, first := queue.Rewind, true; ; first = false {
		g := gates(plan.Flow.ConcurrencyKey)
		if g.Waiting == 0 {
			return true
		}
		free := min(currentFlow(tx, plan).Concurrency.Room(g), admitAtOnce)
		switch {
		case free == 0:
			return true
		case tx.IsFull() && !first:
			return false
		case tx.IsFull():
			free = 1
		}
		waiting := withPlans(tx, queue.AtSlot(tx.Session, g, cursor, int(free)))
		if len(waiting) == 0 {
			return true
		}
		for _, state := range waiting {
			admit(tx, state, false)
			cursor = state.Due
		}
	}
}

func dueWithPlans(tx *eventstore.Tx, queueName workflow.Queue, cursor time.Time, limit int32) []run.State {
	return withPlans(tx, queue.Due(tx.Session, queueName, cursor, int(limit)))
}

// withPlans prefetches the plans of some runs, and returns the runs.
func withPlans(tx *eventstore.Tx, due []run.State) []run.State {
	for _, state := range due {
		tx.PrefetchEvent(state.Plan)
	}
	return due
}
