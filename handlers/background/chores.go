package background

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/poller"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/tasks"
)

// recheckInterval is the longest time before a change of settings on another node takes effect here.
const recheckInterval = 5 * time.Minute

// chores starts the tasks that run on a schedule. A slot is taken under the head lock, so its task starts only once,
// however many nodes there are.
type chores struct {
	store    *eventstore.Store
	catalogs *configuration.Cache

	mu   sync.Mutex
	next map[event.WorkspaceID]time.Time
}

// Chores returns the loop that starts each workspace's daily sweep, and its retention task if it has retention
// settings.
func Chores(store *eventstore.Store, catalogs *configuration.Cache) poller.Loop {
	c := &chores{store: store, catalogs: catalogs, next: map[event.WorkspaceID]time.Time{}}
	store.OnCommit(func(workspace event.WorkspaceID, events []event.Event, _ bool) {
		if slices.ContainsFunc(events, changesCalendar) {
			c.forget(workspace)
		}
	})
	semaphore := make(chan struct{}, 2)
	return &poller.Poller[event.WorkspaceID]{Name: "chores", Store: store, Rechecks: true, Find: c.find, Step: func(ctx context.Context, workspace event.WorkspaceID) (time.Duration, error) {
		semaphore <- struct{}{}
		defer func() { <-semaphore }()
		return poller.Idle, c.begin(ctx, workspace)
	}}
}

func changesCalendar(e event.Event) bool {
	_, configures := e.Data.(event.Configuration)
	_, jumped := e.Data.(*event.ClockJumped)
	return configures || jumped
}

func (c *chores) forget(workspace event.WorkspaceID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.next, workspace)
}

// beginCheck begins a check of a workspace's chores, and returns a function that sets the time of the next check. That
// function does nothing if the configuration has changed in the meantime.
func (c *chores) beginCheck(workspace event.WorkspaceID) (setNext func(time.Time)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.next[workspace] = time.Time{}
	return func(at time.Time) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if _, current := c.next[workspace]; current {
			c.next[workspace] = at
		}
	}
}

func (c *chores) find(ctx context.Context) (due []poller.Due[event.WorkspaceID], _ error) {
	workspaces, err := c.store.Workspaces(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, workspace := range workspaces {
		due = append(due, poller.Due[event.WorkspaceID]{Key: workspace, At: c.next[workspace]})
	}
	return due, err
}

func (c *chores) begin(ctx context.Context, workspace event.WorkspaceID) error {
	var due []task.Periodic
	var next time.Time
	setNext := c.beginCheck(workspace)
	err := c.store.Read(ctx, workspace, func(s *eventstore.Session) error {
		next = s.Now.Add(recheckInterval)
		c.catalogs.Latest(s, func(cat *catalog.Catalog) { due = catalog.PeriodicTasks(cat, s.Now) })
		due = slices.DeleteFunc(due, func(chore task.Periodic) bool {
			if chore.Next.Before(next) {
				next = chore.Next
			}
			return !isDue(s, chore)
		})
		return nil
	})
	if err == nil && len(due) > 0 {
		err = c.store.Append(workspace, eventstore.Command{Actor: event.ActorTasks, Decide: func(tx *eventstore.Tx) error {
			for _, chore := range due {
				if isDue(tx.Session, chore) {
					tx.Emit(chore.Queue())
				}
			}
			return nil
		}})
	}
	if err == nil {
		setNext(next)
	}
	return err
}

// isDue reports whether a chore's slot is still to be taken. It ignores a last slot in the future, which is left over
// from a clock that was ahead.
func isDue(s *eventstore.Session, chore task.Periodic) bool {
	if chore.Order == nil {
		return false
	}
	last := tasks.LastSlot(s, chore.Order.TaskKind())
	return chore.Slot.After(last) || last.After(s.Now)
}
