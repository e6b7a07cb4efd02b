package client

import (
	"context"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/times"
)

// Lease is a worker's hold on a run's step.
type Lease struct {
	Run string `json:"run"`
	ID  string `json:"lease"`
}

// Step is a piece of work for a worker. The default body of a delivery has the same fields, except for the lease.
type Step struct {
	Reply `json:"-"`
	Lease
	Workflow string `json:"workflow"`
	Version  int    `json:"version"`
	Trigger  string `json:"trigger"`
	Name     string `json:"step"`
	Attempt  int    `json:"attempt"`
	Delivery string `json:"delivery"` // the same in every attempt, so it identifies a repeat
	Input    JSON   `json:"input"`
	Record   JSON   `json:"record"` // the current data of the record that caused the run, if any
	Steps    JSON   `json:"steps"`  // the status and output of each earlier step, by id
	Test     bool   `json:"test"`
	// RecordVersion is how many activities the record had had when Record was read. It never falls.
	RecordVersion int           `json:"record_version"`
	Activity      *StepActivity `json:"activity"` // nil if no activity caused the run
	Alone         bool          `json:"alone"`    // the step may be killing its workers, so claim nothing more until it has ended
	Trace
}

// StepActivity is the activity that caused a step's run.
type StepActivity struct {
	ID     string     `json:"id"`
	Change string     `json:"change"` // created, updated or deleted
	At     time.Time  `json:"at"`
	Ref    *Reference `json:"ref"` // nil if the record's id has expired
}

// Claim asks for steps that wait in a queue.
type Claim struct {
	Queue string
	Max   int           // default 1, and at most 2,000
	Wait  time.Duration // how long to wait for a step if the queue is empty
	Lease time.Duration // default 30s
	Busy  bool          // the worker holds other steps, so it must not get one that goes alone
}

func leaseCall[B any](action string, body B) request {
	r := post(pathOf("runs", action), body)
	r.keyless = true
	return r
}

// Claim leases steps. Most programs use Work, which also extends the leases and reports the results.
func (c *Client) Claim(ctx context.Context, claim Claim) ([]Step, error) {
	claimed, err := call[page](ctx, c, leaseCall("claim", struct {
		Queue string `json:"queue"`
		Max   int    `json:"max"`
		Wait  string `json:"wait"`
		Lease string `json:"lease"`
		Busy  bool   `json:"busy,omitzero"`
	}{claim.Queue, claim.Max, claim.Wait.String(), claim.Lease.String(), claim.Busy}))
	steps := make([]Step, len(claimed.Items))
	for i := 0; err == nil && i < len(steps); i++ {
		steps[i], err = decode[Step](claimed.Items[i])
	}
	if err != nil {
		return nil, err
	}
	return steps, nil
}

// Result is a worker's result for a step.
type Result struct {
	Lease
	Status string `json:"status"` // succeeded or failed
	Output JSON   `json:"output,omitzero"`
	Error  string `json:"error,omitzero"`
	// A failure can have one of these two.
	Final      bool           `json:"final,omitzero"`       // the step is not tried again
	RetryAfter times.Duration `json:"retry_after,omitzero"` // the next attempt comes no sooner
}

// Complete stores results, and returns the leases that the worker no longer held.
func (c *Client) Complete(ctx context.Context, results []Result) (lost []Lease, _ error) {
	body, err := json.Marshal(struct {
		Results []Result `json:"results"`
	}{results}, data.Encoding)
	if err != nil {
		return nil, err
	}
	leases := make([]Lease, len(results))
	for i, result := range results {
		leases[i] = result.Lease
	}
	return c.lost(ctx, request{method: http.MethodPost, path: pathOf("runs", "complete"), body: body, keyless: true}, leases)
}

// Extend makes leases end at length from now, and returns the leases that the worker no longer held.
func (c *Client) Extend(ctx context.Context, leases []Lease, length time.Duration) (lost []Lease, _ error) {
	return c.lost(ctx, leaseCall("extend", struct {
		Leases []Lease `json:"leases"`
		Lease  string  `json:"lease"`
	}{leases, length.String()}), leases)
}

func (c *Client) lost(ctx context.Context, r request, all []Lease) ([]Lease, error) {
	receipt, err := call[struct {
		Refused []Lease `json:"refused"`
	}](ctx, c, r)
	if HasCode(err, "stale_lease") {
		return all, nil
	}
	return receipt.Refused, err
}
