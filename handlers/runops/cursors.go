package runops

import (
	"iter"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/queue"
)

// QueueKey names a queue in a workspace.
type QueueKey struct {
	Workspace event.WorkspaceID
	Queue     workflow.Queue
}

// FilledQueues yields the queues into which a commit put runs. A queue may be yielded more than once. It leaves out the
// runs that a cued claim has taken out again, so that no other worker wakes for nothing.
func FilledQueues(events []event.Event) iter.Seq[workflow.Queue] {
	return func(yield func(workflow.Queue) bool) {
		var last workflow.Queue
		taken := leasedAtEnd(events)
		for i := range events {
			e := &events[i]
			if f, routed := e.Data.(run.Routed); routed && f.To() != last && !slices.Contains(taken, e.Position) {
				if last = f.To(); last != "" && !yield(last) {
					return
				}
			}
		}
	}
}

// leasedAtEnd returns where the runs were opened that the last events of a small commit have leased.
func leasedAtEnd(events []event.Event) (runs []event.Position) {
	for i := len(events) - 1; i >= 0 && len(events) <= 2*eventstore.MaxCueEvents; i-- {
		started, leases := events[i].Data.(*run.StepStarted)
		if !leases {
			break
		}
		runs = append(runs, started.Run.Position())
	}
	return runs
}

// cursorLifetime is how long a scan cursor is trusted. After that, one claim reads the queue from the start, which
// finds any run that a repair or a clock jump has put before the cursor.
const cursorLifetime = 2 * time.Second

// ScanCursors remembers a scan cursor for each queue in use. No run of the queue is due before its cursor.
type ScanCursors struct {
	mu      sync.Mutex
	cursors *lru.Cache[QueueKey, scanCursor]
}

type scanCursor struct{ at, since time.Time }

// NewScanCursors makes an empty set of cursors.
func NewScanCursors() *ScanCursors {
	cursors, _ := lru.New[QueueKey, scanCursor](10_000)
	return &ScanCursors{cursors: cursors}
}

// Get returns a queue's scan cursor.
func (c *ScanCursors) Get(key QueueKey) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	known, found := c.cursors.Get(key)
	if !found || time.Since(known.since) > cursorLifetime {
		known = scanCursor{queue.Rewind, time.Now()}
		c.cursors.Add(key, known)
	}
	return known.at
}

// Raise moves a cursor forward after a claim. The claim began at from, and ended at to.
func (c *ScanCursors) Raise(key QueueKey, from, to time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known, _ := c.cursors.Peek(key); !known.at.Before(from) && to.After(known.at) {
		c.cursors.Add(key, scanCursor{to, known.since})
	}
}

// Until returns how soon a queue has a run due. It returns false if the queue is empty.
func (c *ScanCursors) Until(s *eventstore.Session, key QueueKey) (time.Duration, bool) {
	due := queue.NextDue(s, key.Queue, c.Get(key))
	return due.Sub(s.Now), !due.IsZero()
}
