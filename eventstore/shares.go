package eventstore

import (
	"context"
	"sync"

	"github.com/onset-engine/onset/domain"
)

// Shares bounds how much of something common each workspace has at once, so
// that a busy one queues behind itself and not in front of the others.
type Shares struct {
	Each int

	mu     sync.Mutex
	shares map[domain.WorkspaceID]*share
}

type share struct {
	taken chan struct{}
	users int // who hold a part, or wait for one
}

// With calls f once the workspace has room, unless ctx ends first.
func (s *Shares) With(ctx context.Context, workspace domain.WorkspaceID, f func() error) error {
	own := s.count(workspace, 1)
	defer s.count(workspace, -1)
	select {
	case own.taken <- struct{}{}:
		defer func() { <-own.taken }()
		return f()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Shares) count(workspace domain.WorkspaceID, users int) *share {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shares == nil {
		s.shares = map[domain.WorkspaceID]*share{}
	}
	own := s.shares[workspace]
	if own == nil {
		own = &share{taken: make(chan struct{}, s.Each)}
		s.shares[workspace] = own
	}
	if own.users += users; own.users == 0 {
		delete(s.shares, workspace)
	}
	return own
}
