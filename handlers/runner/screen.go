package runner

import (
	"context"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/handlers/model"
)

// screen asks the model whether the run is the workflow's to handle. A call that
// fails, or gives anything but a yes or a no, is tried again and is neither.
func (r *Runner) screen(ctx context.Context, d *delivery) *domain.Failure {
	if d.model == nil {
		return &domain.Failure{Result: domain.Result{Message: "the workspace has no language model any more; set one with PATCH /v1/workspace"}}
	}
	endpoint := model.Endpoint{ModelSettings: d.model, Key: d.secrets[d.model.Secret], Client: r.client}
	verdict, err := endpoint.Judge(ctx, *d.Plan.Screen, d.Input())
	if err != nil {
		return &domain.Failure{Result: domain.Result{Message: err.Error()}}
	}
	d.verdict = &verdict
	return nil
}
