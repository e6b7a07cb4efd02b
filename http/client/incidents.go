package client

import (
	"context"
	"iter"
	"time"
)

// Incidents has the calls that read incidents.
type Incidents struct{ client *Client }

// IncidentsOf returns the calls about the incidents of a client's workspace.
func IncidentsOf(c *Client) Incidents { return Incidents{c} }

// Incident is something that keeps going wrong. RunFilter.Incident selects the runs that it affected.
type Incident struct {
	Reply      `json:"-"`
	ID         string    `json:"id"`
	Kind       string    `json:"kind"`    // such as receiver_failing or queue_stalled
	Subject    string    `json:"subject"` // the host, queue, workflow, trigger or account
	Message    string    `json:"message"`
	Workflow   string    `json:"workflow"`
	Trigger    string    `json:"trigger"`
	Status     string    `json:"status"` // open or resolved
	OpenedAt   time.Time `json:"opened_at"`
	ResolvedAt time.Time `json:"resolved_at"`
}

// List lists the open incidents, or the resolved ones, newest first.
func (c Incidents) List(ctx context.Context, resolved bool) iter.Seq2[Incident, error] {
	return list[Incident](ctx, c.client, pathOf("incidents"), "status", onlyIf(resolved, "resolved"))
}

// Get reads an incident.
func (c Incidents) Get(ctx context.Context, id string) (Incident, error) {
	return call[Incident](ctx, c.client, get(pathOf("incidents", id), nil))
}
