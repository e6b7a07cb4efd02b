// Package scheduler fires the schedules that are due, and backfills past slots. It decides under the head lock, from
// each schedule's cursor alone, so all nodes can run it at once.
package scheduler

import (
	"context"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/handlers/poller"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/schedules"
)

// ticksAtOnce limits the size of a commit, so that workers can claim steps between two commits.
const ticksAtOnce = 2000

// New returns the scheduler's loop.
func New(store *eventstore.Store, vault *vault.Vault) poller.Loop {
	warm := &warmUp{stepped: map[event.WorkspaceID]time.Time{}}
	p := &poller.Poller[event.WorkspaceID]{
		Name: "scheduler", Store: store,
		Find: func(ctx context.Context) ([]poller.Due[event.WorkspaceID], error) {
			due, err := poller.Workspaces(schedules.Timers(ctx, store.Pool))
			return warm.advance(due, time.Now()), err
		},
		Step: func(_ context.Context, workspace event.WorkspaceID) (wait time.Duration, _ error) {
			err := store.Append(workspace, eventstore.Command{Actor: event.ActorScheduler, Decide: func(tx *eventstore.Tx) error {
				wait = tickDue(tx, vault.Hasher(workspace))
				return nil
			}})
			warm.markStepped(workspace, time.Now())
			return wait, err
		},
	}
	store.OnCommit(func(workspace event.WorkspaceID, events []event.Event, _ bool) {
		for _, e := range events {
			if f, ok := e.Data.(trigger.Rescheduling); ok {
				for _, next := range f.Rescheduled().Restart {
					p.WakeIn(workspace, next.Due.Sub(e.At))
				}
			}
		}
	})
	return p
}

// tickDue fires the schedules that are due, and returns how soon the next one is due.
func tickDue(tx *eventstore.Tx, h event.Hasher) time.Duration {
	cat, start := configuration.Current(tx.Session), tx.Position
	due := schedules.Due(tx.Session, ticksAtOnce)
	var jumps eventstore.Jumps
	if len(due) > 0 {
		jumps = tx.Jumps()
	}
	for _, cursor := range due {
		if tx.Position-start > 2*ticksAtOnce {
			return 0
		}
		s, on := cat.Ticking(cursor)
		if !on {
			tx.Emit(schedules.Get(tx.Session, cursor).Stop(cursor))
			continue
		}
		ticks := s.Tick(schedules.Get(tx.Session, cursor), cat.ResumedAt(s.Workflow, tx.Now), tx.Now)
		if ticks.Missed != nil {
			tx.Emit(event.Pending{Data: ticks.Missed})
		}
		ran := ranEarly(tx, cursor, ticks.Slots, jumps)
		for _, slot := range ticks.Slots {
			if !ran[slot.Unix()] {
				fire(tx, s, slot, ticks.Next, event.ID{}, h)
			}
		}
		if len(ran) > 0 {
			_ = tx.EmitAll(s.Rewind(schedules.Get(tx.Session, cursor), ticks.Slots[len(ticks.Slots)-1]), nil)
		}
	}
	if tx.Position-start >= ticksAtOnce {
		return 0
	}
	if next := schedules.NextDue(tx.Session); !next.IsZero() {
		return next.Sub(tx.Now)
	}
	return poller.Idle
}

// ranEarly returns the slots that already ran while the clock was ahead, in Unix seconds.
func ranEarly(tx *eventstore.Tx, cursor string, slots []time.Time, jumps eventstore.Jumps) map[int64]bool {
	if len(slots) == 0 || !jumps.Passed(slots[0]) {
		return nil
	}
	ran := map[int64]bool{}
	schedules.Ran(tx.Session, cursor, times.Period{From: slots[0], To: slots[len(slots)-1].Add(time.Second)}, tx.BeforeFirstReaching(slots[0]), ran)
	return ran
}

// fire appends a slot's run and its tick, and returns the event that opened the run.
func fire(tx *eventstore.Tx, s trigger.Schedule, slot time.Time, next trigger.Upcoming, backfill event.ID, h event.Hasher) *run.Opened {
	f, err := firingOf(configuration.Current(tx.Session), s, slot, s.Input(), h)
	f.Plan.Cause.Task = backfill
	runID := open(tx, f, err)
	opened := tx.Event(runID.Position()).Data.(*run.Opened)
	tx.Emit(s.Ticked(schedules.Get(tx.Session, s.Cursor()), next, slot, runID, opened.Skip, backfill))
	return opened
}

// Start opens a schedule's run, subject to the schedule's overlap setting and flow control.
func Start(tx *eventstore.Tx, s trigger.Schedule, slot time.Time, input data.JSON, h event.Hasher, trace *event.TraceContext) event.ID {
	f, err := firingOf(configuration.Current(tx.Session), s, slot, input, h)
	f.Plan.Trace = trace
	return open(tx, f, err)
}

// firingOf returns a slot's firing. If a flow-control key cannot be evaluated, it also returns the error with which the run fails.
func firingOf(c *catalog.Catalog, s trigger.Schedule, slot time.Time, input data.JSON, h event.Hasher) (runops.Firing, error) {
	plan, runs, err := s.Run(slot, input, h)
	f := runops.Firing{Runs: runs}
	if f.Plan, f.Skip = c.Start(plan); err != nil {
		f.Runs = []run.Planned{{Input: input, Member: s.Member}}
	}
	return f, err
}

func open(tx *eventstore.Tx, f runops.Firing, failure error) event.ID {
	if failure != nil {
		return runops.Reject(tx, f, run.Failed, reason.TriggerFailed, failure.Error())
	}
	return runops.Fire(tx, f)
}
