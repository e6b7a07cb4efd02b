// Package workers leases steps to pull workers, and stores their results.
package workers

import (
	"cmp"
	"errors"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/wakeup"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/poller"
	"github.com/onset-engine/onset/handlers/runops"
)

// These are the limits and the default lease of a claim.
const (
	MaxClaim     = 2000
	MaxWait      = 5 * time.Minute
	DefaultLease = 30 * time.Second
)

// busyPause is how long a busy worker waits for an empty answer while the next step must go alone. The worker may have become idle
// since it asked, so its claim does not wait for long.
const busyPause = 250 * time.Millisecond

// Claim asks for steps that wait in a queue.
type Claim struct {
	Queue string         `json:"queue"`
	Max   int            `json:"max,omitzero" doc:"Default 1, and at most 2,000"`
	Wait  times.Duration `json:"wait,omitzero" doc:"How long to wait for work; default: not at all"`
	Lease times.Duration `json:"lease,omitzero" doc:"Default 30s"`
	Busy  bool           `json:"busy,omitzero" doc:"The worker still holds other steps. While the next step must go alone, such a claim soon returns with no items."`
}

func checkLease(lease times.Duration) error {
	return lease.Within("lease", 10*time.Millisecond, times.Day)
}

func (c Claim) check() error {
	if c.Max < 0 || c.Max > MaxClaim {
		return refusal.Field("max", "is between 1 and %d", MaxClaim)
	}
	return cmp.Or(data.CheckName("queue", c.Queue), c.Wait.Within("wait", 0, MaxWait), checkLease(c.Lease))
}

// queueHint is what this node knows about a queue. While the queue is empty, the hint saves workers from taking the
// head lock. While the queue has steps, it saves them the read that otherwise comes before a claim.
type queueHint struct {
	sync.Mutex
	filled     bool      // steps were added, so one claim is worth making; it will show whether more remain
	backlog    bool      // the last claim left steps behind, so every claim is worth making
	quietUntil time.Time // no claim is worth making before this time, unless a commit adds steps
}

// consult reports whether to claim at once, and otherwise how long the queue is expected to stay empty.
func (hint *queueHint) consult() (claim bool, quiet time.Duration) {
	hint.Lock()
	defer hint.Unlock()
	if claim = hint.filled || hint.backlog; hint.filled {
		hint.filled, hint.quietUntil = false, time.Now().Add(poller.Poll)
	}
	return claim, time.Until(hint.quietUntil)
}

func (hint *queueHint) update(change func()) {
	hint.Lock()
	defer hint.Unlock()
	change()
}

// Service wakes the long polls of one node.
type Service struct {
	cursors *runops.ScanCursors
	unsent  unsentClaims
	hints   *lru.Cache[runops.QueueKey, *queueHint]
	signals wakeup.Signals[runops.QueueKey]
}

// New makes the service.
func New(store *eventstore.Store) *Service {
	s := &Service{cursors: runops.NewScanCursors()}
	s.hints, _ = lru.New[runops.QueueKey, *queueHint](10_000)
	store.OnCommit(func(workspace event.WorkspaceID, events []event.Event, _ bool) {
		if events == nil {
			s.invalidate(workspace)
		}
		for queueName := range runops.FilledQueues(events) {
			key := runops.QueueKey{Workspace: workspace, Queue: queueName}
			if hint, polled := s.hints.Peek(key); polled {
				hint.update(func() { hint.filled = true })
				s.signals.Raise(key)
			}
		}
	})
	return s
}

// invalidate makes a workspace's workers check their queues again, after a commit whose events are unknown.
func (s *Service) invalidate(workspace event.WorkspaceID) {
	for _, key := range s.hints.Keys() {
		if hint, polled := s.hints.Peek(key); polled && key.Workspace == workspace {
			hint.update(func() { hint.quietUntil = time.Time{} })
			s.signals.Raise(key)
		}
	}
}

func (s *Service) hint(key runops.QueueKey) *queueHint {
	s.hints.ContainsOrAdd(key, &queueHint{})
	hint, _ := s.hints.Get(key)
	return cmp.Or(hint, &queueHint{})
}

// Claimer makes the claims of one request, and counts the memory that the claimed steps use.
type Claimer struct {
	*call.Call
	service *Service
	held    int // the bytes of the leased steps, until Release is called
}

// For returns a claimer for a request.
func (s *Service) For(c *call.Call) *Claimer { return &Claimer{Call: c, service: s} }

