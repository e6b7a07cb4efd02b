package engine

import (
	"context"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/wakeup"
)

// catchUpTimeout is how long a handler may take to reach the end of a log.
const catchUpTimeout = time.Minute

// WaitIdle waits until no workspace has work that is due at the clock's time. Views start no work, and a query waits for those that
// it reads. So WaitIdle waits only for the views that it is given.
func (e *Engine) WaitIdle(ctx context.Context, views ...eventstore.Projection) error {
	for ; ctx.Err() == nil; wakeup.Sleep(ctx, time.Millisecond) {
		handled, err := e.CatchUp(ctx, views...)
		if err != nil {
			return err
		}
		busy, err := e.checkLoops(ctx)
		if err != nil {
			return err
		} else if busy {
			continue
		}
		// A step may have appended and ended between two of the checks.
		if stored, err := e.CatchUp(ctx, views...); err != nil || stored == handled {
			return err
		}
	}
	return ctx.Err()
}

func (e *Engine) checkLoops(ctx context.Context) (busy bool, _ error) {
	for _, loop := range e.Loops {
		working, err := loop.Check(ctx)
		if busy = busy || working; err != nil {
			return busy, err
		}
	}
	return busy, nil
}

// CatchUp waits until every reactor, and each given view, has reached the end of every log. It returns the total number of events.
func (e *Engine) CatchUp(ctx context.Context, views ...eventstore.Projection) (events event.Position, _ error) {
	handlers := slices.Clone(e.Store.Reactors)
	for _, view := range views {
		handlers = append(handlers, view.Name())
	}
	workspaces, err := e.Store.Workspaces(ctx)
	for i := 0; err == nil && i < len(workspaces); i++ {
		var head event.Position
		head, err = e.Store.CatchUp(ctx, workspaces[i], catchUpTimeout, handlers...)
		events += head
	}
	return events, err
}

// NextDue returns the first time after now at which a loop has work, or limit if that comes first. The engine must be idle.
func (e *Engine) NextDue(ctx context.Context, now, limit time.Time) (time.Time, error) {
	for _, loop := range e.Loops {
		next, err := loop.Next(ctx)
		if err != nil {
			return limit, err
		} else if next.After(now) && next.Before(limit) {
			limit = next
		}
	}
	return limit, nil
}
