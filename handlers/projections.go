package handlers

import (
	"context"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections"
)

// Projections says where each of the workspace's projections and reactors stands.
func (c *Call) Projections() ([]eventstore.Checkpoint, error) {
	if err := c.confirm(); err != nil {
		return nil, err
	}
	standing, err := c.service.store.Standing(c.ctx, c.service.store.Pool, c.Workspace)
	return standing.Checkpoints, err
}

// RebuildUpdate is progress, or in the last one the findings or an error.
type RebuildUpdate struct {
	Done     domain.Position       `json:"done,omitzero"`
	Total    domain.Position       `json:"total,omitzero"`
	Findings []projections.Finding `json:"findings,omitempty"`
	Error    string                `json:"error,omitzero"`
}

// Rebuild gives the work that verifies some of the workspace's projections and,
// if asked, repairs them. It stops if an update cannot be told.
func (c *Call) Rebuild(names []string, repair bool) (func(tell func(RebuildUpdate) error) error, error) {
	if err := c.confirm(); err != nil {
		return nil, err
	}
	return func(tell func(RebuildUpdate) error) error {
		ctx, cancel := context.WithCancel(c.Stopping)
		defer cancel()
		c.service.rebuilding.Lock()
		defer c.service.rebuilding.Unlock()
		job := projections.Job{Workspace: c.Workspace, Names: names, Repair: repair, Progress: func(done, total domain.Position) {
			if tell(RebuildUpdate{Done: done, Total: total}) != nil {
				cancel()
			}
		}}
		findings, err := projections.Rebuild(ctx, c.service.store, job)
		if err != nil {
			return tell(RebuildUpdate{Error: err.Error()})
		}
		return tell(RebuildUpdate{Findings: findings})
	}, projections.CheckNames(c.service.store, names)
}
