package runner

import (
	"context"
	"net/http"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/handlers/broker"
	"github.com/onset-engine/onset/handlers/llm"
)

// Outlet carries what steps send to other machines. It is the network, except in `onset test`.
type Outlet interface {
	Request(Origin, *http.Request) (*http.Response, error)
	Publish(context.Context, Origin, broker.Event) error
	Screen(context.Context, Origin, llm.Endpoint, workflow.Screen, data.JSON) (workflow.Relevance, error)
}

// Origin is the step that sends something.
type Origin struct {
	Workspace      event.WorkspaceID
	Run            event.ID
	Workflow, Step string
}

func (d *delivery) origin() Origin { return Origin{d.key.Workspace, d.Run, d.Workflow, d.Step().ID} }

// DeliverTo replaces the network with another outlet. Call it before Run.
func (r *Runner) DeliverTo(outlet Outlet) { r.outlet = outlet }

type network struct {
	client  *http.Client
	brokers *broker.Pool
}

func (n network) Request(_ Origin, request *http.Request) (*http.Response, error) {
	return n.client.Do(request)
}

func (n network) Publish(ctx context.Context, from Origin, e broker.Event) error {
	return n.brokers.Publish(ctx, from.Workspace, e)
}

func (network) Screen(ctx context.Context, _ Origin, model llm.Endpoint, screen workflow.Screen, item data.JSON) (workflow.Relevance, error) {
	return model.Evaluate(ctx, screen, item)
}
