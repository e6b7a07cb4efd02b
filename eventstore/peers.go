package eventstore

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/onset-engine/onset/domain"
)

// notifyEvery coalesces notices. NOTIFY inside an append would make every
// workspace's commits take turns, so they are sent afterwards.
const notifyEvery = 5 * time.Millisecond

// peers tells other nodes of this one's commits, once it has heard of any. A
// notice only saves a poll, so a lost one does no harm.
type peers struct {
	store *Store
	node  string
	bell  Bell

	mu      sync.Mutex
	known   map[string]bool
	pending map[string]bool // workspace ids, and a greeting
}

const greeting = "hello"

// RunPeers exchanges notices with the other nodes until ctx ends.
func (s *Store) RunPeers(ctx context.Context) {
	p := &peers{store: s, node: uuid.NewString(), bell: NewBell(), known: map[string]bool{}, pending: map[string]bool{}}
	s.Watch(func(workspace domain.WorkspaceID, _ []domain.Event, local bool) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if local && len(p.known) > 0 {
			p.tell(strconv.Itoa(int(workspace)))
		}
	})
	var sending sync.WaitGroup
	defer sending.Wait()
	sending.Go(func() { p.send(ctx) })
	for ctx.Err() == nil {
		s.Log.Debug("stopped listening to other nodes", "error", p.listen(ctx))
		Sleep(ctx, slowPoll)
	}
}

// tell needs the lock.
func (p *peers) tell(subject string) {
	p.pending[subject] = true
	p.bell.Ring()
}

const notify = `SELECT set_config('synchronous_commit', 'off', true), pg_notify('onset', $1 || ' ' || subject) FROM unnest($2::text[]) subject`

func (p *peers) send(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.bell:
		}
		p.mu.Lock()
		subjects := slices.Collect(maps.Keys(p.pending))
		clear(p.pending)
		p.mu.Unlock()
		_, _ = p.store.Pool.Exec(ctx, notify, p.node, subjects)
		Sleep(ctx, notifyEvery)
	}
}

func (p *peers) listen(ctx context.Context) error {
	conn, err := p.store.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(context.WithoutCancel(ctx))
	if _, err := conn.Exec(ctx, "LISTEN onset"); err != nil {
		return fmt.Errorf("listen: %w", err)
	}
	p.mu.Lock()
	p.tell(greeting)
	p.mu.Unlock()
	for {
		notice, err := conn.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		if node, subject, _ := strings.Cut(notice.Payload, " "); node != p.node {
			p.hear(node, subject)
		}
	}
}

func (p *peers) hear(node, subject string) {
	p.mu.Lock()
	if !p.known[node] {
		p.known[node] = true
		p.tell(greeting)
	}
	p.mu.Unlock()
	if workspace, err := strconv.ParseInt(subject, 10, 32); err == nil {
		p.store.announce(domain.WorkspaceID(workspace), nil, false)
	}
}

// Sleep waits for a while, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
