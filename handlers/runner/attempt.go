package runner

import (
	"context"
	"fmt"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/postgres"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/lookup"
)

// delivery is one attempt at an outbound step, or at a screen step.
type delivery struct {
	runops.LoadedRun
	*claimContext
	leased, began        time.Time // by this node's clock; a renewal resets leased
	needsCheck, checking bool      // the run may have been stopped while it waited; the completer is checking that
	ctx                  context.Context
	cancel               context.CancelFunc

	send     sender
	revealed []string // the values that templates derived from secrets
	copies   []event.Key

	result   run.Result
	failure  *run.Failure
	decision *workflow.Relevance // set if the step is a screen
	dropped  bool                // the attempt has no outcome, and is repeated when its lease ends

	request *run.Request // the parts of the request that templates made
	probe   bool         // the delivery is sent even though its host is down
	unsent  bool         // the host went down while the delivery waited, so its lease is returned
	unasked bool         // the attempt failed before anything was sent
}

// sender sends what was rendered. An error means that no answer came.
type sender func(context.Context) (run.Result, *run.Failure, error)

func (r *Runner) deliver(d *delivery) {
	defer d.cancel()
	key := d.breakerKey()
	if d.unsent = !d.probe && d.mayWait() && r.breakers.blocks(key, d.Attempt == 1); d.unsent {
		return
	}
	err := r.attempt(d)
	cutOff := d.ctx.Err() != nil && (d.failure != nil || err != nil)
	if d.dropped, d.send = cutOff || err != nil, nil; err != nil && !cutOff {
		r.logFailure(err, d.key)
	} else if !d.dropped && !d.unasked {
		r.observe(key, d)
	}
}

func (r *Runner) logFailure(err error, key runops.QueueKey) {
	if !postgres.IsOutage(err) {
		r.store.Log.Error("deliveries will be repeated when their leases end", "workspace", key.Workspace, "error", err)
	}
}

func (r *Runner) attempt(d *delivery) (err error) {
	step := d.Step()
	if step == workflow.ScreenStep {
		d.failure = r.screen(d.ctx, d)
		return nil
	}
	if step.Uses.Lookups {
		err = r.store.Read(d.ctx, d.key.Workspace, func(s *eventstore.Session) error {
			r.render(d, lookup.In(s).AsOf(lookup.Now))
			return nil
		})
	} else {
		err = r.store.Computing.With(d.ctx, d.key.Workspace, func() error {
			r.render(d, nil)
			return nil
		})
	}
	if d.unasked = d.failure != nil; err == nil && !d.unasked {
		d.sendWithin(step.Action.(workflow.Outbound).TimeLimit())
	}
	return err
}

func (d *delivery) sendWithin(limit time.Duration) {
	ctx, cancel := context.WithTimeout(d.ctx, limit)
	defer cancel()
	var err error
	if d.result, d.failure, err = d.send(ctx); err != nil {
		d.failure = d.unreached(err, limit)
	}
	if d.result.Request = d.request; d.failure != nil {
		d.failure.Request = d.request
	}
}

// render works out what to send. A missing secret is a failure worth retrying, because the secret can be saved again.
func (r *Runner) render(d *delivery, w record.Snapshot) {
	step, item, lookups := d.Step(), d.Item(), r.lookups(d.key.Workspace, w, d.types)
	for _, name := range step.Uses.Secrets {
		if _, found := d.secrets[name]; !found {
			d.failure = &run.Failure{Result: run.Result{Message: fmt.Sprintf("there is no secret %q; save it with PUT /v1/secrets/%s", name, name)}}
			return
		}
	}
	scope := r.scope(&d.LoadedRun, d.now, lookups, d.secrets)
	item.Lease = event.ID{}
	var err error
	d.send, err = executorOf(step.Kind).(deliverer).render(r, d, scope, data.Encode(item))
	if d.revealed, d.copies = scope.Revealed, lookups.Keys(0); err != nil {
		d.failure = &run.Failure{Result: run.Result{Message: d.redact(err.Error())}, Final: true}
	}
}
