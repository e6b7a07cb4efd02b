package eventstore

import (
	"sync"
	"time"

	"github.com/onset-engine/onset/domain"
)

const (
	// A workspace is loud for loudFor after a commit of so many events.
	loudCommit = 200
	loudFor    = 10 * time.Second
	// heededFor is how long a quiet workspace's commit makes the loud ones rest.
	heededFor   = 2 * time.Second
	longestRest = time.Second
	// coresOfWriter is twice what a busy writer causes, in this process and in a
	// database beside it, so that loud workspaces leave half of the cores free.
	coresOfWriter = 4
)

// courtesy makes loud workspaces rest between their commits while a quiet one is
// active. Turns alone do not keep its latency down once every core is busy.
type courtesy struct {
	cores int

	mu      sync.Mutex
	quiet   domain.WorkspaceID // the last to commit
	quietAt time.Time
	booked  time.Time // until when the loud ones have used their part
}

// manner is what one workspace's writer has been doing.
type manner struct {
	workspace domain.WorkspaceID
	loudAt    time.Time
}

// rest notes a commit, and says how long its writer is to wait before the next.
func (c *courtesy) rest(m *manner, events int64, began, now time.Time) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if events < loudCommit {
		if events > 0 && now.Sub(m.loudAt) > loudFor && m.workspace != domain.SystemWorkspace {
			c.quiet, c.quietAt = m.workspace, now
		}
		return 0
	}
	if m.loudAt = now; c.quiet == m.workspace || now.Sub(c.quietAt) > heededFor {
		return 0
	}
	from := max(c.booked.Sub(now), began.Sub(now))
	rest := min(from+now.Sub(began)*coresOfWriter/time.Duration(c.cores), longestRest)
	c.booked = now.Add(rest)
	return max(rest, 0)
}
