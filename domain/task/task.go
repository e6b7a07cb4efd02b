// Package task has the orders for long work in the background, such as a bulk replay or an erasure,
// and the events that record its progress.
package task

import (
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/run"
)

// Refusals of tasks.
var (
	ErrUnknown        = refusal.New(refusal.NotFound, "unknown_task")
	ErrNotCancellable = refusal.New(refusal.Conflict, "task_not_cancellable")
)

// Status is the status of a task.
type Status = string

// The statuses of a task.
const (
	IsQueued    Status = "queued"
	IsRunning   Status = "running"
	IsDone      Status = "done"
	HasFailed   Status = "failed"
	IsCancelled Status = "cancelled"
)

// Order says what a task must do. It is stored as event data, so it must hold no users' data.
type Order interface {
	TaskKind() string
}

// Progress is how far a task has come. A task commits its output and its progress together, so after a
// crash it continues without repeating anything.
type Progress struct {
	Cursor   event.Position `json:"cursor,omitzero" doc:"The position in the log that the task has reached"`
	Examined int64          `json:"examined"`
	Affected int64          `json:"affected" doc:"How many items the task has acted on, or in a dry run would have acted on"`
	Percent  int            `json:"percent"`
	run.Tally
	// Cancelled is limited to MaxListed runs, because each step stores the list again.
	Cancelled []event.ID `json:"cancelled,omitempty" doc:"Up to 1,000 runs of other causes that an erasure ended for good. It cancelled them and could not start them again, or they had failed and can no longer be retried."`
}

// After returns the progress after a step that reached cursor, in a range that goes from one position to another.
func (p Progress) After(cursor, from, to event.Position, examined, affected int) Progress {
	percent := 99
	if to != from {
		percent = int(min(99, max(0, 100*(cursor-from)/(to-from))))
	}
	return Progress{Cursor: cursor, Examined: p.Examined + int64(examined), Affected: p.Affected + int64(affected), Percent: percent, Tally: p.Tally}
}

// MaxListed bounds the runs that a task's progress names.
const MaxListed = 1000

// Task is long work that goes on in the background.
type Task struct {
	ID     event.ID
	Kind   string
	Status Status
	Due    time.Time
	Last   event.Position
	// Evaluated is the encoded Tally of what the evaluator has made of the task's requests, if it has made any.
	Evaluated []byte
	Progress
}

// Queue begins a task, which has the event's id.
func Queue(order Order) event.Pending {
	return event.Pending{Data: &Queued{Kind: order.TaskKind(), Order: data.Encode(order)}}
}

// IsOpen reports whether there is more to do.
func (t Task) IsOpen() bool { return t.Status == IsQueued || t.Status == IsRunning }

// Advance records a step of the task. The next step is due at the given time.
func (t Task) Advance(p Progress, due time.Time) event.Pending {
	return event.Pending{Data: &Progressed{t.ID, p, due.Truncate(time.Microsecond)}}
}

// Finish ends the task. The message must hold no users' data.
func (t Task) Finish(status Status, p Progress, message string) event.Pending {
	if status == IsDone {
		p.Percent = 100
	}
	return event.Pending{Data: &Finished{t.ID, status, p, message}}
}

// Cancel stops a task where it is. An erasure cannot be left half done.
func (t Task) Cancel() ([]event.Pending, error) {
	switch {
	case t.Status == IsCancelled:
		return nil, nil
	case !t.IsOpen():
		return nil, ErrNotCancellable.Because("the task is already %s", t.Status)
	case t.Kind == Erasure{}.TaskKind():
		return nil, ErrNotCancellable.Because("an erasure cannot be left half done")
	case t.Kind == Release{}.TaskKind(), t.Kind == Retiming{}.TaskKind():
		return nil, ErrNotCancellable.Because("runs would wait for good if this task stopped; pause their workflow or cancel them instead")
	case t.Kind == Arming{}.TaskKind(), t.Kind == Rescheduling{}.TaskKind():
		return nil, ErrNotCancellable.Because("some timers would be wrong if this task stopped; disable the trigger instead")
	case t.Kind == Indexing{}.TaskKind():
		return nil, ErrNotCancellable.Because("an index cannot be left half built; change the record type's indexed fields instead")
	}
	return []event.Pending{t.Finish(IsCancelled, t.Progress, "")}, nil
}

// Queued begins a task. Only a Periodic task has a slot.
type Queued struct {
	Kind  string    `json:"kind"`
	Order data.JSON `json:"order"`
	Slot  time.Time `json:"slot,omitzero"`
}

func (*Queued) Type() string { return "task.queued" }

// About names the workflow and the trigger that the order names.
func (f *Queued) About() (workflow, trigger string) {
	order := data.Parse(f.Order)
	return order.Get("workflow").Str, order.Get("trigger").Str
}

// Progressed records a step of a task.
type Progressed struct {
	Task     event.ID  `json:"task"`
	Progress Progress  `json:"progress"`
	Due      time.Time `json:"due"`
}

func (*Progressed) Type() string { return "task.progressed" }

// Finished ends a task.
type Finished struct {
	Task     event.ID `json:"task"`
	Status   Status   `json:"status"`
	Progress Progress `json:"progress"`
	Message  string   `json:"message,omitzero"`
}

func (*Finished) Type() string { return "task.finished" }
