package runner

import (
	"cmp"
	"slices"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/runops"
)

// sleepExecutor puts the run aside until its sleep is over. A test run does not sleep.
type sleepExecutor struct{}

func (sleepExecutor) plan(_ *stepBatch, loaded *runops.LoadedRun, scope *rules.Scope, _ *record.Lookups) (transition, error) {
	step := loaded.Step().Action.(*workflow.SleepStep)
	end, err := step.End(scope)
	if loaded.Test || !end.After(scope.Now) {
		return then(loaded, loaded.Succeed(loaded.Version, run.Result{})), err
	}
	waiting := loaded.Wait(loaded.Step(), workflow.TimerQueue, end)
	waiting.Fixed = step.Until != ""
	return then(loaded, event.Pending{Data: waiting}), err
}

// approvalExecutor puts the run aside until someone decides.
type approvalExecutor struct{}

func (approvalExecutor) plan(_ *stepBatch, loaded *runops.LoadedRun, scope *rules.Scope, lookups *record.Lookups) (transition, error) {
	asked, err := loaded.Step().Action.(*workflow.ApprovalStep).Ask(scope)
	waiting := event.Pending{Data: loaded.Wait(loaded.Step(), workflow.ApprovalQueue, asked.Until), Payload: run.Result{Message: asked.Message, PublicMessage: asked.Public}.Payload()}
	return then(loaded, waiting.Copying(lookups.Keys(0))), err
}

// waitExecutor tests the step's condition. While that is false, the run watches its own record and every record that
// the condition read or missed. A test run times out at once.
type waitExecutor struct{}

func (waitExecutor) plan(b *stepBatch, loaded *runops.LoadedRun, scope *rules.Scope, lookups *record.Lookups) (transition, error) {
	step, began := loaded.Step().Action.(*workflow.WaitStep), loaded.Since
	if began.IsZero() { // A zero time that was read from a table has a zone, so it does not equal the zero value.
		began = scope.Now
	}
	output, next, err := step.Test(scope, began)
	if output != nil || loaded.Test {
		return then(loaded, loaded.Succeed(loaded.Version, run.Result{Output: data.Encode(cmp.Or(output, &workflow.WaitOutput{TimedOut: true}))})), err
	}
	waiting := loaded.Wait(loaded.Step(), workflow.TimerQueue, step.Deadline(began))
	if waiting.Until, waiting.Watch = times.RoundUp(next), lookups.Keys(0); !loaded.Record.IsZero() {
		waiting.Watch = event.Distinct(append(waiting.Watch, loaded.Record))
	}
	return func(tx *eventstore.Tx) {
		e := tx.Emit(event.Pending{Data: waiting})
		if b.changes.touch(tx, waiting.Watch) {
			tx.Emit(loaded.Apply(waiting, e).Wake())
		}
	}, err
}

// lateChanges are the changes that were stored after a batch's snapshot. The evaluator may have passed them before a
// run began to watch, so they cannot wake that run.
type lateChanges struct {
	through event.Position
	keys    map[event.Key]bool
}

// maxLateEvents bounds the events that are read under the head lock. Beyond that, every record counts as changed.
const maxLateEvents = 20_000

// touch reports whether any of the keys may have changed.
func (c *lateChanges) touch(tx *eventstore.Tx, keys []event.Key) bool {
	if len(keys) == 0 || tx.Position-c.through > maxLateEvents {
		return len(keys) > 0
	}
	for _, e := range tx.Range(c.through, tx.Position) {
		if f, changes := e.Data.(*record.Changed); changes {
			for _, key := range append([]event.Key{f.Record}, f.Links...) {
				c.keys[key] = true
			}
		}
	}
	c.through = tx.Position
	return slices.ContainsFunc(keys, func(key event.Key) bool { return c.keys[key] })
}
