package handlers

import (
	"context"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/eventstore"
)

// Ready reports whether the database answers, in a format that this node knows, and takes writes.
func (s *Service) Ready(ctx context.Context) error {
	if err := s.store.Read(ctx, domain.SystemWorkspace, func(*eventstore.Session) error { return nil }); err != nil {
		return err
	}
	return s.store.Writable(ctx)
}

// MayWatchNode admits the default workspace alone to what sums up all of them.
func (c *Call) MayWatchNode() error {
	if c.Workspace != domain.DefaultWorkspace {
		return c.forbid(domain.ErrForbidden.Because("metrics cover every workspace, so only a key of the default one may read them"))
	}
	return c.confirm()
}
