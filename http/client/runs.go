package client

import (
	"context"
	"iter"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/onset-engine/onset/domain/times"
)

// Run is one run of a workflow.
type Run struct {
	Reply      `json:"-"`
	ID         string    `json:"id"`
	Workflow   string    `json:"workflow"`
	Version    int       `json:"version"`
	Trigger    string    `json:"trigger"`
	Cause      Cause     `json:"cause"`
	Rerun      string    `json:"rerun"` // the id of the latest rerun, if any
	Input      JSON      `json:"input"`
	Output     JSON      `json:"output"`
	Status     string    `json:"status"` // queued, running, succeeded, failed, skipped or cancelled
	Reason     string    `json:"reason"`
	Message    string    `json:"message"`
	Steps      []RunStep `json:"steps"`
	Member     string    `json:"member"`
	Test       bool      `json:"test"`
	Erased     bool      `json:"erased"`
	CreatedAt  time.Time `json:"created_at"`
	HeldUntil  time.Time `json:"held_until"`
	StartedAt  time.Time `json:"started_at"`
	FinishedAt time.Time `json:"finished_at"`
}

// IsOpen reports whether the run is queued or running.
func (r Run) IsOpen() bool { return r.Status == "queued" || r.Status == "running" }

// Cause is what led to a run.
type Cause struct {
	Kind     string     `json:"kind"`
	Activity string     `json:"activity"`
	Record   *Reference `json:"record"`
	Replay   bool       `json:"replay"`
	Run      string     `json:"run"`  // the run that is repeated, or whose bulk step started this one
	Task     string     `json:"task"` // the replay, sweep, backfill or rerun that started the run
	Slot     time.Time  `json:"slot"` // the schedule's slot, or when the timer was due
	Actor    string     `json:"actor"`
}

// RunStep is one step of a run.
type RunStep struct {
	ID       string    `json:"id"`
	Kind     string    `json:"kind"`
	Status   string    `json:"status"`
	Output   JSON      `json:"output"`
	Error    string    `json:"error"`
	Message  string    `json:"message"`  // what an approval asks
	Until    time.Time `json:"until"`    // when a sleep ends, or a wait or an approval times out
	Attempts []Attempt `json:"attempts"` // the latest 50, oldest first
	// MoreAttempts says that there are earlier attempts, which Client.Attempts lists.
	MoreAttempts bool `json:"more_attempts"`
}

// Attempt is one try of a step.
type Attempt struct {
	Reply      `json:"-"`
	Step       string       `json:"step"`
	Attempt    int          `json:"attempt"`
	Delivery   string       `json:"delivery"` // the delivery id
	Status     string       `json:"status"`
	StartedAt  time.Time    `json:"started_at"`
	FinishedAt time.Time    `json:"finished_at"`
	TimeoutAt  time.Time    `json:"timeout_at"` // of a worker step that has a timeout
	RetryAt    time.Time    `json:"retry_at"`
	Error      string       `json:"error"`
	Request    *SentRequest `json:"request"` // nil in a list of runs, and for a step that is no http step
}

// SentRequest is what an attempt of an http step sent, without secrets.
type SentRequest struct {
	Method    string `json:"method"`
	URL       string `json:"url"`
	Body      string `json:"body"`
	Truncated bool   `json:"truncated"` // Body has only the first 8 KiB
}

// RunFilter selects runs. An empty field matches every run.
type RunFilter struct {
	Workflow string `json:"workflow,omitzero"`
	Trigger  string `json:"trigger,omitzero"`
	Status   string `json:"status,omitzero"`
	Member   string `json:"member,omitzero"`
	Reason   string `json:"reason,omitzero"` // why the run waits, or did not succeed
	Period          // in which the run was created
	Record   string `json:"record,omitzero"`   // the record that caused the run, as connection/type/id
	Task     string `json:"task,omitzero"`     // the task that started, retried or cancelled the run, or the run whose bulk step started it
	Incident string `json:"incident,omitzero"` // an incident that affected the run
	Text     string `json:"q,omitzero"`        // text in the input, in any letter case
	// IncludeIrrelevant also lists the runs that a language model skipped. Only Runs takes it.
	IncludeIrrelevant bool `json:"-"`
}

// Runs lists the matching runs, newest first.
func (c *Client) Runs(ctx context.Context, f RunFilter) iter.Seq2[Run, error] {
	stamp := func(t time.Time) string { return onlyIf(!t.IsZero(), t.Format(time.RFC3339Nano)) }
	return list[Run](ctx, c, pathOf("runs"), "workflow", f.Workflow, "trigger", f.Trigger, "status", f.Status, "member", f.Member, "reason", f.Reason,
		"from", stamp(f.From), "to", stamp(f.To), "record", f.Record, "task", f.Task, "incident", f.Incident, "q", f.Text,
		"include_irrelevant", onlyIf(f.IncludeIrrelevant, "true"))
}

// Attempts lists all attempts of a run, newest first. If step is not empty, it lists only the attempts of that step.
func (c *Client) Attempts(ctx context.Context, run, step string) iter.Seq2[Attempt, error] {
	return list[Attempt](ctx, c, pathOf("runs", run, "attempts"), "step", step)
}

// Run reads a run.
func (c *Client) Run(ctx context.Context, id string) (Run, error) {
	return call[Run](ctx, c, get(pathOf("runs", id), nil))
}

// RunWorkflow starts a run of the workflow's published version. The input may be nil.
func (c *Client) RunWorkflow(ctx context.Context, workflow string, input JSON) (Run, error) {
	return c.RunWorkflowLater(ctx, workflow, input, StartTime{})
}

// StartTime says when a run begins. Set at most one of its fields.
type StartTime struct {
	At    time.Time
	Delay time.Duration // from now, by the server's clock
}

// RunWorkflowLater is like RunWorkflow for a run that begins later. Until then the run is queued, with the reason delayed.
func (c *Client) RunWorkflowLater(ctx context.Context, workflow string, input JSON, start StartTime) (Run, error) {
	body, err := json.Marshal(struct {
		Input JSON           `json:"input,omitzero"`
		At    time.Time      `json:"at,omitzero"`
		Delay times.Duration `json:"delay,omitzero"`
	}{input, start.At, times.Duration(start.Delay)})
	if err != nil {
		return Run{}, err
	}
	return call[Run](ctx, c, request{method: http.MethodPost, path: pathOf("workflows", workflow, "run"), body: body})
}

// Rerun starts a new run with a run's saved input.
func (c *Client) Rerun(ctx context.Context, id string) (Run, error) {
	return call[Run](ctx, c, post(pathOf("runs", id, "rerun"), struct{}{}))
}

// CancelRun stops a run.
func (c *Client) CancelRun(ctx context.Context, id string) (Run, error) {
	return call[Run](ctx, c, post(pathOf("runs", id, "cancel"), struct{}{}))
}

// EraseRun starts a task that erases a run's data, and returns the task's id.
func (c *Client) EraseRun(ctx context.Context, id string, dryRun bool) (string, error) {
	return c.start(ctx, post(pathOf("runs", id, "erase"), dryRunBody{dryRun}))
}

// WaitRun waits until a run has ended, with any status.
func (c *Client) WaitRun(ctx context.Context, id string) (Run, error) {
	for pause := firstPoll; ; pause = min(2*pause, longestPoll) {
		run, err := c.Run(ctx, id)
		if err != nil || !run.IsOpen() {
			return run, err
		} else if err := sleep(ctx, pause); err != nil {
			return run, err
		}
	}
}