// Claim leases due steps, and waits for some if the claim asks to. The function connected reports whether the worker is
// still there, because a lease to a worker that has gone would delay the runs. The caller must call Release
// once the items are in its reply.
func (c *Claimer) Claim(claim Claim, connected func() bool) ([]runops.Item, error) {
	if err := claim.check(); err != nil {
		return nil, err
	}
	key, deadline := runops.QueueKey{Workspace: c.Workspace, Queue: workflow.WorkerQueue(claim.Queue)}, time.Now().Add(time.Duration(claim.Wait))
	for connected() && c.Stopping.Err() == nil {
		raised, done := c.service.signals.Next(key)
		last := !time.Now().Before(deadline)
		claimed, again, err := c.tryClaim(key, claim, last)
		if err == nil && again > 0 && !last {
			claimed, err = c.awaitWork(key, claim, connected, raised, min(again, time.Until(deadline), poller.Poll))
		}
		if done(); claimed.NeedsIdle {
			time.Sleep(min(busyPause, time.Until(deadline)))
		}
		if err != nil || len(claimed.Runs) > 0 || claimed.NeedsIdle || again > 0 && last {
			return itemsOf(claimed.Runs), err
		}
	}
	return nil, nil
}

// tryClaim returns what it has claimed, or else how soon to try again. The last try checks the queue even if the hint says that
// it is empty.
func (c *Claimer) tryClaim(key runops.QueueKey, claim Claim, last bool) (claimed runops.Claimed, again time.Duration, err error) {
	service := c.service
	hint := service.hint(key)
	if worthIt, quiet := hint.consult(); !worthIt && quiet > 0 && !last {
		return claimed, quiet, nil
	} else if !worthIt {
		again, err = call.Query(c.Call, func(s *eventstore.Session) (time.Duration, error) {
			if wait, some := service.cursors.Until(s, key); some {
				return wait, nil
			}
			return poller.Idle, nil
		})
		if err != nil || again > 0 {
			return claimed, again, err
		}
	}
	claimed, err = c.lease(key, claim, nil, nil)
	return claimed, 0, err
}

// awaitWork waits until the queue's signal is raised, or for a time. If a commit of this node fills the queue meanwhile,
// awaitWork may claim in that commit.
func (c *Claimer) awaitWork(key runops.QueueKey, claim Claim, connected func() bool, raised <-chan struct{}, longest time.Duration) (runops.Claimed, error) {
	claimed, err := c.lease(key, claim, connected, &eventstore.Cue{
		Given: func(events []event.Event) bool {
			for filled := range runops.FilledQueues(events) {
				if filled == key.Queue {
					return true
				}
			}
			return false
		},
		Wait: func(done <-chan struct{}) {
			select {
			case <-done:
			case <-raised:
			case <-time.After(longest):
			case <-c.Stopping.Done():
			}
		},
	})
	if errors.Is(err, eventstore.ErrNoCue) {
		return claimed, nil
	}
	return claimed, err
}

// lease claims under the head lock. With a cue, it first checks that the worker is still connected.
func (c *Claimer) lease(key runops.QueueKey, claim Claim, connected func() bool, cue *eventstore.Cue) (runops.Claimed, error) {
	service, hint, cursor := c.service, c.service.hint(key), c.service.cursors.Get(key)
	claimed, err := call.Command[runops.Claimed]{Cue: cue, Decide: func(tx *eventstore.Tx, _ *catalog.Catalog) (runops.Claimed, error) {
		if cue != nil && !connected() {
			return runops.Claimed{}, eventstore.ErrNoCue
		}
		lease := claim.Lease.Or(DefaultLease)
		claimed := runops.Claim(tx, key.Queue, cursor, runops.Demand{Limit: c.claimLimit(claim), Lease: lease, Busy: claim.Busy})
		c.holdClaim(claimed.Runs)
		hint.update(func() {
			hint.filled, hint.backlog, hint.quietUntil = false, claimed.More, time.Now().Add(min(lease, poller.Poll))
		})
		return claimed, nil
	}}.Run(c.Call)
	if err != nil {
		return runops.Claimed{}, err
	}
	if service.cursors.Raise(key, cursor, claimed.Cursor); claimed.More {
		service.signals.Raise(key)
	}
	return claimed, nil
}

func itemsOf(runs []runops.LoadedRun) []runops.Item {
	items := make([]runops.Item, len(runs))
	for i := range runs {
		items[i] = runs[i].Item()
	}
	return items
}
