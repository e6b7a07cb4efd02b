package client

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
)

// These bound the pause between polls of an unfinished task or run.
const (
	firstPoll   = 20 * time.Millisecond
	longestPoll = 500 * time.Millisecond
)

// Task is long work that goes on in the background.
type Task struct {
	Reply    `json:"-"`
	ID       string   `json:"id"`
	Kind     string   `json:"kind"`
	Status   string   `json:"status"` // queued, running, done, failed or cancelled
	Progress Progress `json:"progress"`
	Error    string   `json:"error"`
}

// Progress is how far a task has come.
type Progress struct {
	Examined int64 `json:"examined"`
	Affected int64 `json:"affected"` // in a dry run, how many would be affected
	Percent  int64 `json:"percent"`
	// Runs counts the runs that the task started or retried, or in a dry run would.
	Runs int64 `json:"runs"`
	// Repeats counts those of the runs that may deliver again, under new delivery ids, what an earlier run delivered.
	Repeats  int64         `json:"repeats"`
	Outcomes Outcomes      `json:"outcomes"`
	Reasons  []ReasonCount `json:"reasons"` // why runs were skipped or left out
}

// Outcomes counts what became of each activity, call, slot or run that a task took.
type Outcomes struct {
	Executed  int64 `json:"executed"`
	Held      int64 `json:"held"`
	Discarded int64 `json:"discarded"`
	Requeued  int64 `json:"requeued"`
	Expired   int64 `json:"expired"`
	Skipped   int64 `json:"skipped"`
	Errored   int64 `json:"errored"`
	Scheduled int64 `json:"scheduled"`
	Counted   int64 `json:"counted"`
	Cancelled int64 `json:"cancelled"`
}

// ReasonCount is how often a reason applied.
type ReasonCount struct {
	Reason string `json:"reason"`
	Count  int64  `json:"count"`
}

// startChecked starts a task whose body holds the caller's times or texts, which may not be encodable.
func startChecked[B any](ctx context.Context, c *Client, path string, body B) (string, error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return "", err
	}
	return c.start(ctx, request{method: http.MethodPost, path: path, body: encoded})
}

func (c *Client) start(ctx context.Context, r request) (string, error) {
	started, err := call[struct {
		Task string `json:"task"`
	}](ctx, c, r)
	return started.Task, err
}

// Task reads a task.
func (c *Client) Task(ctx context.Context, id string) (Task, error) {
	return call[Task](ctx, c, get(pathOf("tasks", id), nil))
}

// CancelTask stops a task where it is.
func (c *Client) CancelTask(ctx context.Context, id string) (Task, error) {
	return call[Task](ctx, c, post(pathOf("tasks", id, "cancel"), struct{}{}))
}

// WaitTask waits for a task to end, and returns an error if the task failed or was cancelled. If watch is not nil,
// it is called after each poll. Cancelling ctx stops the waiting, but not the task.
func (c *Client) WaitTask(ctx context.Context, id string, watch func(Task)) (Task, error) {
	return waitTask(ctx, func() (Task, error) { return c.Task(ctx, id) }, watch)
}

func waitTask(ctx context.Context, read func() (Task, error), watch func(Task)) (Task, error) {
	for pause := firstPoll; ; pause = min(2*pause, longestPoll) {
		task, err := read()
		if err == nil && watch != nil {
			watch(task)
		}
		if err != nil || task.Status == "done" {
			return task, err
		} else if task.Status != "queued" && task.Status != "running" {
			return task, fmt.Errorf("task %s ended as %s%s", task.ID, task.Status, onlyIf(task.Error != "", ": "+task.Error))
		}
		if err := sleep(ctx, pause); err != nil {
			return task, err
		}
	}
}
