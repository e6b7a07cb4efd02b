package runner

import (
	"context"
	"errors"

	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/handlers/llm"
)

// screen asks the model whether the workflow should handle the run. A call that fails, or that answers neither yes
// nor no, decides nothing and is tried again.
func (r *Runner) screen(ctx context.Context, d *delivery) *run.Failure {
	if d.model == nil {
		return &run.Failure{Result: run.Result{Message: "the workspace has no language model any more; set one with PATCH /v1/workspace"}}
	}
	endpoint := llm.Endpoint{ModelSettings: d.model, Key: d.secrets[d.model.Secret], Client: r.client}
	decision, err := r.outlet.Screen(ctx, d.origin(), endpoint, *d.Plan.Screen, d.Input())
	if err != nil {
		failure := &run.Failure{Result: run.Result{Message: err.Error()}}
		if refused, answered := errors.AsType[*llm.StatusError](err); answered {
			failure.RetryAfter = RetryAfter(refused.RetryAfter)
		}
		return failure
	}
	d.decision = &decision
	return nil
}
