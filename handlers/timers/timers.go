// Package timers fires what is due: the timers of triggers, the ends of sleeps, the timeouts of waits and approvals, and
// delayed runs. It decides under the head lock, so all nodes can run it at once.
//
// Nothing fires until every change that was stored before its due time has been evaluated. Otherwise a busy evaluator
// would report that an order was not shipped, when it only had not seen the shipment yet.
package timers

import (
	"context"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/evaluator"
	"github.com/onset-engine/onset/handlers/poller"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/queue"
	"github.com/onset-engine/onset/projections/timerstate"
)

// atOnce limits the timers, and the runs of each queue, that one commit fires.
const atOnce = 2000

// catchUpTimeout is how long a step waits for the evaluator. After that, the step is tried again later.
const catchUpTimeout = 10 * time.Second

type loop struct {
	store   *eventstore.Store
	cursors *runops.ScanCursors
}

// New returns the loop.
func New(store *eventstore.Store) poller.Loop {
	l := &loop{store, runops.NewScanCursors()}
	p := &poller.Poller[event.WorkspaceID]{Name: "timers", Store: store, Find: l.find, Step: l.step}
	store.OnCommit(func(workspace event.WorkspaceID, events []event.Event, _ bool) {
		soonest := poller.Idle
		for i := range events {
			if due := dueIn(events[i].Data); !due.IsZero() {
				soonest = min(soonest, due.Sub(events[i].At))
			}
		}
		p.WakeIn(workspace, soonest)
	})
	return p
}

// dueIn returns when the timer that an event sets is due, or zero.
func dueIn(eventData event.Data) time.Time {
	switch f := eventData.(type) {
	case *run.StepWaiting:
		return f.Until
	case *trigger.ActivityDecided:
		if f.Outcome == run.OutcomeScheduled {
			return f.Cause.Slot
		}
	case *run.Opened:
		if f.Hold == reason.Delayed {
			return f.Until
		}
	}
	return time.Time{}
}

func (l *loop) find(ctx context.Context) ([]poller.Due[event.WorkspaceID], error) {
	all, err := timerstate.FirstDue(ctx, l.store.Pool)
	if err != nil {
		return nil, err
	}
	for _, name := range workflow.TimedQueues {
		first, err := queue.FirstDue(ctx, l.store.Pool, name)
		if err != nil {
			return nil, err
		}
		all = append(all, first...)
	}
	return poller.Workspaces(all, nil)
}

func (l *loop) step(ctx context.Context, workspace event.WorkspaceID) (time.Duration, error) {
	if _, err := l.store.CatchUp(ctx, workspace, catchUpTimeout, evaluator.Name); err != nil {
		return 0, err
	}
	// While much is due, each round waits only until the evaluator has taken the round before the last. So the two work side by
	// side, and yet live activities never queue behind a flood of timers.
	for earlier := event.Position(0); ; {
		r, err := l.round(workspace)
		if err != nil || !r.isFull || ctx.Err() != nil {
			return r.pause, err
		}
		if _, err := l.store.Await(ctx, workspace, catchUpTimeout, func(_ eventstore.Progress, c eventstore.Checkpoint) bool {
			return c.Name == evaluator.Name && c.Position < earlier
		}); err != nil {
			return 0, err
		}
		earlier = r.end
	}
}

func (l *loop) round(workspace event.WorkspaceID) (r round, _ error) {
	err := l.store.Append(workspace, eventstore.Command{Actor: event.ActorScheduler, Decide: func(tx *eventstore.Tx) error {
		r = newRound(tx, l.cursors)
		for _, name := range workflow.TimedQueues {
			r.moveRuns(name)
		}
		r.fireTimers()
		r.end = tx.Position
		return nil
	}})
	for i := 0; err == nil && i < len(r.scans); i++ {
		l.cursors.Raise(r.scans[i].key, r.scans[i].from, r.scans[i].to)
	}
	return r, err
}
