// Package tasks keeps the state of each background task, and when each kind of periodic task last began.
package tasks

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/postgres"
	"github.com/onset-engine/onset/eventstore/table"
	"github.com/onset-engine/onset/projections/paging"
)

var tasks = table.New[int64]("tasks", "position",
	table.Col("task", func(t *task.Task) *[16]byte { return (*[16]byte)(&t.ID) }),
	table.Col("kind", func(t *task.Task) *string { return &t.Kind }),
	table.Col("status", func(t *task.Task) *string { return &t.Status }),
	table.Col("due", func(t *task.Task) *time.Time { return &t.Due }),
	table.Col("last", func(t *task.Task) *int64 { return &t.Last }),
	table.Col("tally", func(t *task.Task) *[]byte { return &t.Evaluated }),
)

var lastSlots = table.New[string]("chores", "kind",
	table.Col("slot", func(t *time.Time) *time.Time { return t }),
)

type projection struct{ eventstore.ProjectionInfo }

// Projection is a group of decision tables.
var Projection = projection{eventstore.Describe("tasks", 2, &tasks.Shape, &lastSlots.Shape)}

func (projection) Fold(s *eventstore.Session, e event.Event) {
	switch f := e.Data.(type) {
	case *task.Queued:
		tasks.In(s).Insert(e.Position, task.Task{ID: e.ID(), Kind: f.Kind, Status: task.IsQueued, Due: e.At, Last: e.Position})
		if !f.Slot.IsZero() {
			lastSlots.In(s).Put(f.Kind, f.Slot)
		}
	case *task.Progressed:
		move(s, f.Task, task.IsRunning, f.Due, e)
	case *task.Finished:
		move(s, f.Task, f.Status, e.At, e)
	case *run.Opened:
		if isRequested(&f.Cause) {
			count(s, f.Cause.Task, func(t *run.Tally) { t.AddOpened(f) })
		}
	case *trigger.ActivityDecided:
		if isRequested(&f.Cause) {
			count(s, f.Cause.Task, func(t *run.Tally) { t.Add(f.Outcome, f.Reason) })
		}
	}
}

// isRequested reports whether an outcome is the evaluator's answer to a task's request.
func isRequested(c *run.Cause) bool {
	return !c.Task.IsZero() && (c.Origin == run.Replay || c.Origin == run.Sweep)
}

// count adds to a task's tally in the commit that stores the outcome. So the tally is true even if the task is cancelled.
func count(s *eventstore.Session, id event.ID, add func(*run.Tally)) {
	t, _ := tasks.In(s).Get(id.Position())
	tally := data.Stored[run.Tally](t.Evaluated)
	add(&tally)
	t.Evaluated = data.Encode(tally)
	tasks.In(s).Put(id.Position(), t)
}

func move(s *eventstore.Session, id event.ID, status task.Status, due time.Time, e event.Event) {
	t, _ := tasks.In(s).Get(id.Position())
	t.Status, t.Due, t.Last = status, due, e.Position
	tasks.In(s).Put(id.Position(), t)
}

// At reads the task that began at a position, with its progress.
func At(s *eventstore.Session, position event.Position) (task.Task, bool) {
	t, found := tasks.In(s).Get(position)
	switch f := s.Event(t.Last).Data.(type) {
	case *task.Progressed:
		t.Progress = f.Progress
	case *task.Finished:
		t.Progress = f.Progress
	}
	return t, found
}

// Get reads a task or refuses.
func Get(s *eventstore.Session, id event.ID) (task.Task, error) {
	if t, found := At(s, id.Position()); found && t.ID == id {
		return t, nil
	}
	return task.Task{}, task.ErrUnknown.Because("there is no task %s", id)
}

// LastSlot returns the slot for which a kind of periodic task last began.
func LastSlot(s *eventstore.Session, kind string) time.Time {
	slot, _ := lastSlots.In(s).Get(kind)
	return slot
}

// Open is a task that has more to do.
type Open struct {
	Workspace event.WorkspaceID
	Position  event.Position
	Due       time.Time
}

const allOpen = `SELECT workspace, position, due FROM onset.tasks WHERE status IN ('queued', 'running')`

// AllOpen finds the open tasks of all workspaces.
func AllOpen(ctx context.Context, db postgres.Querier) ([]Open, error) {
	rows, _ := db.Query(ctx, allOpen)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Open])
}

// OpenBefore reads a workspace's open tasks that began before a position, with their progress.
func OpenBefore(s *eventstore.Session, position event.Position) (open []task.Task) {
	for _, found := range tasks.In(s).Where(`status IN ('queued', 'running') AND position + 0 < $2`, position) {
		t, _ := At(s, found.Key)
		open = append(open, t)
	}
	return open
}

// Task is a task as the API shows it.
type Task struct {
	ID         event.ID      `json:"id"`
	Kind       string        `json:"kind"`
	Status     string        `json:"status" enum:"queued,running,done,failed,cancelled"`
	Order      data.JSON     `json:"order" names:"trigger" doc:"What it was asked to do"`
	Progress   task.Progress `json:"progress"`
	Error      *string       `json:"error"`
	Actor      event.Actor   `json:"actor"`
	CreatedAt  time.Time     `json:"created_at"`
	FinishedAt *time.Time    `json:"finished_at"`
}

// Shown describes a task.
func Shown(s *eventstore.Session, t task.Task) Task {
	first, last := s.Event(t.ID.Position()), s.Event(t.Last)
	shown := Task{
		ID: t.ID, Kind: t.Kind, Status: t.Status, Order: first.Data.(*task.Queued).Order,
		Progress: t.Progress, Actor: first.Actor, CreatedAt: first.At,
	}
	if len(t.Evaluated) > 0 {
		shown.Progress.Tally = data.Stored[run.Tally](t.Evaluated)
	}
	if f, finished := last.Data.(*task.Finished); finished {
		shown.Error, shown.FinishedAt = paging.Optional(f.Message), &last.At
	}
	return shown
}

type found = table.Found[int64, task.Task]

// List pages through the tasks. An empty kind or status matches any.
func List(s *eventstore.Session, kind, status string, q paging.Query) paging.List[Task] {
	rows := tasks.In(s).Where(`position < $2 AND $3 IN ('', kind) AND $4 IN ('', status) ORDER BY position DESC LIMIT $5`, q.Before, kind, status, q.Fetch())
	for _, f := range rows {
		s.PrefetchEvent(f.Key)
		s.PrefetchEvent(f.Row.Last)
	}
	return paging.Fill(s, q, rows, func(f found) event.Position { return f.Key }, paging.Each(func(f found) Task {
		t, _ := At(s, f.Key)
		return Shown(s, t)
	}))
}
