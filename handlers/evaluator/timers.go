package evaluator

import (
	"context"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/poller"
	"github.com/onset-engine/onset/projections/waits"
)

const timersAtOnce = 2000

// Timers returns the loop that requests an evaluation of each wait whose timer is due.
func Timers(store *eventstore.Store) poller.Loop {
	return &poller.Poller[event.WorkspaceID]{
		Name: "requeue timers", Store: store,
		Find: func(ctx context.Context) ([]poller.Due[event.WorkspaceID], error) {
			return poller.Workspaces(waits.Timers(ctx, store.Pool))
		},
		Step: func(ctx context.Context, workspace event.WorkspaceID) (time.Duration, error) {
			return wakeDue(ctx, store, workspace)
		},
	}
}

// wakeDue wakes the waits that are due. After a full batch it waits for the evaluator, so that live activities are
// not delayed by a flood of requests.
func wakeDue(ctx context.Context, store *eventstore.Store, workspace event.WorkspaceID) (time.Duration, error) {
	woken := 0
	err := store.Append(workspace, eventstore.Command{Actor: event.ActorEvaluator, Decide: func(tx *eventstore.Tx) error {
		due := waits.Due(tx.Session, timersAtOnce)
		for _, wait := range due {
			_ = tx.EmitAll(wait.Wake(), nil)
		}
		woken = len(due)
		return nil
	}})
	if err != nil || woken < timersAtOnce {
		return poller.Idle, err
	}
	_, err = store.CatchUp(ctx, workspace, time.Minute, Name)
	return 0, err
}

// Horizon returns a time such that every change which was stored before it has been evaluated.
func Horizon(s *eventstore.Session) time.Time {
	evaluated := s.Reached(Name)
	for _, next := range s.Range(evaluated, min(evaluated+1, s.Position)) {
		return times.Earlier(next.At, s.Now)
	}
	return s.Now
}
