package sandbox

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/handlers/workers"
	"github.com/onset-engine/onset/http/client"
	"github.com/onset-engine/onset/projections/queue"
)

// A pending step is leased for as long as the engine allows, and its lease is extended halfway through.
const (
	lease     = times.Day
	heartbeat = lease / 2
)

// endOfTime is later than any time that a workspace's clock is moved to.
var endOfTime = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)

// worker serves every queue of a workspace, with the world's answers.
type worker struct {
	*Workspace
	pending []client.Step

	mu     sync.Mutex
	queues []workflow.Queue // those that have ever had a run
}

func (w *worker) noteQueues(events []event.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for name := range runops.FilledQueues(events) {
		if name.Worker() != "" && !slices.Contains(w.queues, name) {
			w.queues = append(w.queues, name)
		}
	}
}

// survey returns the queues that have a step due now, and the first later time at which one has.
func (w *worker) survey(ctx context.Context) (due []workflow.Queue, next time.Time, _ error) {
	w.mu.Lock()
	queues := slices.Sorted(slices.Values(w.queues))
	w.mu.Unlock()
	if next = endOfTime; len(queues) == 0 {
		return nil, next, nil
	}
	err := w.sandbox.node.Store.Read(ctx, w.id, func(s *eventstore.Session) error {
		for _, name := range queues {
			if at := queue.NextDue(s, name, queue.Rewind); at.After(s.Now) {
				next = times.Earlier(next, at)
			} else if !at.IsZero() {
				due = append(due, name)
			}
		}
		return nil
	})
	return due, next, err
}

// work claims the steps that are due, and reports the results that the world has. It reports whether it did anything.
func (w *worker) work(ctx context.Context) (worked bool, _ error) {
	due, _, err := w.survey(ctx)
	for i := 0; err == nil && i < len(due); i++ {
		var steps []client.Step
		steps, err = w.API.Claim(ctx, client.Claim{Queue: due[i].Worker(), Max: workers.MaxClaim, Lease: lease})
		for _, step := range steps {
			w.world.Receive(deliveryOf(step))
		}
		w.pending = append(w.pending, steps...)
	}
	var results []client.Result
	w.pending = slices.DeleteFunc(w.pending, func(step client.Step) bool {
		answer := w.world.Answer(deliveryOf(step))
		if !answer.Pending {
			results = append(results, resultOf(step, answer))
		}
		return !answer.Pending
	})
	for chunk := range slices.Chunk(results, workers.MaxResults) {
		if err == nil {
			_, err = w.API.Complete(ctx, chunk) // The lease of a run that was cancelled is lost, as it would be for any worker.
		}
	}
	return len(due)+len(results) > 0, err
}

func deliveryOf(step client.Step) Delivery {
	return Delivery{step.Run, step.Workflow, step.Name, Request{Body: step.JSON()}}
}

func resultOf(step client.Step, answer Answer) client.Result {
	if answer.Error != "" {
		return client.Result{Lease: step.Lease, Status: "failed", Error: answer.Error, Final: answer.Final, RetryAfter: answer.RetryAfter}
	}
	return client.Result{Lease: step.Lease, Status: "succeeded", Output: answer.Output}
}

// prepareToWait extends the leases of the pending steps, and returns when the worker next has something to do.
func (w *worker) prepareToWait(ctx context.Context) (time.Time, error) {
	for chunk := range slices.Chunk(slices.Clone(w.pending), workers.MaxResults) {
		var leases []client.Lease
		for _, step := range chunk {
			leases = append(leases, step.Lease)
		}
		lost, err := w.API.Extend(ctx, leases, lease)
		if err != nil {
			return time.Time{}, err
		}
		w.pending = slices.DeleteFunc(w.pending, func(step client.Step) bool { return slices.Contains(lost, step.Lease) })
	}
	_, next, err := w.survey(ctx)
	if len(w.pending) > 0 {
		next = times.Earlier(next, w.Now().Add(heartbeat))
	}
	return next, err
}
