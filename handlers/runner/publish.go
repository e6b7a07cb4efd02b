package runner

import (
	"context"
	"errors"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/rules"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/handlers/broker"
)

// published is a publish step's output.
type published struct {
	ID    string `json:"id"`
	Topic string `json:"topic"`
}

// publishExecutor sends a CloudEvent to a broker.
type publishExecutor struct{ toHost }

func (publishExecutor) render(r *Runner, d *delivery, scope *rules.Scope, item data.JSON) (sender, error) {
	rendered, err := d.Step().Action.(*workflow.PublishStep).Render(scope, item)
	return func(ctx context.Context) (run.Result, *run.Failure, error) { return r.publish(ctx, d, rendered) }, err
}

func (r *Runner) publish(ctx context.Context, d *delivery, rendered workflow.Publication) (run.Result, *run.Failure, error) {
	e := broker.Event{Publication: rendered, ID: d.DeliveryID(), Workflow: d.Workflow, Run: d.Run, At: d.Since, Tracing: d.Plan.Trace.Headers()}
	err := r.outlet.Publish(ctx, d.origin(), e)
	if refused, ok := errors.AsType[*broker.Refusal](err); ok {
		return run.Result{}, &run.Failure{Result: run.Result{Message: d.redact(err.Error())}, Final: refused.Final}, nil
	} else if err != nil {
		return run.Result{}, nil, err
	}
	return run.Result{Output: data.Encode(published{e.ID, e.Topic})}, nil, nil
}
